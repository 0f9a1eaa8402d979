/* SPDX-License-Identifier: GPL-2.0 */
/* What is read in a job's place. Each function is for look_as_job(), and sends notes. */
#ifndef GPUIO_INSPECT_H
#define GPUIO_INSPECT_H

#include <json-c/json.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/format.h"

/**
 * struct errand - What is known beforehand
 * @environment: the job's, as lines of NAME=VALUE
 * @notes: of earlier looks
 * @inner_pid: the PID that it knows; with 0, no log is looked for
 * @start_ms: when it began, since 1970
 */
struct errand {
	const char *environment;
	struct json_object *notes;
	pid_t inner_pid;
	int64_t start_ms;
};

/*
 * Takes a struct errand. Its notes are:
 * "mounts": its mountinfo;
 * "config.path", "config": the cufile.json that applies, and its text; "" if none does;
 * "config.ignored": why the one that the environment names does not apply;
 * "config.missing": a path in it that cuFile needs and does not find;
 * "log.path", "log.home", "log": see log.h; "log.directory": what is wrong with it;
 * "nvfs", "nvidia", "kfd", "rdma", "sys": what is wrong with those files, or "";
 * "udev", udev_key(): "missing", or what the database says of a device.
 */
void inspect_setup(const void *errand);

/* The same for "log.path" and "log" alone, if the log is where it was. */
void inspect_log(const void *errand);

/* Takes a pid_t. Notes "environment" and "directory", or "error". */
void inspect_process(const void *pid);

struct text udev_key(dev_t device);

#endif
