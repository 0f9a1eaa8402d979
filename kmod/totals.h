/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The totals of threads and processes, for readers that hold gpuio_lock. What
 * returns an int gives 0 or -ENOMEM, unless it says otherwise.
 */
#ifndef GPUIO_TOTALS_H
#define GPUIO_TOTALS_H

#include "record.h"
#include "task.h"

/**
 * gpuio_task_gaps() - Add the gaps that follow from a task's age and place. Needs RCU alone.
 * @task: The thread that stands for its process.
 * @payer: The process's.
 * @gaps: Where to add them.
 */
void gpuio_task_gaps(struct task_struct *task, unsigned int payer, struct gpuio_gaps *gaps);

/**
 * gpuio_process_identify() - Describe a process, live or ended.
 * @pid: Its thread group ID.
 * @process: Its record, or NULL if it has none.
 * @who: The result.
 * @gaps: Gets the process's own gaps.
 *
 * Return: False if it is gone.
 */
bool gpuio_process_identify(struct pid *pid, struct gpuio_process *process,
			    struct gpuio_identity *who, struct gpuio_gaps *gaps);

/**
 * gpuio_process_sum() - Add a process's counts to a sum.
 * @process: Which.
 * @sum: The reader's.
 * @want: Which parts, as enum gpuio_acct_want.
 *
 * Return: 0 or -ENOMEM.
 */
int gpuio_process_sum(struct gpuio_process *process, struct gpuio_ledger *sum, u32 want);

/*
 * These fill in a record that was reset. They give -ESRCH if the subject is gone
 * or outside the viewer's PID namespace, and -EPERM if the viewer may not see it.
 */
int gpuio_process_read(struct gpuio_process *process, struct gpuio_record *record);
int gpuio_pid_read(struct pid *pid, struct gpuio_record *record);
int gpuio_thread_read(struct task_struct *task, struct gpuio_record *record);

/**
 * gpuio_process_after() - Step through the processes that did GPU I/O.
 * @cursor: Where the last step ended.
 * @since: If not 0, only those that changed or ended at or after this time.
 *
 * Return: The next record, or NULL.
 */
struct gpuio_process *gpuio_process_after(struct gpuio_cursor *cursor, u64 since);

/**
 * gpuio_thread_after() - Step through a process's live threads that did GPU I/O.
 * @pid: The thread group ID.
 * @cursor: Where the last step ended.
 *
 * Return: The next task, held; or NULL.
 */
struct task_struct *gpuio_thread_after(struct pid *pid, struct gpuio_cursor *cursor);

/* Add the gauges of all live processes. */
int gpuio_gauges_read(struct gpuio_record *record);

#endif /* GPUIO_TOTALS_H */
