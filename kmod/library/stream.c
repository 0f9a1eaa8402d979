// SPDX-License-Identifier: GPL-2.0

#include <linux/uaccess.h>

#include "base/memory.h"
#include "library/buffer.h"
#include "library/stream.h"

/* Beyond either of these, a new order takes the place of the oldest. */
#define MAX_OPEN	4096
#define OVERDUE		(60 * NSEC_PER_SEC)

struct stream_call {
	struct gpuio_order order;
	struct list_head by_age;
	u64 number;
	u64 time;
};

static void drop(struct gpuio_program *program, struct stream_call *call)
{
	gpuio_order_del(&program->orders, &call->order);
	list_del(&call->by_age);
	WRITE_ONCE(program->streams.count, program->streams.count - 1);
	gpuio_free(call, sizeof(*call), program->payer);
}

struct gpuio_order *gpuio_stream_next_on(struct gpuio_program *program,
					 const struct gpuio_target *target)
{
	unsigned int left = GPUIO_MAX_CANDIDATES;
	struct stream_call *call;

	list_for_each_entry(call, &program->streams.by_age, by_age) {
		if (!memcmp(&call->order.asked.range.target, target, sizeof(*target)))
			return &call->order;
		if (!--left)
			break;
	}
	return NULL;
}

void gpuio_stream_drop(struct gpuio_program *program, struct gpuio_order *order)
{
	drop(program, container_of(order, struct stream_call, order));
}

static bool read_word(u64 *word, unsigned long address)
{
	return !copy_from_user_nofault(word, (void __user *)address, sizeof(*word));
}

/* They are the handle, the buffer, and pointers to the size and to both offsets. */
static bool read_arguments(struct gpuio_program *program, const unsigned long *args,
			   struct gpuio_asked *asked)
{
	struct gpuio_registration handle = {};
	struct gpuio_range *range = &asked->range;
	u64 skip;

	if (!read_word(&range->size, args[2]) || !read_word(&range->offset, args[3]) ||
	    !read_word(&skip, args[4]))
		return false;
	gpuio_registration_find(&program->process->registrations, GPUIO_REG_HANDLE, args[0],
				&handle);
	range->target.inode = handle.inode;
	range->target.device = handle.device;
	range->size = min(range->size, GPUIO_MAX_REQUEST_SIZE);
	asked->address = args[1] + skip;
	asked->location = gpuio_buffer_locate(program, asked->address);
	return range->size;
}

u64 gpuio_stream_add(struct gpuio_program *program, const struct gpuio_site *site, bool write,
		     const unsigned long *args)
{
	struct stream_call *call = gpuio_alloc(sizeof(*call), program->payer, GPUIO_GFP_HOOK);
	struct gpuio_streams *streams = &program->streams;
	struct stream_call *oldest;
	u64 number;

	if (!call) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return 0;
	}
	if (!read_arguments(program, args, &call->order.asked)) {
		gpuio_free(call, sizeof(*call), program->payer);
		return 0;
	}
	call->order.asked.range.target.write = write;
	call->order.of_stream = true;
	call->order.asked.api = site->api;
	call->order.asked.unnamed = site->unnamed;
	call->time = gpuio_now();

	spin_lock(&program->lock);
	number = ++streams->last_number;
	call->number = number;
	gpuio_order_add(&program->orders, &call->order);
	list_add_tail(&call->by_age, &streams->by_age);
	WRITE_ONCE(streams->count, streams->count + 1);
	oldest = list_first_entry(&streams->by_age, struct stream_call, by_age);
	if (streams->count > MAX_OPEN || oldest->time + OVERDUE < call->time)
		drop(program, oldest);
	spin_unlock(&program->lock);
	return number;
}

void gpuio_stream_retract(struct gpuio_program *program, u64 number)
{
	struct stream_call *call;

	spin_lock(&program->lock);
	list_for_each_entry_reverse(call, &program->streams.by_age, by_age) {
		if (call->number > number)
			continue;
		if (call->number == number)
			drop(program, call);
		break;
	}
	spin_unlock(&program->lock);
}

void gpuio_streams_free(struct gpuio_program *program)
{
	struct stream_call *call, *next;

	list_for_each_entry_safe(call, next, &program->streams.by_age, by_age) {
		drop(program, call);
		cond_resched();
	}
}
