// SPDX-License-Identifier: GPL-2.0
/* Rules on I/O and calls that failed, where more is known than the error's number. */
#include <errno.h>
#include <string.h>

#include "errors.h"
#include "rules.h"

#define NOT_REGISTERED	"file descriptor is not registered"
#define MAP_FAILED_LINE	"MAP ioctl failed"

/* A call that returns -1 leaves its error in the program's errno, which the module cannot see. */
static bool failed_unnamed(const struct evidence *is)
{
	return !is->row->error || is->row->error == GPUIO_LIBRARY_ERRNO;
}

static bool is_transfer(const struct evidence *is)
{
	return is->row->event == GPUIO_NONE;
}

static char *not_registered(const struct evidence *is)
{
	return finding(failed_with(is, HANDLE_NOT_REGISTERED) ?
		       is->row->event != GPUIO_ACCT_EVENT_HANDLE_REGISTER :
		       is_transfer(is) && failed_unnamed(is) && log_has(is, NOT_REGISTERED),
		       "A handle was used that is not registered, or no longer (error %d).",
		       HANDLE_NOT_REGISTERED);
}

/* The module knows no file for it. It also knows none that was registered before the probes. */
static char *unknown_handle(const struct evidence *is)
{
	return finding(is->row->path == GPUIO_ACCT_PATH_CALL && failed_unnamed(is) &&
		       !is->file.device && is->job->api != GPUIO_NONE &&
		       !log_has(is, NOT_REGISTERED),
		       "A handle was used that is not registered, or no longer (error %d).",
		       HANDLE_NOT_REGISTERED);
}

static char *batch_size(const struct evidence *is)
{
	bool of_setup = is->row->event == GPUIO_ACCT_EVENT_BATCH_SETUP;
	long long most = settings_number(is->job->settings, "properties.io_batchsize", 128);

	return finding(of_setup && (failed_with(is, INVALID_VALUE) || failed_unnamed(is)),
		       "A batch may have 1 to %lld entries, by properties.io_batchsize in %s.",
		       most, config_of(is->job));
}

static char *cannot_pin(const struct evidence *is)
{
	bool of_buffer = is->row->event == GPUIO_ACCT_EVENT_BUF_REGISTER ||
			 (is_transfer(is) && is->row->path != GPUIO_ACCT_PATH_BYPASS &&
			  (failed_unnamed(is) || is->row->error >= FIRST_LIBRARY_CODE));

	return finding(is->row->event == GPUIO_ACCT_EVENT_NVFS_MAP ||
		       (of_buffer && log_has(is, MAP_FAILED_LINE)),
		       "NVIDIA's driver did not pin GPU memory for nvidia-fs, so no drive can reach it.");
}

/* These are what CUDA's failures turn into. */
static char *after_fork(const struct evidence *is)
{
	return finding(is->job->flags & GPUIO_ACCT_SETUP_FLAGS_FORKED &&
		       (failed_with(is, DRIVER_NOT_INITIALIZED) ||
			failed_with(is, CUDA_DRIVER_ERROR) || failed_with(is, CONTEXT_MISMATCH) ||
			failed_with(is, INTERNAL_ERROR) || failed_with(is, INVALID_CONTEXT) ||
			(is->row->path == GPUIO_ACCT_PATH_CALL && failed_unnamed(is))),
		       "The process was forked after its parent had started the library or the GPU's runtime, and neither works across fork().");
}

static char *dma_behind_iommu(const struct evidence *is)
{
	return finding(is->row->path == GPUIO_ACCT_PATH_FASTPATH && failed_with(is, EIO) &&
		       is->gpu->translated && !is->gpu->coherent,
		       "Transfers to the GPU at %s failed with EIO, and an IOMMU translates its addresses, which can block a drive's DMA.",
		       is->gpu->pci);
}

#define KEEP_HANDLE	"Check what registering the file returned, and deregister it only " \
			"after its last I/O has ended."

const struct rule failure_rules[] = {
	{ "pinning", cannot_pin, BY_CUFILE, STAGE_FAILURE, GPUIO_NONE, SEEN,
	  "Check that the GPU has GPUDirect RDMA (GeForce has not), that the open kernel module is loaded, and that nvidia-smi -q shows free BAR1. dmesg has nvidia-fs's own error.",
	  .refuses = true, .log = MAP_FAILED_LINE },
	{ "not-registered", not_registered, BY_ANY, STAGE_FAILURE, GPUIO_NONE, SEEN,
	  KEEP_HANDLE, .refuses = true, .log = NOT_REGISTERED },
	{ "not-registered", unknown_handle, BY_ANY, STAGE_FAILURE, GPUIO_NONE, POSSIBLE,
	  KEEP_HANDLE, .refuses = true },
	{ "batch-size", batch_size, BY_CUFILE, STAGE_FAILURE, GPUIO_NONE, INFERRED,
	  "Make smaller batches, or raise io_batchsize, which may be up to 256.", .refuses = true,
	  .log = "batch|Batch" },
	{ "forked", after_fork, BY_ANY, STAGE_FAILURE, GPUIO_NONE, INFERRED,
	  "Start workers with spawn, as by multiprocessing_context=\"spawn\" in PyTorch's DataLoader, or fork them before the first use of the GPU.",
	  .refuses = true },
	{ "iommu", dma_behind_iommu, BY_NVFS | BY_PEER_MEMORY, STAGE_FAILURE, GPUIO_NONE, INFERRED,
	  "dmesg then has DMAR or AMD-Vi faults. " NO_IOMMU, .refuses = true },
	{ }
};
