// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cgroups.h"
#include "format.h"
#include "sysfs.h"
#include "tool.h"

struct walk {
	void (*fn)(const char *path, uint64_t id, void *arg);
	void *arg;
	char path[PATH_MAX];
};

/* Each child adds a link. To list a cgroup's dozens of files takes five times as long. */
static bool has_children(int parent, const char *name)
{
	struct stat directory;

	return !fstatat(parent, name, &directory, 0) && directory.st_nlink > 2;
}

/* Closes @fd. */
static void descend(struct walk *walk, int fd, size_t length)
{
	DIR *directory = fdopendir(fd);
	const struct dirent *entry;

	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		const char *name = entry->d_name;
		size_t longer;

		if (entry->d_type != DT_DIR || !strcmp(name, ".") || !strcmp(name, ".."))
			continue;
		longer = length + 1 + strlen(name);
		if (longer >= PATH_MAX)
			continue;
		walk->path[length] = '/';
		memcpy(walk->path + length + 1, name, longer - length);
		walk->fn(walk->path, entry->d_ino, walk->arg);
		if (has_children(fd, name))
			descend(walk, openat(fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), longer);
	}
	closedir(directory);
}

void cgroups_walk(const char *top, void (*fn)(const char *path, uint64_t id, void *arg), void *arg)
{
	struct walk walk = { fn, arg };

	descend(&walk, gpuio_cgroup_open(top), 0);
}

bool cgroup_of_process(pid_t pid, char path[PATH_MAX])
{
	FILE *file = fopen(text_of("/proc/%d/cgroup", pid).s, "re");
	char line[PATH_MAX];

	*path = '\0';
	if (!file)
		return false;
	while (!*path && fgets(line, sizeof(line), file))
		sscanf(line, "0::%[^\n]", path);
	fclose(file);
	return *path;
}

bool cgroups_are_v1(void)
{
	return !sysfs_exists("/sys/fs/cgroup/cgroup.controllers") &&
	       (sysfs_exists("/sys/fs/cgroup/freezer") || sysfs_exists("/sys/fs/cgroup/systemd"));
}
