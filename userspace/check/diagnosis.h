/* SPDX-License-Identifier: GPL-2.0 */
/* Why I/O did not take the fastpath, or would not, and what to change. */
#ifndef GPUIO_DIAGNOSIS_H
#define GPUIO_DIAGNOSIS_H

#include <gpuio.h>

#include "errors.h"
#include "obstacle.h"
#include "reason.h"

struct surroundings;

/**
 * struct symptom - Something to be explained
 * @job: NULL in a report on many, such as the system, where only the machine can be judged
 * @file: NULL if it is not known; a file with the flag REST or HIDDEN has no names
 * @row: a route of the fallback, with its reason, errno, direction, device and filesystem; or a
 *       route of any path that has only errors; or, if its event is set, a failed call.
 *       Its error is an errno or the library's code. NULL asks what would stand in the way.
 * @pci: the GPU's address, or ""
 * @inode_flags: the file's, as from FS_IOC_GETFLAGS, if they are known
 * @file_was_fast: other I/O between this file and this GPU took the fastpath
 */
struct symptom {
	const struct surroundings *job;
	const struct gpuio_file *file;
	const struct gpuio_row *row;
	const char *pci;
	unsigned int inode_flags;
	bool file_was_fast;
};

/*
 * All that stands in the way, with the deciding one first; NULL if nothing is found, or if the
 * row's reason says all, as a host buffer does. A failure always gets a finding. It is cheap
 * enough to ask for each of 1000 files.
 */
struct obstacle *diagnose(const struct symptom *symptom);

/*
 * The GPUIO_ACCT_REASON_* under which a route of the fallback is reported. The module records
 * what it alone can see; @found, from diagnose() or NULL, adds the filesystem and the devices.
 */
int judged_reason(const struct gpuio_row *row, const struct obstacle *found);

#endif /* GPUIO_DIAGNOSIS_H */
