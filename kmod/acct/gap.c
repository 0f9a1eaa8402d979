// SPDX-License-Identifier: GPL-2.0

#include "acct/gap.h"
#include "base/gpu.h"
#include "base/memory.h"

#define CAUSE(name)	BIT(GPUIO_ACCT_CAUSE_##name)

/* Causes that come with an address space, and all that last. */
#define HERITABLE	(CAUSE(OPTED_OUT) | CAUSE(UNWATCHED_LIBRARY) | CAUSE(DEBUGGED) | \
			 CAUSE(UNNAMED_LIBRARY) | CAUSE(UNEXAMINED) | CAUSE(OBJECT_STORAGE))
#define LASTING		(HERITABLE | CAUSE(UNWATCHED_FUNCTION))

/* A gap that recurs is taken to last this long, so that not every op writes what all share. */
#define GRAIN_NS	NSEC_PER_MSEC

/* The last entry has those that may have touched any. */
static struct gpuio_gaps gpu_gaps[GPUIO_GPU_UNKNOWN + 1];
u64 gpuio_unknown_gpu_since[GPUIO_COVERED_PATHS];

void gpuio_gap_add(struct gpuio_process *process, struct gpuio_cgroup *cgroup, u64 gpus,
		   const struct gpuio_gap *gap)
{
	if (process) {
		gpuio_gaps_add(&process->gaps, gap);
		gpuio_process_touch(process, gpuio_now());
	}
	if (cgroup)
		gpuio_gaps_add(&cgroup->gaps, gap);
	gpuio_gaps_add(&gpuio_system_gaps, gap);

	if (gpus == GPUIO_ALL_GPUS) {
		gpuio_gaps_add(&gpu_gaps[GPUIO_GPU_UNKNOWN], gap);
		return;
	}
	for (; gpus; gpus &= gpus - 1)
		gpuio_gaps_add(&gpu_gaps[__ffs64(gpus)], gap);
}

/* A fallback op's GPU is that of its buffer. A fastpath can reach memory that no driver binds. */
static u64 gpus_of(const struct gpuio_process *process, unsigned int path, u64 otherwise)
{
	u64 bound = process ? atomic64_read(&process->bound_gpus) : 0;

	return path != GPUIO_FASTPATH && bound && bound != GPUIO_ALL_GPUS ? bound : otherwise;
}

void gpuio_gpu_gaps(unsigned int gpu, struct gpuio_gaps *gaps)
{
	/* An open gap may be moving between the two, in either direction. */
	gpuio_gaps_merge(gaps, &gpu_gaps[GPUIO_GPU_UNKNOWN]);
	gpuio_gaps_merge(gaps, &gpu_gaps[gpu]);
	gpuio_gaps_merge(gaps, &gpu_gaps[GPUIO_GPU_UNKNOWN]);
}

static void count_open_on(u64 gpus, unsigned int cause, int change)
{
	if (gpus == GPUIO_ALL_GPUS) {
		gpuio_gaps_open(&gpu_gaps[GPUIO_GPU_UNKNOWN], cause, change);
		return;
	}
	for (; gpus; gpus &= gpus - 1)
		gpuio_gaps_open(&gpu_gaps[__ffs64(gpus)], cause, change);
}

static u64 lasting_gpus(const struct gpuio_process *process)
{
	lockdep_assert_held(&gpuio_links);
	return gpus_of(process, GPUIO_CALLS, GPUIO_ALL_GPUS);
}

void gpuio_process_bind_gpus(struct gpuio_process *process, u64 gpus)
{
	unsigned long causes, flags;
	u64 before;

	if (likely(!(gpus & ~atomic64_read(&process->bound_gpus))))
		return;
	spin_lock_irqsave(&gpuio_links, flags);
	before = lasting_gpus(process);
	atomic64_or(gpus, &process->bound_gpus);
	for (causes = process->lasting.causes; causes; causes &= causes - 1) {
		count_open_on(lasting_gpus(process), __ffs(causes), 1);
		count_open_on(before, __ffs(causes), -1);
	}
	spin_unlock_irqrestore(&gpuio_links, flags);
}

void gpuio_processes_bind_all_gpus(void)
{
	struct gpuio_process *process;

	mutex_lock(&gpuio_reaper_lock);
	gpuio_for_each(process, &gpuio_processes, all)
		gpuio_process_bind_gpus(process, GPUIO_ALL_GPUS);
	mutex_unlock(&gpuio_reaper_lock);
}

static void count_open(struct gpuio_process *process, unsigned int cause, int change)
{
	count_open_on(lasting_gpus(process), cause, change);
	gpuio_gaps_open(&process->gaps, cause, change);
	if (process->lasting.cgroup)
		gpuio_gaps_open(&process->lasting.cgroup->gaps, cause, change);
	gpuio_gaps_open(&gpuio_system_gaps, cause, change);
	gpuio_process_touch(process, gpuio_now());
}

static void open_lasting(struct gpuio_process *process, struct gpuio_cgroup *cgroup,
			 unsigned int cause)
{
	struct gpuio_lasting *lasting = &process->lasting;

	lockdep_assert_held(&gpuio_links);
	if (!lasting->causes) {
		lasting->since = gpuio_now();
		lasting->cgroup = cgroup;
	}
	if (!(lasting->causes & BIT(cause)))
		count_open(process, cause, 1);
	WRITE_ONCE(lasting->causes, lasting->causes | BIT(cause));
	lasting->inherited = false;
}

static void close_lasting(struct gpuio_process *process, unsigned int cause)
{
	struct gpuio_lasting *lasting = &process->lasting;

	lockdep_assert_held(&gpuio_links);
	count_open(process, cause, -1);
	WRITE_ONCE(lasting->causes, lasting->causes & ~BIT(cause));
}

static struct gpuio_gap until_now(const struct gpuio_lasting *lasting, unsigned int cause)
{
	return (struct gpuio_gap){ gpuio_open_gap_path(cause), cause, lasting->since, gpuio_now() };
}

static void end_program(struct gpuio_process *process, bool exec)
{
	struct gpuio_lasting *lasting = &process->lasting;
	struct gpuio_gap gap;
	unsigned long flags;

	if (likely(!READ_ONCE(lasting->causes)))
		return;
	spin_lock_irqsave(&gpuio_links, flags);
	while (lasting->causes) {
		gap = until_now(lasting, __ffs(lasting->causes));
		/* A child that was forked to run another program makes no call before. */
		if (!(exec && lasting->inherited))
			gpuio_gap_add(process, lasting->cgroup,
				      gpus_of(process, gap.path, GPUIO_ALL_GPUS), &gap);
		close_lasting(process, gap.cause);
	}
	memset(lasting->files, 0, sizeof(lasting->files));
	lasting->more_files = false;
	spin_unlock_irqrestore(&gpuio_links, flags);
}

void gpuio_lasting_exec(struct gpuio_process *process)
{
	end_program(process, true);
}

void gpuio_lasting_exit(struct gpuio_process *process)
{
	end_program(process, false);
}

/**
 * struct owners - The entries of a task. Either may be NULL.
 * @process: Its process's.
 * @cgroup: Its cgroup's.
 * @flags: For gpuio_links.
 */
struct owners {
	struct gpuio_process *process;
	struct gpuio_cgroup *cgroup;
	unsigned long flags;
};

/* For a gap in @path. Where an entry cannot be made, that becomes a loss. */
static void lock_owners(struct owners *owners, struct task_struct *task, unsigned int path)
	__acquires(RCU) __acquires(&gpuio_links)
{
	bool has_process = !(task->flags & PF_KTHREAD);
	unsigned int payer;

	rcu_read_lock();
	payer = gpuio_payer(__task_cred(task));
	spin_lock_irqsave(&gpuio_links, owners->flags);
	owners->cgroup = gpuio_cgroup_get(task_dfl_cgroup(task), payer);
	if (!owners->cgroup)
		gpuio_coverage_unplaced(path, GPUIO_PAYER_NONE);
	owners->process = has_process ? gpuio_process_get(task, payer) : NULL;
	if (has_process && !owners->process)
		gpuio_coverage_unplaced(path, payer);
}

static void unlock_owners(const struct owners *owners, struct task_struct *task)
	__releases(&gpuio_links) __releases(RCU)
{
	struct gpuio_process *process = owners->process;

	spin_unlock_irqrestore(&gpuio_links, owners->flags);
	/* Either the exit hook finds what is new, or this finds that it has run. */
	smp_mb();
	if (process && !atomic_read(&task->signal->live)) {
		gpuio_lasting_exit(process);
		gpuio_process_end(process, task, gpuio_process_dumpable(process));
	}
	rcu_read_unlock();
}

void gpuio_task_add_gap(struct task_struct *task, u64 gpus, const struct gpuio_gap *gap)
{
	struct owners owners;

	lock_owners(&owners, task, gap->path);
	gpuio_gap_add(owners.process, owners.cgroup, gpus_of(owners.process, gap->path, gpus), gap);
	unlock_owners(&owners, task);
}

/* Return: the file's place, or else NULL. */
static const struct inode **find_file(struct gpuio_lasting *lasting, const struct inode *file)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lasting->files); i++) {
		if (lasting->files[i] == file)
			return &lasting->files[i];
	}
	return NULL;
}

/* @file may be NULL. */
static void begin_lasting(struct task_struct *task, unsigned int cause, const struct inode *file)
{
	const struct inode **place;
	struct gpuio_lasting *lasting;
	struct owners owners;
	unsigned int path = gpuio_open_gap_path(cause);
	u64 now = gpuio_now();

	lock_owners(&owners, task, path);
	if (owners.process)
		open_lasting(owners.process, owners.cgroup, cause);
	else
		gpuio_gap_add(NULL, owners.cgroup, GPUIO_ALL_GPUS,
			      &(struct gpuio_gap){ path, cause, now, now });
	if (owners.process && file) {
		lasting = &owners.process->lasting;
		place = find_file(lasting, file) ?: find_file(lasting, NULL);
		if (place)
			*place = file;
		else
			lasting->more_files = true;
	}
	unlock_owners(&owners, task);
}

static void mark_moment(struct task_struct *task, const struct gpuio_process *process,
			unsigned int path, unsigned int cause)
{
	struct gpuio_cgroup *cgroup = gpuio_cgroup_find(cgroup_id(task_dfl_cgroup(task)));
	u64 now = gpuio_now(), until = cgroup ? atomic64_read(&cgroup->gaps.until[path][cause]) : 0;

	if (process)
		until = min_t(u64, until, atomic64_read(&process->gaps.until[path][cause]));
	else if (!(task->flags & PF_KTHREAD))
		until = 0;
	if (until < now)
		gpuio_task_add_gap(task, GPUIO_ALL_GPUS, &(struct gpuio_gap){
			path, cause, now, until ? now + GRAIN_NS : now
		});
}

void gpuio_task_mark(struct task_struct *task, unsigned int path, enum gpuio_acct_cause cause)
{
	struct gpuio_process *process;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(task));
	if (!(BIT(cause) & LASTING))
		mark_moment(task, process, path, cause);
	else if (!process || !(READ_ONCE(process->lasting.causes) & BIT(cause)))
		begin_lasting(task, cause, NULL);
	rcu_read_unlock();
}

/* If it was open at the attach, the late start lasted until now. */
void gpuio_task_returns_late(void)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(current));
	const unsigned int path = GPUIO_CALLS, cause = GPUIO_ACCT_CAUSE_LATE_START;

	if (process && gpuio_gaps_have(&process->gaps, path, cause))
		mark_moment(current, process, path, cause);
}

void gpuio_task_maps_unwatched(struct task_struct *task, const struct inode *file)
{
	begin_lasting(task, GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY, file);
}

u64 gpuio_task_unwatched_since(struct task_struct *task, const struct inode *file)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(task));
	unsigned long flags;
	u64 since = 0;

	spin_lock_irqsave(&gpuio_links, flags);
	if (process && find_file(&process->lasting, file))
		since = process->lasting.since;
	spin_unlock_irqrestore(&gpuio_links, flags);
	return since;
}

void gpuio_task_maps_watched(struct task_struct *task, const struct inode *file)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(task));
	struct gpuio_lasting *lasting;
	const struct inode **place;
	unsigned long flags;

	if (!process)
		return;
	lasting = &process->lasting;
	spin_lock_irqsave(&gpuio_links, flags);
	place = find_file(lasting, file);
	if (place) {
		*place = NULL;
		if (!lasting->more_files && !memchr_inv(lasting->files, 0, sizeof(lasting->files)))
			close_lasting(process, GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY);
	}
	spin_unlock_irqrestore(&gpuio_links, flags);
}

void gpuio_lasting_end(struct gpuio_process *process, enum gpuio_acct_cause cause)
{
	struct gpuio_gap gap;
	unsigned long flags;

	spin_lock_irqsave(&gpuio_links, flags);
	if (gpuio_lasts(process, cause)) {
		gap = until_now(&process->lasting, cause);
		gpuio_gap_add(process, process->lasting.cgroup, lasting_gpus(process), &gap);
		close_lasting(process, cause);
	}
	spin_unlock_irqrestore(&gpuio_links, flags);
}

/* Return: the entry of the task's process if it has one of these gaps open, or else NULL. */
static struct gpuio_process *with_open(struct task_struct *task, unsigned long causes)
{
	struct gpuio_process *process;

	if (likely(!atomic_read(&gpuio_system_gaps.nr_open)))
		return NULL;
	process = gpuio_process_find(task_tgid(task));
	return process && READ_ONCE(process->lasting.causes) & causes ? process : NULL;
}

void gpuio_lasting_fork(struct task_struct *child)
{
	struct gpuio_process *parent = with_open(current, HERITABLE);
	struct gpuio_lasting *lasting;
	struct owners owners;
	unsigned long causes;

	if (likely(!parent) || !thread_group_leader(child))
		return;
	lock_owners(&owners, child, GPUIO_CALLS);
	if (owners.process && !owners.process->lasting.causes) {
		lasting = &owners.process->lasting;
		for (causes = parent->lasting.causes & HERITABLE; causes; causes &= causes - 1)
			open_lasting(owners.process, owners.cgroup, __ffs(causes));
		memcpy(lasting->files, parent->lasting.files, sizeof(lasting->files));
		lasting->more_files = parent->lasting.more_files;
		lasting->inherited = true;
	}
	unlock_owners(&owners, child);
}

void gpuio_lasting_move(struct task_struct *task, struct cgroup *to)
{
	struct gpuio_process *process = with_open(task, LASTING);
	struct gpuio_lasting *lasting;
	unsigned long causes, flags;
	struct gpuio_cgroup *cgroup;
	struct gpuio_gap gap;

	if (likely(!process) || to->root != &cgrp_dfl_root)
		return;
	lasting = &process->lasting;
	spin_lock_irqsave(&gpuio_links, flags);
	cgroup = gpuio_cgroup_get(to, process->payer);
	if (!cgroup)
		gpuio_coverage_unplaced(GPUIO_CALLS, GPUIO_PAYER_NONE);
	for (causes = lasting->causes; causes; causes &= causes - 1) {
		gap = until_now(lasting, __ffs(causes));
		if (cgroup)
			gpuio_gaps_open(&cgroup->gaps, gap.cause, 1);
		if (lasting->cgroup && !lasting->inherited)
			gpuio_gaps_add(&lasting->cgroup->gaps, &gap);
		if (lasting->cgroup)
			gpuio_gaps_open(&lasting->cgroup->gaps, gap.cause, -1);
	}
	lasting->cgroup = cgroup;
	spin_unlock_irqrestore(&gpuio_links, flags);
}
