/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of cufile.json, and the values with which libcufile 1.17 refuses to start. */
#ifndef GPUIO_KEYS_H
#define GPUIO_KEYS_H

#include "settings.h"

/* The first key that it refuses, and what that must be; or "". */
struct text keys_fault(struct json_object *settings);

/* The first path in it for which @exists is false, with its key; or "". */
struct text keys_missing_path(struct json_object *settings, bool (*exists)(const char *path));

#endif
