/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A request is a read or write that a program asks of a probed library: a synchronous call or
 * an entry of a batch. Its bytes on the paths are counted where the kernel moves them.
 * Nothing here sleeps.
 */
#ifndef GPUIO_REQUEST_H
#define GPUIO_REQUEST_H

#include "acct/op.h"
#include "library/program.h"

/* More than any GPU holds. */
#define GPUIO_MAX_REQUEST_SIZE	BIT_ULL(40)

/* For a return instruction that several functions may reach. */
#define GPUIO_ANY_FUNCTION	GPUIO_NR_FUNCTIONS

struct gpuio_library;

/**
 * struct gpuio_site - Where a probe is.
 * @library: It is only compared.
 * @api: The library's enum gpuio_acct_api.
 * @function: An enum gpuio_acct_function, or GPUIO_ANY_FUNCTION.
 * @ending: Of an entry point: an enum gpuio_acct_ending.
 * @unnamed: The file does not have a library's name, so its I/O is not known by its caller.
 */
struct gpuio_site {
	const struct gpuio_library *library;
	u8 api;
	u8 function;
	u8 ending;
	bool unnamed;
};

/**
 * struct gpuio_request - One request. The caller fills in the fields down to @location.
 * @handle: The library's handle for the file.
 * @address: In memory.
 * @offset: In the file.
 * @size: In bytes.
 * @direction: An enum gpuio_acct_direction.
 * @api: An enum gpuio_acct_api.
 * @unnamed: As in its site.
 * @scattered: Its buffers may be in several places.
 * @location: From gpuio_buffer_locate().
 * @ordered: @order is among its program's.
 * @seen: What gpuio_program_seen() said of its file when it began.
 * @op: Counts it on the path call or batch.
 * @order: For the transfers that serve it.
 * @handle_hint: Zeros, or left by an earlier request of the program's.
 */
struct gpuio_request {
	u64 handle;
	u64 address;
	u64 offset;
	u64 size;
	u8 direction;
	u8 api;
	bool unnamed;
	bool scattered;
	u8 location;
	bool ordered;
	u32 seen;
	struct gpuio_op *op;
	struct gpuio_order order;
	struct gpuio_hint handle_hint;
};

/* The codes of CUfileOpError and hipFileOpError_t lie between these. */
#define GPUIO_CODES_AFTER	5000
#define GPUIO_CODES_BEFORE	6000

/* What a negative result is counted under. @errnos: the library gives those too. */
static inline unsigned int gpuio_error_of(s64 result, bool errnos)
{
	/* The errno that goes with -1 is in the program's thread-local storage. */
	if (result == -1)
		return GPUIO_ERRNO_UNKNOWN;
	if ((errnos && result >= -EHWPOISON) ||
	    (result < -GPUIO_CODES_AFTER && result > -GPUIO_CODES_BEFORE))
		return -result;
	return GPUIO_ERRNO_OTHER;
}

/* For the current task. Return: false if it cannot be counted, which has been noted. */
bool gpuio_request_begin_call(struct gpuio_program *program, struct gpuio_request *request,
			      struct gpuio_thread *thread);
bool gpuio_request_begin_entry(struct gpuio_program *program, struct gpuio_request *request);

/*
 * Count what it returned, or what gpuio_error_of() made of that, in one of the program's threads.
 * Return: whether some of it took the fallback.
 */
bool gpuio_request_end(struct gpuio_program *program, struct gpuio_request *request, u64 bytes,
		       unsigned int error);

/* Any task may call the rest. */

/* No more transfers are taken for its. Calling it twice does no harm. */
void gpuio_request_withdraw(struct gpuio_program *program, struct gpuio_request *request);

void gpuio_request_cancel(struct gpuio_program *program, struct gpuio_request *request);
void gpuio_request_abandon(struct gpuio_program *program, struct gpuio_request *request,
			   enum gpuio_acct_cause cause);

/* Its program has ended, so there is no result that could be lost. */
void gpuio_request_cut_short(struct gpuio_program *program, struct gpuio_request *request);

#endif /* GPUIO_REQUEST_H */
