// SPDX-License-Identifier: GPL-2.0
/*
 * NVIDIA's nvidia-fs. Only the layouts that it shares with libcufile are read;
 * the address of its struct nvfs_io serves as a key and is never followed.
 */

#include <linux/file.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "acct/pending.h"
#include "acct/task.h"
#include "base/gpu.h"
#include "base/kprobes.h"
#include "library/transfer.h"
#include "sources/source.h"

#define NVFS_IOCTL_MAP	_IOW('t', 3, int)
#define NVFS_WRITE	1
#define NVFS_SYNC	BIT(0)
/* In pdevinfo, between the domain and the bus. */
#define NVFS_PDEV_FLAGS	GENMASK_ULL(31, 16)

/* No transfer takes this long, so one that old had its end among the missed hits. */
#define STALE_SECONDS	300

/* The start of nvfs_ioctl_map_t. */
struct nvfs_map {
	u64 size;
	u64 pdevinfo;
	u64 cpuvaddr;
	u64 gpuvaddr;
};

/* nvfs_ioctl_ioargs_t */
struct nvfs_ioargs {
	u64 cpuvaddr;
	u64 offset;
	u64 size;
	u8 unread[36];
	u64 devptroff;
	u32 unread_too;
	s32 fd;
	u8 flags;
	u8 padding[3];
} __packed;

static_assert(sizeof(struct nvfs_ioargs) == 80 && offsetof(struct nvfs_ioargs, fd) == 72);

struct init_call {
	struct nvfs_ioargs args;
	int op;
};

/*
 * An op is filed under its nvfs_io, with op->left nonzero if it is synchronous.
 * nvfs_io_start_op() files such a one under its thread instead, with the nvfs_io
 * in op->left: the driver frees the nvfs_io, and another thread may reuse it,
 * before the result is known.
 */
static unsigned long id_of(const void *object)
{
	return gpuio_pending_id(GPUIO_ACCT_SOURCE_NVFS, object);
}

/* A probe's handler runs with preemption off, which stands for RCU. */
static unsigned int gpu_of_shadow(struct gpuio_thread *thread, u64 address)
{
	const struct gpuio_registration *shadow = NULL;

	if (likely(thread))
		shadow = gpuio_registration_recall(&thread->process->registrations,
						   GPUIO_REG_NVFS_SHADOW, address, &thread->shadow);
	return shadow ? shadow->gpu : GPUIO_GPU_UNKNOWN;
}

static int enter_init(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct init_call *call = (void *)instance->data;

	call->op = regs_get_kernel_argument(regs, 0);
	if (gpuio_copy_argument(&call->args, (void *)regs_get_kernel_argument(regs, 1),
				sizeof(call->args))) {
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_FASTPATH);
		return 1;
	}
	/* The driver refuses it, and it has no direction to be counted in. */
	return call->op < 0 || call->op > NVFS_WRITE;
}

static int leave_init(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct init_call *call = (void *)instance->data;
	const struct nvfs_ioargs *args = &call->args;
	void *io = (void *)regs_return_value(regs);
	bool sync = args->flags & NVFS_SYNC;
	struct gpuio_transfer transfer = { fget(args->fd), args->offset, args->size,
					   call->op == NVFS_WRITE };
	struct gpuio_op *op;

	op = gpuio_driver_begin(GPUIO_ACCT_SOURCE_NVFS,
				gpu_of_shadow(gpuio_thread_find(current), args->cpuvaddr), &transfer,
				gpuio_unaligned(args->size | args->offset | args->devptroff));
	if (transfer.file)
		fput(transfer.file);
	if (!op)
		return 0;

	if (IS_ERR_OR_NULL(io)) {
		gpuio_op_end(op, 0, io ? -PTR_ERR(io) : GPUIO_ERRNO_OTHER);
	} else if (!args->size && !sync) {
		/* The driver never frees an empty asynchronous I/O. */
		gpuio_op_end(op, 0, 0);
	} else {
		op->size = args->size;
		op->left = sync;
		gpuio_pending_add(id_of(io), op);
	}
	return 0;
}

/* @result: bytes or a negative errno. @before: the bytes moved before an error. */
static void finish(struct gpuio_op *op, long result, u64 before)
{
	u64 bytes = result < 0 ? before : result;

	if (bytes > op->size) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		bytes = op->size;
	}
	gpuio_op_end(op, bytes, result < 0 ? min_t(u64, -result, GPUIO_ERRNO_OTHER) : 0);
}

static int enter_start(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	void *io = (void *)regs_get_kernel_argument(regs, 0);
	struct gpuio_op *op = gpuio_pending_take(id_of(io));

	if (!op)
		return 1;
	if (!op->left) {
		gpuio_pending_add(id_of(io), op);
		return 1;
	}
	op->left = (unsigned long)io;
	op->moved = 0;
	gpuio_pending_add(id_of(current), op);
	return 0;
}

static int leave_start(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gpuio_op *op = gpuio_pending_take(id_of(current));

	if (op)
		finish(op, regs_return_value(regs), op->moved);
	return 0;
}

/* It may run in an interrupt. The driver may free an I/O twice when it cleans a batch up. */
static void hit_free(struct gpuio_regs *regs)
{
	unsigned long io = gpuio_argument(regs, 0);
	long result = gpuio_argument(regs, 1);
	struct gpuio_op *op = in_task() ? gpuio_pending_peek(id_of(current)) : NULL;

	/* After a synchronous failure this gets the bytes moved, and not the errno. */
	if (op && op->left == io) {
		op->moved = max(result, 0L);
		return;
	}
	op = gpuio_pending_take(id_of((void *)io));
	if (op)
		finish(op, result, 0);
}

static int enter_ioctl(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	void __user *map = (void __user *)regs_get_kernel_argument(regs, 2);

	if ((unsigned int)regs_get_kernel_argument(regs, 1) != NVFS_IOCTL_MAP)
		return 1;
	*(void __user **)instance->data = map;
	return 0;
}

/* The arguments are read now, when the driver has faulted them in. */
static int leave_map(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_get();
	struct gpuio_registration reg;
	struct nvfs_map map;
	unsigned int gpu;

	if (copy_from_user_nofault(&map, *(void __user **)instance->data, sizeof(map))) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		return 0;
	}
	gpu = gpuio_gpu_by_address(map.pdevinfo & ~NVFS_PDEV_FLAGS);
	gpuio_count_event(GPUIO_ACCT_EVENT_NVFS_MAP, gpu, !regs_return_value(regs), map.size, 0);
	if (regs_return_value(regs) || !thread)
		return 0;

	reg = (struct gpuio_registration){ map.gpuvaddr, map.size, GPUIO_REG_NVFS_MEMORY, gpu };
	gpuio_registration_add(&thread->process->registrations, &reg);
	reg.kind = GPUIO_REG_NVFS_SHADOW;
	reg.key = map.cpuvaddr;
	reg.address = map.gpuvaddr;
	gpuio_registration_add(&thread->process->registrations, &reg);
	return 0;
}

/* There is no unmap ioctl. At exit or exec the process's registrations go all at once. */
static void hit_vma_close(struct gpuio_regs *regs)
{
	const struct vm_area_struct *vma = (void *)gpuio_argument(regs, 0);
	struct gpuio_registration shadow, memory;
	struct gpuio_process *process;

	if (!gpuio_current_is_owner() || vma->vm_mm != current->mm)
		return;
	process = gpuio_process_find(task_tgid(current));
	if (process && gpuio_registration_take(&process->registrations, GPUIO_REG_NVFS_SHADOW,
					       vma->vm_start, &shadow)) {
		gpuio_registration_take(&process->registrations, GPUIO_REG_NVFS_MEMORY,
					shadow.address, &memory);
		gpuio_count_event(GPUIO_ACCT_EVENT_NVFS_UNMAP, shadow.gpu, 1, shadow.size, 0);
	}
}

/* Ends before beginnings, so that no op is left waiting. */
static struct gpuio_kprobe probes[] = {
	{ "nvfs_vma_close", .hit = hit_vma_close },
	{ "nvfs_io_free", .hit = hit_free },
	{ "nvfs_io_start_op", .enter = enter_start, .leave = leave_start },
	{ "nvfs_ioctl", .enter = enter_ioctl, .leave = leave_map, .data_size = sizeof(void *) },
	{ "nvfs_io_init", .enter = enter_init, .leave = leave_init,
	  .data_size = sizeof(struct init_call) },
	{}
};

#define report(state, ...) \
	gpuio_source_report(GPUIO_ACCT_SOURCE_NVFS, GPUIO_ACCT_SOURCE_STATE_##state, __VA_ARGS__)

static void changed(struct gpuio_kprobe_set *set)
{
	if (!set->loaded)
		report(IDLE, "nvidia_fs is not loaded");
	else if (set->lacking)
		report(FAILED, "cannot probe nvidia_fs's %s: %pe", set->lacking->function,
		       ERR_PTR(set->lacking->error));
	else
		report(ACTIVE, "watching nvidia_fs");
}

static void removed(void)
{
	gpuio_pending_abandon(GPUIO_ACCT_SOURCE_NVFS, GPUIO_ACCT_CAUSE_SOURCE_OFF, NULL);
	gpuio_tasks_forget_registrations(BIT(GPUIO_REG_NVFS_SHADOW) | BIT(GPUIO_REG_NVFS_MEMORY));
}

static u64 last_miss;

/* An op that is filed under its thread ends at a return probe, which is never missed. */
static bool is_stale(const struct gpuio_op *op)
{
	return op->left <= 1 && op->flight.start < READ_ONCE(last_miss) &&
	       op->flight.start + STALE_SECONDS * NSEC_PER_SEC < gpuio_now();
}

static void drop_stale(struct work_struct *work)
{
	u64 now = gpuio_now();

	gpuio_pending_abandon(GPUIO_ACCT_SOURCE_NVFS, GPUIO_ACCT_CAUSE_LOST, is_stale);
	if (now < READ_ONCE(last_miss) + STALE_SECONDS * NSEC_PER_SEC)
		schedule_delayed_work(to_delayed_work(work), STALE_SECONDS * HZ);
}

static DECLARE_DELAYED_WORK(stale_work, drop_stale);

static void missed(void)
{
	gpuio_coverage_blip(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_LOST);
	WRITE_ONCE(last_miss, gpuio_now());
	schedule_delayed_work(&stale_work, (STALE_SECONDS + 1) * HZ);
}

static struct gpuio_kprobe_set probe_set = { "nvidia_fs", probes, changed, removed, missed };

static void start(void)
{
	gpuio_kprobes_follow(&probe_set);
}

static void stop(void)
{
	gpuio_kprobes_unfollow(&probe_set);
	cancel_delayed_work_sync(&stale_work);
}

const struct gpuio_source gpuio_nvfs_source = { start, stop };
