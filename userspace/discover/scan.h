/* SPDX-License-Identifier: GPL-2.0 */
/* Find where the functions of cuFile and hipFile begin and end in an ELF file. */
#ifndef GPUIO_SCAN_H
#define GPUIO_SCAN_H

#include "image.h"
#include "probes.h"

#if defined(__x86_64__)
#define SCAN_NATIVE	EM_X86_64
#elif defined(__aarch64__)
#define SCAN_NATIVE	EM_AARCH64
#else
#error "cuFile and hipFile exist for x86-64 and arm64"
#endif

#define SCAN_APIS	2

/**
 * struct scan - what one file has. All is by GPUIO_ACCT_API_*.
 * @apis: no entries unless the file can move data with that API. Offsets are in its code.
 * @unproven: a bit for each function whose exits cannot be proven
 * @passed_on: a bit for each that only jumps to code elsewhere
 */
struct scan {
	struct gpuio_probes apis[SCAN_APIS];
	unsigned int unproven[SCAN_APIS];
	unsigned int passed_on[SCAN_APIS];
};

/* @scan is meaningful only with SCAN_FOUND. */
enum scan_result scan_file(int fd, size_t size, int machine, struct scan *scan);

/* A phrase to follow the file's name. */
const char *scan_message(enum scan_result result);

#endif /* GPUIO_SCAN_H */
