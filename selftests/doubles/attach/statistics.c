// SPDX-License-Identifier: GPL-2.0
/*
 * Adds hipFileGetStatsL1() to the double of hipFile, which is linked in under
 * the prefix "inner". It overstates the bytes by $STATISTICS_ERROR.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "../workload/gpufile-double.h"
#include "linked.h"

/* The start of hipFileStatsLevel1_t. */
static struct {
	struct {
		uint64_t ok, err;
	} read, write, hdl_register, hdl_deregister, buf_register, buf_deregister;
	uint64_t read_bytes;
} totals;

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
		totals.read.ok++;
		totals.read_bytes += result;
	}
	return result;
}

EXPORT struct gpufile_error hipFileGetStatsL1(void *stats)
{
	memcpy(stats, &totals, sizeof(totals));
	return (struct gpufile_error){};
}
