/* SPDX-License-Identifier: GPL-2.0 */
/* Decide about one file, which a hostile user may control. Runs in a worker. */
#ifndef GPUIO_ATTACH_FILE_H
#define GPUIO_ATTACH_FILE_H

#include "common/process.h"
#include "worker.h"

/**
 * attach_file() - examine one file, attach it if it is a library, and send the finding
 * @worker: this one
 * @fd: an O_PATH descriptor of anything at all
 * @finding: with its path, @named and @pid set
 * @mapping: where it was found, or NULL
 *
 * Return: whether the file is worth another look when it is next mapped.
 */
bool attach_file(struct worker *worker, int fd, struct finding *finding,
		 const struct mapping *mapping);

#endif /* GPUIO_ATTACH_FILE_H */
