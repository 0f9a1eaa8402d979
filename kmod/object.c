// SPDX-License-Identifier: GPL-2.0

#include "memory.h"
#include "object.h"
#include "task.h"

/* Apart from its links, an entry never changes. */
struct entry {
	struct rb_node node;
	struct gpuio_object object;
	struct gpuio_row *gauge;
	struct rcu_head rcu;
};

void gpuio_objects_init(struct gpuio_objects *objects, unsigned int payer)
{
	seqlock_init(&objects->lock);
	objects->tree = RB_ROOT;
	objects->gauges = GPUIO_LEDGER(payer);
}

static bool is_after(const struct entry *entry, unsigned int kind, u64 key)
{
	return entry->object.kind != kind ? entry->object.kind > kind : entry->object.key > key;
}

/* The entry of this kind with the greatest key up to @key. Without the lock it may miss. */
static __always_inline struct entry *at_or_below(struct gpuio_objects *objects, unsigned int kind,
						 u64 key)
{
	struct rb_node *node = READ_ONCE(objects->tree.rb_node);
	struct entry *entry, *found = NULL;

	while (node) {
		entry = rb_entry(node, struct entry, node);
		if (is_after(entry, kind, key)) {
			node = READ_ONCE(node->rb_left);
		} else {
			found = entry;
			node = READ_ONCE(node->rb_right);
		}
	}
	return found && found->object.kind == kind ? found : NULL;
}

static bool holds(const struct entry *entry, u64 key)
{
	return entry && (key == entry->object.key || key - entry->object.key < entry->object.size);
}

bool gpuio_object_find(struct gpuio_objects *objects, enum gpuio_object_kind kind, u64 key,
		       struct gpuio_object *object)
{
	struct entry *entry;
	unsigned int seq;
	bool found;

	rcu_read_lock();
	do {
		seq = read_seqbegin(&objects->lock);
		entry = at_or_below(objects, kind, key);
	} while (read_seqretry(&objects->lock, seq));
	found = holds(entry, key);
	if (found)
		*object = entry->object;
	rcu_read_unlock();
	return found;
}

static void erase(struct gpuio_objects *objects, struct entry *entry)
{
	rb_erase(&entry->node, &objects->tree);
	if (entry->gauge) {
		entry->gauge->ops--;
		entry->gauge->bytes -= entry->object.size;
	}
	gpuio_uncharge(sizeof(*entry), objects->gauges.payer);
	kfree_rcu(entry, rcu);
}

static bool take(struct gpuio_objects *objects, unsigned int kind, u64 key,
		 struct gpuio_object *object)
{
	struct entry *entry = at_or_below(objects, kind, key);

	if (!entry || entry->object.key != key)
		return false;
	*object = entry->object;
	erase(objects, entry);
	return true;
}

bool gpuio_object_take(struct gpuio_objects *objects, enum gpuio_object_kind kind, u64 key,
		       struct gpuio_object *object)
{
	bool found;

	write_seqlock(&objects->lock);
	found = take(objects, kind, key, object);
	write_sequnlock(&objects->lock);
	return found;
}

static void raise_gauge(struct gpuio_objects *objects, struct entry *entry)
{
	struct gpuio_key key = { .kind = GPUIO_ROW_EVENT, .gpu = entry->object.gpu };

	if (entry->object.kind == GPUIO_OBJECT_BUFFER)
		key.event = GPUIO_ACCT_EVENT_BUF_REGISTERED;
	else if (entry->object.kind == GPUIO_OBJECT_NVFS_SHADOW)
		key.event = GPUIO_ACCT_EVENT_NVFS_MAPPED;
	else
		return;

	entry->gauge = gpuio_ledger_get(&objects->gauges, key, GPUIO_GFP_HOOK);
	if (!entry->gauge) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return;
	}
	entry->gauge->ops++;
	entry->gauge->bytes += entry->object.size;
}

static void insert(struct gpuio_objects *objects, struct entry *new)
{
	struct rb_node **link = &objects->tree.rb_node, *parent = NULL, *node;

	while (*link) {
		parent = *link;
		if (is_after(rb_entry(parent, struct entry, node), new->object.kind,
			     new->object.key))
			link = &parent->rb_left;
		else
			link = &parent->rb_right;
	}
	rb_link_node(&new->node, parent, &node);
	/* Pairs with the READ_ONCE() of each link in at_or_below(). */
	smp_store_release(link, node);
	rb_insert_color(&new->node, &objects->tree);
}

void gpuio_object_add(struct gpuio_objects *objects, const struct gpuio_object *object)
{
	struct entry *entry = gpuio_alloc(sizeof(*entry), objects->gauges.payer, GPUIO_GFP_HOOK);
	struct gpuio_object old;

	write_seqlock(&objects->lock);
	take(objects, object->kind, object->key, &old);
	if (entry) {
		entry->object = *object;
		raise_gauge(objects, entry);
		insert(objects, entry);
	} else {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	}
	write_sequnlock(&objects->lock);
}

void gpuio_objects_unbind(struct gpuio_objects *objects, u64 address, u64 size)
{
	u64 last = address + min(size - 1, ~address);
	struct entry *entry;

	if (!size)
		return;
	write_seqlock(&objects->lock);
	while ((entry = at_or_below(objects, GPUIO_OBJECT_BINDING, last)) &&
	       (entry->object.key >= address || holds(entry, address)))
		erase(objects, entry);
	write_sequnlock(&objects->lock);
}

void gpuio_objects_clear(struct gpuio_objects *objects, unsigned long kinds)
{
	struct entry *entry;
	unsigned int kind;

	for_each_set_bit(kind, &kinds, GPUIO_NR_OBJECT_KINDS) {
		do {
			write_seqlock(&objects->lock);
			entry = at_or_below(objects, kind, U64_MAX);
			if (entry)
				erase(objects, entry);
			write_sequnlock(&objects->lock);
		} while (entry);
	}
}

void gpuio_objects_clear_everywhere(unsigned long kinds)
{
	struct gpuio_process *process;

	mutex_lock(&gpuio_lock);
	gpuio_for_each(process, &gpuio_processes, all) {
		gpuio_objects_clear(&process->objects, kinds);
		cond_resched();
	}
	mutex_unlock(&gpuio_lock);
}

int gpuio_objects_sum(struct gpuio_objects *objects, struct gpuio_ledger *sum, u32 want)
{
	struct gpuio_row *newest;
	bool complete = false;
	int err = 0;

	/* As in gpuio_account_sum(). */
	while (!complete && !err && (newest = gpuio_ledger_newest(&objects->gauges))) {
		err = gpuio_ledger_reserve(sum, &objects->gauges, want);
		read_seqlock_excl(&objects->lock);
		complete = !err && newest == objects->gauges.newest;
		if (complete)
			gpuio_ledger_add(sum, &objects->gauges, want);
		read_sequnlock_excl(&objects->lock);
	}
	return err;
}

void gpuio_objects_free(struct gpuio_objects *objects)
{
	if (!RB_EMPTY_ROOT(&objects->tree))
		gpuio_objects_clear(objects, GPUIO_ALL_OBJECTS);
	gpuio_ledger_free(&objects->gauges);
}
