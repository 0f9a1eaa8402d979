/* SPDX-License-Identifier: MIT */
/* The caller's mount table. It is not exported. */
#ifndef GPUIO_MOUNTS_H
#define GPUIO_MOUNTS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* Whether the type that a mount table lists is the one in a route. "" is any. */
bool gpuio_is_of_type(const char *listed, const char *type);

/*
 * The caller's first mount of a device, as st_dev. @type is as above. Each buffer has PATH_MAX
 * bytes; @source may be NULL.
 */
bool gpuio_find_mount(dev_t device, const char *type, char *point, char *source);

#endif
