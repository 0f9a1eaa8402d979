/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_PUBLIC_H
#define GPUIO_PUBLIC_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Whether every user of the host could come upon this very @file at @path, by listing directories
 * from the root down. It can hang as any look at a path can. In doubt, the answer is no.
 */
bool path_is_public(const char *path, const struct stat *file);

#endif
