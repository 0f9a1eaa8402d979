/* SPDX-License-Identifier: GPL-2.0 */
/* Find the entry points of cuFile and hipFile in an ELF file. Needs only libelf. */
#ifndef GPUIO_SCAN_H
#define GPUIO_SCAN_H

#include <gpuio.h>

#define SCAN_APIS	2
#define SCAN_PROBES	16

enum scan_result {
	SCAN_FOUND,
	SCAN_NOT_ELF,
	SCAN_FOREIGN,
	SCAN_NOT_LOADABLE,
	SCAN_TRUNCATED,
	SCAN_DAMAGED,
	SCAN_TOO_LARGE,
	SCAN_NO_SYMBOLS,
	SCAN_AMBIGUOUS,
};

/**
 * struct scan - the entry points in one file
 * @count: by GPUIO_ACCT_API_*; zero unless the file can move data with that API
 * @probes: by API; each offset is unique and lies in an executable segment
 */
struct scan {
	size_t count[SCAN_APIS];
	struct gpuio_probe probes[SCAN_APIS][SCAN_PROBES];
};

/**
 * scan_file() - scan a file, reading only its headers and symbol tables
 * @fd: the file, which may change meanwhile
 * @size: its size
 * @scan: receives the entry points; meaningful only with SCAN_FOUND
 *
 * Return: the verdict.
 */
enum scan_result scan_file(int fd, size_t size, struct scan *scan);

/**
 * scan_message() - explain a verdict
 * @result: the verdict
 *
 * Return: a phrase to follow the file's name.
 */
const char *scan_message(enum scan_result result);

#endif
