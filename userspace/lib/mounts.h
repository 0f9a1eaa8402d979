/* SPDX-License-Identifier: MIT */
/* Mount tables. None of this is exported. */
#ifndef GPUIO_MOUNTS_H
#define GPUIO_MOUNTS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* A line of mountinfo. @options are the filesystem's own. */
struct mount {
	unsigned long id;
	dev_t device;
	const char *point;
	const char *type;
	const char *source;
	const char *options;
};

/* It cuts @line up, and @mount points into it afterwards. */
bool gpuio_parse_mount(char *line, struct mount *mount);

/*
 * The caller's first mount of a device, as st_dev. @type is as in a route, or "" for any. Each
 * buffer has PATH_MAX bytes; @source may be NULL.
 */
bool gpuio_find_mount(dev_t device, const char *type, char *point, char *source);

#endif
