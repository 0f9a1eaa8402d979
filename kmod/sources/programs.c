// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/fdtable.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "acct/gap.h"
#include "acct/open_file.h"
#include "acct/role.h"
#include "base/gpu.h"
#include "sources/binding.h"
#include "sources/code_names.h"
#include "sources/mappings.h"
#include "sources/programs.h"

/* The two minors after these are the driver's own, and no GPU's. */
#define NVIDIA_MAJOR		195
#define NVIDIA_GPU_MINORS	254
/* A program opens its GPUs early. */
#define MAX_DESCRIPTORS		4096

static unsigned int followers;

/* Needs RCU. A name may be changing, but it ends in NUL. */
static const char *name_of(const struct file *file)
{
	return READ_ONCE(file->f_path.dentry->d_name.name);
}

/* Needs RCU. Return: which GPU a character device is, GPUIO_GPU_UNKNOWN, or -1 if it is none. */
static int gpu_of(const struct file *file, const struct inode *inode)
{
	unsigned int gpu = gpuio_gpu_by_node(inode->i_rdev);

	/* KFD's number varies. */
	return gpu != GPUIO_GPU_UNKNOWN || data_race(!strcmp(name_of(file), "kfd")) ||
	       (imajor(inode) == NVIDIA_MAJOR && iminor(inode) < NVIDIA_GPU_MINORS) ? gpu : -1;
}

static void hit_open(struct gpuio_regs *regs)
{
	int gpu;

	rcu_read_lock();
	gpu = gpu_of((void *)gpuio_argument(regs, 1), (void *)gpuio_argument(regs, 0));
	if (gpu >= 0 && gpuio_current_is_owner())
		gpuio_role_use_gpu(current, GPUIO_GPU_OPENED, gpu);
	rcu_read_unlock();
}

static int examine_descriptor(const void *found, struct file *file, unsigned int fd)
{
	int gpu = S_ISCHR(file_inode(file)->i_mode) ? gpu_of(file, file_inode(file)) : -1;

	if (gpu >= 0)
		__set_bit(gpu, (unsigned long *)found);
	return fd >= MAX_DESCRIPTORS;
}

static void examine_descriptors(struct task_struct *task)
{
	DECLARE_BITMAP(found, GPUIO_GPU_UNKNOWN + 1) = {};
	unsigned int gpu;

	rcu_read_lock();
	task_lock(task);
	if (task->files)
		iterate_fd(task->files, 0, examine_descriptor, found);
	task_unlock(task);
	for_each_set_bit(gpu, found, GPUIO_GPU_UNKNOWN + 1) {
		if (pid_alive(task))
			gpuio_role_use_gpu(task, GPUIO_GPU_OPENED, gpu);
	}
	rcu_read_unlock();
}

/* A file's code comes to these addresses. Return: whether it is a library's. */
static bool examine_code(struct task_struct *task, struct file *file, unsigned long start,
			 unsigned long end)
{
	enum gpuio_code code = gpuio_code_of(file);
	int api = code < GPUIO_NR_APIS ? code : -1;

	rcu_read_lock();
	if (pid_alive(task)) {
		gpuio_role_map_code(task, start, end, api);
		if (api >= 0)
			gpuio_mapping_note(task, file_inode(file));
		else if (code == GPUIO_CODE_MONITOR)
			gpuio_role_monitor(task);
		else if (code == GPUIO_CODE_CUOBJECT)
			gpuio_task_mark(task, GPUIO_FASTPATH, GPUIO_ACCT_CAUSE_OBJECT_STORAGE);
	}
	rcu_read_unlock();
	return api >= 0;
}

static void note_mapping(const struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct gpuio_process *process;

	if (!vma->vm_file || vma->vm_mm != current->mm)
		return;
	if (vma->vm_flags & VM_EXEC)
		examine_code(current, vma->vm_file, start, end);
	if (gpuio_is_stored(vma->vm_file))
		return;
	process = gpuio_process_find(task_tgid(current));
	if (process)
		gpuio_process_remaps(process);
}

/* The kernel calls this function for each mapping of a file, whether or not it has probes. */
static void hit_mmap(struct gpuio_regs *regs)
{
	const struct vm_area_struct *vma = (void *)gpuio_argument(regs, 0);

	note_mapping(vma, vma->vm_start, vma->vm_end);
}

/* CRIU moves what it restores into place. */
static void hit_move(struct gpuio_regs *regs)
{
	unsigned long start = gpuio_argument(regs, 1);

	note_mapping(*(void **)gpuio_argument(regs, 0), start, start + gpuio_argument(regs, 2));
}

/* A program that has a context maps these. One that only watches GPUs does not. */
static bool is_context(const struct file *file)
{
	bool context;

	rcu_read_lock();
	context = S_ISCHR(file_inode(file)->i_mode) &&
		  data_race(!strcmp(name_of(file), "nvidia-uvm") || /* see name_of() */
			    !strcmp(name_of(file), "kfd"));
	rcu_read_unlock();
	return context;
}

/* Return: false if a file server, or anything else, keeps its address space locked. */
static bool examine_mappings(struct task_struct *task)
{
	struct gpuio_gap gap = { GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_LATE_START };
	struct mm_struct *mm = get_task_mm(task);
	bool locked, library = false, context = false;
	struct vm_area_struct *vma;
	u64 written;

	if (!mm)
		return true;
	locked = mmap_read_trylock(mm);
	for (vma = locked ? find_vma(mm, 0) : NULL; vma; vma = find_vma(mm, vma->vm_end)) {
		if (vma->vm_file && vma->vm_flags & VM_EXEC)
			library |= examine_code(task, vma->vm_file, vma->vm_start, vma->vm_end);
		else if (vma->vm_file)
			context |= is_context(vma->vm_file);
	}
	if (locked)
		mmap_read_unlock(mm);
	mmput(mm);

	rcu_read_lock();
	if (context && pid_alive(task))
		gpuio_role_use_gpu(task, GPUIO_GPU_CONTEXT, GPUIO_GPU_UNKNOWN);
	if (library && pid_alive(task)) {
		gap.since = task->group_leader->start_time;
		gap.until = gpuio_now();
		gap.bounded = gpuio_task_moved(task, &gap.bytes, &written);
		gap.bytes += written;
		gpuio_task_add_gap(task, GPUIO_ALL_GPUS, &gap);
	}
	rcu_read_unlock();
	return locked;
}

static bool is_unexamined(struct task_struct *task)
{
	bool unexamined;

	rcu_read_lock();
	unexamined = gpuio_lasts(gpuio_process_find(task_tgid(task)), GPUIO_ACCT_CAUSE_UNEXAMINED);
	rcu_read_unlock();
	return unexamined;
}

static void set_examined(struct task_struct *task, bool examined)
{
	struct gpuio_process *process;

	rcu_read_lock();
	process = gpuio_process_find(task_tgid(task));
	if (!examined && pid_alive(task))
		gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNEXAMINED);
	else if (gpuio_lasts(process, GPUIO_ACCT_CAUSE_UNEXAMINED))
		gpuio_lasting_end(process, GPUIO_ACCT_CAUSE_UNEXAMINED);
	rcu_read_unlock();
}

static void examine_again(struct work_struct *work);
static DECLARE_DELAYED_WORK(again_work, examine_again);

/* A lock that is only busy is free within a few tries. */
static void examine_processes(bool all)
{
	struct task_struct *task;
	unsigned int tries;
	bool examined;
	int nr;

	gpuio_for_each_held_process(task, nr) {
		if (!all && !is_unexamined(task))
			continue;
		for (tries = 1; !(examined = examine_mappings(task)) && all && tries < 10; tries++)
			msleep(20);
		examine_descriptors(task);
		set_examined(task, examined);
		if (!examined)
			queue_delayed_work(system_long_wq, &again_work, HZ / 4);
	}
}

static void examine_again(struct work_struct *work)
{
	examine_processes(false);
}

void gpuio_programs_find_gpus(void)
{
	struct task_struct *task;
	int nr;

	gpuio_for_each_held_process(task, nr)
		examine_descriptors(task);
}

enum { MMAP, OPEN, MOVE };

static struct gpuio_kprobe probes[] = {
	[MMAP] = { "uprobe_mmap", .hit = hit_mmap },
	[OPEN] = { "chrdev_open", .hit = hit_open },
	[MOVE] = { "copy_vma", .hit = hit_move, .optional = true },
	{}
};

static inline bool may_be_gpu(const struct inode *inode, const struct file *file)
{
	return imajor(inode) == NVIDIA_MAJOR || gpuio_may_be_gpu_node(inode->i_rdev) ||
	       READ_ONCE(file->f_path.dentry->d_name.len) == strlen("kfd");
}

static noinline notrace void hit(unsigned long ip, struct gpuio_regs *regs)
{
	gpuio_kprobes_hit(probes, ip, regs);
}

static noinline notrace void hit_if_known(unsigned long ip, struct gpuio_regs *regs,
					  const struct file *file)
{
	if (file && unlikely(gpuio_code_of(file) != GPUIO_CODE_OTHER))
		hit(ip, regs);
}

/* Every program passes here, and nearly all leave after these few tests. */
static notrace void on_trace(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			     struct gpuio_regs *regs)
{
	void *first = (void *)gpuio_argument(regs, 0);
	const struct vm_area_struct *vma = first;

	if (gpuio_kprobe_is_at(&probes[OPEN], ip)) {
		if (unlikely(may_be_gpu(first, (void *)gpuio_argument(regs, 1))))
			hit(ip, regs);
	} else if (!gpuio_kprobe_is_at(&probes[MMAP], ip) || gpuio_current_may_have_entry()) {
		hit(ip, regs);
	} else if (vma->vm_flags & VM_EXEC) {
		hit_if_known(ip, regs, vma->vm_file);
	}
}

static struct gpuio_kprobe_set set = { .probes = probes, .callback = on_trace };

const struct gpuio_kprobe *gpuio_programs_follow(void)
{
	if (!followers++) {
		gpuio_bindings_start();
		gpuio_kprobes_follow(&set);
		examine_processes(true);
	}
	return set.lacking;
}

void gpuio_programs_unfollow(void)
{
	if (--followers)
		return;
	gpuio_kprobes_unfollow(&set);
	cancel_delayed_work_sync(&again_work);
	gpuio_bindings_stop();
}
