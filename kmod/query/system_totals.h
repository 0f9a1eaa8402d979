/* SPDX-License-Identifier: GPL-2.0 */
/* The system's totals, and so the GPUs'. The first two need gpuio_lock, and pause. */
#ifndef GPUIO_SYSTEM_TOTALS_H
#define GPUIO_SYSTEM_TOTALS_H

#include "query/record.h"

/* Fill in a record that was reset. Return: 0 or -ENOMEM. */
int gpuio_system_read(bool unowned, struct gpuio_record *record);

/* Look after the accounts that are idle, so that no reader meets many for the first time. */
void gpuio_system_sweep(void);

void gpuio_system_exit(void);

#endif /* GPUIO_SYSTEM_TOTALS_H */
