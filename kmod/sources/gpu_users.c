// SPDX-License-Identifier: GPL-2.0

#include <linux/fdtable.h>

#include "base/gpu.h"
#include "base/kprobes.h"
#include "sources/gpu_users.h"

/* The two minors after these are the driver's own, which monitoring tools open. */
#define NVIDIA_MAJOR		195
#define NVIDIA_GPU_MINORS	254

/* A program opens its GPUs early. */
#define MAX_DESCRIPTORS		4096

static void examine(const struct file *file, const struct inode *inode,
		    struct gpuio_open_gpus *found)
{
	unsigned int gpu = gpuio_gpu_by_node(inode->i_rdev);

	if (gpu != GPUIO_GPU_UNKNOWN)
		found->known |= BIT_ULL(gpu);
	found->any |= gpu != GPUIO_GPU_UNKNOWN ||
		      (imajor(inode) == NVIDIA_MAJOR && iminor(inode) < NVIDIA_GPU_MINORS);
	/* KFD's number varies. Its name may be changing, but it ends in NUL. */
	found->any |= data_race(!strcmp(READ_ONCE(file->f_path.dentry->d_name.name), "kfd"));
}

static int hit_open(struct kprobe *probe, struct pt_regs *regs)
{
	struct gpuio_open_gpus found = {};

	rcu_read_lock();
	examine((void *)regs_get_kernel_argument(regs, 1),
		(void *)regs_get_kernel_argument(regs, 0), &found);
	if (found.any && gpuio_current_is_owner())
		gpuio_task_note_gpus(current, found.known);
	rcu_read_unlock();
	return 0;
}

static int examine_descriptor(const void *found, struct file *file, unsigned int fd)
{
	if (S_ISCHR(file_inode(file)->i_mode))
		examine(file, file_inode(file), (struct gpuio_open_gpus *)found);
	return fd >= MAX_DESCRIPTORS;
}

struct gpuio_open_gpus gpuio_open_gpus_of(struct task_struct *task)
{
	struct gpuio_open_gpus found = {};

	task_lock(task);
	found.unsure = !task->files || iterate_fd(task->files, 0, examine_descriptor, &found);
	task_unlock(task);
	return found;
}

void gpuio_gpu_users_fork(struct task_struct *child)
{
	struct gpuio_process *parent = gpuio_process_find(task_tgid(current));

	if (unlikely(parent) && READ_ONCE(parent->has_gpu) && thread_group_leader(child))
		gpuio_task_note_gpus(child, atomic64_read(&parent->open_gpus));
}

void gpuio_gpu_users_exec(struct gpuio_process *process)
{
	struct gpuio_open_gpus found;

	if (!READ_ONCE(process->has_gpu))
		return;
	found = gpuio_open_gpus_of(current);
	atomic64_set(&process->open_gpus, found.known);
	WRITE_ONCE(process->has_gpu, found.any);
}

static void find_present_users(void)
{
	struct task_struct *task;
	struct gpuio_open_gpus found;

	rcu_read_lock();
	for_each_process(task) {
		found = gpuio_open_gpus_of(task);
		if (found.any && !(task->flags & PF_KTHREAD))
			gpuio_task_note_gpus(task, found.known);
	}
	rcu_read_unlock();
}

static struct gpuio_kprobe probes[] = {
	{ "chrdev_open", .hit = hit_open },
	{}
};

static struct gpuio_kprobe_set set = { .probes = probes };

bool gpuio_gpu_users_start(void)
{
	gpuio_kprobes_follow(&set);
	find_present_users();
	return !set.lacking;
}

void gpuio_gpu_users_stop(void)
{
	gpuio_kprobes_unfollow(&set);
}
