// SPDX-License-Identifier: GPL-2.0
/*
 * Calls into a library without probes leave no trace, and its program may be gone before any
 * tool has looked. So the mapping is noticed here, in the function that would place the probes.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/xarray.h>

#include "acct/gap.h"
#include "base/compat.h"
#include "base/gpu.h"
#include "base/kprobes.h"
#include "library/evidence.h"
#include "sources/gpu_users.h"
#include "sources/mappings.h"

/* A file server can keep an address space locked for ever. */
#define LOCK_TRIES		10

/* The files that have probes, once for each API. They are only compared. */
static DEFINE_SPINLOCK(probed_lock);
static const struct inode *probed[GPUIO_MAX_LIBRARIES];
static bool seen;

/* Return: the file's place, or else NULL. */
static const struct inode **find_probed(const struct inode *file)
{
	unsigned int i;

	lockdep_assert_held(&probed_lock);
	for (i = 0; i < ARRAY_SIZE(probed); i++) {
		if (probed[i] == file)
			return &probed[i];
	}
	return NULL;
}

static void replace_probed(const struct inode *old, const struct inode *new)
{
	const struct inode **place;

	spin_lock(&probed_lock);
	place = find_probed(old);
	if (place)
		*place = new;
	spin_unlock(&probed_lock);
}

/* Under the lock, so that either this sees the probes or gpuio_mappings_get_probes() the gap. */
void gpuio_mapping_note(struct task_struct *task, const struct inode *file)
{
	rcu_read_lock();
	spin_lock(&probed_lock);
	if (pid_alive(task) && !find_probed(file))
		gpuio_task_maps_unwatched(task, file);
	spin_unlock(&probed_lock);
	rcu_read_unlock();
}

/* A wheel's copy is libcufile-HASH.so. libcufile_rdma.so is only a plug-in. */
static bool is_library_name(const char *name)
{
	size_t length = str_has_prefix(name, "libcufile") ?: str_has_prefix(name, "libhipfile");

	return length && (name[length] == '.' || name[length] == '-');
}

static void examine(struct task_struct *task, const struct vm_area_struct *vma)
{
	bool library;

	if (!(vma->vm_flags & VM_EXEC) || !vma->vm_file)
		return;
	rcu_read_lock();
	/* The name may be changing, but it ends in NUL. */
	library = data_race(is_library_name(READ_ONCE(vma->vm_file->f_path.dentry->d_name.name)));
	rcu_read_unlock();
	if (unlikely(library))
		gpuio_mapping_note(task, file_inode(vma->vm_file));
}

static int hit_mmap(struct kprobe *probe, struct pt_regs *regs)
{
	const struct vm_area_struct *vma = (void *)regs_get_kernel_argument(regs, 0);

	if (vma->vm_mm == current->mm)
		examine(current, vma);
	return 0;
}

static void examine_process(struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	struct vm_area_struct *vma;
	unsigned int tries;

	if (!mm)
		return;
	for (tries = LOCK_TRIES; tries && !mmap_read_trylock(mm); tries--)
		msleep(20);
	if (tries) {
		for (vma = find_vma(mm, 0); vma; vma = find_vma(mm, vma->vm_end))
			examine(task, vma);
		mmap_read_unlock(mm);
	} else {
		gpuio_coverage_blip(GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_LATE_START);
	}
	mmput(mm);
}

/* Return: a live thread of the first process whose PID is at least @nr, held; or NULL. */
static struct task_struct *next_process(int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	rcu_read_lock();
	for (; !task && (pid = idr_get_next(&init_pid_ns.idr, nr)); ++*nr)
		task = pid_task(pid, PIDTYPE_TGID);
	if (task)
		task = get_task_struct(gpuio_live_thread(task));
	rcu_read_unlock();
	return task;
}

#define for_each_held_process(task, nr) \
	for (nr = 1; (task = next_process(&(nr))); put_task_struct(task), cond_resched())

static struct gpuio_kprobe probes[] = {
	{ "uprobe_mmap", .hit = hit_mmap },
	{}
};

static struct gpuio_kprobe_set set = { .probes = probes };

void gpuio_mappings_start(void)
{
	struct task_struct *task;
	int nr;

	gpuio_kprobes_follow(&set);
	if (set.lacking)
		pr_notice("libraries that are not watched will go unnoticed: cannot probe %s\n",
			  set.lacking->function);
	for_each_held_process(task, nr)
		examine_process(task);
	WRITE_ONCE(seen, !set.lacking);
}

void gpuio_mappings_stop(void)
{
	WRITE_ONCE(seen, false);
	gpuio_kprobes_unfollow(&set);
	spin_lock(&probed_lock);
	memset(probed, 0, sizeof(probed));
	spin_unlock(&probed_lock);
}

bool gpuio_mappings_are_seen(void)
{
	return READ_ONCE(seen);
}

static void mark_late(struct task_struct *task, struct inode *file)
{
	struct gpuio_gap gap = { GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_LATE_START };
	u64 mapped = gpuio_task_unwatched_since(task, file);
	struct gpuio_open_gpus open = gpuio_open_gpus_of(task);

	/* Neither vendor's library does I/O before it has opened the driver, which stays open. */
	if (mapped && !open.any && !open.unsure)
		return;
	gap.since = mapped ?: task->group_leader->start_time;
	gap.until = gpuio_now();
	gap.bounded = gpuio_most_moved(task, &gap.bytes);
	gpuio_task_add_gap(task, open.known && !open.unsure ? open.known : GPUIO_ALL_GPUS, &gap);
}

static void on_probes(struct task_struct *task, struct inode *file, const struct pid *held)
{
	if (task_tgid(task) != held)
		mark_late(task, file);
	gpuio_task_maps_watched(task, file);
}

static void on_no_probes(struct task_struct *task, struct inode *file, const struct pid *held)
{
	gpuio_task_maps_unwatched(task, file);
	gpuio_task_mark(task, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_DETACHED);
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

/* Call @fn under RCU for just the processes that can call into the file. Return: 0 or -ENOMEM. */
static int visit_mappers(struct inode *file, const struct pid *held,
			 void (*fn)(struct task_struct *, struct inode *, const struct pid *))
{
	struct task_struct *task;
	struct xarray spaces;
	int err, nr;

	xa_init(&spaces);
	err = collect_mappers(file->i_mapping, &spaces);
	if (xa_empty(&spaces))
		return err;

	for_each_held_process(task, nr) {
		rcu_read_lock();
		if (pid_alive(task) && xa_load(&spaces, (unsigned long)READ_ONCE(task->mm)))
			fn(task, file, held);
		rcu_read_unlock();
	}
	xa_destroy(&spaces);
	return err;
}

void gpuio_mappings_get_probes(struct inode *file, const struct pid *held)
{
	replace_probed(NULL, file);
	if (visit_mappers(file, held, on_probes))
		gpuio_coverage_blip(GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_LATE_START);
}

void gpuio_mappings_lose_probes(struct inode *file)
{
	replace_probed(file, NULL);
	if (visit_mappers(file, NULL, on_no_probes))
		gpuio_coverage_blip(GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_DETACHED);
}
