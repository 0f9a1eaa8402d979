/* SPDX-License-Identifier: GPL-2.0 */
/* The binary interface that cuFile and hipFile have in common. */
#ifndef GPUFILE_H
#define GPUFILE_H

#include <sys/types.h>

enum {
	GPUFILE_INVALID_VALUE		= 5022,
	GPUFILE_ALREADY_REGISTERED	= 5023,
	GPUFILE_NOT_REGISTERED		= 5024,
	GPUFILE_HANDLE_NOT_REGISTERED	= 5027,
};

struct gpufile_error {
	int err;
	int driver_err;
};

#define GPUFILE_FD		1
#define GPUFILE_USER_SPACE_FS	3

struct gpufile_descr {
	int type;
	union {
		int fd;
		void *handle;
	};
	const void *fs_ops;
};

#define GPUFILE_BATCH	1

struct gpufile_params {
	int mode;
	void *buffer;
	off_t offset;
	off_t buffer_offset;
	size_t size;
	void *handle;
	int write;
	void *cookie;
};

enum {
	GPUFILE_CANCELED	= 0x08,
	GPUFILE_COMPLETE	= 0x10,
	GPUFILE_FAILED		= 0x40,
};

struct gpufile_event {
	void *cookie;
	int status;
	ssize_t result;
};

#endif
