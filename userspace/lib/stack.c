// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "stack.h"

#define MAX_DEPTH	8

struct walk {
	void (*fn)(const struct gpuio_member *member, void *arg);
	void *arg;
};

bool gpuio_block_path(dev_t device, char path[PATH_MAX])
{
	char link[64];

	snprintf(link, sizeof(link), "/sys/dev/block/%u:%u", major(device), minor(device));
	return realpath(link, path);
}

static bool has_file(const char *directory, const char *name)
{
	char path[PATH_MAX + 16];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return !access(path, F_OK);
}

static void visit(const struct walk *walk, char path[PATH_MAX], int depth)
{
	struct gpuio_member member = { path, has_file(path, "cntlid") };
	char pattern[PATH_MAX + 64];
	glob_t below = { };

	if (has_file(path, "partition"))
		*strrchr(path, '/') = '\0';
	/* A multipath drive's device is its subsystem, in which only controllers have an ID. */
	snprintf(pattern, sizeof(pattern), "%s/{slaves/*/dev,device/nvme*/cntlid}", path);
	member.is_end = member.is_controller || depth == MAX_DEPTH ||
			glob(pattern, GLOB_BRACE, NULL, &below);
	walk->fn(&member, walk->arg);
	for (size_t i = 0; i < below.gl_pathc; i++) {
		*strrchr(below.gl_pathv[i], '/') = '\0';
		if (realpath(below.gl_pathv[i], path))
			visit(walk, path, depth + 1);
	}
	globfree(&below);
}

void gpuio_walk_stack(dev_t device, void (*fn)(const struct gpuio_member *member, void *arg),
		      void *arg)
{
	char path[PATH_MAX];

	if (gpuio_block_path(device, path))
		visit(&(struct walk){ fn, arg }, path, 0);
}
