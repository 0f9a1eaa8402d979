/* SPDX-License-Identifier: GPL-2.0 */
/* The shared libraries that are known by their names. It is inline, since every program asks. */
#ifndef GPUIO_CODE_NAMES_H
#define GPUIO_CODE_NAMES_H

#include <linux/fs.h>

#include "base/core.h"

enum gpuio_code {
	GPUIO_CODE_CUFILE = GPUIO_ACCT_API_CUFILE,
	GPUIO_CODE_HIPFILE = GPUIO_ACCT_API_HIPFILE,
	/* Tools open GPUs through it only to watch them. */
	GPUIO_CODE_MONITOR = GPUIO_NR_APIS,
	/* An object store's server moves its bytes, by RDMA. */
	GPUIO_CODE_CUOBJECT,
	GPUIO_CODE_OTHER,
};

/* A wheel's copy is libcufile-HASH.so. libcufile_rdma.so is only a plug-in. */
static __always_inline bool gpuio_is_named(const char *name, const char *library)
{
	size_t length = __builtin_strlen(library);

	/* The room for a file's name is never less than a word. */
	return !__builtin_memcmp(name, library, sizeof(long)) && !strncmp(name, library, length) &&
	       (name[length] == '.' || name[length] == '-');
}

static __always_inline enum gpuio_code gpuio_code_named(const char *name)
{
	if (gpuio_is_named(name, "libcufile"))
		return GPUIO_CODE_CUFILE;
	if (gpuio_is_named(name, "libhipfile"))
		return GPUIO_CODE_HIPFILE;
	if (gpuio_is_named(name, "libnvidia-ml") || gpuio_is_named(name, "librocm_smi64") ||
	    gpuio_is_named(name, "libamd_smi"))
		return GPUIO_CODE_MONITOR;
	return gpuio_is_named(name, "libcuobjclient") ? GPUIO_CODE_CUOBJECT : GPUIO_CODE_OTHER;
}

static __always_inline enum gpuio_code gpuio_code_of(const struct file *file)
{
	enum gpuio_code code;

	rcu_read_lock_sched_notrace();
	/* The name may be changing, but it ends in NUL. */
	code = data_race(gpuio_code_named(READ_ONCE(file->f_path.dentry->d_name.name)));
	rcu_read_unlock_sched_notrace();
	return code;
}

/* Return: the API that a file's name stands for, or -1. */
static inline int gpuio_library_api(const struct file *file)
{
	enum gpuio_code code = gpuio_code_of(file);

	return code < GPUIO_NR_APIS ? code : -1;
}

#endif /* GPUIO_CODE_NAMES_H */
