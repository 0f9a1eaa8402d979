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
 * @has_totals: the library gave @own_calls and @own_bytes
 * @own_calls: by the library's statistics
 * @own_bytes: likewise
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
	bool has_totals;
	uint64_t own_calls;
	uint64_t own_bytes;
	bool has_paths;
	uint64_t own_direct;
	uint64_t own_posix;
	const struct vendor *vendor;
	void *handle;
	void *runtime;
};

/* Load the first library whose vendor has a GPU here, without calling it. */
bool workload_load(struct workload *workload);

/*
 * Read the start of a file into the first GPU, in calls of several sizes. Returns whether
 * all succeeded. It leaves its resources for the process's exit.
 */
bool workload_run(struct workload *workload, const char *path);

#endif
