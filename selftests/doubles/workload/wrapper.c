// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: wraps pread() and pwrite() in two frames of its own, as I/O profilers do. */
#define _GNU_SOURCE
#include <dlfcn.h>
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

#define WRAP(name, type)							\
ssize_t name(int fd, type buffer, size_t size, off_t offset)			\
{										\
	ssize_t done = record(#name, fd, buffer, size, offset);			\
										\
	return done < 0 ? -1 : done;						\
}

WRAP(pread, void *)
WRAP(pread64, void *)
WRAP(pwrite, const void *)
WRAP(pwrite64, const void *)
