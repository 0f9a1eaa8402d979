// SPDX-License-Identifier: GPL-2.0
/*
 * Probes for a launched command alone. A helper process attaches the libraries that the command
 * is likely to load before it starts, and any other soon after it is mapped. The command is never
 * held or traced, so the first calls into such a library can go uncounted; its bytes cannot.
 *
 * The helper hears of the whole machine's mappings and picks the command's. Perf events that
 * followed the command would be copied, one for each CPU, into every thread that it starts.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach.h"
#include "cache.h"
#include "common/process.h"
#include "gpus.h"
#include "ring.h"
#include "search.h"

/* The helper writes a byte here when the command may start, and ends at the end of file. */
#define LAUNCHER_FD	3
/* Lets records gather on a busy machine. */
#define GATHER_US	2000

/**
 * struct helper - its state
 * @search: for the job
 * @root: the command's first process
 * @cpus: how many there can be
 * @rings: by CPU
 * @fds: theirs, and after them LAUNCHER_FD
 */
struct helper {
	struct search search;
	pid_t root;
	int cpus;
	struct ring *rings;
	struct pollfd *fds;
};

/* A library that is only installed may be nothing to this command. */
static void tell_trouble(const struct finding *finding, void *arg __attribute__((__unused__)))
{
	if (finding->lead.kind == LEAD_INSTALLED)
		return;
	if (finding_is_trouble(finding) && finding->error != -ENOPKG)
		finding_print(finding);
	if (finding->verdict == VERDICT_ADDED)
		finding_warn(finding);
}

static bool look_at_process(pid_t pid, void *search)
{
	search_add(search, &(struct lead){ .kind = LEAD_NAMED, .pid = pid });
	search_add(search, &(struct lead){ .kind = LEAD_UNNAMED, .pid = pid });
	return false;
}

static void read_rings(struct helper *helper)
{
	bool lost = false, ours = false;
	struct lead lead;
	pid_t last = 0;
	int err;

	for (int cpu = 0; cpu < helper->cpus; cpu++) {
		struct ring *ring = &helper->rings[cpu];

		while (ring->page && (err = ring_next(ring, &lead)) != -EAGAIN) {
			lost |= err;
			if (err)
				continue;
			if (lead.pid != last)
				ours = process_descends_from(lead.pid, helper->root);
			last = lead.pid;
			if (ours)
				search_add(&helper->search, &lead);
		}
	}
	if (lost)
		process_tree_find(helper->root, look_at_process, &helper->search);
}

static int open_rings(struct helper *helper)
{
	for (int cpu = 0; cpu < helper->cpus; cpu++) {
		int err = proc_is_ours() ? ring_open(&helper->rings[cpu], cpu) : -ESRCH;

		if (err && err != -ENODEV)
			return failure(err, "cannot follow the command's libraries",
				       strerror(-err));
		helper->fds[cpu] = (struct pollfd){ helper->rings[cpu].fd, POLLIN };
	}
	helper->fds[helper->cpus] = (struct pollfd){ LAUNCHER_FD, POLLIN };
	return 0;
}

static void help(const struct attach_options *options, const struct attach_launch *launch,
		 pid_t child, const char *command)
{
	int cpus = ring_cpus();
	struct helper helper = {
		.search = {
			.job = launch->job,
			.allow_remote = options->allow_remote,
			.report = tell_trouble,
		},
		.root = child,
		.cpus = cpus,
		.rings = must(calloc(cpus, sizeof(*helper.rings))),
		.fds = must(calloc(cpus + 1, sizeof(*helper.fds))),
	};

	search_add(&helper.search, &(struct lead){ .kind = LEAD_COMMAND, .path = command });
	search_add(&helper.search, &(struct lead){ .kind = LEAD_INSTALLED });
	search_finish(&helper.search);
	if (open_rings(&helper) || write(LAUNCHER_FD, "", 1) < 0)
		return;

	helper.search.pace_ms = RING_PACE_MS;
	helper.search.persistence = SEARCH_FOR_EVER;
	while (!helper.fds[cpus].revents) {
		search_step(&helper.search, helper.fds, cpus + 1);
		read_rings(&helper);
		usleep(GATHER_US);
	}
	search_cancel(&helper.search);
}

/* It must keep neither the launcher's watch alive, nor the command's pipes open. */
static void keep_only(int launcher)
{
	dup2(launcher, LAUNCHER_FD);
	dup2(open("/dev/null", O_RDWR), STDIN_FILENO);
	dup2(STDIN_FILENO, STDOUT_FILENO);
	closefrom(LAUNCHER_FD + 1);
}

void attach_launch_start(const struct attach_options *options, struct attach_launch *launch,
			 pid_t child, const char *command)
{
	int ends[2];
	char ready;

	if (!launch->job || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	gpus_announce(launch->conn);
	launch->helper = fork();
	if (!launch->helper) {
		keep_only(ends[1]);
		help(options, launch, child, command);
		_exit(0);
	}
	close(ends[1]);
	launch->socket = ends[0];
	while (read(launch->socket, &ready, 1) < 0 && errno == EINTR)
		;
}

void attach_launch_stop(const struct attach_launch *launch)
{
	if (!launch->helper)
		return;
	close(launch->socket);
	if (launch->helper > 0 && !kill(launch->helper, SIGCONT))
		waitpid(launch->helper, NULL, 0);
	attach_remove_job(launch->conn, launch->job);
}
