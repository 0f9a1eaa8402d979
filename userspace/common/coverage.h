/* SPDX-License-Identifier: GPL-2.0 */
/* The paths that have a coverage of their own, and where libgpuio's structs keep it. */
#ifndef GPUIO_COVERAGE_H
#define GPUIO_COVERAGE_H

#include <gpuio.h>

/* Those before the last hold a job's bytes. Calls only describe them, and need probes. */
enum { BYTE_COVERAGES = 3, COVERAGES };

static inline int covered_path(int index)
{
	static const int paths[COVERAGES] = {
		GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_PATH_BYPASS,
		GPUIO_ACCT_PATH_CALL,
	};

	return paths[index];
}

static inline struct gpuio_coverage *record_coverage(struct gpuio_record *record, int path)
{
	return (struct gpuio_coverage *)gpuio_coverage(record, path);
}

static inline struct gpuio_coverage *status_coverage(struct gpuio_status *status, int path)
{
	if (path == GPUIO_ACCT_PATH_CALL)
		return &status->call_coverage;
	return path == GPUIO_ACCT_PATH_BYPASS ? &status->bypass_coverage : &status->coverage[path];
}

#endif
