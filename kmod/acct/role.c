// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/xarray.h>

#include "acct/gap.h"
#include "acct/role.h"
#include "base/compat.h"
#include "base/gpu.h"
#include "base/memory.h"

/* An interpreter reads less than this while it starts, and that is no gap. */
#define START_UP_BYTES	SZ_8M
/* Bounds a sum over threads. */
#define MAX_THREADS	4096

static DEFINE_XARRAY_ALLOC1(jobs);
static u32 next_job;

static void add_moved(const struct task_io_accounting *io, u64 *read, u64 *written)
{
#ifdef CONFIG_TASK_XACCT
	/* Each thread adds to its own without a lock. */
	*read += data_race(io->rchar);
	*written += data_race(io->wchar); /* likewise */
#endif
}

/* These two leave no trace in those counters. */
static bool uses_aio_or_io_uring(const struct task_struct *task, const struct mm_struct *mm)
{
#ifdef CONFIG_AIO
	if (mm && rcu_access_pointer(mm->ioctx_table))
		return true;
#endif
#ifdef CONFIG_IO_URING
	/* It is not followed. */
	if (data_race(task->io_uring))
		return true;
#endif
	return false;
}

/* The pages of files that it has mapped, if they are many more than its code could take. */
static u64 mapped_data(struct mm_struct *mm, long unsynced)
{
	unsigned long pages = get_mm_counter(mm, MM_FILEPAGES) + max(unsynced, 0L);

	return pages > READ_ONCE(mm->exec_vm) + PFN_DOWN(START_UP_BYTES) ? PFN_PHYS(pages) : 0;
}

static bool sum_moved(struct task_struct *task, u64 *read, u64 *written, u64 *mapped)
{
	bool all = IS_ENABLED(CONFIG_TASK_XACCT);
	struct task_struct *thread;
	unsigned int count = 0;
	long unsynced = 0;

	*read = 0;
	*written = 0;
	rcu_read_lock();
	task_lock(task);
	for_each_thread(task, thread) {
		add_moved(&thread->ioac, read, written);
		all &= !uses_aio_or_io_uring(thread, task->mm);
		unsynced += gpuio_unsynced_file_pages(thread);
		if (++count == MAX_THREADS)
			break;
	}
	*mapped = task->mm ? mapped_data(task->mm, unsynced) : 0;
	task_unlock(task);
	/* A thread that exits adds itself here before it leaves the list. */
	smp_rmb();
	add_moved(&task->signal->ioac, read, written);
	rcu_read_unlock();
	return all && count < MAX_THREADS;
}

bool gpuio_task_moved(struct task_struct *task, u64 *read, u64 *written)
{
	u64 mapped;

	return sum_moved(task, read, written, &mapped);
}

/**
 * struct change - A change of a role, between begin() and finish().
 * @task: Whose.
 * @process: Its entry.
 * @read: Its process's rchar.
 * @mapped: From mapped_data().
 * @flags: For gpuio_links.
 */
struct change {
	struct task_struct *task;
	struct gpuio_process *process;
	u64 read;
	u64 mapped;
	unsigned long flags;
};

/* Return: NULL for want of memory. Either way, finish() follows. */
static struct gpuio_role *begin(struct change *change, struct task_struct *task)
	__acquires(RCU) __acquires(&gpuio_links)
{
	u64 written;

	change->task = task;
	sum_moved(task, &change->read, &written, &change->mapped);
	rcu_read_lock();
	spin_lock_irqsave(&gpuio_links, change->flags);
	change->process = gpuio_process_get(task, gpuio_payer(__task_cred(task)));
	return change->process ? &change->process->role : NULL;
}

/* Return: what the process has read before it is counted from now on, if that is much. */
static u64 review(struct gpuio_role *role, const struct change *change)
{
	bool counted = role->gpu_program || role->watches;
	bool hooked = counted || gpuio_role_has_library(role), starts = counted && !role->counted;

	if (hooked && !role->hooked)
		atomic64_add(change->read - min(change->read, role->read_before) +
			     (role->read_before ? 0 : change->mapped), &role->missed);
	if (hooked || role->hooked)
		role->read_before = change->read ?: 1;
	WRITE_ONCE(role->counted, counted);
	WRITE_ONCE(role->hooked, hooked);
	if (!starts || atomic64_read(&role->missed) < START_UP_BYTES)
		return 0;
	return atomic64_xchg(&role->missed, 0);
}

static void finish(const struct change *change)
	__releases(&gpuio_links) __releases(RCU)
{
	struct gpuio_process *process = change->process;
	struct task_struct *task = change->task;
	u64 missed = process ? review(&process->role, change) : 0;

	spin_unlock_irqrestore(&gpuio_links, change->flags);
	if (missed)
		gpuio_task_add_gap(task, GPUIO_ALL_GPUS, &(struct gpuio_gap){
			GPUIO_BYPASS, GPUIO_ACCT_CAUSE_LATE_START, task->group_leader->start_time,
			gpuio_now(), true, missed,
		});
	if (!process && pid_alive(task)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_LOST);
		gpuio_task_mark(task, GPUIO_BYPASS, GPUIO_ACCT_CAUSE_LOST);
	}
	/* Either the exit hook finds a new entry, or this finds that it has run. */
	smp_mb();
	if (process && !atomic_read(&task->signal->live))
		gpuio_process_end(process, task, gpuio_process_dumpable(process));
	rcu_read_unlock();
}

/* A task that was released no longer follows its parent, which may be gone. */
static const struct gpuio_process *parent_of(struct task_struct *task)
{
	struct task_struct *parent = pid_alive(task) ? rcu_dereference(task->real_parent) : NULL;

	return parent ? gpuio_process_find(READ_ONCE(parent->signal->pids[PIDTYPE_TGID])) : NULL;
}

static bool is_gpu_program(const struct gpuio_process *process)
{
	return process && READ_ONCE(process->role.gpu_program);
}

/* A loader's workers and fork server may be older than its GPU. The list has parents first. */
static void adopt_children(struct work_struct *work)
{
	const struct gpuio_process *parent;
	struct task_struct *task;
	struct gpuio_role *role;
	struct change change;

	rcu_read_lock();
	for_each_process(task) {
		parent = parent_of(task);
		if (!is_gpu_program(parent) || is_gpu_program(gpuio_process_find(task_tgid(task))))
			continue;
		role = begin(&change, task);
		if (role) {
			WRITE_ONCE(role->gpu_program, true);
			WRITE_ONCE(role->gpu, parent->role.gpu);
		}
		finish(&change);
	}
	rcu_read_unlock();
}

static DECLARE_WORK(adopt_work, adopt_children);

/*
 * CUDA opens every GPU that it can see, and maps the memory of peers. libcufile's threads make
 * a context on every one.
 */
static unsigned int only_gpu(const struct gpuio_role *role)
{
	u64 gpus = (role->contexts & role->memory) ?: role->contexts ?: role->memory ?: role->open;

	if (gpuio_gpu(0) && !gpuio_gpu(1))
		return 0;
	return is_power_of_2(gpus) ? __ffs64(gpus) : GPUIO_GPU_UNKNOWN;
}

static u64 *gpus_in_use(struct gpuio_role *role, enum gpuio_gpu_use use)
{
	return use == GPUIO_GPU_CONTEXT ? &role->contexts :
	       use == GPUIO_GPU_MEMORY ? &role->memory : &role->open;
}

static bool is_news(struct task_struct *task, enum gpuio_gpu_use use, u64 bit)
{
	struct gpuio_process *process;
	bool news;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(task));
	news = !is_gpu_program(process) || bit & ~READ_ONCE(*gpus_in_use(&process->role, use));
	rcu_read_unlock();
	return news;
}

void gpuio_role_use_gpu(struct task_struct *task, enum gpuio_gpu_use use, unsigned int gpu)
{
	u64 bit = gpu == GPUIO_GPU_UNKNOWN ? 0 : BIT_ULL(gpu);
	struct gpuio_role *role;
	struct change change;
	bool first = false;

	if (!is_news(task, use, bit))
		return;
	role = begin(&change, task);
	if (role) {
		WRITE_ONCE(*gpus_in_use(role, use), *gpus_in_use(role, use) | bit);
		WRITE_ONCE(role->gpu, only_gpu(role));
		first = !role->gpu_program && (use != GPUIO_GPU_OPENED || !role->monitors);
		if (first)
			WRITE_ONCE(role->gpu_program, true);
	}
	finish(&change);
	if (first)
		queue_work(system_highpri_wq, &adopt_work);
}

void gpuio_role_monitor(struct task_struct *task)
{
	struct change change;
	struct gpuio_role *role = begin(&change, task);

	if (role)
		WRITE_ONCE(role->monitors, true);
	finish(&change);
}

static void set_text(struct gpuio_text *text, struct gpuio_text to)
{
	WRITE_ONCE(text->start, to.start);
	WRITE_ONCE(text->api, to.api);
	WRITE_ONCE(text->size, to.size);
}

static bool overlaps(const struct gpuio_text *text, unsigned long start, unsigned long end)
{
	unsigned long first = READ_ONCE(text->start);

	return max(first, start) < min(first + READ_ONCE(text->size), end);
}

bool gpuio_role_has_text_in(const struct gpuio_role *role, unsigned long start, unsigned long end)
{
	unsigned int i;

	for (i = 0; i < GPUIO_MAX_TEXTS; i++) {
		if (overlaps(&role->texts[i], start, end))
			return true;
	}
	return false;
}

/* The kernel announces the pieces of a mapping again when it splits one. */
static bool changes_texts(const struct gpuio_role *role, unsigned long start, unsigned long end,
			  int api)
{
	const struct gpuio_text *text = gpuio_role_text(role, start);

	if (api < 0)
		return gpuio_role_has_text_in(role, start, end);
	return !text || text != gpuio_role_text(role, end - 1) || text->api != api;
}

/* Return: false if an older library had to make way. */
static bool replace_texts(struct gpuio_role *role, unsigned long start, unsigned long end, int api)
{
	struct gpuio_text *text, *to = role->texts, *last = to + GPUIO_MAX_TEXTS;
	struct gpuio_text new = { start, min(end - start, (unsigned long)U32_MAX), api };
	bool fits;

	for (text = role->texts; text < last; text++) {
		if (text->size && !overlaps(text, start, end))
			set_text(to++, *text);
	}
	fits = api < 0 || to < last;
	if (api >= 0)
		set_text(fits ? to++ : last - 1, new);
	while (to < last)
		WRITE_ONCE(to++->size, 0);
	return fits;
}

/* Unmapping is not followed: nothing runs there until other code comes, or a copy of the same. */
void gpuio_role_map_code(struct task_struct *task, unsigned long start, unsigned long end, int api)
{
	struct gpuio_process *process;
	struct gpuio_role *role;
	struct change change;
	bool changes, fits = true;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(task));
	changes = process ? changes_texts(&process->role, start, end, api) : api >= 0;
	if (process)
		gpuio_process_remaps(process);
	rcu_read_unlock();
	if (!changes)
		return;
	role = begin(&change, task);
	if (role) {
		fits = replace_texts(role, start, end, api);
		/* Another thread may have unwound its stack meanwhile. */
		gpuio_process_remaps(change.process);
	}
	finish(&change);
	if (!fits)
		gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY);
}

bool gpuio_role_join(struct task_struct *task, u32 job)
{
	struct change change;
	struct gpuio_role *role = begin(&change, task);

	if (role) {
		role->watches++;
		/* Of launches within each other, the inner one has the greater ID. */
		WRITE_ONCE(role->job, max(job, role->job));
	}
	finish(&change);
	return role;
}

void gpuio_role_leave(struct pid *pid)
{
	struct gpuio_process *process = gpuio_process_find(pid);
	struct change change = {};
	struct task_struct *task;
	u64 written;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	if (task)
		sum_moved(task, &change.read, &written, &change.mapped);
	rcu_read_unlock();
	spin_lock_irq(&gpuio_links);
	process->role.watches--;
	review(&process->role, &change);
	spin_unlock_irq(&gpuio_links);
}

static bool has_started_library(const struct gpuio_process *process)
{
	const struct gpuio_role *role = &process->role;

	return READ_ONCE(process->setup) || role->forked ||
	       (gpuio_role_has_library(role) && (role->contexts || role->memory));
}

void gpuio_role_fork(struct task_struct *child)
{
	const struct gpuio_process *parent = gpuio_process_find(task_tgid(current));
	struct gpuio_role *role;
	struct change change;
	unsigned int i;

	if (likely(!parent) || !thread_group_leader(child) ||
	    !(is_gpu_program(parent) || gpuio_role_has_library(&parent->role) ||
	      READ_ONCE(parent->role.monitors)))
		return;
	role = begin(&change, child);
	/* The pages that it starts with are its parent's doing. */
	change.mapped = 0;
	if (role) {
		WRITE_ONCE(role->gpu_program, parent->role.gpu_program);
		WRITE_ONCE(role->gpu, parent->role.gpu);
		role->monitors = parent->role.monitors;
		WRITE_ONCE(role->forked, has_started_library(parent));
		for (i = 0; i < GPUIO_MAX_TEXTS; i++)
			set_text(&role->texts[i], parent->role.texts[i]);
	}
	finish(&change);
}

/* It stays a GPU program, on the same GPU until the new one says otherwise. */
void gpuio_role_exec(struct gpuio_process *process)
{
	struct change change;
	struct gpuio_role *role = begin(&change, current);

	replace_texts(role, 0, ULONG_MAX, -1);
	WRITE_ONCE(role->monitors, false);
	WRITE_ONCE(role->forked, false);
	WRITE_ONCE(role->open, 0);
	WRITE_ONCE(role->memory, 0);
	WRITE_ONCE(role->contexts, 0);
	gpuio_process_remaps(process);
	finish(&change);
}

u32 gpuio_job_begin(void)
{
	u32 job;

	return xa_alloc_cyclic(&jobs, &job, xa_mk_value(1), xa_limit_31b, &next_job,
			       GFP_KERNEL) < 0 ? 0 : job;
}

void gpuio_job_end(u32 job)
{
	xa_erase(&jobs, job);
}

bool gpuio_job_is_live(u32 job)
{
	return xa_load(&jobs, job);
}

void gpuio_roles_exit(void)
{
	cancel_work_sync(&adopt_work);
	xa_destroy(&jobs);
}
