// SPDX-License-Identifier: GPL-2.0

#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sort.h>
#include <linux/stringhash.h>

#include "acct/files.h"
#include "acct/lock.h"
#include "base/memory.h"

/* The file that fared best among so many makes way, so all but one of the worst so many stay. */
#define CANDIDATES	16

static const struct gpuio_file_name no_name = { .path = "", .mount = "", .options = "" };

static struct gpuio_file *new_file(const struct gpuio_file_name *name, u64 path_hash,
				   unsigned int payer, gfp_t gfp)
{
	size_t path = hashlen_len(path_hash) + 1, mount = strlen(name->mount) + 1;
	size_t text_size = path + mount + strlen(name->options) + 1;
	struct gpuio_file *file = gpuio_alloc(struct_size(file, text, text_size), payer, gfp);

	if (!file)
		return NULL;
	spin_lock_init(&file->lock);
	file->ledger = GPUIO_LEDGER(payer);
	atomic_set(&file->holds, 1);
	file->text_size = text_size;
	file->path_hash = path_hash;
	file->name = *name;
	file->name.path = memcpy(file->text, name->path, path);
	file->name.mount = memcpy(file->text + path, name->mount, mount);
	file->name.options = memcpy(file->text + path + mount, name->options,
				    text_size - path - mount);
	return file;
}

static void free_file(struct gpuio_file *file)
{
	gpuio_uncharge(struct_size(file, text, file->text_size), file->ledger.payer);
	gpuio_ledger_free(&file->ledger);
	gpuio_setup_put(file->setup);
	kfree_rcu(file, rcu);
}

struct gpuio_files *gpuio_files_get(struct gpuio_files **where, unsigned int payer, gfp_t gfp)
{
	struct gpuio_files *files = READ_ONCE(*where), *rival;

	if (files)
		return files;
	files = gpuio_alloc(sizeof(*files), payer, gfp);
	if (!files)
		return NULL;
	spin_lock_init(&files->lock);
	INIT_LIST_HEAD(&files->turns);
	files->rest = new_file(&no_name, 0, payer, gfp);
	if (!files->rest) {
		gpuio_free(files, sizeof(*files), payer);
		return NULL;
	}
	files->rest->used = true;
	rival = cmpxchg(where, NULL, files);
	if (rival)
		gpuio_files_free(files);
	return rival ?: files;
}

void gpuio_files_free(struct gpuio_files *files)
{
	struct gpuio_file *file, *next;
	unsigned int payer;

	if (!files)
		return;
	rbtree_postorder_for_each_entry_safe(file, next, &files->tree, node)
		free_file(file);
	payer = files->rest->ledger.payer;
	free_file(files->rest);
	gpuio_free(files, sizeof(*files), payer);
}

/* Return: above 0 if @a fared worse, below 0 if @b did. */
static int compare_fates(const struct gpuio_file *a, const struct gpuio_file *b)
{
	const u64 *of_a = a->tallies, *of_b = b->tallies;
	u64 ours, theirs;

	for (; of_a < a->tallies + GPUIO_NR_TALLIES; of_a++, of_b++) {
		ours = READ_ONCE(*of_a);
		theirs = READ_ONCE(*of_b);
		if (ours != theirs)
			return ours > theirs ? 1 : -1;
	}
	return 0;
}

void gpuio_file_blame_locked(struct gpuio_file *file, struct gpuio_setup *setup)
{
	if (!setup)
		return;
	gpuio_setup_get(setup);
	gpuio_setup_put(file->setup);
	WRITE_ONCE(file->setup, setup);
}

void gpuio_file_blame(struct gpuio_file *file, struct gpuio_setup *setup)
{
	unsigned long flags;

	if (likely(READ_ONCE(file->setup) == setup))
		return;
	spin_lock_irqsave(&file->lock, flags);
	gpuio_file_blame_locked(file, setup);
	spin_unlock_irqrestore(&file->lock, flags);
}

/* Needs the file's lock. */
static void add_time_in_flight(struct gpuio_file *file, u64 now)
{
	if (atomic_read(&file->in_flight))
		gpuio_file_was_busy(file, READ_ONCE(file->busy_since), now);
}

void gpuio_file_was_busy_unseen(struct gpuio_file *file, u64 start, u64 end, u64 before)
{
	add_time_in_flight(file, end);
	gpuio_file_was_busy(file, start, end);
	file->first_time = min(file->first_time, start);
	WRITE_ONCE(file->io_time, max(file->io_time, before + end - start));
}

/* Only the setup of a program that has used a library explains anything. */
static bool explains_more(const struct gpuio_file *a, const struct gpuio_file *b)
{
	if (!b->setup)
		return true;
	if (a->setup && a->setup->of_library != b->setup->of_library)
		return a->setup->of_library;
	return compare_fates(a, b) > 0;
}

/* Both are still, and @to has the rows. */
static void add_file(struct gpuio_file *to, const struct gpuio_file *from)
{
	unsigned int i;

	if (explains_more(from, to))
		gpuio_file_blame_locked(to, from->setup);
	if (READ_ONCE(from->registered))
		WRITE_ONCE(to->registered, true);
	for (i = 0; i < GPUIO_NR_TALLIES; i++)
		gpuio_file_tally(to, i, from->tallies[i]);
	WRITE_ONCE(to->io_time, to->io_time + from->io_time);
	to->first_time = min_not_zero(to->first_time, from->first_time);
	to->busy_until = max(to->busy_until, from->busy_until);
	WRITE_ONCE(to->size, max(READ_ONCE(to->size), READ_ONCE(from->size)));
	gpuio_ledger_add(&to->ledger, &from->ledger, GPUIO_WANT_ALL);
}

static void set_evicted(struct gpuio_file *file, bool evicted)
{
	unsigned long flags;

	spin_lock_irqsave(&file->lock, flags);
	file->evicted = evicted;
	spin_unlock_irqrestore(&file->lock, flags);
}

/* Return: the file that fared best among the next few that nobody holds, or NULL. */
static struct gpuio_file *choose(struct gpuio_files *files)
{
	unsigned int left = 4 * CANDIDATES, found = 0;
	struct gpuio_file *file, *best = NULL;

	list_for_each_entry(file, &files->turns, turn) {
		if (found == CANDIDATES || !left--) {
			list_rotate_to_front(&file->turn, &files->turns);
			break;
		}
		/* Pairs with gpuio_file_release(), and with an op's leaving the file. */
		if (atomic_read_acquire(&file->holds) || atomic_read_acquire(&file->in_flight))
			continue;
		if (!found++ || compare_fates(file, best) < 0)
			best = file;
	}
	return found == CANDIDATES ? best : NULL;
}

/* Under the table's lock. Return: whether a file has made way. */
static bool evict(struct gpuio_files *files)
{
	struct gpuio_file *best = choose(files), *rest = files->rest;
	unsigned long flags;
	int err;

	if (!best)
		return false;
	set_evicted(best, true);
	spin_lock_irqsave(&rest->lock, flags);
	err = __gpuio_ledger_reserve(&rest->ledger, &best->ledger, GPUIO_WANT_ALL, GPUIO_GFP_HOOK);
	if (!err)
		add_file(rest, best);
	spin_unlock_irqrestore(&rest->lock, flags);
	if (err) {
		set_evicted(best, false);
		return false;
	}

	rb_erase(&best->node, &files->tree);
	list_del(&best->turn);
	hlist_del_init(&best->hash);
	files->nr_files--;
	free_file(best);
	return true;
}

/* Files must not take the memory that totals need. */
static bool has_room(const struct gpuio_files *files)
{
	return files->nr_files < GPUIO_MAX_FILES &&
	       (files->rest->ledger.payer == GPUIO_PAYER_NONE || gpuio_memory_is_ample());
}

static struct rb_node **find_link(struct gpuio_files *files, const struct gpuio_file_name *name,
				  u64 path_hash, struct rb_node **parent)
{
	struct rb_node **link = &files->tree.rb_node;
	const struct gpuio_file *other;
	int order;

	for (*parent = NULL; *link; link = order < 0 ? &(*link)->rb_left : &(*link)->rb_right) {
		other = rb_entry(*link, struct gpuio_file, node);
		if (likely(path_hash != other->path_hash))
			order = path_hash < other->path_hash ? -1 : 1;
		else
			order = strcmp(name->path, other->name.path) ?:
				(name->device > other->name.device) -
				(name->device < other->name.device);
		if (!order)
			break;
		*parent = *link;
	}
	return link;
}

/* Under the table's lock. */
static struct gpuio_file *hold(struct rb_node *node)
{
	return gpuio_file_get(rb_entry_safe(node, struct gpuio_file, node));
}

struct gpuio_file *gpuio_file_hold(struct gpuio_files *files, const struct gpuio_file_name *name,
				   struct gpuio_setup *setup, gfp_t gfp)
{
	struct gpuio_file *file, *new;
	struct rb_node **link, *parent;
	u64 path_hash;

	if (!name || !*name->path)
		return gpuio_file_get(files->rest);
	path_hash = hashlen_string(NULL, name->path);
	new = new_file(name, path_hash, files->rest->ledger.payer, gfp);

	spin_lock(&files->lock);
	file = hold(*find_link(files, name, path_hash, &parent));
	if (!file && new && (has_room(files) || evict(files))) {
		new->setup = gpuio_setup_get(setup);
		link = find_link(files, name, path_hash, &parent);
		rb_link_node(&new->node, parent, link);
		rb_insert_color(&new->node, &files->tree);
		list_add_tail(&new->turn, &files->turns);
		files->nr_files++;
		swap(file, new);
	}
	spin_unlock(&files->lock);

	if (new)
		free_file(new);
	return file ?: gpuio_file_get(files->rest);
}

static struct hlist_head *bucket_of(struct gpuio_files *files, const struct gpuio_file_id *id)
{
	return &files->by_id[hash_ptr(id->inode, 32) % ARRAY_SIZE(files->by_id)];
}

void gpuio_file_hold_open(struct gpuio_files *files, const struct gpuio_file_name *name,
			  struct gpuio_setup *setup, struct gpuio_open_file *open)
{
	struct gpuio_file *file = gpuio_file_hold(files, name, setup, GPUIO_GFP_HOOK);

	open->entry = file;
	if (file == files->rest)
		return;
	spin_lock(&files->lock);
	file->id = open->id;
	file->storage = open->storage;
	file->is_data = open->is_data;
	hlist_del_init(&file->hash);
	hlist_add_head(&file->hash, bucket_of(files, &open->id));
	spin_unlock(&files->lock);
}

bool gpuio_file_hold_by_id(struct gpuio_files *files, struct gpuio_open_file *open)
{
	struct gpuio_file *file;

	spin_lock(&files->lock);
	hlist_for_each_entry(file, bucket_of(files, &open->id), hash) {
		if (gpuio_file_ids_match(&file->id, &open->id)) {
			open->storage = file->storage;
			open->is_data = file->is_data;
			open->entry = gpuio_file_get(file);
			break;
		}
	}
	spin_unlock(&files->lock);
	return file;
}

/* As in gpuio_account_sum(). */
static int merge_file(struct gpuio_files *files, struct gpuio_file *from)
{
	struct gpuio_file *to = gpuio_file_hold(files, &from->name, NULL, GFP_KERNEL);
	bool complete = false;
	struct gpuio_row *newest;
	int err = 0;

	while (!complete && !err) {
		newest = gpuio_ledger_newest(&from->ledger);
		err = gpuio_ledger_reserve(&to->ledger, &from->ledger, GPUIO_WANT_ALL);
		spin_lock_irq(&from->lock);
		complete = !err && newest == from->ledger.newest;
		add_time_in_flight(from, gpuio_now());
		if (complete)
			add_file(to, from);
		spin_unlock_irq(&from->lock);
	}
	gpuio_file_release(to);
	gpuio_pause(4 * READ_ONCE(from->ledger.nr_rows));
	return err;
}

/* The rest goes first, so that a file which joins it meanwhile is not met twice. */
int gpuio_files_merge(struct gpuio_files *to, struct gpuio_files *from)
{
	struct gpuio_file *file = gpuio_file_get(from->rest), *next;
	unsigned int left = 2 * GPUIO_MAX_FILES;
	int err;

	for (; file; file = next) {
		err = merge_file(to, file);
		next = NULL;
		/* A program that opens files fast enough could keep a reader here. */
		if (!err && left--) {
			spin_lock(&from->lock);
			next = hold(file == from->rest ? rb_first(&from->tree) :
							 rb_next(&file->node));
			spin_unlock(&from->lock);
		}
		gpuio_file_release(file);
	}
	return err;
}

static int worst_first(const void *left, const void *right)
{
	const struct gpuio_file *a = *(void * const *)left, *b = *(void * const *)right;

	return compare_fates(b, a) ?: strcmp(a->name.path, b->name.path);
}

struct gpuio_file **gpuio_files_rank(const struct gpuio_files *files)
{
	struct gpuio_file **ranks = kvcalloc(files->nr_files + 2, sizeof(*ranks),
					     GFP_KERNEL_ACCOUNT);
	unsigned int count = 0;
	struct rb_node *node;

	if (!ranks)
		return NULL;
	for (node = rb_first(&files->tree); node; node = rb_next(node))
		ranks[count++] = rb_entry(node, struct gpuio_file, node);
	sort(ranks, count, sizeof(*ranks), worst_first, NULL);
	ranks[count] = files->rest;
	return ranks;
}
