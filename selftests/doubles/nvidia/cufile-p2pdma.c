// SPDX-License-Identifier: GPL-2.0
/*
 * A double of libcufile in its P2PDMA mode, which the real one enters only on
 * the real driver. It reads with O_DIRECT into a mapping of the GPU's BAR, cuts
 * a large call into slices for other threads, and falls back slice by slice.
 * It also has the vectored calls of releases after 1.17. With DOUBLE_VECTOR_REENTERS
 * in the environment, a vectored read calls cuFileRead() for each part.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../workload/gpufile-double.h"
#include "cuda.h"

#define MIN_SLICE	(1024UL * 1024)
#define MAX_SLICES	4
#define ALIGNMENT	4096
#define MEMORY_TYPE	2
#define DEVICE_MEMORY	2
#define DEVICE_ORDINAL	9

struct slice {
	struct gpufile_io io;
	pthread_t thread;
	ssize_t result;
};

static void *map_bar(void *buffer, size_t size)
{
	char address[16], path[64];
	int type, device, fd;
	void *bar;

	if (cuPointerGetAttribute(&type, MEMORY_TYPE, buffer) || type != DEVICE_MEMORY ||
	    cuPointerGetAttribute(&device, DEVICE_ORDINAL, buffer))
		return MAP_FAILED;
	cuDeviceGetPCIBusId(address, sizeof(address), device);
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/p2pmem/allocate", address);
	fd = open(path, O_RDWR);
	bar = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return bar;
}

static ssize_t transfer_via(const struct gpufile_io *io, int fd, void *via)
{
	ssize_t done;

	if (io->write)
		cuMemcpy(via, io->buffer, io->size);
	done = gpufile_transfer(fd, io->write, via, io->size, io->offset);
	if (!io->write && done > 0)
		cuMemcpy(io->buffer, via, done);
	return done;
}

static void *run_slice(void *data)
{
	struct slice *slice = data;
	const struct gpufile_io *io = &slice->io;
	void *via = MAP_FAILED;

	if ((io->size | io->offset | (size_t)io->buffer) % ALIGNMENT == 0)
		via = map_bar(io->buffer, io->size);
	if (via != MAP_FAILED) {
		slice->result = transfer_via(io, io->file->direct_fd, via);
		munmap(via, io->size);
		if (slice->result >= 0)
			return NULL;
	}
	via = malloc(io->size);
	slice->result = via ? transfer_via(io, io->file->buffered_fd, via) : -ENOMEM;
	free(via);
	return NULL;
}

ssize_t gpufile_run(const struct gpufile_io *io)
{
	size_t step = roundup(io->size / MAX_SLICES + 1, MIN_SLICE), count = 0;
	struct slice slices[MAX_SLICES];
	ssize_t total = 0;

	for (size_t at = 0; at < io->size; at += step, count++) {
		struct slice *slice = &slices[count];

		slice->io = *io;
		slice->io.buffer += at;
		slice->io.offset += at;
		slice->io.size = MIN(step, io->size - at);
		if (count && pthread_create(&slice->thread, NULL, run_slice, slice))
			abort();
	}
	for (size_t i = 0; i < count; i++) {
		if (i)
			pthread_join(slices[i].thread, NULL);
		else
			run_slice(&slices[i]);
		if (total >= 0)
			total = slices[i].result < 0 ? slices[i].result : total + slices[i].result;
	}
	return total;
}

static ssize_t run_vector(struct gpufile_io io, const struct iovec *iov, size_t count)
{
	ssize_t total = 0, done;

	for (; count--; iov++, io.offset += done, total += done) {
		io.buffer = iov->iov_base;
		io.size = iov->iov_len;
		if (!io.write && getenv("DOUBLE_VECTOR_REENTERS"))
			done = cuFileRead((void *)io.file, io.buffer, io.size, io.offset, 0);
		else
			done = gpufile_run(&io);
		if (done < 0)
			return gpufile_result(done);
	}
	return total;
}

EXPORT ssize_t cuFileReadv(void *handle, const struct iovec *iov, size_t count, off_t offset)
{
	return run_vector((struct gpufile_io){ .file = handle, .offset = offset }, iov, count);
}

EXPORT ssize_t cuFileWritev(void *handle, const struct iovec *iov, size_t count, off_t offset)
{
	struct gpufile_io io = { .file = handle, .write = true, .offset = offset };

	return run_vector(io, iov, count);
}
