// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "job_view.h"

#define NOTES_FD	3
#define MAX_NOTES	(8 << 20)
#define MAX_MOUNT_TABLE	(4 << 20)
#define MAX_GROUPS	1024
#define MAX_STUCK	16

/* The child's. */
static const struct job_view *current_view;
static int root, mount_table;

/* Children that were killed, but that a filesystem has not let go. */
static pid_t stuck[MAX_STUCK];

const char *noted(struct json_object *notes, const char *key)
{
	return json_object_get_string(json_object_object_get(notes, key));
}

void send_note(const char *key, const char *format, ...)
{
	va_list arguments;

	dprintf(NOTES_FD, "%s%c", key, 0);
	va_start(arguments, format);
	vdprintf(NOTES_FD, format, arguments);
	va_end(arguments);
	dprintf(NOTES_FD, "%c", 0);
}

const char *mount_table_of_job(void)
{
	return read_text(mount_table, 0, MAX_MOUNT_TABLE);
}

int find_as_job(const char *path, int flags)
{
	struct open_how how = {
		.flags = O_PATH | flags,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	const char *start = *path == '/' ? "" : current_view->directory;
	char whole[PATH_MAX];
	int fd, tries = 8;

	errno = ENOENT;
	if (!*path || (*path != '/' && *start != '/'))
		return -1;
	errno = ENAMETOOLONG;
	if (snprintf(whole, sizeof(whole), "%s/%s", start, path) >= (int)sizeof(whole))
		return -1;
	/* Our own root needs no confinement. */
	if (!current_view->pid)
		return open(whole, how.flags);
	/* Any rename on the machine makes a look-up with ".." ask for another try. */
	do
		fd = syscall(SYS_openat2, root, whole, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && --tries);
	return fd;
}

int open_found(int found, int flags)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", found);
	return open(link, flags | O_NONBLOCK | O_NOCTTY);
}

/* Reading in /proc or /sys can have effects, and /proc/self would be ours. */
bool is_plain_file(int found)
{
	struct statfs filesystem;
	struct stat status;

	return !fstat(found, &status) && S_ISREG(status.st_mode) && !fstatfs(found, &filesystem) &&
	       filesystem.f_type != PROC_SUPER_MAGIC && filesystem.f_type != SYSFS_MAGIC &&
	       filesystem.f_type != TRACEFS_MAGIC && filesystem.f_type != DEBUGFS_MAGIC;
}

int open_as_job(const char *path)
{
	int found = find_as_job(path, 0), fd = -1, error = EINVAL;

	if (found < 0)
		return -1;
	if (is_plain_file(found)) {
		fd = open_found(found, O_RDONLY);
		error = errno;
	}
	close(found);
	errno = error;
	return fd;
}

static size_t read_groups(int process, gid_t *groups)
{
	char *status = read_text(openat(process, "status", O_RDONLY), 0, 1 << 16);
	char *line = strstr(status, "\nGroups:");
	size_t count = 0;
	int length;

	for (line = line ? line + strlen("\nGroups:") : "";
	     count < MAX_GROUPS && sscanf(line, "%u%n", &groups[count], &length) == 1;
	     line += length)
		count++;
	return count;
}

static bool take_rights(const struct job_view *view, int process)
{
	gid_t groups[MAX_GROUPS];

	if (view->uid == geteuid())
		return true;
	return !geteuid() && !setgroups(view->pid ? read_groups(process, groups) : 0, groups) &&
	       !setresgid(view->gid, view->gid, view->gid) &&
	       !setresuid(view->uid, view->uid, view->uid);
}

static void enter(const struct job_view *view, int pipe, pid_t parent)
{
	char path[32];
	int process;

	/* If it gets stuck, it must not keep a pipeline or a connection of ours open. */
	dup2(pipe, NOTES_FD);
	closefrom(NOTES_FD + 1);
	for (int fd = 0; fd < NOTES_FD; fd++)
		close(fd);
	snprintf(path, sizeof(path), "/proc/%d", view->pid ?: parent);
	process = open(path, O_PATH);
	if (process < 0 && !view->pid)
		process = open("/proc/self", O_PATH);
	root = view->pid ? openat(process, "root", O_PATH) : open("/", O_PATH);
	if (root < 0 || chdir("/"))
		_exit(1);
	mount_table = openat(process, "mountinfo", O_RDONLY);
	if (!take_rights(view, process))
		_exit(1);
	current_view = view;
	send_note("entered", "yes");
}

/* Returns whether the child closed the pipe, which it does by exiting. */
static bool receive(int pipe, int seconds, struct json_object *notes)
{
	int64_t deadline = now_ms() + seconds * 1000, left;
	struct pollfd ready = { pipe, POLLIN };
	char *text = must(malloc(MAX_NOTES));
	size_t length = 0;
	ssize_t got = 1;

	while (got > 0 && length < MAX_NOTES && (left = deadline - now_ms()) > 0) {
		if (poll(&ready, 1, left) <= 0)
			continue;
		got = read(pipe, text + length, MAX_NOTES - length);
		length += got > 0 ? got : 0;
	}
	for (char *key = text, *end = text + length, *value, *last;
	     (value = memchr(key, 0, end - key)) && (last = memchr(value + 1, 0, end - value - 1));
	     key = last + 1)
		json_object_object_add(notes, key, json_object_new_string(value + 1));
	free(text);
	return !got;
}

/* Returns a place for one more, or NULL. */
static pid_t *reap_stuck(void)
{
	pid_t *place = NULL;

	for (pid_t *pid = stuck; pid < stuck + MAX_STUCK; pid++) {
		if (*pid && waitpid(*pid, NULL, WNOHANG))
			*pid = 0;
		if (!*pid)
			place = pid;
	}
	return place;
}

struct json_object *look_as_job(const struct job_view *view, void (*fn)(const void *arg),
				const void *arg)
{
	struct json_object *notes = must(json_object_new_object());
	pid_t *place = reap_stuck(), parent = getpid(), child;
	int ends[2];

	if (!place || pipe2(ends, O_CLOEXEC))
		return notes;
	child = fork();
	if (!child) {
		enter(view, ends[1], parent);
		fn(arg);
		send_note("done", "yes");
		_exit(0);
	}
	close(ends[1]);
	if (child > 0) {
		bool exiting = receive(ends[0], view->seconds, notes);

		if (!exiting)
			kill(child, SIGKILL);
		/* Closing a file of FUSE can block even an exit. */
		for (int tries = 0; !waitpid(child, NULL, WNOHANG); usleep(1000)) {
			if (++tries == 200) {
				*place = child;
				break;
			}
		}
	}
	close(ends[0]);
	return notes;
}
