// SPDX-License-Identifier: GPL-2.0
/*
 * Adds statistics to the double of hipFile, which is linked in under the prefix "inner". They
 * overstate the bytes by $STATISTICS_ERROR, and level 1 is as long as in CUDA 13.4.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../workload/gpufile-double.h"
#include "linked.h"

static struct {
	struct {
		uint64_t ok, err;
	} read, write, hdl_register, hdl_deregister, buf_register, buf_deregister;
	uint64_t read_bytes;
	uint64_t others[51 + 14];
} totals;

struct level3 {
	typeof(totals) totals;
	uint64_t histograms[64];
	uint32_t gpus;
	struct {
		uint64_t uuid[2], others[4], reads, p2p, nvfs, posix;
	} gpu;
};

EXPORT struct gpufile_error hipFileDriverOpen(void)
{
	totals.read_bytes = atoi(getenv("STATISTICS_ERROR") ?: "0");
	return (struct gpufile_error){};
}

EXPORT struct gpufile_error hipFileHandleRegister(void **handle, struct gpufile_descr *descr)
{
	totals.hdl_register.ok++;
	return innerHandleRegister(handle, descr);
}

EXPORT struct gpufile_error hipFileBufRegister(const void *buffer, size_t size, int flags)
{
	totals.buf_register.ok++;
	return innerBufRegister(buffer, size, flags);
}

EXPORT ssize_t hipFileRead(void *handle, void *buffer, size_t size, off_t offset, off_t skip)
{
	ssize_t result = innerRead(handle, buffer, size, offset, skip);

	if (result >= 0) {
		/* As libcufile 1.15, it counts more calls than were made. */
		totals.read.ok += 2;
		totals.read_bytes += result;
	}
	return result;
}

EXPORT struct gpufile_error hipFileGetStatsL1(void *stats)
{
	memcpy(stats, &totals, sizeof(totals));
	return (struct gpufile_error){};
}

/* Unless the fallback is forced, only the unaligned call takes it. */
EXPORT struct gpufile_error hipFileGetStatsL3(struct level3 *stats)
{
	*stats = (struct level3){ totals, .gpus = 1 };
	stats->gpu.reads = totals.read.ok;
	stats->gpu.posix = getenv("HIPFILE_FORCE_COMPAT_MODE") ? totals.read.ok : 1;
	stats->gpu.p2p = stats->gpu.reads - stats->gpu.posix;
	return (struct gpufile_error){};
}
