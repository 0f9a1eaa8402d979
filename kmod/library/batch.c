// SPDX-License-Identifier: GPL-2.0

#include <linux/uaccess.h>

#include "base/memory.h"
#include "library/batch.h"
#include "library/buffer.h"

/* Of one call. The libraries allow 256. */
#define MAX_ENTRIES	1024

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

/* The words of an entry's key in the tree by cookie. */
enum { KEY_BATCH, KEY_COOKIE, KEY_SIZE, KEY_SERIAL, KEY_WORDS };

struct index {
	struct rb_node node;
	u64 key[KEY_WORDS];
};

/* Whoever takes an entry out of the trees owns it. */
struct entry {
	struct index by_cookie;
	struct index by_transfer;
	struct list_head in_submission;
	const struct gpuio_library *library;
	struct gpuio_request request;
};

/* Return: how many words the keys have in common before they differ. */
static unsigned int common_words(const u64 *a, const u64 *b)
{
	unsigned int i = 0;

	while (i < KEY_WORDS && a[i] == b[i])
		i++;
	return i;
}

static bool is_before(const u64 *a, const u64 *b)
{
	unsigned int i = common_words(a, b);

	return i < KEY_WORDS && a[i] < b[i];
}

static void insert(struct rb_root *tree, struct index *new)
{
	struct rb_node **link = &tree->rb_node, *parent = NULL;

	while (*link) {
		parent = *link;
		if (is_before(new->key, rb_entry(parent, struct index, node)->key))
			link = &parent->rb_left;
		else
			link = &parent->rb_right;
	}
	rb_link_node(&new->node, parent, link);
	rb_insert_color(&new->node, tree);
}

/* The first from @key on, if it has the same first @words. */
static struct index *first_from(const struct rb_root *tree, const u64 *key, unsigned int words)
{
	struct rb_node *node = tree->rb_node;
	struct index *index, *found = NULL;

	while (node) {
		index = rb_entry(node, struct index, node);
		if (is_before(index->key, key)) {
			node = node->rb_right;
		} else {
			found = index;
			node = node->rb_left;
		}
	}
	return found && common_words(found->key, key) >= words ? found : NULL;
}

static struct entry *entry_from(struct gpuio_batches *batches, const u64 *key, unsigned int words)
{
	struct index *index = first_from(&batches->by_cookie, key, words);

	return index ? container_of(index, struct entry, by_cookie) : NULL;
}

static void transfer_key(u64 *key, const struct gpuio_request *request)
{
	key[0] = request->handle;
	key[1] = request->address;
	key[2] = request->offset;
	key[3] = request->size << 1 | request->direction;
}

static void erase_transfer(struct gpuio_batches *batches, struct index *index)
{
	if (RB_EMPTY_NODE(&index->node))
		return;
	rb_erase(&index->node, &batches->by_transfer);
	RB_CLEAR_NODE(&index->node);
}

static struct entry *take(struct gpuio_batches *batches, struct entry *entry)
{
	if (entry) {
		rb_erase(&entry->by_cookie.node, &batches->by_cookie);
		erase_transfer(batches, &entry->by_transfer);
		list_del(&entry->in_submission);
	}
	return entry;
}

static void free_entry(struct gpuio_program *program, struct entry *entry)
{
	gpuio_free(entry, sizeof(*entry), program->payer);
}

static void add_entry(struct gpuio_program *program, struct gpuio_submission *submission, u64 id,
		      const struct user_entry *asked)
{
	struct entry *entry = gpuio_alloc(sizeof(*entry), program->payer, GPUIO_GFP_HOOK);
	struct gpuio_batches *batches = &program->batches;

	if (!entry) {
		gpuio_lose_op(GPUIO_ACCT_PATH_BATCH, asked->size);
		return;
	}
	entry->library = submission->site.library;
	entry->request = (struct gpuio_request){
		.handle = asked->handle,
		.address = asked->buffer + asked->buffer_offset,
		.offset = asked->file_offset,
		.size = asked->size,
		.direction = asked->opcode != 0,
		.api = submission->site.api,
		.unnamed = submission->site.unnamed,
		.location = gpuio_buffer_locate(program, asked->buffer + asked->buffer_offset),
	};
	if (!gpuio_request_begin_entry(program, &entry->request)) {
		free_entry(program, entry);
		return;
	}
	entry->by_cookie = (struct index){ .key = { id, asked->cookie, entry->request.size } };
	transfer_key(entry->by_transfer.key, &entry->request);
	RB_CLEAR_NODE(&entry->by_transfer.node);

	spin_lock(&program->lock);
	entry->by_cookie.key[KEY_SERIAL] = ++batches->last_serial;
	insert(&batches->by_cookie, &entry->by_cookie);
	if (submission->site.api == GPUIO_ACCT_API_HIPFILE)
		insert(&batches->by_transfer, &entry->by_transfer);
	list_add_tail(&entry->in_submission, &submission->entries);
	spin_unlock(&program->lock);
}

void gpuio_batch_submit(struct gpuio_program *program, struct gpuio_submission *submission, u64 id,
			u32 count, const void __user *entries)
{
	const struct user_entry __user *next = entries;
	struct user_entry asked;

	INIT_LIST_HEAD(&submission->entries);
	submission->unread = count > MAX_ENTRIES;
	for (count = min_t(u32, count, MAX_ENTRIES);
	     count && !copy_from_user_nofault(&asked, next++, sizeof(asked)); count--) {
		add_entry(program, submission, id, &asked);
		cond_resched();
	}
	submission->unread |= count != 0;
}

/* The entries stay in a ring without a head. */
void gpuio_batch_confirm(struct gpuio_program *program, struct gpuio_submission *submission)
{
	spin_lock(&program->lock);
	list_del(&submission->entries);
	spin_unlock(&program->lock);
}

void gpuio_batch_retract(struct gpuio_program *program, struct gpuio_submission *submission)
{
	struct gpuio_batches *batches = &program->batches;
	struct entry *entry;

	for (;;) {
		spin_lock(&program->lock);
		entry = take(batches, list_first_entry_or_null(&submission->entries, struct entry,
							       in_submission));
		spin_unlock(&program->lock);
		if (!entry)
			return;
		gpuio_request_cancel(program, &entry->request);
		free_entry(program, entry);
		cond_resched();
	}
}

/* Cookies may repeat. Then take the smallest entry that can have given this result. */
static struct entry *take_for_event(struct gpuio_program *program, u64 id,
				    const struct user_event *event)
{
	u64 key[KEY_WORDS] = { id, event->cookie, max_t(s64, event->result, 0) };
	struct gpuio_batches *batches = &program->batches;
	struct entry *entry;

	spin_lock(&program->lock);
	entry = entry_from(batches, key, KEY_COOKIE + 1);
	key[KEY_SIZE] = 0;
	entry = take(batches, entry ?: entry_from(batches, key, KEY_COOKIE + 1));
	spin_unlock(&program->lock);
	return entry;
}

static void end_entry(struct gpuio_program *program, struct gpuio_request *request,
		      const struct user_event *event)
{
	unsigned int error = 0;

	if (event->status == STATUS_CANCELED) {
		gpuio_request_cancel(program, request);
		return;
	}
	if (event->result < 0)
		error = gpuio_error_of(event->result, true);
	else if (event->status != STATUS_COMPLETE)
		error = GPUIO_ERRNO_OTHER;

	if (gpuio_request_end(program, request, error ? 0 : event->result, error))
		gpuio_count_event(GPUIO_ACCT_EVENT_BATCH_FALLBACK,
				  gpuio_buffer_gpu(request->location), 1, 0, 0);
}

void gpuio_batch_collect(struct gpuio_program *program, u64 id, const u32 __user *count,
			 const void __user *events)
{
	const struct user_event __user *next = events;
	struct user_event event;
	struct entry *entry;
	u32 left;

	if (copy_from_user_nofault(&left, count, sizeof(left))) {
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
		return;
	}
	for (left = min_t(u32, left, MAX_ENTRIES); left; left--) {
		if (copy_from_user_nofault(&event, next++, sizeof(event))) {
			gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
			break;
		}
		if (event.status == STATUS_WAITING || event.status == STATUS_PENDING)
			continue;
		entry = take_for_event(program, id, &event);
		if (entry) {
			end_entry(program, &entry->request, &event);
			free_entry(program, entry);
		}
		cond_resched();
	}
}

/* Those of @library, or of any, whose keys begin with the first @words of @key. */
static void abandon_entries(struct gpuio_program *program, u64 *key, unsigned int words,
			    const struct gpuio_library *library, enum gpuio_acct_cause cause)
{
	struct gpuio_batches *batches = &program->batches;
	struct entry *entry, *taken;

	spin_lock(&program->lock);
	while ((entry = entry_from(batches, key, words))) {
		memcpy(key, entry->by_cookie.key, sizeof(entry->by_cookie.key));
		key[KEY_SERIAL]++;
		taken = !library || entry->library == library ? take(batches, entry) : NULL;
		spin_unlock(&program->lock);

		if (taken) {
			if (refcount_read(&program->users))
				gpuio_request_abandon(program, &taken->request, cause);
			else
				gpuio_request_cut_short(program, &taken->request);
			free_entry(program, taken);
		}
		cond_resched();
		spin_lock(&program->lock);
	}
	spin_unlock(&program->lock);
}

void gpuio_batch_destroy(struct gpuio_program *program, u64 id)
{
	u64 key[KEY_WORDS] = { id };

	abandon_entries(program, key, KEY_BATCH + 1, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);
}

void gpuio_batches_abandon(struct gpuio_program *program, const struct gpuio_library *library,
			   enum gpuio_acct_cause cause)
{
	u64 key[KEY_WORDS] = {};

	abandon_entries(program, key, 0, library, cause);
}

bool __gpuio_batches_execute(struct gpuio_program *program, const struct gpuio_request *call)
{
	struct gpuio_batches *batches = &program->batches;
	u64 key[KEY_WORDS];
	struct index *index;

	if (call->api != GPUIO_ACCT_API_HIPFILE)
		return false;
	transfer_key(key, call);
	spin_lock(&program->lock);
	index = first_from(&batches->by_transfer, key, KEY_WORDS);
	if (index)
		erase_transfer(batches, index);
	spin_unlock(&program->lock);
	return index;
}
