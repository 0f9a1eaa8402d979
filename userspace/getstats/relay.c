// SPDX-License-Identifier: GPL-2.0
/*
 * The command stays in our process group, so the terminal, pipelines and killpg() treat it as
 * they would without us. A signal to that group has reached it already, and one to our PID has
 * not, but the two look the same. So a third member, the witness, keeps all its signals blocked,
 * and for each of ours we ask whether it has got that too.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/process.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "relay.h"

/* Under our own name it would get the signals of pkill and killall, which are for the job. */
#define WITNESS_NAME	"gpuio-witness"
/* A request is a signal's number, or this: wake us if the job goes on while we are stopped. */
#define WAKE_US		0
#define LOOK_MS		100
#define NOBODY		-1

static sigset_t only(int signal)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal);
	return one;
}

/* Take one pending signal of this number. Returns its sender, 0 for the kernel, or NOBODY. */
static pid_t take(int signal)
{
	sigset_t one = only(signal);
	siginfo_t info;

	return sigtimedwait(&one, &info, &(struct timespec){ }) > 0 ? info.si_pid : NOBODY;
}

static bool has_gone_on(pid_t job)
{
	char state[SYSFS_TEXT];

	return proc_is_ours() && sysfs_field(state, "State:", "/proc/%d/status", job) &&
	       !strchr("Tt", *state);
}

static void be_witness(int socket, pid_t launcher, pid_t job)
{
	struct pollfd requests = { STDIN_FILENO, POLLIN };
	size_t room = strlen(program_invocation_name);
	int request = SIGCONT;
	pid_t sender;

	prctl(PR_SET_NAME, WITNESS_NAME);
	memset(program_invocation_name, 0, room);
	snprintf(program_invocation_name, room + 1, "%s", WITNESS_NAME);
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	for (;;) {
		while (request == WAKE_US && !poll(&requests, 1, LOOK_MS))
			if (has_gone_on(job))
				kill(launcher, SIGCONT);
		if (read(STDIN_FILENO, &request, sizeof(request)) <= 0)
			return;
		sender = request == WAKE_US ? NOBODY : take(request);
		if (write(STDIN_FILENO, &sender, sizeof(sender)) < 0)
			return;
	}
}

/* Returns what take() gave the witness. */
static pid_t ask(const struct relay *relay, int request)
{
	struct pollfd answer = { relay->socket, POLLIN };
	pid_t sender;

	if (send(relay->socket, &request, sizeof(request), MSG_NOSIGNAL) < 0)
		return NOBODY;
	/* The whole group may have been stopped, and we alone continued. */
	while (!poll(&answer, 1, LOOK_MS)) {
		siginfo_t info = { };

		if (!waitid(P_PID, relay->witness, &info, WSTOPPED | WNOHANG) && info.si_pid)
			kill(relay->witness, SIGCONT);
	}
	return read(relay->socket, &sender, sizeof(sender)) > 0 ? sender : NOBODY;
}

/*
 * The kernel signals a group's members one by one, holding tasklist_lock for reading. setpgid()
 * takes that for writing even if it finds no such process, and so waits until all have theirs.
 */
static void await_senders(void)
{
	setpgid(INT_MAX, 0);
}

static bool went_to_group(const struct relay *relay, const struct signalfd_siginfo *info)
{
	int signal = info->ssi_signo;
	pid_t sender;

	await_senders();
	/* These queue, so the counts agree. Only kill() can send one to a group. */
	if (signal >= SIGRTMIN)
		return info->ssi_code == SI_USER && ask(relay, signal) != NOBODY;

	/* Others merge while they are pending: the witness may have had our next one as well. */
	sender = ask(relay, signal);
	while (sender != NOBODY) {
		await_senders();
		if (take(signal) == NOBODY)
			break;
		await_senders();
		ask(relay, signal);
	}
	return sender == (pid_t)info->ssi_pid;
}

/* SIGPIPE and SIGXFSZ have the writer for their sender. */
static bool is_ours(const struct relay *relay, const struct signalfd_siginfo *info)
{
	pid_t sender = info->ssi_pid;

	return sender == getpid() || sender == relay->witness ||
	       (info->ssi_signo == SIGXCPU && info->ssi_code == SI_KERNEL);
}

static bool stops_or_continues(int signal)
{
	return signal == SIGCONT || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/*
 * The kernel discards a pending stop at a SIGCONT, and the reverse. So the witness may have lost
 * its copy of ours to a later one, which alone counts.
 */
static bool is_overtaken(int signal)
{
	sigset_t pending;

	if (!stops_or_continues(signal))
		return false;
	await_senders();
	sigpending(&pending);
	for (int later = 1; later < SIGRTMIN; later++)
		if (stops_or_continues(later) && sigismember(&pending, later))
			return true;
	return false;
}

static void pass_on(const struct relay *relay, const struct signalfd_siginfo *info, bool to_group)
{
	pid_t group = getpgid(relay->job);

	/* A job that has made its own group would, without us, have been the leader of ours. */
	if (to_group && group == getpgrp())
		return;
	if (info->ssi_code == SI_QUEUE)
		sigqueue(relay->job, info->ssi_signo,
			 (union sigval){ .sival_ptr = (void *)(uintptr_t)info->ssi_ptr });
	else
		kill(to_group && group == relay->job ? -group : relay->job, info->ssi_signo);
}

int relay_next(struct relay *relay)
{
	struct signalfd_siginfo info;
	bool to_group;
	int signal;

	if (read(relay->signals, &info, sizeof(info)) <= 0)
		return 0;
	signal = info.ssi_signo;
	if (signal == SIGCHLD && info.ssi_code > 0)
		return signal;
	/* The witness's copy of another's signal must stay until we have taken ours. */
	to_group = (pid_t)info.ssi_pid != getpid() && went_to_group(relay, &info);
	if (is_ours(relay, &info) || is_overtaken(signal))
		return 0;
	if (relay->job && (pid_t)info.ssi_pid != relay->job)
		pass_on(relay, &info, to_group);
	else if (!relay->job && signal != SIGCONT && stops_or_continues(signal))
		relay_stop(relay, signal);
	return signal;
}

void relay_stop(struct relay *relay, int signal)
{
	sigset_t one = only(signal), pending;

	if (relay->job)
		ask(relay, WAKE_US);
	/* A stop would discard it. */
	if (!sigpending(&pending) && sigismember(&pending, SIGCONT))
		return;
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

int relay_open(struct relay *relay, sigset_t *mask)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, mask);
	*relay = (struct relay){ 0, -1, -1, signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK) };
	return relay->signals < 0 ? -1 : 0;
}

/* Without a witness, every signal is passed on. */
void relay_start(struct relay *relay, pid_t job)
{
	pid_t launcher = getpid();
	int ends[2];

	relay->job = job;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	relay->witness = fork();
	if (!relay->witness) {
		be_witness(ends[1], launcher, job);
		_exit(0);
	}
	relay->socket = ends[0];
	close(ends[1]);
}

void relay_close(struct relay *relay)
{
	if (relay->witness > 0 && !kill(relay->witness, SIGKILL))
		waitpid(relay->witness, NULL, 0);
	close(relay->socket);
	close(relay->signals);
}
