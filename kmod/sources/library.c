// SPDX-License-Identifier: GPL-2.0

#include <linux/workqueue.h>

#include "base/compat.h"
#include "library/call.h"
#include "sources/binding.h"
#include "sources/library.h"
#include "sources/source.h"

#define PRUNE_JIFFIES	(HZ / 2)

/* Guards these five as well. */
DEFINE_MUTEX(gpuio_libraries_lock);
static LIST_HEAD(libraries);
static LIST_HEAD(dropped);
static u32 last_id;
static bool enabled;
static bool following_drivers;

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

static void follow_drivers(bool follow)
{
	if (follow == following_drivers)
		return;
	following_drivers = follow;
	if (follow) {
		gpuio_bindings_start();
	} else {
		gpuio_bindings_stop();
		/* Their deregistration will not be seen. */
		gpuio_tasks_forget_registrations(BIT(GPUIO_REG_HANDLE) | BIT(GPUIO_REG_BUFFER));
	}
}

static unsigned int count_libraries(void)
{
	struct gpuio_library *library;
	unsigned int count = 0;

	list_for_each_entry(library, &libraries, node)
		count++;
	return count;
}

#define report(state, ...) \
	gpuio_source_report(GPUIO_ACCT_SOURCE_LIBRARY, GPUIO_ACCT_SOURCE_STATE_##state, __VA_ARGS__)

static void report_state(void)
{
	unsigned int count = count_libraries();

	if (!IS_ENABLED(CONFIG_UPROBES))
		report(UNSUPPORTED, "this kernel was built without CONFIG_UPROBES");
	else if (!IS_ENABLED(CONFIG_FSNOTIFY))
		report(UNSUPPORTED, "without CONFIG_FSNOTIFY a library would hold up umount");
	else if (count)
		report(ACTIVE, "watching %u %s", count, count == 1 ? "library" : "libraries");
	else
		report(IDLE, "no library is attached");
}

struct gpuio_library *gpuio_library_find(struct file *file, int api)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);
	struct gpuio_library *library;

	list_for_each_entry(library, &libraries, node) {
		if (library->uprobes.inode == inode && (api < 0 || library->api == api))
			return library;
	}
	return NULL;
}

struct gpuio_library *gpuio_library_from(u32 least_id)
{
	struct gpuio_library *library;

	list_for_each_entry(library, &libraries, node) {
		if (library->id >= least_id)
			return library;
	}
	return NULL;
}

/* Its probes may be in place or not, and it is in no list. */
static void let_go(struct gpuio_library *library)
{
	gpuio_uprobes_remove(&library->uprobes);
	gpuio_pin_release(library->pin);
	list_add_tail(&library->node, &dropped);
	schedule_work(&finish_work);
	report_state();
}

void gpuio_library_drop(struct gpuio_library *library)
{
	if (enabled)
		gpuio_mappings_lose_probes(library->uprobes.inode);
	list_del(&library->node);
	let_go(library);
}

/* All that need not hold up an unmount. */
static void finish_work_fn(struct work_struct *work)
{
	struct gpuio_library *library, *next;
	LIST_HEAD(finished);

	mutex_lock(&gpuio_libraries_lock);
	list_splice_init(&dropped, &finished);
	follow_drivers(enabled && !list_empty(&libraries));
	mutex_unlock(&gpuio_libraries_lock);

	uprobe_unregister_sync();
	list_for_each_entry_safe(library, next, &finished, node) {
		gpuio_calls_abandon(library, GPUIO_ACCT_CAUSE_DETACHED);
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

static int place_probes(struct gpuio_library *library, const struct pid *held)
{
	int err = gpuio_uprobes_place(&library->uprobes);

	if (!err)
		gpuio_mappings_get_probes(library->uprobes.inode, held);
	return err;
}

int gpuio_library_add(struct gpuio_library *library, struct file *file, const struct pid *held)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);
	int err;

	library->pin = count_libraries() < GPUIO_MAX_LIBRARIES ? gpuio_pin(inode, on_file_going) :
								 ERR_PTR(-ENOSPC);
	err = PTR_ERR_OR_ZERO(library->pin);
	if (err) {
		gpuio_library_free(library);
		return err;
	}
	library->uprobes.inode = inode;
	library->uprobes.size = i_size_read(inode);
	library->uprobes.mtime = inode_get_mtime(inode);

	follow_drivers(enabled);
	err = enabled ? place_probes(library, held) : 0;
	if (err) {
		let_go(library);
		return err;
	}
	library->id = ++last_id;
	library->attach_time = gpuio_now();
	list_add_tail(&library->node, &libraries);
	schedule_delayed_work(&prune_work, PRUNE_JIFFIES);
	report_state();
	return 0;
}

void gpuio_libraries_prune(void)
{
	struct gpuio_library *library, *next;

	list_for_each_entry_safe(library, next, &libraries, node) {
		if (gpuio_uprobes_are_stale(&library->uprobes) ||
		    (!READ_ONCE(library->uprobes.inode->i_nlink) &&
		     !gpuio_library_is_mapped(library)))
			gpuio_library_drop(library);
	}
}

static void prune_work_fn(struct work_struct *work)
{
	mutex_lock(&gpuio_libraries_lock);
	gpuio_libraries_prune();
	if (!list_empty(&libraries))
		schedule_delayed_work(&prune_work, PRUNE_JIFFIES);
	mutex_unlock(&gpuio_libraries_lock);
}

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

	gpuio_mappings_start();
	mutex_lock(&gpuio_libraries_lock);
	enabled = true;
	follow_drivers(!list_empty(&libraries));
	list_for_each_entry_safe(library, next, &libraries, node) {
		if (gpuio_uprobes_are_stale(&library->uprobes) || place_probes(library, NULL))
			gpuio_library_drop(library);
	}
	report_state();
	mutex_unlock(&gpuio_libraries_lock);
}

static void stop(void)
{
	struct gpuio_library *library;

	mutex_lock(&gpuio_libraries_lock);
	enabled = false;
	list_for_each_entry(library, &libraries, node)
		gpuio_uprobes_remove(&library->uprobes);
	follow_drivers(false);
	mutex_unlock(&gpuio_libraries_lock);
	gpuio_mappings_stop();

	uprobe_unregister_sync();
	gpuio_calls_abandon(NULL, GPUIO_ACCT_CAUSE_SOURCE_OFF);
}

const struct gpuio_source gpuio_library_source = { start, stop };
