// SPDX-License-Identifier: GPL-2.0
#include "acct/role.h"
#include "library/buffer.h"
#include "library/reason.h"
#include "library/stream.h"
#include "library/transfer.h"

static struct gpuio_range range_of(const struct gpuio_open_file *open,
				   const struct gpuio_transfer *transfer)
{
	return (struct gpuio_range){
		{ file_inode(transfer->file)->i_ino, open->storage.device, transfer->write },
		transfer->offset, transfer->size ?: 1,
	};
}

/* A stream's order that reaches past the end of the file is served when that is reached. */
static bool is_last(const struct gpuio_order *order, const struct gpuio_transfer *transfer)
{
	const struct gpuio_range *range = &order->asked.range;
	u64 end = transfer->write ? U64_MAX : i_size_read(transfer->file->f_mapping->host);

	return order->served >= min(range->size, end - min(end, range->offset));
}

/* Take it off the order that it serves. Return: whether there is one, which @asked describes. */
static noinline bool serve(struct gpuio_program *program, const struct gpuio_open_file *open,
			   const struct gpuio_transfer *transfer, struct gpuio_asked *asked)
{
	struct gpuio_range range = range_of(open, transfer);
	struct gpuio_order *order;

	atomic_inc(gpuio_seen_on(program, range.target.inode));
	/* Of the fastpath only a stream's order needs to hear. */
	if (!asked && !READ_ONCE(program->streams.count))
		return false;
	spin_lock(&program->lock);
	order = gpuio_order_find(&program->orders, &range) ?:
		gpuio_stream_next_on(program, &range.target);
	if (order) {
		order->served += gpuio_ranges_overlap(&order->asked.range, &range) ?: range.size;
		order->copied |= !!asked;
		if (asked)
			*asked = order->asked;
		if (order->of_stream && is_last(order, transfer))
			gpuio_stream_drop(program, order);
	}
	spin_unlock(&program->lock);
	return order;
}

static noinline struct gpuio_setup *first_setup(struct gpuio_process *process,
						enum gpuio_acct_api api)
{
	struct gpuio_setup *setup = gpuio_process_setup(process, api);

	gpuio_setup_note_drivers(setup);
	return setup;
}

/* By its first transfer, a library has opened the drivers that it will use. */
static struct gpuio_setup *setup_of(struct gpuio_process *process, enum gpuio_acct_api api)
{
	struct gpuio_setup *setup = READ_ONCE(process->setup);

	return likely(setup && READ_ONCE(setup->drivers_noted)) ? setup : first_setup(process, api);
}

const struct gpuio_open_file *gpuio_transfer_is_fast(struct gpuio_thread *thread,
						     const struct gpuio_transfer *transfer,
						     enum gpuio_acct_api api)
{
	struct gpuio_process *process = thread->process;
	struct gpuio_program *program = READ_ONCE(process->library);
	const struct gpuio_open_file *open;

	if (gpuio_role_has_library(&process->role))
		setup_of(process, api);
	open = gpuio_open_file(thread, transfer->file, GPUIO_NAME_ALWAYS);
	gpuio_file_note_size(open->entry, transfer->file);
	if (unlikely(!READ_ONCE(process->used_fastpath)))
		WRITE_ONCE(process->used_fastpath, true);
	thread->attempt.file = open->entry;
	thread->attempt.offset = transfer->offset;
	thread->attempt.size = transfer->size;
	WRITE_ONCE(thread->attempt.error, 0);
	if (unlikely(program))
		serve(program, open, transfer, NULL);
	return open;
}

struct gpuio_op *gpuio_driver_begin(struct gpuio_thread *thread, enum gpuio_acct_source source,
				    unsigned int gpu, enum gpuio_acct_via via,
				    const struct gpuio_transfer *transfer, bool unaligned)
{
	static const struct gpuio_open_file unknown;
	const struct gpuio_open_file *open = &unknown;
	struct gpuio_key route;
	struct gpuio_op *op;

	if (likely(transfer->file))
		open = gpuio_transfer_is_fast(thread, transfer,
					      source == GPUIO_ACCT_SOURCE_AIS ?
					      GPUIO_ACCT_API_HIPFILE : GPUIO_ACCT_API_CUFILE);
	route = gpuio_route(GPUIO_ACCT_PATH_FASTPATH, source, transfer->write, gpu, &open->storage);
	op = gpuio_thread_begin(thread, gpuio_route_via(route, via), GPUIO_ACCT_PATH_FASTPATH,
				transfer->write, transfer->size, unaligned);
	if (likely(op))
		gpuio_op_set_file(op, open->entry);
	return op;
}

/* Return: the errno with which a fastpath has just refused these bytes to this thread, or 0. */
static unsigned int own_refusal(const struct gpuio_thread *thread,
				const struct gpuio_transfer *transfer)
{
	const struct gpuio_attempt *attempt = &thread->attempt;
	unsigned int error = READ_ONCE(attempt->error);

	return unlikely(error) && attempt->file == thread->open.entry &&
	       transfer->offset < attempt->offset + attempt->size &&
	       attempt->offset < transfer->offset + transfer->size ? error : 0;
}

struct gpuio_op *gpuio_fallback_begin(struct gpuio_thread *thread,
				      const struct gpuio_transfer *transfer,
				      enum gpuio_acct_api api, int buffered_gpu)
{
	struct gpuio_process *process = thread->process;
	struct gpuio_program *program = READ_ONCE(process->library);
	struct gpuio_asked asked = {
		.range = { .offset = transfer->offset, .size = transfer->size },
		.location = GPUIO_GPU_UNKNOWN,
		.api = api,
	};
	const struct gpuio_open_file *open;
	struct gpuio_setup *setup;
	unsigned int gpu, refusal;
	struct gpuio_file *file;
	struct gpuio_key route;
	struct gpuio_op *op;

	setup = setup_of(process, api);
	open = gpuio_open_file(thread, transfer->file, GPUIO_NAME_ALWAYS);
	file = open->entry;
	gpuio_file_note_size(file, transfer->file);
	if (unlikely(program))
		serve(program, open, transfer, &asked);

	refusal = own_refusal(thread, transfer);
	gpu = buffered_gpu < 0 ? asked.location : buffered_gpu;
	if (gpu == GPUIO_GPU_UNKNOWN && refusal)
		gpu = READ_ONCE(thread->attempt.gpu);
	gpu = gpu == GPUIO_GPU_UNKNOWN ? READ_ONCE(process->role.gpu) : gpuio_buffer_gpu(gpu);

	route = gpuio_route(GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_SOURCE_LIBRARY, transfer->write,
			    gpu, &open->storage);
	route.reason = gpuio_reason(&(struct gpuio_fallback){
		.storage = &open->storage,
		.address = asked.address,
		.offset = asked.range.offset,
		.size = asked.range.size,
		.gpu = gpu,
		.setup = setup ? READ_ONCE(setup->flags) : 0,
		.hipfile = asked.api == GPUIO_ACCT_API_HIPFILE,
		.write = transfer->write,
		.host_buffer = asked.location == GPUIO_HOST_MEMORY,
		.refused = refusal,
		.buffered = buffered_gpu >= 0,
		.forced = setup && setup->forced & BIT(asked.api),
		.program_was_fast = READ_ONCE(process->used_fastpath),
		.file_was_fast = file && READ_ONCE(file->tallies[GPUIO_TALLY_FAST_BYTES]),
	});
	/* Another thread may have been refused, as in a batch. */
	if (route.reason == GPUIO_ACCT_REASON_UNDETERMINED && file && READ_ONCE(file->refusal)) {
		route.reason = GPUIO_ACCT_REASON_REFUSED;
		refusal = READ_ONCE(file->refusal);
	}
	if (route.reason == GPUIO_ACCT_REASON_REFUSED)
		route.error = refusal;

	op = gpuio_thread_begin(thread, route, GPUIO_ACCT_PATH_FALLBACK, transfer->write,
				transfer->size,
				gpuio_unaligned(asked.address | asked.range.offset |
						asked.range.size));
	if (likely(op && file)) {
		gpuio_op_set_file(op, file);
		if (unlikely(READ_ONCE(file->setup) != setup))
			gpuio_file_blame(file, setup);
	}
	return op;
}

int gpuio_unnamed_issuer(struct gpuio_thread *thread, const struct gpuio_transfer *transfer)
{
	struct gpuio_program *program = READ_ONCE(thread->process->library);
	struct gpuio_order *order;
	struct gpuio_range range;
	int api;

	if (!program || !READ_ONCE(program->has_unnamed))
		return -1;
	range = range_of(gpuio_open_file(thread, transfer->file, GPUIO_NAME_IF_DATA), transfer);
	spin_lock(&program->lock);
	order = gpuio_order_find(&program->orders, &range);
	api = order && order->asked.unnamed ? order->asked.api : -1;
	spin_unlock(&program->lock);
	return api;
}
