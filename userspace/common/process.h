/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says of a process. */
#ifndef GPUIO_PROCESS_H
#define GPUIO_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/**
 * struct mapping - an executable mapping of a file
 * @pid: the process
 * @start: its first address
 * @end: the address after its last
 * @offset: of @start in the file
 * @device: of the file; overlayfs and btrfs give stat() another
 * @inode: of the file
 * @path: as the process knows it; any bytes
 */
struct mapping {
	pid_t pid;
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	dev_t device;
	uint64_t inode;
	const char *path;
};

/*
 * A process that is gone or hidden has none. It blocks for as long as the process keeps
 * its address space locked.
 */
void process_mappings(pid_t pid, void (*fn)(const struct mapping *mapping, void *arg), void *arg);

/* After unshare --pid, /proc may still show another namespace's processes under our numbers. */
bool proc_is_ours(void);

/* Call @fn for a process and its descendants until it returns true. Returns whether it did. */
bool process_tree_find(pid_t pid, bool (*fn)(pid_t pid, void *arg), void *arg);

/* Whether @pid is @ancestor or below it. An orphan is not. */
bool process_descends_from(pid_t pid, pid_t ancestor);

/* An O_PATH descriptor of the mapped file, or -1. */
int mapping_open(const struct mapping *mapping);

/*
 * Who answers for a process: its owner or, in a user namespace, the user who made that,
 * since one person has many IDs there. (uid_t)-1 if it is gone.
 */
uid_t process_user(pid_t pid);

/* In ns on CLOCK_BOOTTIME, rounded down to a tick; 0 if it is gone. */
uint64_t process_start_time(pid_t pid);

/* The IDs by which it opens files. Returns false if it is gone. */
bool process_file_ids(pid_t pid, uid_t *uid, gid_t *gid);

/* The PID that it knows itself by. */
pid_t process_inner_pid(pid_t pid);

/* This process's, as its launcher has put it in the environment; or NULL. */
const char *own_rank(void);

#endif
