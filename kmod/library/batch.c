// SPDX-License-Identifier: GPL-2.0

#include <linux/uaccess.h>

#include "../memory.h"
#include "../op.h"
#include "../task.h"
#include "batch.h"

/* These bound the time that a lock is held. The libraries allow 256 entries a batch. */
#define MAX_ENTRIES	1024
#define MAX_BATCHES	1024

/* CUfileIOParams_t and hipFileIOParams_t */
struct user_entry {
	u64 mode;
	u64 buffer;
	u64 file_offset;
	u64 buffer_offset;
	u64 size;
	u64 handle;
	u32 opcode;
	u32 padding;
	u64 cookie;
};

/* CUfileIOEvents_t and hipFileIOEvents_t */
struct user_event {
	u64 cookie;
	u32 status;
	u32 padding;
	s64 result;
};

#define STATUS_WAITING	0x01
#define STATUS_PENDING	0x02
#define STATUS_CANCELED	0x08
#define STATUS_COMPLETE	0x10

struct batch {
	struct list_head node;
	u64 id;
	const struct gpuio_library *library;
	struct list_head entries;
	unsigned int count;
};

struct entry {
	struct list_head node;
	u64 cookie;
	/* Together these name the call that submitted it. */
	const struct gpuio_thread *thread;
	u64 submitted;
	bool executed;
	struct gpuio_request request;
};

void gpuio_batches_init(struct gpuio_batches *batches)
{
	spin_lock_init(&batches->lock);
	INIT_LIST_HEAD(&batches->list);
}

static struct batch *find_batch(struct gpuio_process *process, u64 id)
{
	struct batch *batch;

	list_for_each_entry(batch, &process->batches.list, node) {
		if (batch->id == id)
			return batch;
	}
	return NULL;
}

static struct batch *get_batch(struct gpuio_thread *thread, u64 id)
{
	struct gpuio_process *process = thread->process;
	struct batch *batch = find_batch(process, id);

	if (batch || process->batches.count == MAX_BATCHES)
		return batch;
	batch = gpuio_alloc(sizeof(*batch), process->payer, GPUIO_GFP_HOOK);
	if (!batch)
		return NULL;
	batch->id = id;
	batch->library = thread->call.library;
	INIT_LIST_HEAD(&batch->entries);
	list_add(&batch->node, &process->batches.list);
	process->batches.count++;
	return batch;
}

static void put_batch(struct gpuio_process *process, struct batch *batch)
{
	if (!batch || batch->count)
		return;
	list_del(&batch->node);
	process->batches.count--;
	gpuio_free(batch, sizeof(*batch), process->payer);
}

/* Its op has been ended. */
static void free_entry(struct gpuio_process *process, struct batch *batch, struct entry *entry)
{
	gpuio_pool_leave(&process->pool, &entry->request);
	list_del(&entry->node);
	batch->count--;
	gpuio_free(entry, sizeof(*entry), process->payer);
}

static void add_entry(struct gpuio_thread *thread, struct batch *batch,
		      const struct user_entry *asked)
{
	struct gpuio_process *process = thread->process;
	struct entry *entry = NULL;

	if (batch && batch->count < MAX_ENTRIES)
		entry = gpuio_alloc(sizeof(*entry), process->payer, GPUIO_GFP_HOOK);
	if (!entry) {
		gpuio_lose_op(GPUIO_ACCT_PATH_BATCH, asked->size);
		return;
	}

	entry->cookie = asked->cookie;
	entry->thread = thread;
	entry->submitted = thread->call.start;
	entry->request.handle = asked->handle;
	entry->request.address = asked->buffer + asked->buffer_offset;
	entry->request.offset = asked->file_offset;
	entry->request.size = asked->size;
	entry->request.direction = asked->opcode != 0;
	entry->request.api = thread->call.api;
	if (!gpuio_request_begin(thread, &entry->request, GPUIO_ACCT_PATH_BATCH)) {
		gpuio_free(entry, sizeof(*entry), process->payer);
		return;
	}
	gpuio_pool_enter(&process->pool, &entry->request);
	list_add_tail(&entry->node, &batch->entries);
	batch->count++;
}

void gpuio_batch_submit(struct gpuio_thread *thread, u64 id, u32 count, const void __user *entries)
{
	const struct user_entry __user *next = entries;
	struct gpuio_process *process = thread->process;
	struct user_entry asked;
	struct batch *batch;

	thread->call.unread = count > MAX_ENTRIES;
	count = min_t(u32, count, MAX_ENTRIES);

	spin_lock(&process->batches.lock);
	batch = get_batch(thread, id);
	for (; count && !copy_from_user_nofault(&asked, next++, sizeof(asked)); count--)
		add_entry(thread, batch, &asked);
	put_batch(process, batch);
	spin_unlock(&process->batches.lock);

	thread->call.unread |= count != 0;
}

void gpuio_batch_retract(struct gpuio_thread *thread, u64 id)
{
	struct gpuio_process *process = thread->process;
	struct entry *entry, *next;
	struct batch *batch;

	spin_lock(&process->batches.lock);
	batch = find_batch(process, id);
	if (batch) {
		list_for_each_entry_safe(entry, next, &batch->entries, node) {
			if (entry->thread != thread || entry->submitted != thread->call.start)
				continue;
			gpuio_op_cancel(entry->request.op);
			free_entry(process, batch, entry);
		}
	}
	put_batch(process, batch);
	spin_unlock(&process->batches.lock);
}

/* Cookies may repeat. Then take the smallest entry that can have given this result. */
static struct entry *match_event(struct batch *batch, const struct user_event *event)
{
	u64 result = max_t(s64, event->result, 0);
	struct entry *entry, *best = NULL;

	list_for_each_entry(entry, &batch->entries, node) {
		if (entry->cookie != event->cookie)
			continue;
		if (entry->request.size == result)
			return entry;
		/* A size below the result wraps to a distance that is greater than any other. */
		if (!best || entry->request.size - result < best->request.size - result)
			best = entry;
	}
	return best;
}

static void end_entry(struct gpuio_process *process, struct entry *entry,
		      const struct user_event *event)
{
	struct gpuio_request *request = &entry->request;
	unsigned int error = 0;

	if (event->status == STATUS_CANCELED) {
		gpuio_op_cancel(request->op);
		return;
	}
	if (event->result < 0 && event->result > -GPUIO_ERRNO_OTHER)
		error = -event->result;
	else if (event->result < 0 || event->status != STATUS_COMPLETE)
		error = GPUIO_ERRNO_OTHER;

	if (gpuio_request_end(process, request, error ? 0 : event->result, error))
		gpuio_count_event(GPUIO_ACCT_EVENT_BATCH_FALLBACK,
				  gpuio_buffer_gpu(request->location), 1, 0, 0);
}

void gpuio_batch_collect(struct gpuio_process *process, u64 id, const u32 __user *count,
			 const void __user *events)
{
	const struct user_event __user *next = events;
	struct user_event event;
	struct batch *batch;
	struct entry *entry;
	u32 left;

	if (copy_from_user_nofault(&left, count, sizeof(left))) {
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
		return;
	}

	spin_lock(&process->batches.lock);
	batch = find_batch(process, id);
	for (left = min_t(u32, left, MAX_ENTRIES); left && batch; left--) {
		if (copy_from_user_nofault(&event, next++, sizeof(event))) {
			gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
			break;
		}
		if (event.status == STATUS_WAITING || event.status == STATUS_PENDING)
			continue;
		entry = match_event(batch, &event);
		if (entry) {
			end_entry(process, entry, &event);
			free_entry(process, batch, entry);
		}
	}
	put_batch(process, batch);
	spin_unlock(&process->batches.lock);
}

static void abandon_batch(struct gpuio_process *process, struct batch *batch,
			  enum gpuio_acct_cause cause)
{
	struct entry *entry, *next;

	list_for_each_entry_safe(entry, next, &batch->entries, node) {
		gpuio_op_abandon(entry->request.op, cause);
		free_entry(process, batch, entry);
	}
	put_batch(process, batch);
}

void gpuio_batch_destroy(struct gpuio_process *process, u64 id)
{
	struct batch *batch;

	spin_lock(&process->batches.lock);
	batch = find_batch(process, id);
	if (batch)
		abandon_batch(process, batch, GPUIO_ACCT_CAUSE_INTERRUPTED);
	spin_unlock(&process->batches.lock);
}

void gpuio_batches_abandon(struct gpuio_process *process, const struct gpuio_library *library,
			   enum gpuio_acct_cause cause)
{
	struct batch *batch, *next;

	spin_lock(&process->batches.lock);
	list_for_each_entry_safe(batch, next, &process->batches.list, node) {
		if (!library || batch->library == library)
			abandon_batch(process, batch, cause);
	}
	spin_unlock(&process->batches.lock);
}

static struct entry *match_call(struct gpuio_batches *batches, const struct gpuio_request *call)
{
	struct batch *batch;
	struct entry *entry;

	list_for_each_entry(batch, &batches->list, node) {
		list_for_each_entry(entry, &batch->entries, node) {
			const struct gpuio_request *asked = &entry->request;

			if (!entry->executed && asked->address == call->address &&
			    asked->offset == call->offset && asked->size == call->size &&
			    asked->handle == call->handle && asked->direction == call->direction)
				return entry;
		}
	}
	return NULL;
}

bool gpuio_batches_execute(struct gpuio_process *process, const struct gpuio_request *call)
{
	struct entry *entry;

	if (call->api != GPUIO_ACCT_API_HIPFILE || likely(!READ_ONCE(process->batches.count)))
		return false;

	spin_lock(&process->batches.lock);
	entry = match_call(&process->batches, call);
	if (entry)
		entry->executed = true;
	spin_unlock(&process->batches.lock);
	return entry;
}
