// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gpuio_levels.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/tool.h"
#include "workload.h"

#define BUFFER_BYTES		(16 << 20)
#define HANDLE_IS_FD		1
#define HIP_DEVICE_TO_HOST	2

/* Calls what dlsym() found. */
#define CALL(type, function, ...)	(((type *)(function))(__VA_ARGS__))

struct vendor {
	const char *prefix;
	const char *library;
	const char *usual_path;
	const char *runtime;	/* NULL if the library brings it along */
	const char *init;
	const char *allocate;
	const char *copy;
};

static const struct vendor vendors[] = {
	{ "cuFile", "libcufile.so.0", "/usr/local/cuda/lib64/libcufile.so.0",
	  "libcuda.so.1", "cuInit", "cuMemAlloc_v2", "cuMemcpyDtoH_v2" },
	{ "hipFile", "libhipfile.so.0", "/opt/rocm/lib/libhipfile.so.0",
	  NULL, "hipInit", "hipMalloc", "hipMemcpy" },
};

/* Aligned calls of three sizes, the last of which cuFile slices, and an unaligned one. */
static const struct {
	size_t size;
	off_t offset;
} reads[] = { { 4096, 0 }, { 1 << 20, 0 }, { BUFFER_BYTES, 0 }, { 1000, 1 } };

/* What follows is laid out alike in cufile.h and hipfile.h. */
struct file_error {
	int code;
	int driver_code;
};

struct file_description {
	int type;
	union {
		int fd;
		void *handle;
	};
	const void *operations;
};

typedef int init_fn(unsigned int flags);
typedef int retain_fn(void **context, int device);
typedef int make_current_fn(void *context);
typedef int allocate_fn(void **buffer, size_t size);
/* Some functions of these two types take fewer arguments, and ignore the rest. */
typedef int copy_fn(void *to, const void *from, size_t size, int direction);
typedef struct file_error control_fn(uintptr_t a, uintptr_t b, int flags);
typedef ssize_t read_fn(void *handle, void *buffer, size_t size, off_t offset, off_t skip);

static __attribute__((format(printf, 2, 3)))
bool fail(struct workload *workload, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(workload->error, sizeof(workload->error), format, arguments);
	va_end(arguments);
	return false;
}

static void *library_function(const struct workload *workload, const char *suffix)
{
	char name[64];

	snprintf(name, sizeof(name), "%s%s", workload->vendor->prefix, suffix);
	return dlsym(workload->handle, name);
}

static bool load_runtime(struct workload *workload)
{
	const struct vendor *vendor = workload->vendor;
	int code;

	workload->runtime = vendor->runtime ? dlopen(vendor->runtime, RTLD_NOW) : workload->handle;
	if (!workload->runtime || !dlsym(workload->runtime, vendor->init) ||
	    !dlsym(workload->runtime, vendor->allocate) || !dlsym(workload->runtime, vendor->copy))
		return fail(workload, "%s", dlerror());
	code = CALL(init_fn, dlsym(workload->runtime, vendor->init), 0);
	return !code ||
	       fail(workload, "%s gave error %d; is the GPU's driver loaded?", vendor->init, code);
}

/* Load the first library whose vendor has a GPU here. */
static bool load(struct workload *workload)
{
	/* cuFile would leave a log in the working directory. */
	setenv("CUFILE_LOGFILE_PATH", "/dev/null", 0);
	fail(workload, "found no libcufile.so.0 or libhipfile.so.0; set LD_LIBRARY_PATH");
	for (size_t i = 0; i < ARRAY_SIZE(vendors); i++) {
		Dl_info where;

		workload->vendor = &vendors[i];
		workload->handle = dlopen(vendors[i].library, RTLD_NOW) ?:
				 dlopen(vendors[i].usual_path, RTLD_NOW);
		if (workload->handle && dladdr(library_function(workload, "Read"), &where) &&
		    load_runtime(workload) && realpath(where.dli_fname, workload->library))
			return true;
	}
	return false;
}

static void *allocate(struct workload *workload)
{
	void *retain = dlsym(workload->runtime, "cuDevicePrimaryCtxRetain");
	void *make_current = dlsym(workload->runtime, "cuCtxSetCurrent");
	void *context, *buffer = NULL;
	int code = 0;

	if (retain && make_current)
		code = CALL(retain_fn, retain, &context, 0) ?:
		       CALL(make_current_fn, make_current, context);
	code = code ?: CALL(allocate_fn, dlsym(workload->runtime, workload->vendor->allocate),
			    &buffer, BUFFER_BYTES);
	if (code)
		fail(workload, "allocating GPU memory gave error %d", code);
	return code ? NULL : buffer;
}

/* Calls a function whose result is an error struct. One that is missing gives -1. */
static int control(const struct workload *workload, const char *suffix, uintptr_t a, uintptr_t b)
{
	void *function = library_function(workload, suffix);

	if (!function)
		return -1;
	return CALL(control_fn, function, a, b, 0).code;
}

static bool succeeds(struct workload *workload, const char *suffix, uintptr_t a, uintptr_t b)
{
	int code = control(workload, suffix, a, b);

	return !code ||
	       fail(workload, "%s%s gave error %d", workload->vendor->prefix, suffix, code);
}

static bool same_data(struct workload *workload, void *buffer, int fd, size_t size, off_t offset)
{
	void *copy = dlsym(workload->runtime, workload->vendor->copy);
	char *theirs = malloc(size), *ours = malloc(size);
	ssize_t got = theirs && ours ? pread(fd, ours, size, offset) : -1;
	bool same = got == (ssize_t)size &&
		    !CALL(copy_fn, copy, theirs, buffer, size, HIP_DEVICE_TO_HOST) &&
		    !memcmp(theirs, ours, size);

	if (got > 0) {
		workload->preads++;
		workload->pread_bytes += got;
	}
	free(theirs);
	free(ours);
	return same;
}

/*
 * libgpuio's structs have the vendors' layout, but level 1 has grown and moves all that follows
 * it. So its length is taken from what the library writes. Our own registrations, and the sums,
 * show whether the members are where we look.
 */
static void collect_statistics(struct workload *workload)
{
	static uint64_t room[8192];
	const struct gpuio_stats_l1 *totals = (void *)room;
	const size_t known = sizeof(*totals) / sizeof(*room);
	size_t length = ARRAY_SIZE(room) / 2;
	const struct gpuio_stats_l3 *stats;
	uint64_t slices = 0;

	memset(room, 0xff, sizeof(room));
	if (control(workload, "GetStatsL1", (uintptr_t)room, 0) ||
	    totals->hdl_register_ops.ok != 1 ||
	    totals->buf_register_ops.ok + totals->buf_register_ops.err != 1)
		return;
	workload->has_totals = true;
	workload->own_bytes = totals->read_bytes;

	while (length > known && room[length - 1] == UINT64_MAX)
		length--;
	stats = (void *)&room[length - known];
	memset(room, 0, sizeof(room));
	if (control(workload, "GetStatsL3", (uintptr_t)room, 0))
		return;
	for (size_t i = 0; i < stats->num_gpus && i < GPUIO_MAX_GPUS; i++) {
		const struct gpuio_gpu_stats *gpu = &stats->per_gpu_stats[i];

		slices += gpu->n_total_reads;
		workload->own_direct += gpu->n_p2p_reads + gpu->n_nvfs_reads;
		workload->own_posix += gpu->n_posix_reads;
	}
	/* hipFile leaves n_p2p_reads at zero. */
	workload->has_paths = slices && slices == workload->own_direct + workload->own_posix;
}

static bool read_file(struct workload *workload, const char *path)
{
	struct file_description file = { .type = HANDLE_IS_FD };
	int plain = open(path, O_RDONLY);
	void *buffer, *handle;
	off_t end;

	file.fd = open(path, O_RDONLY | O_DIRECT);
	if (plain < 0 || file.fd < 0)
		return fail(workload, "cannot be opened for direct I/O: %s", strerror(errno));
	end = lseek(plain, 0, SEEK_END);
	buffer = allocate(workload);
	if (!buffer)
		return false;
	control(workload, "SetStatsLevel", 3, 0);
	if (!succeeds(workload, "DriverOpen", 0, 0))
		return false;
	control(workload, "StatsStart", 0, 0);
	if (!succeeds(workload, "HandleRegister", (uintptr_t)&handle, (uintptr_t)&file))
		return false;
	/* Where the GPU cannot pin this much, the library reads without a registration. */
	control(workload, "BufRegister", (uintptr_t)buffer, BUFFER_BYTES);

	/* cuFile counts a short read as the size that was asked for, so none is made. */
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
		ssize_t got;

		if (reads[i].offset + (off_t)reads[i].size > end)
			continue;
		got = CALL(read_fn, library_function(workload, "Read"),
			   handle, buffer, reads[i].size, reads[i].offset, 0);
		if (got < 0)
			return fail(workload, "%sRead of %zu bytes gave %zd (%s)",
				    workload->vendor->prefix, reads[i].size, got,
				    got == -1 ? strerror(errno) : "the library's own code");
		workload->calls++;
		workload->bytes += got;
		workload->wrong_calls += !same_data(workload, buffer, plain, got, reads[i].offset);
	}
	collect_statistics(workload);
	return true;
}

bool workload_run(struct workload *workload, const char *path, bool forced)
{
	if (forced) {
		setenv("CUFILE_FORCE_COMPAT_MODE", "true", 1);
		setenv("HIPFILE_FORCE_COMPAT_MODE", "true", 1);
	}
	if (!load(workload) || !read_file(workload, path))
		return false;
	*workload->error = '\0';
	return true;
}
