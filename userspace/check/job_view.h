/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a job's files: in its root, with its rights, and in a child that can be given up on. */
#ifndef GPUIO_JOB_VIEW_H
#define GPUIO_JOB_VIEW_H

#include <json-c/json.h>
#include <stdbool.h>
#include <sys/types.h>

/**
 * struct job_view - Through whose eyes to look
 * @pid: a process whose root, mounts and groups to take, or 0 for the caller's root and mounts
 * @uid: whose rights to take. Only root can take another user's.
 * @gid: likewise
 * @directory: where relative paths begin
 * @seconds: how long to wait
 */
struct job_view {
	pid_t pid;
	uid_t uid;
	gid_t gid;
	const char *directory;
	int seconds;
};

/*
 * Run @fn in a child. Returns an object with a string for each send_note() that came in time.
 * "entered" says that @fn began, and "done" that it ended.
 */
struct json_object *look_as_job(const struct job_view *view, void (*fn)(const void *arg),
				const void *arg);

/* A note's text, or NULL. @notes may be NULL. */
const char *noted(struct json_object *notes, const char *key);

/* The rest is for that child. */
__attribute__((format(printf, 2, 3)))
void send_note(const char *key, const char *format, ...);

/* The job's mountinfo, as it is now. */
const char *mount_table_of_job(void);

/* An O_PATH descriptor, or -1 and errno. No link leads out of the view's root. */
int find_as_job(const char *path, int flags);

/* Open what find_as_job() found. */
int open_found(int found, int flags);

/* Whether that is a regular file, and not one of the kernel's. */
bool is_plain_file(int found);

/* Open such a file for reading. */
int open_as_job(const char *path);

#endif
