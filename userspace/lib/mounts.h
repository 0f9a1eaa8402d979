/* SPDX-License-Identifier: MIT */
/* The caller's mount table. It is not exported. */
#ifndef GPUIO_MOUNTS_H
#define GPUIO_MOUNTS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* The first mount of a device, as st_dev. Each buffer has PATH_MAX bytes; @source may be NULL. */
bool gpuio_find_mount(uint32_t device, char *point, char *source);

#endif
