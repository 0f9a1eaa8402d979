// SPDX-License-Identifier: GPL-2.0
/* Uprobes on the libraries that user space names. library/ makes sense of their calls. */

#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "../cgroup.h"
#include "../compat.h"
#include "../library/registry.h"
#include "../source.h"
#include "../task.h"

#define PRUNE_JIFFIES	(HZ / 2)

/* Guards these four as well. */
DEFINE_MUTEX(gpuio_libraries_lock);
static LIST_HEAD(libraries);
static u32 last_id;
static bool enabled;
static bool following_drivers;

static void prune_work_fn(struct work_struct *work);
static DECLARE_DELAYED_WORK(prune_work, prune_work_fn);

#define probe_of(self)	container_of(self, struct gpuio_uprobe, consumer)

/* A breakpoint at an offset that was right for other contents would corrupt the program. */
static bool has_changed(const struct gpuio_library *library)
{
	struct timespec64 mtime = inode_get_mtime(library->inode);

	return i_size_read(library->inode) != library->size ||
	       !timespec64_equal(&mtime, &library->mtime);
}

static bool opted_out(struct task_struct *task)
{
	if (likely(!gpuio_heritage(task).opt_out))
		return false;
	gpuio_task_mark(task, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_OPTED_OUT);
	return true;
}

/* Needs RCU. */
static struct mm_struct *mm_of(struct task_struct *process)
{
	return READ_ONCE(gpuio_live_thread(process)->mm);
}

/* Whether an address space gets the breakpoint. */
static bool filter(struct uprobe_consumer *self, GPUIO_UPROBE_MM)
{
	struct task_struct *process;
	bool wanted = true;

	if (has_changed(probe_of(self)->library))
		return false;
	if (!READ_ONCE(gpuio_heritage_in_use))
		return true;
	if (mm == current->mm)
		return !opted_out(current);

	rcu_read_lock();
	for_each_process(process) {
		if (mm_of(process) == mm) {
			wanted = !opted_out(gpuio_live_thread(process));
			break;
		}
	}
	rcu_read_unlock();
	return wanted;
}

static int on_entry(struct uprobe_consumer *self, GPUIO_UPROBE_REGS)
{
	const struct gpuio_uprobe *probe = probe_of(self);

	/* It has opted out since it mapped the library, or was forked by one that had not. */
	if (opted_out(current))
		return UPROBE_HANDLER_REMOVE;
	gpuio_call_enter(probe->library, probe->library->api, probe->function, regs);
	return 0;
}

static int on_return(struct uprobe_consumer *self, unsigned long function, GPUIO_UPROBE_REGS)
{
	gpuio_call_leave(regs);
	return 0;
}

static int collect_mappers(struct address_space *mapping, struct xarray *spaces)
{
	struct vm_area_struct *vma;
	struct rb_node *node;
	int err = 0;

	i_mmap_lock_read(mapping);
	for (node = rb_first_cached(&mapping->i_mmap); node && !err; node = rb_next(node)) {
		vma = rb_entry(node, struct vm_area_struct, shared.rb);
		if (vma->vm_flags & VM_EXEC)
			err = xa_err(xa_store(spaces, (unsigned long)vma->vm_mm, xa_mk_value(1),
					      GFP_NOWAIT | __GFP_NOWARN));
	}
	i_mmap_unlock_read(mapping);
	return err;
}

/* Note a gap in just the processes that can call the library now, but for @held. */
static void mark_mappers(struct gpuio_library *library, enum gpuio_acct_cause cause,
			 const struct pid *held)
{
	struct task_struct *process;
	struct xarray spaces;

	xa_init(&spaces);
	if (collect_mappers(library->inode->i_mapping, &spaces))
		gpuio_coverage_blip(GPUIO_ACCT_PATH_FALLBACK, cause);

	rcu_read_lock();
	for_each_process(process) {
		if (xa_empty(&spaces))
			break;
		if (task_tgid(process) != held && xa_load(&spaces, (unsigned long)mm_of(process)))
			gpuio_task_mark(gpuio_live_thread(process), GPUIO_ACCT_PATH_FALLBACK,
					cause);
	}
	rcu_read_unlock();
	xa_destroy(&spaces);
}

static void abandon_calls(struct gpuio_library *library, enum gpuio_acct_cause cause)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	mutex_lock(&gpuio_lock);
	gpuio_for_each(process, &gpuio_processes, all) {
		gpuio_for_each(thread, &process->threads, in_process)
			gpuio_call_abandon(thread, library, cause);
		gpuio_batches_abandon(process, library, cause);
		cond_resched();
	}
	mutex_unlock(&gpuio_lock);
}

static void remove_probes(struct gpuio_library *library, enum gpuio_acct_cause cause)
{
	struct gpuio_uprobe *probe;

	if (!library->nr_placed)
		return;
	while (library->nr_placed) {
		probe = &library->probes[--library->nr_placed];
		gpuio_uprobe_unregister(probe->uprobe, library->inode, probe->offset,
					&probe->consumer);
	}
	uprobe_unregister_sync();
	abandon_calls(library, cause);
}

static int place_probes(struct gpuio_library *library, const struct pid *held)
{
	struct gpuio_uprobe *probe;

	for (; library->nr_placed < library->nr_probes; library->nr_placed++) {
		probe = &library->probes[library->nr_placed];
		probe->library = library;
		probe->consumer = (struct uprobe_consumer){
			.handler = on_entry,
			.ret_handler = on_return,
			.filter = filter,
		};
		probe->uprobe = gpuio_uprobe_register(library->inode, probe->offset,
						      &probe->consumer);
		if (IS_ERR(probe->uprobe)) {
			remove_probes(library, GPUIO_ACCT_CAUSE_DETACHED);
			return PTR_ERR(probe->uprobe);
		}
	}
	mark_mappers(library, GPUIO_ACCT_CAUSE_LATE_START, held);
	return 0;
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
		gpuio_objects_clear_everywhere(BIT(GPUIO_OBJECT_HANDLE) | BIT(GPUIO_OBJECT_BUFFER));
	}
}

#define report(state, ...) \
	gpuio_source_report(GPUIO_ACCT_SOURCE_LIBRARY, GPUIO_ACCT_SOURCE_STATE_##state, __VA_ARGS__)

static void update_state(void)
{
	struct gpuio_library *library;
	unsigned int count = 0;

	list_for_each_entry(library, &libraries, node)
		count++;
	follow_drivers(enabled && count);

	if (!IS_ENABLED(CONFIG_UPROBES))
		report(UNSUPPORTED, "this kernel was built without CONFIG_UPROBES");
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
		if (library->inode == inode && (api < 0 || library->api == api))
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

static void put_inode(struct inode *inode)
{
	struct super_block *sb = inode->i_sb;

	iput(inode);
	deactivate_super(sb);
}

int gpuio_library_add(struct gpuio_library *library, struct file *file, const struct pid *held)
{
	struct inode *inode = d_real_inode(file->f_path.dentry);
	struct gpuio_library *other;
	unsigned int count = 0;
	int err;

	list_for_each_entry(other, &libraries, node)
		count++;
	if (count == GPUIO_MAX_LIBRARIES)
		return -ENOSPC;

	/* The open file keeps both alive until now. */
	atomic_inc(&inode->i_sb->s_active);
	ihold(inode);
	library->inode = inode;
	library->size = i_size_read(inode);
	library->mtime = inode_get_mtime(inode);

	follow_drivers(enabled);
	err = enabled ? place_probes(library, held) : 0;
	if (err) {
		put_inode(inode);
	} else {
		library->id = ++last_id;
		library->attach_time = gpuio_now();
		list_add_tail(&library->node, &libraries);
		schedule_delayed_work(&prune_work, PRUNE_JIFFIES);
	}
	update_state();
	return err;
}

void gpuio_library_remove(struct gpuio_library *library)
{
	if (library->nr_placed)
		mark_mappers(library, GPUIO_ACCT_CAUSE_DETACHED, NULL);
	remove_probes(library, GPUIO_ACCT_CAUSE_DETACHED);
	list_del(&library->node);
	put_inode(library->inode);
	kfree(library->path);
	kfree(library);
	update_state();
}

/* Each mount holds the superblock once, and so does each library on it. */
static bool is_unmounted(const struct super_block *sb)
{
	struct gpuio_library *library;
	int own = 0;

	list_for_each_entry(library, &libraries, node)
		own += library->inode->i_sb == sb;
	return atomic_read(&sb->s_active) == own;
}

void gpuio_libraries_prune(void)
{
	struct gpuio_library *library, *next;
	struct inode *inode;

	list_for_each_entry_safe(library, next, &libraries, node) {
		inode = library->inode;
		if (has_changed(library) ||
		    (!mapping_mapped(inode->i_mapping) &&
		     (!READ_ONCE(inode->i_nlink) || is_unmounted(inode->i_sb))))
			gpuio_library_remove(library);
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

void gpuio_libraries_free(void)
{
	cancel_delayed_work_sync(&prune_work);
	mutex_lock(&gpuio_libraries_lock);
	while (!list_empty(&libraries))
		gpuio_library_remove(list_first_entry(&libraries, struct gpuio_library, node));
	mutex_unlock(&gpuio_libraries_lock);
}

static void start(void)
{
	struct gpuio_library *library, *next;

	mutex_lock(&gpuio_libraries_lock);
	enabled = true;
	list_for_each_entry_safe(library, next, &libraries, node) {
		if (!has_changed(library) && !place_probes(library, NULL))
			continue;
		mark_mappers(library, GPUIO_ACCT_CAUSE_DETACHED, NULL);
		gpuio_library_remove(library);
	}
	update_state();
	mutex_unlock(&gpuio_libraries_lock);
}

static void stop(void)
{
	struct gpuio_library *library;

	mutex_lock(&gpuio_libraries_lock);
	enabled = false;
	list_for_each_entry(library, &libraries, node)
		remove_probes(library, GPUIO_ACCT_CAUSE_SOURCE_OFF);
	follow_drivers(false);
	mutex_unlock(&gpuio_libraries_lock);
}

const struct gpuio_source gpuio_library_source = { "library", start, stop };
