/* SPDX-License-Identifier: GPL-2.0 */
/* Batch entries, from their submission until the program collects them. Nothing here sleeps. */
#ifndef GPUIO_BATCH_H
#define GPUIO_BATCH_H

#include "request.h"

/**
 * struct gpuio_batches - A process's batches that have open entries.
 * @lock: Guards them. It is never taken in an interrupt.
 * @list: The batches.
 * @count: How many.
 */
struct gpuio_batches {
	spinlock_t lock; /* the batches and their entries */
	struct list_head list;
	unsigned int count;
};

struct gpuio_library;

void gpuio_batches_init(struct gpuio_batches *batches);

/**
 * gpuio_batch_submit() - Open entries, before the library starts them.
 * @thread: The current task's, inside the call.
 * @id: The library's handle for the batch.
 * @count: How many.
 * @entries: The program's array.
 */
void gpuio_batch_submit(struct gpuio_thread *thread, u64 id, u32 count, const void __user *entries);

/**
 * gpuio_batch_retract() - Forget the entries of a submission that has failed.
 * @thread: The current task's, inside the same call.
 * @id: The library's handle for the batch.
 */
void gpuio_batch_retract(struct gpuio_thread *thread, u64 id);

/**
 * gpuio_batch_collect() - Count the entries whose results the program has just been given.
 * @process: The current task's.
 * @id: The library's handle for the batch.
 * @count: The program's count of events.
 * @events: The program's array.
 */
void gpuio_batch_collect(struct gpuio_process *process, u64 id, const u32 __user *count,
			 const void __user *events);

/**
 * gpuio_batch_destroy() - Give up on a batch's open entries.
 * @process: The current task's.
 * @id: The library's handle for the batch.
 */
void gpuio_batch_destroy(struct gpuio_process *process, u64 id);

/**
 * gpuio_batches_execute() - Ask whether a call is the library's own, for an entry.
 * @process: The current task's.
 * @call: The call.
 *
 * Some releases of hipFile serve a batch by calling their public functions.
 *
 * Return: True if the call does what an open entry asks, which then counts it.
 */
bool gpuio_batches_execute(struct gpuio_process *process, const struct gpuio_request *call);

/**
 * gpuio_batches_abandon() - Give up on a process's open entries.
 * @process: Whose.
 * @library: Only those of this library, if not NULL.
 * @cause: Why.
 */
void gpuio_batches_abandon(struct gpuio_process *process, const struct gpuio_library *library,
			   enum gpuio_acct_cause cause);

#endif /* GPUIO_BATCH_H */
