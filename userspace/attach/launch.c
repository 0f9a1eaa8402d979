// SPDX-License-Identifier: GPL-2.0
/*
 * Watch a command's libraries from their first call, leaving its environment,
 * seccomp state and debuggability alone.
 *
 * The kernel reports a mapping on the CPU that made it. A real-time thread
 * that is bound to that CPU therefore runs before mmap() returns. If the file
 * has a library's name, it holds the caller until the probes are in. Should
 * any of that fail, the probes come a little later and coverage says partial.
 *
 * Whenever such a sentry sleeps, the command runs. So all other files are left
 * to a searcher, in another process because even a thread's fork would stall it.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach.h"
#include "gpus.h"
#include "notes.h"
#include "output.h"
#include "ring.h"

/* A helper's end of the pipe of leads. The command starts when READY_FD is closed. */
#define LEADS_FD		3
#define READY_FD		4
#define REMEMBER_SECONDS	3600

struct sentry {
	bool allow_remote;
	struct ring ring;
	int cpu;
	sem_t *posted;
};

static void tell_trouble(const struct finding *finding, void *arg __attribute__((__unused__)))
{
	if (finding_is_trouble(finding) && finding->error != -ENOPKG)
		finding_print(finding);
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

static void watch_now(const struct sentry *sentry, struct ring_event *event)
{
	struct search search = new_search(sentry->allow_remote);
	int status = hold(event->tid);

	event->lead.held = status;
	search_add(&search, &event->lead);
	search_finish(&search);
	if (status) {
		note(NOTE_HELD, event->file, 0, REMEMBER_SECONDS);
		release(event->tid, status);
	}
}

static void take_post(const struct sentry *sentry)
{
	struct sched_param lowest = { .sched_priority = 1 };
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sentry->cpu, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest);
	sem_post(sentry->posted);
}

static int give_up(int err)
{
	return failure(err, "cannot follow the command's libraries", strerror(-err));
}

static void hand_over(const struct lead *lead)
{
	if (write(LEADS_FD, lead, sizeof(*lead)) < 0)
		_exit(give_up(-errno));
}

static void *stand_guard(void *arg)
{
	struct sentry *sentry = arg;
	struct pollfd news = { .fd = sentry->ring.fd, .events = POLLIN };
	struct ring_event event;
	int err;

	take_post(sentry);
	while (!(news.revents & POLLHUP)) {
		poll(&news, 1, -1);
		while ((err = ring_next(&sentry->ring, &event)) != -EAGAIN) {
			if (err)
				hand_over(&(struct lead){ .kind = LEAD_NAMED });
			else if (event.lead.kind == LEAD_UNNAMED || noted(NOTE_HELD, event.file, 0))
				hand_over(&event.lead);
			else
				watch_now(sentry, &event);
		}
	}
	return NULL;
}

static int post_sentries(const struct attach_options *options, pid_t child)
{
	int cpus = ring_cpus();
	static sem_t posted;

	sem_init(&posted, 0, 0);
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct sentry *sentry = malloc(sizeof(*sentry));
		pthread_t thread;
		int err;

		if (!sentry)
			return -ENOMEM;
		*sentry = (struct sentry){
			.allow_remote = options->allow_remote,
			.cpu = cpu,
			.posted = &posted,
		};
		err = ring_open(&sentry->ring, child, cpu) ?:
		      -pthread_create(&thread, NULL, stand_guard, sentry);
		if (!err)
			sem_wait(&posted);
		else
			free(sentry);
		if (err && err != -ENODEV)
			return err;
	}
	return 0;
}

static void run_sentries(const struct attach_options *options, pid_t child)
{
	int err;

	/* If a sentry had to wait for its own code to be read in, the command would run on. */
	mlockall(MCL_CURRENT);
	err = post_sentries(options, child);
	if (err) {
		give_up(err);
		return;
	}
	close(READY_FD);
	for (;;)
		pause();
}

/* A lead without a PID stands for every process. */
static void run_searcher(const struct attach_options *options)
{
	struct search search = new_search(options->allow_remote);
	struct pollfd news = { .fd = LEADS_FD, .events = POLLIN };
	struct lead leads[64];
	ssize_t size;

	close(READY_FD);
	search.pace_ms = RING_PACE_MS;
	while (!(news.revents & POLLHUP)) {
		search_step(&search, &news, 1);
		size = news.revents & POLLIN ? read(LEADS_FD, leads, sizeof(leads)) : 0;
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*leads); i++) {
			if (leads[i].pid)
				search_add(&search, &leads[i]);
			else
				search_add_processes(&search, leads[i].kind);
		}
	}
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
		notes_init();
		helpers->searcher = fork_helper(leads[0], ready[1]);
		if (!helpers->searcher) {
			run_searcher(options);
			_exit(0);
		}
		helpers->sentries = fork_helper(leads[1], ready[1]);
		if (!helpers->sentries) {
			run_sentries(options, child);
			_exit(0);
		}
		close(ready[1]);
		while (read(ready[0], &none, 1) < 0 && errno == EINTR)
			;
		close(ready[0]);
	}
	close(leads[0]);
	close(leads[1]);
	return helpers->searcher > 0 && helpers->sentries > 0;
}

static void stop_helper(pid_t helper)
{
	if (helper > 0 && !kill(helper, SIGKILL))
		waitpid(helper, NULL, 0);
}

void attach_launch_stop(const struct attach_helpers *helpers)
{
	stop_helper(helpers->sentries);
	stop_helper(helpers->searcher);
}
