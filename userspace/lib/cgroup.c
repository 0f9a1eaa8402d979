// SPDX-License-Identifier: MIT
/* From a cgroup's path to its ID. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "conn.h"

/* Copy @path without the "0::" of /proc/PID/cgroup, doubled or final slashes and a line end. */
static int tidy(const char *path, char clean[PATH_MAX])
{
	size_t length = 0;

	if (!strncmp(path, "0::", 3))
		path += 3;
	if (!*path)
		return -ENOENT;
	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;
	for (; *path; path++)
		if (path[0] != '/' || path[1] != '/')
			clean[length++] = *path;
	while (length && strchr("/\r\n", clean[length - 1]))
		length--;
	clean[length] = '\0';
	return 0;
}

static int open_tidy(const char *path)
{
	/* The last is where systemd's hybrid layout has version 2. */
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/" };
	char full[PATH_MAX + 32];
	int err = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		struct statfs fs;
		int fd;

		snprintf(full, sizeof(full), "%s%s", roots[i], path);
		fd = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd < 0) {
			if (i && errno != ENOENT && errno != ENOTDIR)
				err = -errno;
			continue;
		}
		if (!fstatfs(fd, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC)
			return fd;
		close(fd);
	}
	return err;
}

int gpuio_cgroup_open(const char *path)
{
	char clean[PATH_MAX];

	return tidy(path, clean) ?: open_tidy(clean);
}

static int live_id(const char *path, uint64_t *id)
{
	int fd = open_tidy(path), err;
	struct stat directory;

	if (fd < 0)
		return fd;
	err = fstat(fd, &directory) ? -errno : 0;
	if (!err)
		*id = directory.st_ino;
	close(fd);
	return err;
}

/*
 * The module's paths start at the root of our cgroup namespace, which need not be that
 * of the mount, so a removed cgroup is sought below its nearest live ancestor.
 */
struct search {
	uint64_t ancestor;
	const char *rest;
	char path[2 * PATH_MAX];
	uint64_t id;
	uint64_t start_time;
};

static int consider(struct gpuio_record *record, void *arg)
{
	struct search *search = arg;
	const char *path = record->cgroup_path;

	if (record->cgroup_id == search->ancestor) {
		snprintf(search->path, sizeof(search->path), "%s/%s",
			 strcmp(path, "/") ? path : "", search->rest);
	} else if (*path && !strcmp(path, search->path) &&
		   record->start_time >= search->start_time) {
		search->id = record->cgroup_id;
		search->start_time = record->start_time;
	}
	return 0;
}

int gpuio_cgroup_find(struct gpuio *conn, const char *path, uint64_t *id)
{
	char clean[PATH_MAX] = "", ancestor[PATH_MAX];
	struct search search = { 0 };
	int err = tidy(path, clean) ?: live_id(clean, id);

	if (err != -ENOENT)
		return err ? gpuio_fail(conn, err, NULL) : 0;

	memcpy(ancestor, clean, sizeof(ancestor));
	while (err == -ENOENT && *ancestor) {
		char *slash = strrchr(ancestor, '/');

		search.rest = slash ? clean + (slash - ancestor) + 1 : clean;
		*(slash ?: ancestor) = '\0';
		err = live_id(ancestor, &search.ancestor);
	}
	if (!err) {
		err = gpuio_dump(conn, GPUIO_CGROUP, 0, GPUIO_ACCT_WANT_NO_COUNTERS, consider,
				 &search);
		if (err)
			return err;
	}
	if (!search.id)
		return gpuio_fail(conn, -ENOENT, "no such cgroup (v2), live or lately removed");
	*id = search.id;
	return 0;
}
