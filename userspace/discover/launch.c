// SPDX-License-Identifier: GPL-2.0
/*
 * Watch a command's libraries from their first call, leaving its environment,
 * seccomp state and debuggability alone.
 *
 * The kernel reports each mapping at once. One real-time process, the sentry,
 * waits on the CPU that made the last, and so usually runs before mmap() returns;
 * if the command has moved, it runs within a wake-up, long before the loader is
 * done. If the file has a library's name, it holds the caller until the probes are
 * in. Should any of that fail, they come a little later and coverage says partial.
 *
 * While the sentry is busy, the command runs. So all other files are left to a
 * searcher in another process.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach.h"
#include "cache.h"
#include "gpus.h"
#include "ring.h"
#include "search.h"

/* A helper's end of the pipe of leads. The command starts when READY_FD is closed. */
#define LEADS_FD		3
#define READY_FD		4
#define REMEMBER_SECONDS	3600
#define MAX_HELD		64

/**
 * struct sentry - the process that holds threads
 * @search: for the files that they are held for
 * @cpus: how many there can be
 * @cpu: the one that it waits on
 * @rings: by CPU
 * @fds: theirs, and after them the signal to end
 * @held_count: entries in @held
 * @held: the threads, with their wait statuses
 */
struct sentry {
	struct search search;
	int cpus;
	int cpu;
	struct ring *rings;
	struct pollfd *fds;
	size_t held_count;
	struct held {
		struct ring_event event;
		int status;
	} held[MAX_HELD];
};

static void tell_trouble(const struct finding *finding, void *arg __attribute__((__unused__)))
{
	if (finding_is_trouble(finding) && finding->error != -ENOPKG)
		finding_print(finding);
	if (finding->verdict == VERDICT_ADDED)
		finding_warn(finding);
}

static struct search new_search(bool allow_remote)
{
	return (struct search){ .allow_remote = allow_remote, .report = tell_trouble };
}

/* Unlike SIGSTOP this is unseen by the parent, and ends if we die. Returns a wait status or 0. */
static int hold(pid_t tid)
{
	int status;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
		return 0;
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	return waitpid(tid, &status, __WALL) == tid && WIFSTOPPED(status) ? status : 0;
}

static void release(pid_t tid, int status)
{
	/* A stop that is no ptrace event took a signal, which has to be handed on. */
	long signal = status >> 16 ? 0 : WSTOPSIG(status);

	/* If it was killed meanwhile, its parent hears of that only after us. */
	if (ptrace(PTRACE_DETACH, tid, NULL, signal))
		waitpid(tid, NULL, __WALL);
}

static int give_up(int err)
{
	return failure(err, "cannot follow the command's libraries", strerror(-err));
}

static void hand_over(const struct lead *lead)
{
	if (write(LEADS_FD, lead, sizeof(*lead)) < 0 && errno != EPIPE)
		_exit(give_up(-errno));
}

/* Every signal is blocked. */
static struct pollfd end_signal(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	return (struct pollfd){ .fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN };
}

static void move_to(int cpu)
{
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	cpu_set_t *cpus = must(CPU_ALLOC(cpu + 1));

	CPU_ZERO_S(size, cpus);
	CPU_SET_S(cpu, size, cpus);
	sched_setaffinity(0, size, cpus);
	CPU_FREE(cpus);
}

static void hold_for_probes(struct sentry *sentry, struct ring_event *event)
{
	int status = sentry->held_count < MAX_HELD ? hold(event->tid) : 0;

	event->lead.held = status;
	search_add(&sentry->search, &event->lead);
	if (status)
		sentry->held[sentry->held_count++] = (struct held){ *event, status };
}

static void release_all(struct sentry *sentry)
{
	while (sentry->held_count) {
		const struct held *held = &sentry->held[--sentry->held_count];

		cache_put(FACT_HELD, held->event.file, 0, REMEMBER_SECONDS);
		release(held->event.tid, held->status);
	}
}

/* Returns whether the ring had news. */
static bool read_ring(struct sentry *sentry, int cpu)
{
	struct ring *ring = &sentry->rings[cpu];
	bool news = sentry->fds[cpu].revents & POLLIN;
	struct ring_event event;
	int err;

	if (sentry->fds[cpu].revents & POLLHUP)
		sentry->fds[cpu].fd = -1;
	while (ring->page && (err = ring_next(ring, &event)) != -EAGAIN) {
		if (err)
			hand_over(&(struct lead){ .kind = LEAD_NAMED });
		else if (event.lead.kind == LEAD_UNNAMED || cache_has(FACT_HELD, event.file, 0))
			hand_over(&event.lead);
		else
			hold_for_probes(sentry, &event);
	}
	return news;
}

static void stand_guard(struct sentry *sentry)
{
	while (!sentry->fds[sentry->cpus].revents) {
		int latest = sentry->cpu;

		search_step(&sentry->search, sentry->fds, sentry->cpus + 1);
		for (int cpu = 0; cpu < sentry->cpus; cpu++)
			if (read_ring(sentry, cpu))
				latest = cpu;
		if (latest != sentry->cpu)
			move_to(latest);
		sentry->cpu = latest;
		if (search_is_idle(&sentry->search))
			release_all(sentry);
	}
	release_all(sentry);
	search_cancel(&sentry->search);
}

static void run_sentry(const struct attach_options *options, pid_t child)
{
	struct sentry sentry = { new_search(options->allow_remote), ring_cpus(), .cpu = -1 };
	struct sched_param lowest = { .sched_priority = 1 };

	sentry.rings = must(calloc(sentry.cpus, sizeof(*sentry.rings)));
	sentry.fds = must(calloc(sentry.cpus + 1, sizeof(*sentry.fds)));
	for (int cpu = 0; cpu < sentry.cpus; cpu++) {
		int err = ring_open(&sentry.rings[cpu], child, cpu);

		if (err && err != -ENODEV)
			_exit(give_up(err));
		sentry.fds[cpu] = (struct pollfd){ .fd = sentry.rings[cpu].fd, .events = POLLIN };
	}
	sentry.fds[sentry.cpus] = end_signal();

	/* If it had to wait for its own code to be read in, the command would run on. */
	mlockall(MCL_CURRENT);
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest);
	close(READY_FD);
	stand_guard(&sentry);
}

/* A lead without a PID stands for every process. */
static void run_searcher(const struct attach_options *options)
{
	struct search search = new_search(options->allow_remote);
	struct pollfd fds[] = { { .fd = LEADS_FD, .events = POLLIN }, end_signal() };
	struct lead leads[64];
	ssize_t size;

	close(READY_FD);
	search.pace_ms = RING_PACE_MS;
	while (!(fds[0].revents & POLLHUP) && !fds[1].revents) {
		search_step(&search, fds, ARRAY_SIZE(fds));
		size = fds[0].revents & POLLIN ? read(LEADS_FD, leads, sizeof(leads)) : 0;
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*leads); i++) {
			if (leads[i].pid)
				search_add(&search, &leads[i]);
			else
				search_add_processes(&search, leads[i].kind);
		}
	}
	search_cancel(&search);
}

/* As fork(). The terminal's signals are for the command. */
static pid_t fork_helper(int leads, int ready)
{
	pid_t parent = getpid(), helper = fork();
	sigset_t all;

	if (helper)
		return helper;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(0);
	/* Out of the way of the first dup2(). */
	ready = fcntl(ready, F_DUPFD, READY_FD);
	dup2(leads, LEADS_FD);
	dup2(ready, READY_FD);
	dup2(open("/dev/null", O_RDWR), STDIN_FILENO);
	dup2(STDIN_FILENO, STDOUT_FILENO);
	closefrom(READY_FD + 1);
	return 0;
}

static bool may_attach(void)
{
	struct gpuio *conn;

	if (connect_privileged(&conn))
		return false;
	gpuio_close(conn);
	return true;
}

void attach_launch_prepare(const struct attach_options *options, char *const argv[])
{
	struct search search = new_search(options->allow_remote);
	struct gpuio *conn;

	if (connect_privileged(&conn))
		return;
	gpus_announce(conn);
	gpuio_close(conn);
	search_add(&search, &(struct lead){ .kind = LEAD_COMMAND, .path = argv[0] });
	search_finish(&search);
}

bool attach_launch_start(const struct attach_options *options, pid_t child,
			 struct attach_helpers *helpers)
{
	int leads[2], ready[2];
	char none;

	if (!may_attach() || pipe2(leads, O_CLOEXEC))
		return false;
	if (!pipe2(ready, O_CLOEXEC)) {
		cache_init();
		helpers->searcher = fork_helper(leads[0], ready[1]);
		if (!helpers->searcher) {
			run_searcher(options);
			_exit(0);
		}
		helpers->sentry = fork_helper(leads[1], ready[1]);
		if (!helpers->sentry) {
			run_sentry(options, child);
			_exit(0);
		}
		close(ready[1]);
		while (read(ready[0], &none, 1) < 0 && errno == EINTR)
			;
		close(ready[0]);
	}
	close(leads[0]);
	close(leads[1]);
	return helpers->searcher > 0 && helpers->sentry > 0;
}

static void stop_helper(pid_t helper)
{
	if (helper > 0 && !kill(helper, SIGTERM))
		waitpid(helper, NULL, 0);
}

void attach_launch_stop(const struct attach_helpers *helpers)
{
	stop_helper(helpers->sentry);
	stop_helper(helpers->searcher);
}
