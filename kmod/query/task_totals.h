/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The totals of threads and processes, for readers that hold gpuio_lock. Whatever
 * adds counts up pauses, and gives 0 or -ENOMEM.
 */
#ifndef GPUIO_TASK_TOTALS_H
#define GPUIO_TASK_TOTALS_H

#include "query/record.h"

/* Describe a process, live or ended. @process may be NULL. Return: false if it is gone. */
bool gpuio_process_info(struct pid *pid, struct gpuio_process *process,
			struct gpuio_task_info *who, struct gpuio_gaps *gaps);

/* Its counts alone. */
int gpuio_process_sum(struct gpuio_process *process, struct gpuio_record *record);

/*
 * These fill in a record that was reset. They give -ESRCH if the subject is gone
 * or outside the viewer's PID namespace, and -EPERM if the viewer may not see it.
 */
int gpuio_process_read(struct gpuio_process *process, struct gpuio_record *record);
int gpuio_pid_read(struct pid *pid, struct gpuio_record *record);
int gpuio_thread_read(struct task_struct *task, struct gpuio_record *record);

/*
 * One step of a dump, which resets the record. They give -ENOENT at the end, and
 * -ESRCH also for a subject that did no GPU I/O, or did not change or end @since.
 */
int gpuio_process_read_next(struct gpuio_cursor *cursor, u64 since, struct gpuio_record *record);
int gpuio_thread_read_next(struct pid *pid, struct gpuio_cursor *cursor,
			   struct gpuio_record *record);

#endif /* GPUIO_TASK_TOTALS_H */
