/* SPDX-License-Identifier: GPL-2.0 */
/* The files by which --check judges a path. */
#ifndef GPUIO_SAMPLES_H
#define GPUIO_SAMPLES_H

#include <gpuio.h>

#include "job_view.h"
#include "mount_table.h"

#define MAX_SAMPLES	8

/**
 * struct samples - A file itself; or for a directory, one for each mount that its files are on
 * @all: each has its @file, and that file's @inode_flags. The path is a link's if that leads to
 *       another mount, and otherwise the one that was asked for.
 * @count: how many
 * @notes: holds text of theirs
 * @mounts: likewise
 */
struct samples {
	struct sample {
		struct gpuio_file file;
		unsigned int inode_flags;
	} all[MAX_SAMPLES];
	size_t count;
	struct json_object *notes;
	struct mounts mounts;
};

/* Returns 0, -ENODATA if a mount is not in the table, or another negative errno. Free it anyway. */
int samples_take(struct samples *samples, const struct job_view *view, const char *path);
void samples_free(struct samples *samples);

#endif
