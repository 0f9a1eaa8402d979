// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/nsfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base.h"
#include "process.h"
#include "sysfs.h"

#define EXECUTABLE_MAPPING	"%" SCNx64 "-%" SCNx64 " %*2cx%*c %" SCNx64 " %x:%x %" SCNu64 " %n"

static int proc_open(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* The one byte that the kernel escapes in a path is the newline. */
static void unescape(char *path)
{
	path[strcspn(path, "\n")] = '\0';
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

void process_mappings(pid_t pid, void (*fn)(const struct mapping *mapping, void *arg), void *arg)
{
	FILE *maps = fdopen(proc_open(pid, "maps"), "r");
	struct mapping mapping = { .pid = pid };
	unsigned int major, minor;
	char *line = NULL;
	size_t size;

	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0) {
		int path = 0;

		if (sscanf(line, EXECUTABLE_MAPPING,
			   &mapping.start, &mapping.end, &mapping.offset, &major, &minor,
			   &mapping.inode, &path) != 6 || line[path] != '/')
			continue;
		unescape(line + path);
		mapping.device = makedev(major, minor);
		mapping.path = line + path;
		fn(&mapping, arg);
	}
	free(line);
	fclose(maps);
}

bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && atoi(self) == getpid();
}

bool process_tree_find(pid_t pid, bool (*fn)(pid_t pid, void *arg), void *arg)
{
	bool found = fn(pid, arg);
	char pattern[64];
	glob_t lists;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/children", pid);
	if (found || glob(pattern, GLOB_NOSORT, NULL, &lists))
		return found;
	for (size_t i = 0; !found && i < lists.gl_pathc; i++) {
		FILE *children = fopen(lists.gl_pathv[i], "re");

		if (!children)
			continue;
		while (!found && fscanf(children, "%d", &pid) == 1)
			found = process_tree_find(pid, fn, arg);
		fclose(children);
	}
	globfree(&lists);
	return found;
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
	while (pid > 0 && pid != ancestor)
		pid = sysfs_value("PPid:", "/proc/%d/status", pid);
	return pid > 0;
}

/*
 * map_files leads to the very file, in whatever namespace, even if it was
 * deleted or its name now means another. A caller without privilege, who can
 * only report, has to go by the name.
 */
int mapping_open(const struct mapping *mapping)
{
	char path[PATH_MAX + 32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
		 mapping->pid, mapping->start, mapping->end);
	fd = open(path, O_PATH | O_CLOEXEC);
	if (fd >= 0 || errno != EPERM)
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/root%s", mapping->pid, mapping->path);
	return open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* The owner of /proc/PID would be root for any process that is not dumpable. */
static uid_t real_user(pid_t pid)
{
	FILE *status = fdopen(proc_open(pid, "status"), "r");
	uid_t user = -1;
	char line[256];

	if (!status)
		return user;
	while (fgets(line, sizeof(line), status))
		if (sscanf(line, "Uid: %u", &user) == 1)
			break;
	fclose(status);
	return user;
}

uid_t process_user(pid_t pid)
{
	int space = proc_open(pid, "ns/user");
	uid_t maker = 0, owner;

	/* The outermost maker but root: a container that root made may hold many people. */
	while (space >= 0) {
		int parent = ioctl(space, NS_GET_PARENT);

		if (parent >= 0 && !ioctl(space, NS_GET_OWNER_UID, &owner) && owner)
			maker = owner;
		close(space);
		space = parent;
	}
	return maker ?: real_user(pid);
}

uint64_t process_start_time(pid_t pid)
{
	int fd = proc_open(pid, "stat");
	char *text = read_text(fd, 0, 1024), *field = strrchr(text, ')');
	uint64_t ticks;

	for (int i = 0; field && i < 20; i++)
		field = strchr(field + 1, ' ');
	ticks = field ? strtoull(field, NULL, 10) : 0;
	free(text);
	close(fd);
	return ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

/* What a setuid program may read, its user may not. */
static bool read_id(pid_t pid, const char *key, unsigned int *id)
{
	unsigned int real, files;
	char text[SYSFS_TEXT];

	sysfs_field(text, key, "/proc/%d/status", pid);
	if (sscanf(text, "%u %*u %*u %u", &real, &files) != 2)
		return false;
	*id = real ?: files;
	return true;
}

bool process_file_ids(pid_t pid, uid_t *uid, gid_t *gid)
{
	return read_id(pid, "Uid:", uid) && read_id(pid, "Gid:", gid);
}

/* The last of its PIDs is the one that it knows. */
pid_t process_inner_pid(pid_t pid)
{
	char text[SYSFS_TEXT];

	if (!sysfs_field(text, "NSpid:", "/proc/%d/status", pid))
		return pid;
	return atoi(strrchr(text, '\t') ?: text);
}

/* torchrun's comes first, since it runs within one of Slurm's or MPI's ranks. */
const char *own_rank(void)
{
	static const char *const variables[] = {
		"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (getenv(variables[i]))
			return getenv(variables[i]);
	return NULL;
}
