// SPDX-License-Identifier: GPL-2.0
/*
 * --follow and --follow-names: sleeps until the kernel tells of a new mapping, module, driver
 * or CPU.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "attach.h"
#include "cache.h"
#include "gpus.h"
#include "ring.h"
#include "roster.h"
#include "search.h"

/* Lets records gather, so that a busy machine wakes us at most 50 times a second. */
#define GATHER_US	20000
#define KERNEL_UEVENTS	1

enum { SIGNALS, UEVENTS, RINGS };

struct follower {
	const struct attach_options *options;
	struct search search;
	bool probes;
	bool loaded;
	int cpus;
	struct ring *rings;
	struct pollfd *fds;
};

static void tell(const struct finding *finding, void *arg)
{
	const struct follower *follower = arg;

	if (finding->verdict == VERDICT_ATTACHED || finding->error == -ENOPKG)
		return;
	if (follower->options->json) {
		struct json_object *line = finding_json(finding);

		put_number(line, "schema", 1);
		report_end(line, true);
	} else {
		finding_print(finding);
	}
	finding_warn(finding);
}

/* A ring falls silent for good when its CPU goes offline. */
static int open_rings(struct follower *follower, bool wanted)
{
	for (int cpu = 0; cpu < follower->cpus; cpu++) {
		int err;

		ring_close(&follower->rings[cpu]);
		err = wanted ? ring_open(&follower->rings[cpu], cpu) : -ENODEV;
		follower->rings[cpu].on_mapping = roster_add;
		follower->fds[RINGS + cpu].fd = err ? -1 : follower->rings[cpu].fd;
		if (err && err != -ENODEV)
			return failure(err, "perf_event_open", strerror(-err));
	}
	return 0;
}

static void look_at_everyone(struct follower *follower)
{
	if (follower->probes) {
		search_add(&follower->search, &(struct lead){ .kind = LEAD_INSTALLED });
		search_add_processes(&follower->search, LEAD_NAMED);
		search_add_processes(&follower->search, LEAD_UNNAMED);
	}
	roster_add_all();
}

/* Returns an exit status. With @afresh, mappings may have gone unheard. */
static int catch_up(struct follower *follower, bool afresh)
{
	struct gpuio *conn;
	int err = connect_privileged(&conn);
	int status;

	if (err && err != -ENOPKG)
		return connect_failed(err);
	if (!err)
		gpus_announce(conn);
	gpuio_close(conn);
	if (!afresh && follower->loaded == !err)
		return 0;

	follower->loaded = !err;
	status = open_rings(follower, follower->loaded && (follower->probes || roster_is_wanted()));
	if (!status && follower->loaded)
		look_at_everyone(follower);
	if (!status && !follower->options->json)
		puts(follower->loaded ? "following" : "waiting for gpuio_acct to be loaded");
	return status;
}

static bool begins(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* A uevent begins with ACTION@PATH. It only makes us look, so who sent it does not matter. */
static int read_uevents(struct follower *follower)
{
	bool afresh = false, drivers = false;
	int fd = follower->fds[UEVENTS].fd;
	char text[256];

	for (;;) {
		ssize_t size = recv(fd, text, sizeof(text) - 1, MSG_DONTWAIT);

		if (size < 0 && errno != ENOBUFS)
			return afresh || drivers ? catch_up(follower, afresh) : 0;
		text[size < 0 ? 0 : size] = '\0';
		afresh |= size < 0 || !strcmp(text, "add@/module/gpuio_acct") ||
			  begins(text, "online@/devices/system/cpu/");
		drivers |= strstr(text, "@/module/") || begins(text, "bind@/devices/pci");
	}
}

static void read_rings(struct follower *follower)
{
	struct lead lead, last = {};
	bool lost = false;

	for (int cpu = 0; cpu < follower->cpus; cpu++) {
		struct ring *ring = &follower->rings[cpu];
		int err;

		while (ring->page && (err = ring_next(ring, &lead)) != -EAGAIN) {
			lost |= err;
			if (err || !follower->probes ||
			    (lead.pid == last.pid && lead.kind == last.kind))
				continue;
			search_add(&follower->search, &lead);
			last = lead;
		}
	}
	if (lost)
		look_at_everyone(follower);
}

static int listen_to_kernel(struct follower *follower)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	struct pollfd *fds = follower->fds;
	sigset_t signals;

	for (int i = 0; i < RINGS + follower->cpus; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fds[SIGNALS].fd = signalfd(-1, &signals, SFD_CLOEXEC);
	fds[UEVENTS].fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
	if (fds[SIGNALS].fd < 0 || fds[UEVENTS].fd < 0 ||
	    bind(fds[UEVENTS].fd, (struct sockaddr *)&address, sizeof(address)))
		return failure(-errno, "listening to the kernel", strerror(errno));
	return 0;
}

int attach_follow(const struct attach_options *options, bool probes)
{
	int cpus = ring_cpus(), status;
	struct follower follower = {
		.options = options,
		.search = {
			.allow_remote = options->allow_remote,
			.pace_ms = RING_PACE_MS,
			.persistence = SEARCH_FOR_EVER,
			.report = tell,
			.arg = &follower,
		},
		.probes = probes,
		.cpus = cpus,
		.rings = calloc(cpus, sizeof(*follower.rings)),
		.fds = calloc(RINGS + cpus, sizeof(*follower.fds)),
	};

	setvbuf(stdout, NULL, _IOLBF, 0);
	cache_init();
	if (follower.rings && follower.fds)
		status = listen_to_kernel(&follower) ?: catch_up(&follower, true);
	else
		status = failure(-ENOMEM, "following", strerror(ENOMEM));
	while (!status) {
		search_step(&follower.search, follower.fds, RINGS + cpus);
		if (follower.fds[SIGNALS].revents)
			break;
		usleep(GATHER_US);
		status = read_uevents(&follower);
		read_rings(&follower);
	}
	free(follower.rings);
	free(follower.fds);
	return status;
}
