/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Batch entries, from their submission until the program collects them. No lock is
 * held for more than one entry, and what deals with several may reschedule.
 */
#ifndef GPUIO_BATCH_H
#define GPUIO_BATCH_H

#include "library/request.h"

/**
 * struct gpuio_submission - A call that submits entries.
 * @site: Its entry point.
 * @entries: Those that it opened, until it returns. Under the batches' lock.
 * @unread: Some could not be read.
 */
struct gpuio_submission {
	struct gpuio_site site;
	struct list_head entries;
	bool unread;
};

/* In all of these, @id is the library's handle for the batch. */

/* Open the entries of the program's array, before the library starts them. */
void gpuio_batch_submit(struct gpuio_program *program, struct gpuio_submission *submission, u64 id,
			u32 count, const void __user *entries);

/* One of these two ends each submission. The second forgets its entries. */
void gpuio_batch_confirm(struct gpuio_program *program, struct gpuio_submission *submission);
void gpuio_batch_retract(struct gpuio_program *program, struct gpuio_submission *submission);

/* Count the entries whose results the program has just been given. */
void gpuio_batch_collect(struct gpuio_program *program, u64 id, const u32 __user *count,
			 const void __user *events);

/* Give up on a batch's open entries. */
void gpuio_batch_destroy(struct gpuio_program *program, u64 id);

/* The same for all batches of one library, or of any if it is NULL. */
void gpuio_batches_abandon(struct gpuio_program *program, const struct gpuio_library *library,
			   enum gpuio_acct_cause cause);

bool __gpuio_batches_execute(struct gpuio_program *program, const struct gpuio_request *call);

/*
 * Some releases of hipFile serve a batch by calling their public functions.
 * Return: true if the call does what an open entry asks, which then counts it.
 */
static inline bool gpuio_batches_execute(struct gpuio_program *program,
					 const struct gpuio_request *call)
{
	return unlikely(!RB_EMPTY_ROOT(&program->batches.by_transfer)) &&
	       __gpuio_batches_execute(program, call);
}

#endif /* GPUIO_BATCH_H */
