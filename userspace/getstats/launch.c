// SPDX-License-Identifier: GPL-2.0
/* Launch mode. Whatever goes wrong with the counting, the command runs and its status is ours. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "discover/attach.h"
#include "elsewhere.h"
#include "live.h"
#include "relay.h"

/* As in the shell. */
#define STATUS_CANNOT_EXECUTE	126
#define STATUS_NO_COMMAND	127

#define QUIET_WAIT		(2 * NS_PER_SEC)

/**
 * struct job - The launched command
 * @relay: for its signals
 * @pid: its first process
 * @gate: a pipe; the process execs when this is closed
 * @failure: a pipe, on which it sends a byte if the exec fails
 * @running: it has not been reaped
 * @stopping: it was told to end, so what it leaves behind is not waited for
 * @status: its wait status
 */
struct job {
	struct relay relay;
	pid_t pid;
	int gate;
	int failure;
	bool running;
	bool stopping;
	int status;
};

static void become(char **command, int gate, int failure)
{
	char byte = 0;
	int error;

	while (read(gate, &byte, 1) < 0 && errno == EINTR)
		;
	execvp(command[0], command);
	error = errno;
	complain(0, "cannot run '%s': %s", command[0], strerror(error));
	if (write(failure, &byte, 1) < 0 || error != ENOENT)
		_exit(STATUS_CANNOT_EXECUTE);
	_exit(STATUS_NO_COMMAND);
}

static int job_fork(struct job *job, char **command)
{
	/* Where SIGCHLD is ignored, the status would be lost. */
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	int gate[2], failure[2];
	sigset_t mask;

	if (relay_open(&job->relay, &mask) || pipe2(gate, O_CLOEXEC) ||
	    pipe2(failure, O_CLOEXEC | O_NONBLOCK))
		return -1;
	job->pid = fork();
	if (job->pid < 0)
		return -1;
	if (!job->pid) {
		signal(SIGCHLD, on_child);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		close(gate[1]);
		become(command, gate[0], failure[1]);
	}
	relay_start(&job->relay, job->pid);
	close(gate[0]);
	close(failure[1]);
	job->gate = gate[1];
	job->failure = failure[0];
	job->running = true;
	return 0;
}

/* Be stopped while the job is, so that a shell sees it, and reap it when it has ended. */
static void job_follow(struct job *job, struct view *view)
{
	siginfo_t info = { };

	if (!waitid(P_PID, job->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) && info.si_pid)
		relay_stop(&job->relay, info.si_status);
	info.si_pid = 0;
	if (waitid(P_PID, job->pid, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
		return;
	view_read_io(view);
	waitpid(job->pid, &job->status, 0);
	job->running = false;
	job->relay.job = 0;
}

/* Sleep until a time or any news. Returns whether that was a signal that asks for an end. */
static bool job_await(struct job *job, struct view *view, uint64_t until)
{
	struct pollfd fds[] = { { job->relay.signals, POLLIN }, { view->starts, POLLIN } };
	int signal;
	bool end;

	await_input(fds, ARRAY_SIZE(fds), until);
	signal = relay_next(&job->relay);
	end = signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
	job->stopping |= end;
	if (job->running)
		job_follow(job, view);
	if (fds[1].revents)
		view_examine_starts(view);
	return end;
}

static int await_descendants(struct job *job, struct session *session)
{
	struct view *view = &session->view;
	uint64_t start = now();
	bool ended, told = false;
	unsigned int running;

	for (;;) {
		bool long_wait = now() - start > QUIET_WAIT;
		int status = view_progress(view, &ended, &running);

		if (status || (ended && !running) || (job->stopping && long_wait))
			return status;
		if (long_wait && !told)
			complain(0, "waiting for %s; interrupt to report now",
				 running ? "the command's descendants" : "I/O to end");
		told = long_wait;
		if (job_await(job, view, next_poll(&session->ticker, start)))
			return STATUS_FINE;
		status = session_tick(session, false);
		if (status)
			return status;
	}
}

static int account(struct job *job, struct session *session)
{
	struct view *view = &session->view;
	struct lookout lookout = lookout_start(job->pid, view->options->operands);
	struct ticker *ticker = &session->ticker;
	int status = STATUS_FINE;
	char byte;

	*ticker = ticker_start(view->options->interval);
	while (job->running && !status) {
		job_await(job, view, ticker->due < lookout.due ? ticker->due : lookout.due);
		if (job->running)
			lookout_look(&lookout);
		view->elsewhere = lookout.found;
		status = session_tick(session, false);
	}
	if (status || read(job->failure, &byte, 1) == 1)
		return STATUS_OTHER;
	return await_descendants(job, session) ?: session_tick(session, true) ?:
	       view_update(view) ?: session_totals(session);
}

int run_launch(const struct options *options)
{
	struct attach_options attach = { options->json, options->allow_remote };
	struct session session = { .printer = printer_for(options) };
	struct view *view = &session.view;
	struct attach_launch probes;
	struct job job = { };
	int status;

	out = stderr;
	if (job_fork(&job, options->operands))
		return complain(STATUS_OTHER, "cannot start a process: %s", strerror(errno));
	if (output_open(options, job.pid))
		complain(0, "the report will go to standard error");

	status = view_open(view, options, job.pid);
	probes = (struct attach_launch){ view->conn, view->job };
	if (!status) {
		attach_launch_start(&attach, &probes, job.pid, *options->operands);
		view_expect_starts(view);
		status = view_note_launch(view);
	}
	close(job.gate);
	status = status ?: account(&job, &session);
	while (job.running)
		job_await(&job, view, NEVER);
	attach_launch_stop(&probes);
	relay_close(&job.relay);
	view_close(view);

	if (WIFSIGNALED(job.status))
		return die_of(WTERMSIG(job.status));
	if (WEXITSTATUS(job.status) || !status || !options->require)
		return WEXITSTATUS(job.status);
	if (status != STATUS_CHECK_FAILED)
		complain(0, "--require-fastpath failed: the share cannot be known");
	return STATUS_CHECK_FAILED;
}
