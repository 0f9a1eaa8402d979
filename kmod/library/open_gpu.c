// SPDX-License-Identifier: GPL-2.0

#include <linux/fdtable.h>
#include <linux/sched/task.h>

#include "acct/task_info.h"
#include "library/open_gpu.h"

/* Descriptors that are looked at in one hold of the table's lock. */
#define STRIDE		256
#define SEVERAL		(GPUIO_GPU_UNKNOWN + 1)

/* How long an answer stands: that of a hook, and that of a worker. */
#define HOOK_JIFFIES	(HZ / 10)
#define WORKER_JIFFIES	HZ

/* Return: whether the table goes on. */
static bool search_stride(struct files_struct *files, unsigned int first, unsigned int *only)
{
	unsigned int fd, gpu, size;
	struct fdtable *table;
	struct file *file;

	spin_lock(&files->file_lock);
	table = files_fdtable(files);
	size = table->max_fds;
	for (fd = first; fd < min(size, first + STRIDE); fd++) {
		file = rcu_dereference_check_fdtable(files, table->fd[fd]);
		if (!file || !S_ISCHR(file_inode(file)->i_mode))
			continue;
		gpu = gpuio_gpu_by_node(file_inode(file)->i_rdev);
		if (gpu != GPUIO_GPU_UNKNOWN && gpu != *only)
			*only = *only == GPUIO_GPU_UNKNOWN ? gpu : SEVERAL;
	}
	spin_unlock(&files->file_lock);
	return size > first + STRIDE;
}

static void conclude(struct gpuio_open_gpu *answer, unsigned int only)
{
	WRITE_ONCE(answer->gpu, only == SEVERAL ? GPUIO_GPU_UNKNOWN : only);
}

static void search_all(struct work_struct *work)
{
	struct gpuio_open_gpu *answer = container_of(work, struct gpuio_open_gpu, work);
	unsigned int first, only = GPUIO_GPU_UNKNOWN;
	struct task_struct *task;
	bool more = true;

	for (first = 0; more; first += STRIDE) {
		rcu_read_lock();
		task = pid_task(answer->pid, PIDTYPE_TGID);
		if (task) {
			task = gpuio_live_thread(task);
			task_lock(task);
			if (!task->files)
				only = SEVERAL;
			more = only != SEVERAL && search_stride(task->files, first, &only);
			task_unlock(task);
		}
		rcu_read_unlock();
		if (!task)
			return;
		cond_resched();
	}
	conclude(answer, only);
}

static bool is_large(struct files_struct *files)
{
	bool large;

	rcu_read_lock();
	large = files_fdtable(files)->max_fds > STRIDE;
	rcu_read_unlock();
	return large;
}

static bool older_than(const struct gpuio_open_gpu *answer, unsigned long age)
{
	return jiffies - READ_ONCE(answer->searched) >= age;
}

unsigned int gpuio_open_gpu(struct gpuio_open_gpu *answer)
{
	struct files_struct *files = current->files;
	/* Only a hint that descriptors have come or gone. */
	unsigned int next_fd = data_race(files->next_fd), only = GPUIO_GPU_UNKNOWN;

	if (is_large(files)) {
		if (older_than(answer, WORKER_JIFFIES)) {
			WRITE_ONCE(answer->searched, jiffies);
			queue_work(system_power_efficient_wq, &answer->work);
		}
	} else if (older_than(answer, HOOK_JIFFIES) || next_fd != READ_ONCE(answer->next_fd)) {
		search_stride(files, 0, &only);
		conclude(answer, only);
		WRITE_ONCE(answer->next_fd, next_fd);
		WRITE_ONCE(answer->searched, jiffies);
	}
	return READ_ONCE(answer->gpu);
}

void gpuio_open_gpu_init(struct gpuio_open_gpu *answer, struct pid *pid)
{
	INIT_WORK(&answer->work, search_all);
	answer->pid = pid;
	answer->searched = jiffies - WORKER_JIFFIES;
	answer->gpu = GPUIO_GPU_UNKNOWN;
}

void gpuio_open_gpu_exit(struct gpuio_open_gpu *answer)
{
	cancel_work_sync(&answer->work);
}
