// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/process.h"
#include "common/tool.h"
#include "inspect.h"
#include "keys.h"
#include "surroundings.h"

#define VIEW_SECONDS	5

const char *surroundings_udev(const struct surroundings *job, dev_t device)
{
	return noted(job->notes, udev_key(device).s) ?: noted(job->notes, "udev");
}

/* The library reads its set-up once, so the first look is the truest. Only the log grows. */
static void merge(struct surroundings *job, struct json_object *notes)
{
	bool longer = strlen(noted(notes, "log") ?: "") >= strlen(noted(job->notes, "log") ?: "");
	bool had_config = noted(job->notes, "config.path");

	json_object_object_foreach(notes, key, value) {
		bool of_log = !strcmp(key, "log") || !strcmp(key, "log.path");

		if (had_config && (!strncmp(key, "config", 6) || !strcmp(key, "log.directory")))
			continue;
		if (!strcmp(key, "mounts"))
			mounts_parse(&job->mounts, json_object_get_string(value));
		else if (of_log ? longer : !noted(job->notes, key))
			json_object_object_add(job->notes, key, json_object_get(value));
	}
	if (had_config || !noted(job->notes, "config"))
		return;
	job->settings = settings_parse(noted(job->notes, "config"), &job->fault);
	if (job->settings)
		job->fault = keys_fault(job->settings);
	if (!*job->fault.s)
		job->fault = text_of("%s", noted(job->notes, "config.missing") ?: "");
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/* Its PID may be another's by now. The two clocks differ by the time spent suspended. */
static bool still_runs(const struct gpuio_record *process)
{
	uint64_t start = process->end_time ? 0 : process_start_time(process->pid);
	uint64_t awake = now(), slack = 20 * NS_PER_MS;

	return start && start + slack >= process->start_time &&
	       start <= process->start_time + (clock_ns(CLOCK_BOOTTIME) - awake) + slack;
}

static bool take_identity(struct job_view *view, pid_t pid)
{
	view->pid = pid;
	return process_file_ids(pid, &view->uid, &view->gid);
}

static struct surroundings *surroundings_new(void)
{
	struct surroundings *job = must(calloc(1, sizeof(*job)));

	job->api = GPUIO_NONE;
	job->notes = must(json_object_new_object());
	job->view.seconds = VIEW_SECONDS;
	return job;
}

void surroundings_free(struct surroundings *job)
{
	if (!job)
		return;
	free(job->environment);
	free(job->directory);
	mounts_parse(&job->mounts, NULL);
	json_object_put(job->settings);
	json_object_put(job->notes);
	free(job);
}

static bool any_fast(const struct gpuio_row *row)
{
	while (row && (row->path != GPUIO_ACCT_PATH_FASTPATH || !row->counters.bytes))
		row = row->next;
	return row;
}

/* Returns whether it could be entered, and still was that process afterwards. */
static bool look_at_job(struct surroundings *job, const struct gpuio_record *process,
			void (*look)(const void *arg))
{
	struct errand errand = {
		.environment = job->environment,
		.notes = job->notes,
		.inner_pid = process->setup->inner_pid,
		.start_ms = (clock_ns(CLOCK_REALTIME) - (now() - process->start_time)) / NS_PER_MS,
	};
	struct json_object *notes = look_as_job(&job->view, look, &errand);
	/* If it has ended meanwhile, nobody has its PID; otherwise it must be the same. */
	bool valid = noted(notes, "entered") &&
		     (!job->view.pid || still_runs(process) || !process_start_time(process->pid));

	if (valid)
		merge(job, notes);
	/* One wait is enough. */
	if (valid && !noted(notes, "done"))
		job->view.seconds = 0;
	json_object_put(notes);
	return valid;
}

struct surroundings *surroundings_examine(struct surroundings *job,
					  const struct gpuio_record *process)
{
	const struct gpuio_setup *setup = process->setup;
	const char *environment = setup ? setup->environment ?: "" : NULL;

	/* After an exec it is another program. */
	if (job && setup && job->environment && strcmp(job->environment, environment)) {
		surroundings_free(job);
		job = NULL;
	}
	job = job ?: surroundings_new();
	job->was_fast |= any_fast(process->stats) || any_fast(process->routes);
	if (!setup)
		return job;
	job->api = setup->api;
	job->flags = setup->flags;
	if (setup->flags & GPUIO_ACCT_SETUP_FLAGS_HIDDEN || !job->view.seconds)
		return job;
	if (!job->environment) {
		job->environment = must(strdup(environment));
		job->directory = must(strdup(setup->directory ?: ""));
		job->view.directory = job->directory;
	}

	if (still_runs(process) && take_identity(&job->view, process->pid) &&
	    look_at_job(job, process, inspect_setup))
		return job;
	job->view.pid = 0;
	job->view.uid = process->uid;
	job->view.gid = setup->gid;
	if (setup->flags & GPUIO_ACCT_SETUP_FLAGS_SAME_MOUNTS)
		look_at_job(job, process, inspect_setup);
	else if (*(noted(job->notes, "log.home") ?: ""))
		look_at_job(job, process, inspect_log);
	return job;
}

static int read_process(struct surroundings *job, pid_t pid)
{
	struct job_view self = { 0, geteuid(), getegid(), "", VIEW_SECONDS };
	struct json_object *notes = look_as_job(&self, inspect_process, &pid);
	int err = noted(notes, "directory") ? 0 : -atoi(noted(notes, "error") ?: "0") ?: -ETIMEDOUT;

	if (!err) {
		job->environment = must(strdup(noted(notes, "environment")));
		job->directory = must(strdup(noted(notes, "directory")));
	}
	json_object_put(notes);
	return err;
}

static int read_self(struct surroundings *job)
{
	size_t length;
	FILE *lines = must(open_memstream(&job->environment, &length));

	for (char **variable = environ; *variable; variable++)
		if (!strchr(*variable, '\n'))
			fprintf(lines, "%s\n", *variable);
	fclose(lines);
	job->directory = getcwd(NULL, 0) ?: must(strdup(""));
	job->view.uid = geteuid();
	job->view.gid = getegid();
	return 0;
}

int surroundings_of(pid_t pid, struct surroundings **result)
{
	struct surroundings *job = surroundings_new();
	struct errand errand = { .notes = job->notes };
	struct json_object *notes;
	int err;

	*result = job;
	if (pid && !take_identity(&job->view, pid))
		return -ESRCH;
	err = pid ? read_process(job, pid) : read_self(job);
	if (err)
		return err;
	job->view.directory = job->directory;
	errand.environment = job->environment;
	if (pid) {
		uint64_t age = clock_ns(CLOCK_BOOTTIME) - process_start_time(pid);

		errand.inner_pid = process_inner_pid(pid);
		errand.start_ms = (clock_ns(CLOCK_REALTIME) - age) / NS_PER_MS;
	}
	notes = look_as_job(&job->view, inspect_setup, &errand);
	merge(job, notes);
	err = noted(notes, "done") ? 0 : noted(notes, "entered") ? -ETIMEDOUT : -EPERM;
	json_object_put(notes);
	return err;
}
