/* SPDX-License-Identifier: GPL-2.0 */
/* The self-check's workload: a small program on the vendor's library, which it loads by name. */
#ifndef GPUIO_WORKLOAD_H
#define GPUIO_WORKLOAD_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/**
 * struct workload - the workload and its results; zero it first
 * @library: the path of the library
 * @error: why a step failed
 * @calls: reads that succeeded
 * @bytes: what they returned
 * @wrong_calls: those whose data differs from pread()'s
 * @preads: the reads that it made itself for that
 * @pread_bytes: what those returned
 * @has_totals: the library gave @own_bytes
 * @own_bytes: by the library's statistics
 * @has_paths: the library gave @own_direct and @own_posix
 * @own_direct: slices of calls that it says went straight to the GPU
 * @own_posix: slices that it says went through host memory
 * @vendor: private
 * @handle: private
 * @runtime: private
 */
struct workload {
	char library[PATH_MAX];
	char error[512];
	uint64_t calls;
	uint64_t bytes;
	uint64_t wrong_calls;
	uint64_t preads;
	uint64_t pread_bytes;
	bool has_totals;
	uint64_t own_bytes;
	bool has_paths;
	uint64_t own_direct;
	uint64_t own_posix;
	const struct vendor *vendor;
	void *handle;
	void *runtime;
};

/*
 * Read the start of a file into the first GPU, in calls of several sizes; if @forced, on the
 * library's fallback. Returns whether all succeeded. It leaves its resources for the exit.
 */
bool workload_run(struct workload *workload, const char *path, bool forced);

#endif
