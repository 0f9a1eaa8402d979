// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: wraps pread() and pwrite() in two frames of its own, as I/O profilers do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

typedef ssize_t transfer_fn(int fd, const void *buffer, size_t size, off_t offset);

char wrapper_log[64];

static __attribute__((noipa)) ssize_t record(const char *name, int fd, const void *buffer,
					     size_t size, off_t offset)
{
	transfer_fn *next = dlsym(RTLD_NEXT, name);
	ssize_t done = next(fd, buffer, size, offset);
	char line[200];

	snprintf(line, sizeof(line), "%s %zd", name, done);
	snprintf(wrapper_log, sizeof(wrapper_log), "%.60s", line);
	return done;
}

/* The result is worked on, so that the call is no jump. */
ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	return record(__func__, fd, buffer, size, offset) % SSIZE_MAX;
}

ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
	return record(__func__, fd, buffer, size, offset) % SSIZE_MAX;
}
