/* SPDX-License-Identifier: GPL-2.0 */
/* Why bytes took the fallback. It is inline, since every such transfer asks. */
#ifndef GPUIO_REASON_H
#define GPUIO_REASON_H

#include <linux/sizes.h>

#include "base/gpu.h"
#include "base/source_state.h"
#include "base/storage.h"

/**
 * struct gpuio_fallback - What is known of a transfer on the fallback, or of its call.
 * @storage: Of its file.
 * @address: In memory, or 0 without probes.
 * @offset: In the file.
 * @size: In bytes.
 * @gpu: Of its buffer.
 * @setup: The program's enum gpuio_acct_setup_flags.
 * @hipfile: The library is not cuFile.
 * @write: It is no read.
 * @host_buffer: Its buffer is host memory.
 * @refused: A fastpath transfer for it failed.
 * @buffered: It gave a driver a file without O_DIRECT.
 * @forced: The program's environment forces this library's compatibility mode.
 * @program_was_fast: Some transfer of the program's was sent down a fastpath.
 * @file_was_fast: Some bytes of this file took one.
 */
struct gpuio_fallback {
	const struct gpuio_storage *storage;
	u64 address;
	u64 offset;
	u64 size;
	unsigned int gpu;
	unsigned int setup;
	bool hipfile;
	bool write;
	bool host_buffer;
	bool refused;
	bool buffered;
	bool forced;
	bool program_was_fast;
	bool file_was_fast;
};

/* Of the reasons that apply, the first in this table is counted. */
static const u8 gpuio_reason_priority[] = {
	GPUIO_ACCT_REASON_HOST_BUFFER,
	GPUIO_ACCT_REASON_REFUSED,
	GPUIO_ACCT_REASON_BUFFERED,
	GPUIO_ACCT_REASON_FORCED,
	GPUIO_ACCT_REASON_NO_DRIVER,
	GPUIO_ACCT_REASON_COMPAT_MODE,
	GPUIO_ACCT_REASON_FILESYSTEM,
	GPUIO_ACCT_REASON_DEVICE,
	GPUIO_ACCT_REASON_P2PDMA_UNUSED,
	GPUIO_ACCT_REASON_STORAGE_DRIVER,
	GPUIO_ACCT_REASON_MOUNT_OPTIONS,
	GPUIO_ACCT_REASON_UNALIGNED_OFFSET,
	GPUIO_ACCT_REASON_UNALIGNED_SIZE,
	GPUIO_ACCT_REASON_UNALIGNED_BUFFER,
	GPUIO_ACCT_REASON_CONFIGURATION,
	GPUIO_ACCT_REASON_UNDETERMINED,
};

static_assert(ARRAY_SIZE(gpuio_reason_priority) == GPUIO_NR_REASONS);

/* @own_driver: the library has a fastpath that does not go through the block layer's P2PDMA. */
static __always_inline bool gpuio_reason_applies(const struct gpuio_fallback *io, bool own_driver,
						 enum gpuio_acct_reason reason)
{
	const struct gpuio_storage *storage = io->storage;
	/* cuFile always wants 4 KiB, and hipFile what the device needs. */
	bool by_device = io->hipfile && storage->block_size;
	u32 in_file = by_device ? storage->block_size : SZ_4K;
	bool slow_cufile = !io->hipfile && !io->program_was_fast;
	/* cuFile rounds reads out, so alignment explains one only in a file known to be fit. */
	bool must_align = io->hipfile || io->write || io->file_was_fast;

	switch (reason) {
	case GPUIO_ACCT_REASON_HOST_BUFFER:
		return io->host_buffer;
	case GPUIO_ACCT_REASON_REFUSED:
		return io->refused;
	case GPUIO_ACCT_REASON_BUFFERED:
		return io->buffered;
	case GPUIO_ACCT_REASON_FORCED:
		return io->forced && !io->program_was_fast;
	case GPUIO_ACCT_REASON_NO_DRIVER:
		return !own_driver &&
		       (io->hipfile || !gpuio_source_is_active(GPUIO_ACCT_SOURCE_P2PDMA) ||
			!(gpuio_gpu_flags(io->gpu) & GPUIO_ACCT_GPU_FLAGS_P2P));
	case GPUIO_ACCT_REASON_COMPAT_MODE:
		return slow_cufile && io->setup & GPUIO_ACCT_SETUP_FLAGS_NVFS_CLOSED;
	case GPUIO_ACCT_REASON_DEVICE:
		/* hipFile leaves the device to its driver, which refuses aloud. */
		return !io->hipfile && storage->no_p2pdma && (storage->stacked || !own_driver);
	case GPUIO_ACCT_REASON_P2PDMA_UNUSED:
		return slow_cufile && !own_driver;
	case GPUIO_ACCT_REASON_STORAGE_DRIVER:
		return slow_cufile && storage->nvme &&
		       io->setup & GPUIO_ACCT_SETUP_FLAGS_NVFS_LOADED &&
		       !(io->setup & GPUIO_ACCT_SETUP_FLAGS_NVME_HOOKS);
	case GPUIO_ACCT_REASON_MOUNT_OPTIONS:
		/* Both want ordered mode, the default, but cuFile must see it spelled out. */
		return (io->hipfile ? storage->other_mode : storage->unordered) &&
		       !io->file_was_fast;
	case GPUIO_ACCT_REASON_UNALIGNED_OFFSET:
		return must_align && !IS_ALIGNED(io->offset, in_file);
	case GPUIO_ACCT_REASON_UNALIGNED_SIZE:
		return must_align && !IS_ALIGNED(io->size, in_file);
	case GPUIO_ACCT_REASON_UNALIGNED_BUFFER:
		return must_align &&
		       !IS_ALIGNED(io->address, by_device ? storage->memory_align : SZ_4K);
	/* Only the tools judge these. */
	case GPUIO_ACCT_REASON_FILESYSTEM:
	case GPUIO_ACCT_REASON_CONFIGURATION:
		return false;
	case GPUIO_ACCT_REASON_UNDETERMINED:
		return true;
	}
	return false;
}

static __always_inline enum gpuio_acct_reason gpuio_reason(const struct gpuio_fallback *io)
{
	bool own_driver = gpuio_source_is_active(io->hipfile ? GPUIO_ACCT_SOURCE_AIS :
							       GPUIO_ACCT_SOURCE_NVFS);
	unsigned int i;

#pragma GCC unroll 64
	for (i = 0; i < GPUIO_NR_REASONS; i++) {
		if (gpuio_reason_applies(io, own_driver, gpuio_reason_priority[i]))
			return gpuio_reason_priority[i];
	}
	return GPUIO_ACCT_REASON_UNDETERMINED;
}

#endif /* GPUIO_REASON_H */
