/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts what came of a request. What it returns, less what a fastpath moved for
 * it, took the fallback if the library was seen to copy it, or if every fastpath
 * would have been seen. Nothing here sleeps.
 */
#ifndef GPUIO_OUTCOME_H
#define GPUIO_OUTCOME_H

#include "library/request.h"

/*
 * Count what it returned, or its positive errno, in a thread of the program's.
 * Return: whether some of it took the fallback.
 */
bool gpuio_request_end(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
		       unsigned int error);

/**
 * struct gpuio_part - A transfer that serves a stream-ordered call.
 * @path: The fastpath, if a source counts it.
 * @start: When it began.
 * @bytes: What it moves.
 * @error: Or its positive errno.
 * @unaligned: From gpuio_unaligned().
 */
struct gpuio_part {
	enum gpuio_acct_path path;
	u64 start;
	u64 bytes;
	unsigned int error;
	bool unaligned;
};

/* Count it, as far as no source does. @asked has not been begun. Needs RCU. */
void gpuio_request_count_part(struct gpuio_program *program, const struct gpuio_request *asked,
			      const struct gpuio_part *part);

#endif /* GPUIO_OUTCOME_H */
