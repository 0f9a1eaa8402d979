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
#include "library/handle.h"
#include "library/transfer.h"
#include "sources/returns.h"
#include "sources/source.h"

#define NVFS_IOCTL_MAP	_IOW('t', 3, int)
#define NVFS_WRITE	1
/* Where an ioctl's arguments get its result, since it returns -1 for any failure. */
#define NVFS_RESULT_AT	32
#define NVFS_SYNC	BIT(0)
/* In pdevinfo, between the domain and the bus. */
#define NVFS_PDEV_FLAGS	GENMASK_ULL(31, 16)

/* No transfer takes this long, so one that old had its end among the missed hits. */
#define STALE_SECONDS	300

/* nvfs_ioctl_map_t */
struct nvfs_map {
	u64 size;
	u64 pdevinfo;
	u64 cpuvaddr;
	u64 gpuvaddr;
	s64 result;
	u8 unread[4];
	u16 is_bounce_buffer;
	u8 padding[2];
};

static_assert(offsetof(struct nvfs_map, result) == NVFS_RESULT_AT);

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

/*
 * An ioctl sets up each of its I/Os, and then starts them in that order. Only the start names
 * the nvfs_io. An asynchronous op is then filed under that. A synchronous one, which has
 * op->left set, stays with its thread: the driver frees the nvfs_io before the result is known.
 */
static unsigned long id_of(const void *object)
{
	return gpuio_pending_id(GPUIO_ACCT_SOURCE_NVFS, object);
}

static struct gpuio_op *begin(struct gpuio_thread *thread, const struct nvfs_ioargs *args,
			      bool write)
{
	struct gpuio_transfer transfer = { fget(args->fd), args->offset, args->size, write };
	const struct gpuio_registration *shadow;
	struct gpuio_op *op;

	shadow = gpuio_registration_recall(&thread->process->registrations, GPUIO_REG_NVFS_SHADOW,
					   args->cpuvaddr, &thread->shadow);
	op = gpuio_driver_begin(thread, GPUIO_ACCT_SOURCE_NVFS,
				shadow ? shadow->gpu : GPUIO_GPU_UNKNOWN,
				shadow && shadow->bounce ? GPUIO_ACCT_VIA_BOUNCE_BUFFER :
							   GPUIO_ACCT_VIA_PLAIN, &transfer,
				gpuio_unaligned(args->size | args->offset | args->devptroff));
	if (transfer.file)
		fput(transfer.file);
	if (op) {
		op->size = args->size;
		op->left = args->flags & NVFS_SYNC;
		op->next_pending = NULL;
	}
	return op;
}

static void hit_init(struct gpuio_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_find(current) ?: gpuio_thread_get();
	unsigned int direction = gpuio_argument(regs, 0);
	struct gpuio_op *op = NULL;
	struct nvfs_ioargs args;

	/* The driver refuses it, and it has no direction to be counted in. */
	if (direction > NVFS_WRITE)
		return;
	if (gpuio_copy_argument(&args, (void *)gpuio_argument(regs, 1), sizeof(args)))
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_FASTPATH);
	else if (unlikely(!thread || thread->nvfs.lost))
		gpuio_lose_op(GPUIO_ACCT_PATH_FASTPATH, args.size);
	else
		op = begin(thread, &args, direction);
	if (unlikely(!thread))
		return;

	gpuio_await_return(thread, GPUIO_ACCT_SOURCE_NVFS);
	thread->nvfs.lost = !op;
	if (unlikely(!op))
		return;
	*(thread->nvfs.waiting ? &thread->nvfs.last->next_pending : &thread->nvfs.waiting) = op;
	thread->nvfs.last = op;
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

static struct gpuio_op *take_waiting(struct gpuio_nvfs_call *call)
{
	struct gpuio_op *op = call->waiting;

	if (op)
		call->waiting = op->next_pending;
	return op;
}

static void hit_start(struct gpuio_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);
	void *io = (void *)gpuio_argument(regs, 0);
	struct gpuio_nvfs_call *call;
	struct gpuio_op *op;

	if (unlikely(!thread))
		return;
	call = &thread->nvfs;
	/* A batch goes on only after a success. */
	if (unlikely(call->running))
		finish(call->running, call->running->moved, 0);
	call->running = NULL;
	op = take_waiting(call);
	if (unlikely(!op))
		return;

	call->started = true;
	if (op->left) {
		op->object = io;
		op->moved = 0;
		call->running = op;
	} else if (op->size) {
		gpuio_pending_add(id_of(io), op);
	} else {
		/* The driver never frees an empty asynchronous I/O. */
		gpuio_op_end(op, 0, 0);
	}
}

/* It may run in an interrupt. The driver may free an I/O twice when it cleans a batch up. */
static void hit_free(struct gpuio_regs *regs)
{
	struct gpuio_thread *thread = in_task() ? gpuio_thread_find(current) : NULL;
	struct gpuio_op *op = thread ? thread->nvfs.running : NULL;
	void *io = (void *)gpuio_argument(regs, 0);
	long result = gpuio_argument(regs, 1);

	/* After a synchronous failure this gets the bytes moved, and not the errno. */
	if (op && op->object == io) {
		op->moved = max(result, 0L);
		return;
	}
	op = gpuio_pending_take(id_of(io));
	if (op)
		finish(op, result, 0);
}

static void hit_ioctl(struct gpuio_regs *regs)
{
	struct gpuio_thread *thread;

	if (likely((unsigned int)gpuio_argument(regs, 1) != NVFS_IOCTL_MAP))
		return;
	thread = gpuio_thread_get();
	if (!thread) {
		gpuio_lose_op(GPUIO_ACCT_PATH_FASTPATH, 0);
		return;
	}
	thread->nvfs.map_start = gpuio_now();
	gpuio_await_return(thread, GPUIO_ACCT_SOURCE_NVFS);
}

/* The library tells the program only a code of its own, if anything. */
static void refused_map(struct gpuio_process *process, const struct nvfs_map *map)
{
	s32 error = map->result < 0 && map->result >= -EHWPOISON ? -map->result : GPUIO_ERRNO_OTHER;

	gpuio_setup_note_drivers(gpuio_process_setup(process, GPUIO_ACCT_API_CUFILE));
	gpuio_refusal_count(process, NULL, GPUIO_ACCT_EVENT_NVFS_MAP, error, map->size);
}

/* The arguments are read now, when the driver has faulted them in. */
static noinline void mapped(struct gpuio_thread *thread, const void __user *argument, bool ok)
{
	struct gpuio_registration reg;
	struct nvfs_map map;
	unsigned int gpu;

	if (copy_from_user_nofault(&map, argument, sizeof(map))) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		return;
	}
	gpu = gpuio_gpu_by_address(map.pdevinfo & ~NVFS_PDEV_FLAGS);
	gpuio_count_event(GPUIO_ACCT_EVENT_NVFS_MAP, gpu, ok, map.size,
			  gpuio_now() - thread->nvfs.map_start);
	if (!ok) {
		refused_map(thread->process, &map);
		return;
	}

	reg = (struct gpuio_registration){ map.gpuvaddr, map.size, GPUIO_REG_NVFS_MEMORY, gpu };
	gpuio_registration_add(&thread->process->registrations, &reg);
	reg.kind = GPUIO_REG_NVFS_SHADOW;
	reg.key = map.cpuvaddr;
	reg.address = map.gpuvaddr;
	reg.bounce = map.is_bounce_buffer == 1;
	gpuio_registration_add(&thread->process->registrations, &reg);
}

/* The result is that of the last I/O that was started or, if none was, of the last set-up. */
static void returned(struct gpuio_thread *thread, struct pt_regs *regs, long failed)
{
	unsigned long argument = regs_get_kernel_argument(regs, 2);
	struct gpuio_nvfs_call call = thread->nvfs;
	struct gpuio_op *op;
	s64 result;

	if (unlikely((unsigned int)regs_get_kernel_argument(regs, 1) == NVFS_IOCTL_MAP)) {
		mapped(thread, (void __user *)argument, !failed);
		return;
	}
	thread->nvfs = (struct gpuio_nvfs_call){};
	if (gpuio_read_user_word((u64 *)&result, argument + NVFS_RESULT_AT) ||
	    (failed ? result >= 0 : result < 0)) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		result = failed || !call.running ? -GPUIO_ERRNO_OTHER : call.running->moved;
	}
	if (call.running)
		finish(call.running, result, call.running->moved);
	/* The driver has thrown the others away, with this errno. */
	if (call.started || call.lost || !failed)
		result = -EINVAL;
	while ((op = take_waiting(&call)))
		finish(op, call.waiting ? -EINVAL : result, 0);
}

static void abandon(struct gpuio_thread *thread)
{
	struct gpuio_op *op;

	if (thread->nvfs.running)
		gpuio_op_abandon(thread->nvfs.running, GPUIO_ACCT_CAUSE_SOURCE_OFF);
	while ((op = take_waiting(&thread->nvfs)))
		gpuio_op_abandon(op, GPUIO_ACCT_CAUSE_SOURCE_OFF);
	thread->nvfs = (struct gpuio_nvfs_call){};
}

static const struct gpuio_returns returns = { returned, abandon };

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

static struct gpuio_kprobe probes[] = {
	{ "nvfs_ioctl", .hit = hit_ioctl },
	{ "nvfs_io_init", .hit = hit_init },
	{ "nvfs_io_start_op", .hit = hit_start },
	{ "nvfs_io_free", .hit = hit_free },
	{ "nvfs_vma_close", .hit = hit_vma_close },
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

static int placing(void)
{
	return gpuio_returns_start(GPUIO_ACCT_SOURCE_NVFS, &returns);
}

static void removed(void)
{
	gpuio_returns_stop(GPUIO_ACCT_SOURCE_NVFS);
	gpuio_pending_abandon(GPUIO_ACCT_SOURCE_NVFS, GPUIO_ACCT_CAUSE_SOURCE_OFF, NULL);
	gpuio_tasks_forget_registrations(BIT(GPUIO_REG_NVFS_SHADOW) | BIT(GPUIO_REG_NVFS_MEMORY));
}

static u64 last_miss;

/* Only a kernel without ftrace misses hits. */
static bool is_stale(const struct gpuio_op *op)
{
	return op->flight.start < READ_ONCE(last_miss) &&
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

static struct gpuio_kprobe_set probe_set = {
	"nvidia_fs", probes, changed, removed, missed, placing,
};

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
