/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A request is a read or write that a program asks of a library: a synchronous
 * call or an entry of a batch. outcome.h ends one. Nothing here sleeps.
 */
#ifndef GPUIO_REQUEST_H
#define GPUIO_REQUEST_H

#include "acct/op.h"
#include "library/program.h"

/* More than any GPU holds. */
#define GPUIO_MAX_REQUEST_SIZE	BIT_ULL(40)

/**
 * struct gpuio_credit - What a call's own thread did for it.
 * @fast: The bytes that it moved by a fastpath.
 * @copied: Those that it was seen to copy through host memory.
 * @refusal: A fastpath transfer that failed.
 * @gpu: The GPU of a fastpath transfer.
 * @buffered: It gave a driver a file without O_DIRECT.
 */
struct gpuio_credit {
	atomic64_t fast;
	u64 copied;
	struct gpuio_refusal refusal;
	u8 gpu;
	bool buffered;
};

#define GPUIO_NO_CREDIT	((struct gpuio_credit){ .gpu = GPUIO_GPU_UNKNOWN })

/**
 * struct gpuio_request - One request. The caller fills in the fields down to @location.
 * @handle: The library's handle for the file.
 * @address: In memory.
 * @offset: In the file.
 * @size: In bytes.
 * @direction: An enum gpuio_acct_direction.
 * @api: An enum gpuio_acct_api.
 * @scattered: Its buffers may be in several places.
 * @location: From gpuio_buffer_locate().
 * @laneless: It is counted among its program's requests of that name.
 * @remote: A fastpath to its file might not be seen.
 * @ordered: @order is among its program's.
 * @strayed: It ran on while its thread was taken to be elsewhere, so @credit may lack some.
 * @op: Counts it on the path call or batch.
 * @own_io: gpuio_own_io() when it began, or U64_MAX if that says nothing of it.
 * @claimant: For what other threads move outside any lane.
 * @lane: Of its device and GPU, or NULL.
 * @in_lane: For @lane.
 * @order: For what other threads copy.
 * @credit: Of a call.
 * @handle_hint: Zeros, or left by an earlier request of the program's.
 */
struct gpuio_request {
	u64 handle;
	u64 address;
	u64 offset;
	u64 size;
	u8 direction;
	u8 api;
	bool scattered;
	u8 location;
	bool laneless;
	bool remote;
	bool ordered;
	bool strayed;
	struct gpuio_op *op;
	u64 own_io;
	struct gpuio_claimant claimant;
	struct gpuio_unclaimed *lane;
	struct gpuio_claimant in_lane;
	struct gpuio_order order;
	struct gpuio_credit credit;
	struct gpuio_hint handle_hint;
};

/* Needs RCU, for as long as the result and its file are used. It is all zeros if unknown. */
static __always_inline const struct gpuio_registration *
gpuio_find_handle(struct gpuio_program *program, u64 handle, struct gpuio_hint *hint)
{
	static const struct gpuio_registration unknown;

	return gpuio_registration_recall(&program->process->registrations, GPUIO_REG_HANDLE, handle,
					 hint) ?: &unknown;
}

static inline bool gpuio_request_is_forced(const struct gpuio_program *program,
					   const struct gpuio_request *request)
{
	return program->setup && program->setup->forced & BIT(request->api);
}

/* For the current task. Return: false if it cannot be counted, which has been noted. */
bool gpuio_request_begin_call(struct gpuio_program *program, struct gpuio_request *request,
			      struct gpuio_thread *thread);
bool gpuio_request_begin_entry(struct gpuio_program *program, struct gpuio_request *request);

/* Any task may call the rest. */

void gpuio_request_del_order(struct gpuio_program *program, struct gpuio_request *request);

/* Others' claims make no more allowance for it. Calling it twice does no harm. */
static __always_inline void gpuio_request_withdraw(struct gpuio_program *program,
						   struct gpuio_request *request)
{
	if (unlikely(request->ordered))
		gpuio_request_del_order(program, request);
	gpuio_claimant_close(&program->unclaimed, &request->claimant);
	if (request->lane)
		gpuio_claimant_close(request->lane, &request->in_lane);
	if (unlikely(request->laneless)) {
		atomic_dec(&program->lanes.laneless[request->direction]);
		request->laneless = false;
	}
}

void gpuio_request_cancel(struct gpuio_program *program, struct gpuio_request *request);
void gpuio_request_abandon(struct gpuio_program *program, struct gpuio_request *request,
			   enum gpuio_acct_cause cause);

/* Its program has ended, so there is no result that could be lost. */
void gpuio_request_cut_short(struct gpuio_program *program, struct gpuio_request *request);

#endif /* GPUIO_REQUEST_H */
