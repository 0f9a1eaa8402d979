/* SPDX-License-Identifier: GPL-2.0 */
/* Between the entry points in gpufile-double.c and a vendor's way of moving data. */
#ifndef GPUFILE_DOUBLE_H
#define GPUFILE_DOUBLE_H

#include <stdbool.h>

#include "gpufile.h"

#define EXPORT	__attribute__((visibility("default"), noipa))

/* A registered file, open both ways whatever the caller passed. */
struct gpufile {
	int direct_fd;		/* -1 where the filesystem has no O_DIRECT */
	int buffered_fd;
};

struct gpufile_io {
	const struct gpufile *file;
	bool write;
	char *buffer;
	size_t size;
	off_t offset;
};

/**
 * gpufile_run() - carry out one request; each double has its own
 * @io: the request
 *
 * Return: bytes moved, or a negated errno.
 */
ssize_t gpufile_run(const struct gpufile_io *io);

/**
 * gpufile_transfer() - pread() or pwrite()
 * @fd: file
 * @write: direction
 * @memory: where the CPU sees the data
 * @size: bytes
 * @offset: in the file
 *
 * Return: bytes moved, or a negated errno.
 */
ssize_t gpufile_transfer(int fd, bool write, void *memory, size_t size, off_t offset);

/**
 * gpufile_result() - turn a negated errno into the libraries' -1 and errno
 * @result: of gpufile_run()
 *
 * Return: what the entry point returns.
 */
ssize_t gpufile_result(ssize_t result);

#endif
