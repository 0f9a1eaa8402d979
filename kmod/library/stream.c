// SPDX-License-Identifier: GPL-2.0

#include <linux/uaccess.h>

#include "base/memory.h"
#include "library/buffer.h"
#include "library/outcome.h"
#include "library/stream.h"

/* Beyond either of these, a new order makes the oldest a gap. */
#define MAX_OPEN	4096
#define OVERDUE		(60 * NSEC_PER_SEC)

/* In place of a call's serial number, which is odd. No request may claim such a transfer. */
#define FOR_STREAM	2

struct stream_call {
	struct gpuio_order order;
	struct list_head by_age;
	u64 number;
	u64 time;
	u64 handle;
	u64 address;
	u8 api;
	u8 location;
};

static void drop(struct gpuio_program *program, struct stream_call *call)
{
	gpuio_order_del(&program->orders, &call->order);
	list_del(&call->by_age);
	WRITE_ONCE(program->streams.count, program->streams.count - 1);
	gpuio_free(call, sizeof(*call), program->payer);
}

static bool read_word(u64 *word, unsigned long address)
{
	return !copy_from_user_nofault(word, (void __user *)address, sizeof(*word));
}

/* They are the handle, the buffer, and pointers to the size and to both offsets. */
static bool read_arguments(struct gpuio_program *program, const unsigned long *args,
			   struct stream_call *call)
{
	struct gpuio_range *range = &call->order.range;
	struct gpuio_registration handle;
	u64 skip;

	if (!gpuio_registration_find(&program->process->registrations, GPUIO_REG_HANDLE, args[0],
				     &handle) ||
	    !handle.storage.device || handle.storage.user_space ||
	    !read_word(&range->size, args[2]) || !read_word(&range->offset, args[3]) ||
	    !read_word(&skip, args[4]))
		return false;
	range->target.inode = handle.inode;
	range->target.device = handle.storage.device;
	range->size = min(range->size, GPUIO_MAX_REQUEST_SIZE);
	call->handle = args[0];
	call->address = args[1] + skip;
	call->location = gpuio_buffer_locate(program, call->address);
	return true;
}

u64 gpuio_stream_add(struct gpuio_program *program, enum gpuio_acct_api api, bool write,
		     const unsigned long *args)
{
	struct stream_call *call = gpuio_alloc(sizeof(*call), program->payer, GPUIO_GFP_HOOK);
	struct gpuio_streams *streams = &program->streams;
	struct stream_call *oldest;
	bool gave_up;
	u64 number;

	if (!call) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return 0;
	}
	if (!read_arguments(program, args, call)) {
		gpuio_free(call, sizeof(*call), program->payer);
		return 0;
	}
	call->order.range.target.write = write;
	call->order.of_stream = true;
	call->api = api;
	call->time = gpuio_now();

	spin_lock(&program->orders.lock);
	number = ++streams->last_number;
	call->number = number;
	gpuio_order_add(&program->orders, &call->order);
	list_add_tail(&call->by_age, &streams->by_age);
	WRITE_ONCE(streams->count, streams->count + 1);
	oldest = list_first_entry(&streams->by_age, struct stream_call, by_age);
	gave_up = streams->count > MAX_OPEN || oldest->time + OVERDUE < call->time;
	if (gave_up)
		drop(program, oldest);
	/* Nothing will serve it. */
	if (!call->order.range.size)
		drop(program, call);
	spin_unlock(&program->orders.lock);

	if (gave_up)
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
	return number;
}

void gpuio_stream_retract(struct gpuio_program *program, u64 number)
{
	struct stream_call *call;

	spin_lock(&program->orders.lock);
	list_for_each_entry_reverse(call, &program->streams.by_age, by_age) {
		if (call->number > number)
			continue;
		if (call->number == number)
			drop(program, call);
		break;
	}
	spin_unlock(&program->orders.lock);
}

/* Needs the lock. */
static struct gpuio_order *find_order(struct gpuio_program *program,
				      const struct gpuio_range *range)
{
	struct gpuio_order *order = gpuio_order_find(&program->orders, range);

	/* A program may change the offset until the stream has come to the call. */
	if (!order && !gpuio_unclaimed_has_claimants(&program->unclaimed, range->target.write))
		order = gpuio_order_find_any(&program->orders, &range->target);
	return order;
}

bool gpuio_stream_awaits(struct gpuio_program *program, const struct gpuio_transfer *transfer)
{
	struct gpuio_range range = { .offset = transfer->offset, .size = transfer->size };
	struct gpuio_order *order;
	bool awaits;
	u64 end;

	if (!READ_ONCE(program->streams.count) ||
	    !gpuio_target_of(transfer->fd, transfer->write, &range.target, &end))
		return false;
	spin_lock(&program->orders.lock);
	order = find_order(program, &range);
	awaits = order && order->of_stream;
	spin_unlock(&program->orders.lock);
	return awaits;
}

/* How much of @range lies before @end. */
static u64 before_end(const struct gpuio_range *range, u64 end)
{
	return range->offset < end ? min(range->size, end - range->offset) : 0;
}

static void describe(const struct stream_call *call, struct gpuio_request *asked)
{
	*asked = (struct gpuio_request){
		.handle = call->handle,
		.address = call->address,
		.offset = call->order.range.offset,
		.size = call->order.range.size,
		.direction = call->order.range.target.write,
		.api = call->api,
		.location = call->location,
	};
}

bool gpuio_stream_serve(struct gpuio_program *program, struct gpuio_transfer *transfer,
			struct gpuio_request *asked)
{
	struct gpuio_range range = { .offset = transfer->offset, .size = transfer->size };
	struct stream_call *call = NULL;
	struct gpuio_order *order;
	u64 end, bytes;

	if (!gpuio_target_of(transfer->fd, transfer->write, &range.target, &end))
		return false;
	transfer->size = before_end(&range, end);

	spin_lock(&program->orders.lock);
	order = find_order(program, &range);
	if (order) {
		range.size = transfer->size;
		bytes = gpuio_ranges_overlap(&order->range, &range) ?: range.size;
		order->served += bytes;
		if (transfer->copy && !transfer->last)
			order->copied += bytes;
	}
	if (order && order->of_stream) {
		call = container_of(order, struct stream_call, order);
		describe(call, asked);
		WRITE_ONCE(program->streams.any_served, true);
		if (transfer->last || order->served >= before_end(&order->range, end))
			drop(program, call);
	}
	spin_unlock(&program->orders.lock);
	return call;
}

void __gpuio_stream_serve_fast(struct gpuio_program *program, struct gpuio_op *op,
			       struct gpuio_transfer transfer)
{
	struct gpuio_request asked;

	if (!gpuio_stream_serve(program, &transfer, &asked))
		return;
	op->call = FOR_STREAM;
	gpuio_request_count_part(program, &asked, &(struct gpuio_part){
		.path = GPUIO_ACCT_PATH_FASTPATH,
		.start = op->flight.start,
		.bytes = transfer.size,
		.unaligned = op->unaligned,
	});
}

void gpuio_streams_free(struct gpuio_program *program)
{
	struct stream_call *call, *next;

	list_for_each_entry_safe(call, next, &program->streams.by_age, by_age) {
		drop(program, call);
		cond_resched();
	}
}
