// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>
#include <linux/workqueue.h>

#include "acct/role.h"
#include "base/compat.h"
#include "library/call.h"
#include "sources/debugger.h"
#include "sources/library.h"
#include "sources/programs.h"
#include "sources/source.h"

#define PRUNE_JIFFIES	(HZ / 2)

/* Guards these four as well. The first list includes those that are leaving. */
DEFINE_MUTEX(gpuio_libraries_lock);
static LIST_HEAD(libraries);
static LIST_HEAD(dropped);
static u32 last_id;
static bool enabled;

static void prune_work_fn(struct work_struct *work);
static void finish_work_fn(struct work_struct *work);
static DECLARE_DELAYED_WORK(prune_work, prune_work_fn);
static DECLARE_WORK(finish_work, finish_work_fn);

struct gpuio_library *gpuio_library_new(unsigned int probes)
{
	struct gpuio_library *library = kzalloc(struct_size(library, storage, probes), GFP_KERNEL);

	if (library)
		library->uprobes.probes = library->storage;
	return library;
}

void gpuio_library_free(struct gpuio_library *library)
{
	kfree(library->path);
	kfree(library);
}

static unsigned int count_libraries(bool leaving_too)
{
	struct gpuio_library *library;
	unsigned int count = 0;

	list_for_each_entry(library, &libraries, node)
		count += leaving_too || !library->leaving;
	return count;
}

#define report(state, ...) \
	gpuio_source_report(GPUIO_ACCT_SOURCE_LIBRARY, GPUIO_ACCT_SOURCE_STATE_##state, __VA_ARGS__)

static void report_state(void)
{
	unsigned int count = count_libraries(false);

	if (!IS_ENABLED(CONFIG_UPROBES))
		report(UNSUPPORTED, "this kernel was built without CONFIG_UPROBES");
	else if (!IS_ENABLED(CONFIG_FSNOTIFY))
		report(UNSUPPORTED, "without CONFIG_FSNOTIFY a library would hold up umount");
	else if (count)
		report(ACTIVE, "watching %u %s", count, count == 1 ? "library" : "libraries");
	else
		report(IDLE, "no library is attached");
}

struct gpuio_library *gpuio_library_find(struct file *file, int api, u32 job)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);
	struct gpuio_library *library, *found = NULL;

	list_for_each_entry(library, &libraries, node) {
		if (library->uprobes.inode != inode || library->leaving ||
		    (api >= 0 && library->api != api))
			continue;
		if (!library->uprobes.job)
			return library;
		if (api < 0 || library->uprobes.job == job)
			found = library;
	}
	return found;
}

struct gpuio_library *gpuio_library_from(u32 least_id)
{
	struct gpuio_library *library;

	list_for_each_entry(library, &libraries, node) {
		if (library->id >= least_id && !library->leaving)
			return library;
	}
	return NULL;
}

static bool is_unnamed(const struct gpuio_library *library)
{
	return library->uprobes.probes->site.unnamed;
}

/* Return: false if a process that is stuck keeps some in. */
static bool remove_probes(struct gpuio_library *library)
{
	if (library->counts)
		gpuio_mappings_lose_probes(library->uprobes.inode, library->uprobes.job,
					   is_unnamed(library));
	library->counts = false;
	return gpuio_uprobes_remove(&library->uprobes);
}

bool gpuio_library_drop(struct gpuio_library *library)
{
	bool removed = remove_probes(library);

	library->leaving = true;
	if (removed) {
		gpuio_pin_release(library->pin);
		list_move_tail(&library->node, &dropped);
		schedule_work(&finish_work);
	}
	report_state();
	return removed;
}

/* No probe is left, so no deregistration will be seen. */
static void end_probing(void)
{
	gpuio_debuggers_unfollow();
	gpuio_tasks_forget_registrations(BIT(GPUIO_REG_HANDLE) | BIT(GPUIO_REG_BUFFER));
}

/* All that need not hold up an unmount. */
static void finish_work_fn(struct work_struct *work)
{
	struct gpuio_library *library, *next;
	LIST_HEAD(finished);

	mutex_lock(&gpuio_libraries_lock);
	list_splice_init(&dropped, &finished);
	if (list_empty(&libraries))
		end_probing();
	mutex_unlock(&gpuio_libraries_lock);

	uprobe_unregister_sync();
	list_for_each_entry_safe(library, next, &finished, node) {
		gpuio_calls_abandon(library, NULL, GPUIO_ACCT_CAUSE_DETACHED);
		gpuio_pin_free(library->pin);
		gpuio_library_free(library);
	}
}

void gpuio_libraries_flush(void)
{
	flush_work(&finish_work);
}

static void on_file_going(struct gpuio_pin *pin, bool unmounting)
{
	struct gpuio_library *library;

	mutex_lock(&gpuio_libraries_lock);
	list_for_each_entry(library, &libraries, node) {
		if (library->pin == pin && (unmounting || !gpuio_library_is_mapped(library))) {
			gpuio_library_drop(library);
			break;
		}
	}
	mutex_unlock(&gpuio_libraries_lock);
}

static void visit_sets(gpuio_set_fn *fn, void *arg)
{
	struct gpuio_library *library;

	mutex_lock(&gpuio_libraries_lock);
	list_for_each_entry(library, &libraries, node)
		fn(&library->uprobes, arg);
	mutex_unlock(&gpuio_libraries_lock);
}

static int place_probes(struct gpuio_library *library)
{
	int err;

	gpuio_debuggers_follow(visit_sets);
	err = gpuio_uprobes_place(&library->uprobes);
	library->counts = !err;
	if (!err)
		gpuio_mappings_get_probes(library->uprobes.inode, library->uprobes.job,
					  is_unnamed(library));
	return err;
}

int gpuio_library_add(struct gpuio_library *library, struct file *file)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);
	int err;

	library->pin = count_libraries(true) < GPUIO_MAX_LIBRARIES ?
		       gpuio_pin(inode, on_file_going) : ERR_PTR(-ENOSPC);
	err = PTR_ERR_OR_ZERO(library->pin);
	if (err) {
		gpuio_library_free(library);
		return err;
	}
	library->uprobes.inode = inode;
	library->uprobes.size = i_size_read(inode);
	library->uprobes.mtime = inode_get_mtime(inode);
	library->id = ++last_id;
	list_add_tail(&library->node, &libraries);
	schedule_delayed_work(&prune_work, PRUNE_JIFFIES);

	err = enabled ? place_probes(library) : 0;
	library->attach_time = gpuio_now();
	if (err)
		gpuio_library_drop(library);
	report_state();
	return err;
}

static bool is_needless(const struct gpuio_library *library)
{
	const struct gpuio_uprobe_set *set = &library->uprobes;

	return gpuio_uprobes_are_stale(set) || (set->job && !gpuio_job_is_live(set->job)) ||
	       (!READ_ONCE(set->inode->i_nlink) && !gpuio_library_is_mapped(library));
}

void gpuio_libraries_prune(void)
{
	struct gpuio_library *library, *next;

	list_for_each_entry_safe(library, next, &libraries, node) {
		if (!library->leaving && is_needless(library))
			gpuio_library_drop(library);
	}
}

static void prune_work_fn(struct work_struct *work)
{
	struct gpuio_library *library, *next;

	mutex_lock(&gpuio_libraries_lock);
	list_for_each_entry_safe(library, next, &libraries, node) {
		if (library->leaving || is_needless(library))
			gpuio_library_drop(library);
	}
	if (!list_empty(&libraries))
		schedule_delayed_work(&prune_work, PRUNE_JIFFIES);
	mutex_unlock(&gpuio_libraries_lock);
}

/* The source has been stopped, so none has probes. */
void gpuio_libraries_exit(void)
{
	cancel_delayed_work_sync(&prune_work);
	mutex_lock(&gpuio_libraries_lock);
	while (!list_empty(&libraries))
		gpuio_library_drop(list_first_entry(&libraries, struct gpuio_library, node));
	mutex_unlock(&gpuio_libraries_lock);
	gpuio_libraries_flush();
	gpuio_pins_exit();
}

static void start(void)
{
	struct gpuio_library *library, *next;

	gpuio_programs_follow();
	mutex_lock(&gpuio_libraries_lock);
	enabled = true;
	list_for_each_entry_safe(library, next, &libraries, node) {
		if (library->leaving || is_needless(library) || place_probes(library))
			gpuio_library_drop(library);
	}
	report_state();
	mutex_unlock(&gpuio_libraries_lock);
}

static bool remove_all_probes(void)
{
	struct gpuio_library *library;
	bool removed = true;

	mutex_lock(&gpuio_libraries_lock);
	enabled = false;
	list_for_each_entry(library, &libraries, node)
		removed &= remove_probes(library);
	if (removed)
		end_probing();
	mutex_unlock(&gpuio_libraries_lock);
	return removed;
}

static void stop(void)
{
	while (!remove_all_probes())
		msleep(jiffies_to_msecs(PRUNE_JIFFIES));
	gpuio_debuggers_drain();
	gpuio_programs_unfollow();
	uprobe_unregister_sync();
	gpuio_calls_abandon(NULL, NULL, GPUIO_ACCT_CAUSE_SOURCE_OFF);
}

const struct gpuio_source gpuio_library_source = { start, stop };
