// SPDX-License-Identifier: GPL-2.0
/*
 * A double of libhipfile that chooses its path by hipFile's rules, together
 * with the few calls of the HIP runtime that a program needs for memory.
 *
 * DOUBLE_AIS_BUFFERED makes it hand AIS a descriptor without O_DIRECT, which
 * hipFile never does but another user of the ioctl may. With DOUBLE_MEM_CREATE
 * it allocates as hipMemCreate() does, without telling KFD an address.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "../workload/gpufile-double.h"
#include "abi.h"

#define HIP_ERROR_INVALID_VALUE	1
#define HIP_ERROR_OUT_OF_MEMORY	2
#define HIP_ERROR_NO_DEVICE	100

#define MAX_ALLOCATIONS	64
#define BOUNCE_SIZE	(16UL << 20)

/* Allocation and release are not thread-safe here. */
static struct kfd_ioctl_alloc_memory_of_gpu_args allocations[MAX_ALLOCATIONS];
static __thread int current_device;
static int kfd;

static struct kfd_ioctl_alloc_memory_of_gpu_args *find(const void *address)
{
	for (int i = 0; i < MAX_ALLOCATIONS; i++)
		if ((uintptr_t)address - allocations[i].va_addr < allocations[i].size)
			return &allocations[i];
	return NULL;
}

/* As on a large BAR, the CPU sees the memory at its device address. */
static int allocate(void **address, size_t size, unsigned int flags)
{
	struct kfd_ioctl_alloc_memory_of_gpu_args *a = allocations;

	while (a->size)
		if (++a == allocations + MAX_ALLOCATIONS)
			return HIP_ERROR_OUT_OF_MEMORY;
	*address = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	a->va_addr = getenv("DOUBLE_MEM_CREATE") ? 0 : (uintptr_t)*address;
	a->size = size;
	a->gpu_id = DOUBLE_GPU_ID(current_device);
	a->flags = flags;
	if (ioctl(kfd, AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, a) ||
	    mmap(*address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, kfd,
		 a->mmap_offset) == MAP_FAILED)
		return HIP_ERROR_OUT_OF_MEMORY;
	a->va_addr = (uintptr_t)*address;
	return 0;
}

EXPORT int hipInit(unsigned int flags)
{
	kfd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
	return kfd < 0 ? HIP_ERROR_NO_DEVICE : 0;
}

EXPORT int hipSetDevice(int device)
{
	current_device = device;
	return 0;
}

EXPORT int hipMalloc(void **address, size_t size)
{
	return allocate(address, size, KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
}

EXPORT int hipHostMalloc(void **address, size_t size)
{
	return allocate(address, size, KFD_IOC_ALLOC_MEM_FLAGS_GTT);
}

EXPORT int hipFree(void *address)
{
	struct kfd_ioctl_alloc_memory_of_gpu_args *a = find(address);

	if (!a || ioctl(kfd, AMDKFD_IOC_FREE_MEMORY_OF_GPU, &a->handle))
		return HIP_ERROR_INVALID_VALUE;
	munmap(address, a->size);
	a->size = 0;
	return 0;
}

EXPORT int hipMemcpy(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	return 0;
}

static bool env_is(const char *name, const char *value)
{
	return !strcasecmp(getenv(name) ?: "", value);
}

static bool eligible(const struct gpufile_io *io)
{
	int fd = io->file->direct_fd;
	struct statfs fs;
	struct statx st;

	if (env_is("HIPFILE_FORCE_COMPAT_MODE", "true") || fstatfs(fd, &fs) ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_DIOALIGN, &st))
		return false;
	if (!S_ISBLK(st.stx_mode) && fs.f_type != EXT4_SUPER_MAGIC &&
	    fs.f_type != XFS_SUPER_MAGIC && !env_is("HIPFILE_UNSUPPORTED_FILE_SYSTEMS", "true"))
		return false;
	return (io->offset | io->size) % (st.stx_dio_offset_align ?: 4096) == 0 &&
	       (uintptr_t)io->buffer % (st.stx_dio_mem_align ?: 4096) == 0;
}

static ssize_t fastpath(const struct gpufile_io *io, struct kfd_ioctl_alloc_memory_of_gpu_args *a)
{
	union ais_args args = { .in = {
		.handle = a->handle,
		.handle_offset = (uintptr_t)io->buffer - a->va_addr,
		.file_offset = io->offset,
		.size = io->size,
		.op = io->write ? AIS_WRITE : AIS_READ,
		.fd = getenv("DOUBLE_AIS_BUFFERED") ? io->file->buffered_fd : io->file->direct_fd,
	} };

	return ioctl(kfd, AIS_IOCTL, &args) ? -errno : (ssize_t)args.out.size_copied;
}

static ssize_t fallback(const struct gpufile_io *io)
{
	char *bounce = malloc(MIN(io->size, BOUNCE_SIZE));
	ssize_t done = bounce ? 1 : -ENOMEM;
	size_t total = 0;

	while (done > 0 && total < io->size) {
		size_t size = MIN(io->size - total, BOUNCE_SIZE);

		if (io->write)
			memcpy(bounce, io->buffer + total, size);
		done = gpufile_transfer(io->file->buffered_fd, io->write, bounce, size,
					io->offset + total);
		if (done > 0 && !io->write)
			memcpy(io->buffer + total, bounce, done);
		total += done;
	}
	if (io->write)
		fdatasync(io->file->buffered_fd);
	free(bounce);
	return done < 0 ? done : (ssize_t)total;
}

ssize_t gpufile_run(const struct gpufile_io *io)
{
	struct kfd_ioctl_alloc_memory_of_gpu_args *a = find(io->buffer);
	bool may_fall_back = !env_is("HIPFILE_ALLOW_COMPAT_MODE", "false");
	ssize_t result = -GPUFILE_INVALID_VALUE;

	if (a && a->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM && eligible(io)) {
		result = fastpath(io, a);
		/* ENOTTY stands for a runtime without AIS, where hipFile does not even try. */
		if (result != -ENODEV && result != -EREMOTEIO && result != -ENOTTY)
			return result;
	}
	return may_fall_back ? fallback(io) : result;
}
