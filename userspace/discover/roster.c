// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/cgroups.h"
#include "common/format.h"
#include "common/sysfs.h"
#include "containers.h"
#include "roster.h"

/* A link's time is when its container was last seen. */
#define KEEP_SECONDS	86400

bool roster_is_wanted(void)
{
	return !access(ROSTER, W_OK);
}

/*
 * Leave the directory to root and the module's reader group, which can change at any time.
 * Returns whether names may be put there.
 */
static bool restrict_to_readers(void)
{
	struct stat status;
	long readers;
	mode_t mode;
	gid_t group;

	if (!roster_is_wanted() || stat(ROSTER, &status))
		return false;
	readers = sysfs_number("/sys/module/gpuio_acct/parameters/reader_gid");
	mode = readers < 0 ? 0700 : 0750;
	group = readers < 0 ? 0 : readers;
	if (status.st_gid == group && (status.st_mode & ALLPERMS) == mode)
		return true;
	if (!chmod(ROSTER, 0700) && !chown(ROSTER, 0, group) && !chmod(ROSTER, mode))
		return true;
	perror(ROSTER);
	return false;
}

static void add(const char *path, __attribute__((unused)) uint64_t id,
		__attribute__((unused)) void *arg)
{
	struct identity identity;
	struct text link;

	identity_of_path(path, &identity);
	if (!*identity.container.text || *identity.pod.text || identity.slice_user > 0)
		return;
	link = text_of(ROSTER "/%s", identity.container.text);
	if (utimensat(AT_FDCWD, link.s, NULL, AT_SYMLINK_NOFOLLOW) && container_name(&identity) &&
	    symlink(identity.container_name, link.s))
		perror(link.s);
}

static void forget_old(void)
{
	DIR *directory = opendir(ROSTER);
	const struct dirent *entry;
	struct stat link;

	if (!directory)
		return;
	while ((entry = readdir(directory)))
		if (!fstatat(dirfd(directory), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) &&
		    S_ISLNK(link.st_mode) && link.st_mtime + KEEP_SECONDS < time(NULL))
			unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
}

static time_t last_round;

void roster_add_all(void)
{
	if (!restrict_to_readers())
		return;
	last_round = time(NULL);
	cgroups_walk("/", add, NULL);
	forget_old();
}

void roster_add(pid_t pid)
{
	static pid_t previous;
	char path[PATH_MAX];

	/* A program maps many files as it starts. */
	if (pid == previous)
		return;
	previous = pid;
	if (time(NULL) > last_round + KEEP_SECONDS / 24)
		roster_add_all();
	else if (restrict_to_readers() && cgroup_of_process(pid, path))
		add(path, 0, NULL);
}
