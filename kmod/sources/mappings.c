// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/pid_namespace.h>
#include <linux/xarray.h>

#include "acct/gap.h"
#include "acct/role.h"
#include "base/gpu.h"
#include "sources/mappings.h"

/* A file that has probes. It is only compared. */
struct probed {
	const struct inode *file;
	u32 job;
};

static DEFINE_SPINLOCK(probed_lock);
static struct probed probed[GPUIO_MAX_LIBRARIES];
static unsigned int nr_probed;

/* Return: its place, or else NULL. */
static struct probed *find_probed(const struct inode *file, u32 job)
{
	unsigned int i;

	lockdep_assert_held(&probed_lock);
	for (i = 0; i < nr_probed; i++) {
		if (probed[i].file == file && probed[i].job == job)
			return &probed[i];
	}
	return NULL;
}

/* Needs RCU. */
static u32 job_of(struct task_struct *task)
{
	const struct gpuio_process *process = gpuio_process_find(task_tgid(task));

	return process ? READ_ONCE(process->role.job) : 0;
}

/* Under the lock, so that either this sees the probes or gpuio_mappings_get_probes() the gap. */
bool gpuio_mapping_note(struct task_struct *task, const struct inode *file)
{
	bool unwatched;

	spin_lock(&probed_lock);
	unwatched = pid_alive(task) && !find_probed(file, 0) && !find_probed(file, job_of(task));
	if (unwatched)
		gpuio_task_maps_unwatched(task, file);
	else if (pid_alive(task) && READ_ONCE(task->ptrace))
		gpuio_task_mark(task, GPUIO_CALLS, GPUIO_ACCT_CAUSE_DEBUGGED);
	spin_unlock(&probed_lock);
	return unwatched;
}

struct task_struct *gpuio_next_process(int *nr)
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

/* Neither vendor's library makes a call that counts before it has opened a GPU. */
static bool may_have_called(struct task_struct *task)
{
	const struct gpuio_process *process = gpuio_process_find(task_tgid(task));

	return process && (READ_ONCE(process->role.gpu_program) || READ_ONCE(process->setup));
}

/* Whether it has the file's probes both as its job's and as everybody's. */
static bool is_probed_twice(struct task_struct *task, const struct inode *file)
{
	u32 job = job_of(task);
	bool twice;

	spin_lock(&probed_lock);
	twice = job && find_probed(file, job) && find_probed(file, 0);
	spin_unlock(&probed_lock);
	return twice;
}

static void on_probes(struct task_struct *task, struct inode *file, bool unnamed)
{
	struct gpuio_gap gap = { GPUIO_CALLS, GPUIO_ACCT_CAUSE_LATE_START };
	u64 mapped = gpuio_task_unwatched_since(task, file), written;

	if (!is_probed_twice(task, file) && (!mapped || may_have_called(task))) {
		gap.since = mapped ?: task->group_leader->start_time;
		gap.until = gpuio_now();
		gpuio_task_add_gap(task, GPUIO_ALL_GPUS, &gap);
		gap.path = GPUIO_FALLBACK;
		gap.bounded = gpuio_task_moved(task, &gap.bytes, &written);
		gap.bytes += written;
		if (unnamed)
			gpuio_task_add_gap(task, GPUIO_ALL_GPUS, &gap);
	}
	gpuio_task_maps_watched(task, file);
}

static void on_no_probes(struct task_struct *task, struct inode *file, bool unnamed)
{
	if (!gpuio_mapping_note(task, file))
		return;
	gpuio_task_mark(task, GPUIO_CALLS, GPUIO_ACCT_CAUSE_DETACHED);
	if (unnamed)
		gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY);
}

/*
 * Add the address spaces that map a file, each if @admit gives 1 for a mapping of its.
 * Return: 0, -ENOMEM, or the first errno that @admit has given.
 */
static int collect_mappers(struct address_space *mapping, struct xarray *spaces,
			   int (*admit)(const struct vm_area_struct *vma))
{
	struct vm_area_struct *vma;
	struct rb_node *node;
	int err = 0, verdict;

	i_mmap_lock_read(mapping);
	for (node = rb_first_cached(&mapping->i_mmap); node; node = rb_next(node)) {
		vma = rb_entry(node, struct vm_area_struct, shared.rb);
		if (xa_load(spaces, (unsigned long)vma->vm_mm))
			continue;
		verdict = admit(vma);
		if (verdict > 0)
			verdict = xa_err(xa_store(spaces, (unsigned long)vma->vm_mm, xa_mk_value(1),
						  GFP_NOWAIT | __GFP_NOWARN));
		err = err ?: verdict;
	}
	i_mmap_unlock_read(mapping);
	return err;
}

static int is_code(const struct vm_area_struct *vma)
{
	return !!(vma->vm_flags & VM_EXEC);
}

/* Call @fn under RCU for just the processes that can call into the file. Return: 0 or -ENOMEM. */
static int visit_mappers(struct inode *file, u32 job, bool unnamed,
			 void (*fn)(struct task_struct *, struct inode *, bool))
{
	struct task_struct *task;
	struct xarray spaces;
	int err, nr;

	xa_init(&spaces);
	err = collect_mappers(file->i_mapping, &spaces, is_code);
	if (xa_empty(&spaces))
		return err;
	gpuio_for_each_held_process(task, nr) {
		rcu_read_lock();
		if (pid_alive(task) && xa_load(&spaces, (unsigned long)READ_ONCE(task->mm)) &&
		    (!job || job_of(task) == job))
			fn(task, file, unnamed);
		rcu_read_unlock();
	}
	xa_destroy(&spaces);
	return err;
}

void gpuio_mappings_get_probes(struct inode *file, u32 job, bool unnamed)
{
	spin_lock(&probed_lock);
	if (!WARN_ON_ONCE(nr_probed == ARRAY_SIZE(probed)))
		probed[nr_probed++] = (struct probed){ file, job };
	spin_unlock(&probed_lock);
	if (visit_mappers(file, job, unnamed, on_probes))
		gpuio_coverage_blip(GPUIO_CALLS, GPUIO_ACCT_CAUSE_LATE_START);
}

void gpuio_mappings_lose_probes(struct inode *file, u32 job, bool unnamed)
{
	struct probed *place;

	spin_lock(&probed_lock);
	place = find_probed(file, job);
	if (place)
		*place = probed[--nr_probed];
	spin_unlock(&probed_lock);
	if (place && visit_mappers(file, job, unnamed, on_no_probes))
		gpuio_coverage_blip(GPUIO_CALLS, GPUIO_ACCT_CAUSE_DETACHED);
}

/* The kernel passes over an address space that is being torn down. */
static int is_free(const struct vm_area_struct *vma)
{
	struct mm_struct *mm = vma->vm_mm;

	if (!atomic_read(&mm->mm_users))
		return 0;
	if (!down_write_trylock(&mm->mmap_lock))
		return -EBUSY;
	up_write(&mm->mmap_lock);
	return 1;
}

/* Waiting for a lock would hold up all other threads of its process. */
bool gpuio_mappers_are_free(struct inode *file, unsigned long patience)
{
	unsigned long deadline = jiffies + patience;
	struct xarray spaces;
	int err;

	xa_init(&spaces);
	while ((err = collect_mappers(file->i_mapping, &spaces, is_free)) &&
	       time_before(jiffies, deadline))
		usleep_range(1000, 2000);
	xa_destroy(&spaces);
	return !err;
}
