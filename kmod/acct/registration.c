// SPDX-License-Identifier: GPL-2.0

#include "acct/registration.h"
#include "base/gpu.h"
#include "base/memory.h"

/* Apart from its links, an entry never changes. */
struct entry {
	struct rb_node node;
	struct gpuio_registration reg;
	struct gpuio_row *gauge;
	unsigned int payer;
	struct rcu_head rcu;
};

#define FIRST_GAUGE	GPUIO_ACCT_EVENT_BUF_REGISTERED
#define LAST_GAUGE	GPUIO_ACCT_EVENT_NVFS_MAPPED

/* The sums of all processes' gauges. */
static struct gauge {
	atomic64_t count;
	atomic64_t bytes;
} system_gauges[LAST_GAUGE - FIRST_GAUGE + 1][GPUIO_GPU_UNKNOWN + 1];

static struct rb_node *discarded;

static struct gauge *system_gauge(struct gpuio_key key)
{
	return &system_gauges[key.event - FIRST_GAUGE][key.gpu];
}

static void move_gauge(struct gpuio_row *row, s64 count, s64 bytes)
{
	row->ops += count;
	row->bytes += bytes;
	atomic64_add(count, &system_gauge(row->key)->count);
	atomic64_add(bytes, &system_gauge(row->key)->bytes);
}

static void free_entry(struct entry *entry)
{
	gpuio_uncharge(sizeof(*entry), entry->payer);
	kfree_rcu(entry, rcu);
}

void gpuio_registrations_init(struct gpuio_registrations *table, unsigned int payer)
{
	seqlock_init(&table->lock);
	table->tree = RB_ROOT;
	table->version = 1;
	table->gauges = GPUIO_LEDGER(payer);
}

static bool is_after(const struct entry *entry, unsigned int kind, u64 key)
{
	return entry->reg.kind != kind ? entry->reg.kind > kind : entry->reg.key > key;
}

/*
 * The entry of this kind with the greatest key up to @key; @next gets the entry after that
 * key, of any kind. Without the lock it may miss.
 */
static struct entry *search(struct gpuio_registrations *table, unsigned int kind, u64 key,
			    struct entry **next)
{
	struct rb_node *node = READ_ONCE(table->tree.rb_node);
	struct entry *entry, *found = NULL;

	*next = NULL;
	while (node) {
		entry = rb_entry(node, struct entry, node);
		if (is_after(entry, kind, key)) {
			*next = entry;
			node = READ_ONCE(node->rb_left);
		} else {
			found = entry;
			node = READ_ONCE(node->rb_right);
		}
	}
	return found && found->reg.kind == kind ? found : NULL;
}

static struct entry *at_or_below(struct gpuio_registrations *table, unsigned int kind, u64 key)
{
	struct entry *next;

	return search(table, kind, key, &next);
}

static bool holds(const struct entry *entry, u64 key)
{
	return entry && (key == entry->reg.key || key - entry->reg.key < entry->reg.size);
}

const struct gpuio_registration *gpuio_registration_seek(struct gpuio_registrations *table,
							 enum gpuio_registration_kind kind,
							 u64 key, struct gpuio_hint *hint)
{
	struct entry *entry, *next;
	u64 version, last;
	unsigned int seq;

	do {
		seq = read_seqbegin(&table->lock);
		version = READ_ONCE(table->version);
		entry = search(table, kind, key, &next);
	} while (read_seqretry(&table->lock, seq));
	if (!holds(entry, key))
		return NULL;

	/* Some kinds overlap. */
	last = next && next->reg.kind == kind ? next->reg.key - 1 : U64_MAX;
	*hint = (struct gpuio_hint){ &entry->reg, version, entry->reg.key,
				     min(last - entry->reg.key, (entry->reg.size ?: 1) - 1) };
	return &entry->reg;
}

bool gpuio_registration_find(struct gpuio_registrations *table, enum gpuio_registration_kind kind,
			     u64 key, struct gpuio_registration *copy)
{
	const struct gpuio_registration *reg;
	struct gpuio_hint hint;

	rcu_read_lock();
	reg = gpuio_registration_seek(table, kind, key, &hint);
	if (reg)
		*copy = *reg;
	rcu_read_unlock();
	return reg;
}

/* Before an entry is freed, so that whoever may miss its grace period sees the new version. */
static void outdate_hints(struct gpuio_registrations *table)
{
	WRITE_ONCE(table->version, table->version + 1);
}

static void erase(struct gpuio_registrations *table, struct entry *entry)
{
	outdate_hints(table);
	rb_erase(&entry->node, &table->tree);
	if (entry->gauge)
		move_gauge(entry->gauge, -1, -entry->reg.size);
	free_entry(entry);
}

static bool take(struct gpuio_registrations *table, unsigned int kind, u64 key,
		 struct gpuio_registration *reg)
{
	struct entry *entry = at_or_below(table, kind, key);

	if (!entry || entry->reg.key != key)
		return false;
	*reg = entry->reg;
	erase(table, entry);
	return true;
}

bool gpuio_registration_take(struct gpuio_registrations *table, enum gpuio_registration_kind kind,
			     u64 key, struct gpuio_registration *reg)
{
	bool found;

	write_seqlock(&table->lock);
	found = take(table, kind, key, reg);
	write_sequnlock(&table->lock);
	return found;
}

static void raise_gauge(struct gpuio_registrations *table, struct entry *entry)
{
	struct gpuio_key key = { .kind = GPUIO_ROW_EVENT, .gpu = entry->reg.gpu };

	if (entry->reg.kind == GPUIO_REG_BUFFER)
		key.event = GPUIO_ACCT_EVENT_BUF_REGISTERED;
	else if (entry->reg.kind == GPUIO_REG_NVFS_SHADOW)
		key.event = GPUIO_ACCT_EVENT_NVFS_MAPPED;
	else
		return;

	entry->gauge = gpuio_ledger_get(&table->gauges, key, GPUIO_GFP_HOOK);
	if (entry->gauge)
		move_gauge(entry->gauge, 1, entry->reg.size);
	else
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
}

static void insert(struct gpuio_registrations *table, struct entry *new)
{
	struct rb_node **link = &table->tree.rb_node, *parent = NULL, *node;

	while (*link) {
		parent = *link;
		if (is_after(rb_entry(parent, struct entry, node), new->reg.kind,
			     new->reg.key))
			link = &parent->rb_left;
		else
			link = &parent->rb_right;
	}
	outdate_hints(table);
	rb_link_node(&new->node, parent, &node);
	/* Pairs with the READ_ONCE() of each link in search(). */
	smp_store_release(link, node);
	rb_insert_color(&new->node, &table->tree);
}

bool gpuio_registration_add(struct gpuio_registrations *table, const struct gpuio_registration *reg)
{
	struct entry *entry = gpuio_alloc(sizeof(*entry), table->gauges.payer, GPUIO_GFP_HOOK);
	struct gpuio_registration old;

	write_seqlock(&table->lock);
	take(table, reg->kind, reg->key, &old);
	if (entry) {
		entry->reg = *reg;
		entry->payer = table->gauges.payer;
		raise_gauge(table, entry);
		insert(table, entry);
	} else {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	}
	write_sequnlock(&table->lock);
	return entry;
}

void gpuio_registrations_unbind(struct gpuio_registrations *table, u64 address, u64 size)
{
	u64 last = address + min(size - 1, ~address);
	struct entry *entry;

	if (!size)
		return;
	write_seqlock(&table->lock);
	while ((entry = at_or_below(table, GPUIO_REG_BINDING, last)) &&
	       (entry->reg.key >= address || holds(entry, address)))
		erase(table, entry);
	write_sequnlock(&table->lock);
}

void gpuio_registrations_clear(struct gpuio_registrations *table, unsigned long kinds)
{
	struct entry *entry;
	unsigned int kind;

	for_each_set_bit(kind, &kinds, GPUIO_NR_REG_KINDS) {
		do {
			write_seqlock(&table->lock);
			entry = at_or_below(table, kind, U64_MAX);
			if (entry)
				erase(table, entry);
			write_sequnlock(&table->lock);
			cond_resched();
		} while (entry);
	}
}

/* The earlier discards hang from the leftmost leaf of the later. That is no red-black tree. */
void gpuio_registrations_discard(struct gpuio_registrations *table)
{
	struct gpuio_row *gauge;
	struct rb_node *root, *leaf, *earlier;

	write_seqlock(&table->lock);
	root = table->tree.rb_node;
	if (root) {
		outdate_hints(table);
		leaf = rb_first(&table->tree);
		do {
			earlier = READ_ONCE(discarded);
			WRITE_ONCE(leaf->rb_left, earlier);
		} while (cmpxchg(&discarded, earlier, root) != earlier);
		WRITE_ONCE(table->tree.rb_node, NULL);
	}
	gpuio_for_each_row(gauge, &table->gauges)
		move_gauge(gauge, -gauge->ops, -gauge->bytes);
	write_sequnlock(&table->lock);
}

void gpuio_registrations_free_discarded(void)
{
	struct rb_node *node, *next;

	for (node = xchg(&discarded, NULL); node; node = next) {
		next = node->rb_left;
		if (next) {
			node->rb_left = next->rb_right;
			next->rb_right = node;
		} else {
			next = node->rb_right;
			free_entry(rb_entry(node, struct entry, node));
		}
		cond_resched();
	}
}

int gpuio_registrations_sum(struct gpuio_registrations *table, struct gpuio_ledger *sum, u32 want)
{
	struct gpuio_row *newest;
	bool complete = false;
	int err = 0;

	/* As in gpuio_account_sum(). */
	while (!complete && !err && (newest = gpuio_ledger_newest(&table->gauges))) {
		err = gpuio_ledger_reserve(sum, &table->gauges, want);
		read_seqlock_excl(&table->lock);
		complete = !err && newest == table->gauges.newest;
		if (complete)
			gpuio_ledger_add(sum, &table->gauges, want);
		read_sequnlock_excl(&table->lock);
	}
	return err;
}

int gpuio_registrations_sum_all(struct gpuio_ledger *sum)
{
	struct gpuio_key key = { .kind = GPUIO_ROW_EVENT };
	struct gpuio_row *row;
	struct gauge *gauge;

	for (key.event = FIRST_GAUGE; key.event <= LAST_GAUGE; key.event++) {
		for (key.gpu = 0; key.gpu <= GPUIO_GPU_UNKNOWN; key.gpu++) {
			gauge = system_gauge(key);
			if (!atomic64_read(&gauge->count))
				continue;
			row = gpuio_ledger_get(sum, key, GFP_KERNEL);
			if (!row)
				return -ENOMEM;
			row->ops += atomic64_read(&gauge->count);
			row->bytes += atomic64_read(&gauge->bytes);
		}
	}
	return 0;
}

/* Some kernels let two exiting threads both look last, so one may still be discarding. */
void gpuio_registrations_free(struct gpuio_registrations *table)
{
	struct gpuio_ledger gauges;

	gpuio_registrations_discard(table);
	write_seqlock(&table->lock);
	gauges = table->gauges;
	table->gauges = GPUIO_LEDGER(gauges.payer);
	write_sequnlock(&table->lock);
	gpuio_ledger_free(&gauges);
}
