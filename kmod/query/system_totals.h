/* SPDX-License-Identifier: GPL-2.0 */
/* The system's totals, and so the GPUs'. Both need gpuio_lock. */
#ifndef GPUIO_SYSTEM_TOTALS_H
#define GPUIO_SYSTEM_TOTALS_H

#include "query/record.h"

/* Fill in a record that was reset. It pauses. Return: 0 or -ENOMEM. */
int gpuio_system_read(bool unowned, struct gpuio_record *record);

/* Replace its gaps alone, as when it has become another GPU's. */
void gpuio_system_read_gaps(struct gpuio_record *record);

#endif /* GPUIO_SYSTEM_TOTALS_H */
