/* SPDX-License-Identifier: GPL-2.0 */
/* Records of files, and of the programs that use them. */
#ifndef GPUIO_FILE_TOTALS_H
#define GPUIO_FILE_TOTALS_H

#include "query/record.h"

/*
 * Add a process's files to the table at @sum, which is made if need be. Needs gpuio_lock, and
 * pauses. Return: 0 or -ENOMEM.
 */
int gpuio_process_add_files(struct gpuio_process *process, struct gpuio_files **sum,
			    unsigned int payer);

/*
 * Fill in a record that was reset, from a file that no longer changes.
 * Return: 0, -ENOMEM, or -ESRCH if it has nothing that is wanted.
 */
int gpuio_file_read(const struct gpuio_file *file, struct gpuio_record *record);

/* Likewise. Return: 0, or -EPERM if the viewer may not see its process. */
int gpuio_setup_read(const struct gpuio_setup *setup, struct gpuio_record *record);

#endif /* GPUIO_FILE_TOTALS_H */
