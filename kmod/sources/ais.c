// SPDX-License-Identifier: GPL-2.0
/* AMD's AIS: one synchronous ioctl on /dev/kfd for each transfer. */

#include <linux/file.h>

#include "base/amdgpu.h"
#include "base/coverage.h"
#include "base/kprobes.h"
#include "library/transfer.h"
#include "sources/returns.h"
#include "sources/source.h"

#define AIS_READ	1
#define AIS_WRITE	2

/* kfd_ais_in_args. The driver overwrites the first word with the bytes that it moved. */
struct ais_args {
	u64 handle;
	u64 handle_offset;
	u64 file_offset;
	u64 size;
	u32 op;
	s32 fd;
};

/* KFD's IDs as the driver has resolved them: ID << 32 | GPU + 1. Only a hint. */
static u64 known_ids[256];
/* The driver's device that each GPU was last found to have. It is only compared. */
static unsigned long known_devices[GPUIO_GPU_UNKNOWN + 1];

static u64 *known_id(u32 id)
{
	return &known_ids[hash_32(id, ilog2(ARRAY_SIZE(known_ids)))];
}

static unsigned int learn_id(u32 id, unsigned int gpu)
{
	if (gpu != GPUIO_GPU_UNKNOWN)
		WRITE_ONCE(*known_id(id), (u64)id << 32 | (gpu + 1));
	return gpu;
}

static unsigned int gpu_of_id(u32 id)
{
	u64 known = READ_ONCE(*known_id(id));

	if (likely(known && upper_32_bits(known) == id))
		return lower_32_bits(known) - 1;
	return learn_id(id, gpuio_gpu_by_kfd_id(id));
}

/* Without O_DIRECT the CPU copies, through the page cache. */
static struct gpuio_op *begin(struct gpuio_thread *thread, const struct ais_args *args,
			      struct file *file)
{
	struct gpuio_transfer transfer = { file, args->file_offset, args->size,
					   args->op == AIS_WRITE };
	unsigned int gpu = gpu_of_id(upper_32_bits(args->handle));

	if (unlikely(file && !(file->f_flags & O_DIRECT)))
		return gpuio_fallback_begin(thread, &transfer, GPUIO_ACCT_API_HIPFILE, gpu);
	return gpuio_driver_begin(thread, GPUIO_ACCT_SOURCE_AIS, gpu, GPUIO_ACCT_VIA_PLAIN,
				  &transfer, gpuio_unaligned(args->size | args->file_offset |
							     args->handle_offset));
}

static void hit_ioctl(struct gpuio_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_find(current) ?: gpuio_thread_get();
	struct ais_args args;
	struct gpuio_op *op;
	struct file *file;

	if (gpuio_copy_argument(&args, (void *)gpuio_argument(regs, 2), sizeof(args))) {
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_FASTPATH);
		return;
	}
	/* The driver refuses it, and it has no direction to be counted in. */
	if (args.op != AIS_READ && args.op != AIS_WRITE)
		return;
	if (unlikely(!thread || thread->ais)) {
		gpuio_lose_op(GPUIO_ACCT_PATH_FASTPATH, args.size);
		return;
	}

	file = fget(args.fd);
	op = begin(thread, &args, file);
	if (file)
		fput(file);
	if (!op)
		return;
	op->size = args.size;
	op->left = upper_32_bits(args.handle);
	thread->ais = op;
	gpuio_await_return(thread, GPUIO_ACCT_SOURCE_AIS);
}

static noinline void learn_device(struct gpuio_op *op, unsigned long device)
{
	unsigned int gpu = learn_id(op->left, gpuio_amdgpu_gpu(device));

	if (gpu == GPUIO_GPU_UNKNOWN)
		return;
	WRITE_ONCE(known_devices[gpu], device);
	gpuio_op_set_gpu(op, gpu);
}

/* Only its first argument, the device, is the same in all versions. */
static void hit_rw_file(struct gpuio_regs *regs)
{
	unsigned long device = gpuio_argument(regs, 0);
	struct gpuio_thread *thread = gpuio_thread_find(current);
	struct gpuio_op *op = thread ? thread->ais : NULL;

	if (op && unlikely(READ_ONCE(known_devices[op->row->key.gpu]) != device))
		learn_device(op, device);
}

/* KFD copies the arguments back whether or not the transfer has failed. */
static void returned(struct gpuio_thread *thread, struct pt_regs *regs, long result)
{
	struct gpuio_op *op = thread->ais;
	u64 moved;

	thread->ais = NULL;
	if (!op)
		return;
	if (gpuio_read_user_word(&moved, regs_get_kernel_argument(regs, 2)) || moved > op->size ||
	    result > 0) {
		gpuio_lose_unreadable(op->row->key.path);
		gpuio_op_cancel(op);
	} else {
		gpuio_op_end(op, moved, min_t(u64, -result, GPUIO_ERRNO_OTHER));
	}
}

static void abandon(struct gpuio_thread *thread)
{
	if (thread->ais)
		gpuio_op_abandon(thread->ais, GPUIO_ACCT_CAUSE_SOURCE_OFF);
	thread->ais = NULL;
}

static const struct gpuio_returns returns = { returned, abandon };

enum { IOCTL, RW_FILE };

/* Both are optional, so that changed() can tell a driver without AIS from one that differs. */
static struct gpuio_kprobe probes[] = {
	[IOCTL] = { "kfd_ioctl_ais", .hit = hit_ioctl, .optional = true },
	[RW_FILE] = { "kfd_ais_rw_file", .hit = hit_rw_file, .optional = true },
	{}
};

#define report(state, ...) \
	gpuio_source_report(GPUIO_ACCT_SOURCE_AIS, GPUIO_ACCT_SOURCE_STATE_##state, __VA_ARGS__)

static void changed(struct gpuio_kprobe_set *set)
{
	if (!set->loaded)
		report(IDLE, "amdgpu is not loaded");
	else if (probes[IOCTL].error == -ENOENT && probes[RW_FILE].error == -ENOENT)
		report(IDLE, "this amdgpu has no AIS: it lacks %s", probes[IOCTL].function);
	else if (probes[IOCTL].error)
		report(FAILED, "cannot probe amdgpu's %s: %pe", probes[IOCTL].function,
		       ERR_PTR(probes[IOCTL].error));
	else if (probes[RW_FILE].error)
		report(ACTIVE, "watching amdgpu without %s: GPUs are known only by their KFD IDs",
		       probes[RW_FILE].function);
	else
		report(ACTIVE, "watching amdgpu");
}

static int placing(void)
{
	return gpuio_returns_start(GPUIO_ACCT_SOURCE_AIS, &returns);
}

static void removed(void)
{
	gpuio_returns_stop(GPUIO_ACCT_SOURCE_AIS);
	memset(known_ids, 0, sizeof(known_ids));
	memset(known_devices, 0, sizeof(known_devices));
}

static void missed(void)
{
	gpuio_coverage_blip(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_LOST);
}

static struct gpuio_kprobe_set probe_set = { "amdgpu", probes, changed, removed, missed, placing };

static void start(void)
{
	gpuio_kprobes_follow(&probe_set);
}

static void stop(void)
{
	gpuio_kprobes_unfollow(&probe_set);
}

const struct gpuio_source gpuio_ais_source = { start, stop };
