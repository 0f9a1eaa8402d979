// SPDX-License-Identifier: GPL-2.0
/* Reports on what runs already: now, at intervals, at its exit, or on a block. */
#include <sys/prctl.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "collect/document.h"
#include "live.h"

#define SHORTEST_POLL	(2 * NS_PER_MS)
#define LONGEST_POLL	(200 * NS_PER_MS)

int await_signal(const sigset_t *signals, uint64_t until, siginfo_t *info)
{
	uint64_t time = now(), left = until > time ? until - time : 0;
	struct timespec timeout = { left / NS_PER_SEC, left % NS_PER_SEC };
	int signal = sigtimedwait(signals, info, until == NEVER ? NULL : &timeout);

	return signal > 0 ? signal : 0;
}

void await_input(struct pollfd *fds, size_t count, uint64_t until)
{
	uint64_t time = now(), left = until > time ? until - time : 0;
	struct timespec timeout = { left / NS_PER_SEC, left % NS_PER_SEC };

	ppoll(fds, count, until == NEVER ? NULL : &timeout, NULL);
}

int die_of(int number)
{
	sigset_t one;

	fflush(NULL);
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&one);
	sigaddset(&one, number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	raise(number);
	return 128 + number;
}

struct ticker ticker_start(uint64_t interval)
{
	return (struct ticker){ interval ? now() + interval : NEVER };
}

void ticker_advance(struct ticker *ticker, uint64_t interval)
{
	uint64_t time = now();

	ticker->done++;
	ticker->due += interval;
	if (ticker->due <= time)
		ticker->due = time + interval;
}

int session_tick(struct session *session, bool last)
{
	struct ticker *ticker = &session->ticker;
	struct json_object *json;
	int status;

	if (ticker->due == NEVER || (!last && now() < ticker->due))
		return STATUS_FINE;
	status = view_update(&session->view);
	if (status)
		return status;
	json = collect_interval(&session->view);
	print_report(&session->printer, json);
	if (session->intervals && !runs_add(session->intervals, json, 0))
		status = complain(STATUS_OTHER, RUNS_FAULT);
	json_object_put(json);
	ticker_advance(ticker, session->view.options->interval);
	return output_flush() ?: status;
}

uint64_t next_poll(const struct ticker *ticker, uint64_t waiting_since)
{
	uint64_t time = now(), pause = SHORTEST_POLL + (time - waiting_since) / 2;

	time += pause < LONGEST_POLL ? pause : LONGEST_POLL;
	return time < ticker->due ? time : ticker->due;
}

int session_totals(struct session *session)
{
	struct json_object *json;
	int status = collect_totals(&session->view, &json);

	if (status)
		return status;
	print_report(&session->printer, json);
	status = output_flush() ?: print_failure(report_of(json), NULL);
	json_object_put(json);
	return status;
}

/* Returns at the end of the target or of --count, or with a signal in @signal. */
static int follow(struct session *session, int *signal)
{
	struct ticker *ticker = &session->ticker;
	struct view *view = &session->view;
	uint64_t count = view->options->count ?: NEVER, start = now();
	bool watch = view->scope == GPUIO_WATCH, ended = false;
	int status = STATUS_FINE;
	unsigned int running = 0;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	while (!status && !ended && ticker->done < count) {
		*signal = await_signal(&signals, watch ? next_poll(ticker, start) : ticker->due,
				       NULL);
		if (*signal)
			break;
		view_examine_starts(view);
		if (watch)
			status = view_progress(view, &ended, &running);
		if (view->options->children && running)
			ended = false;
		status = status ?: session_tick(session, ended);
		if (view->scope == GPUIO_CGROUP)
			ended = view->whole.record->end_time;
	}
	return status;
}

static int report_at_exit(struct session *session)
{
	int signal, status;

	view_expect_starts(&session->view);
	status = follow(session, &signal) ?: view_update(&session->view);
	view_read_io(&session->view);
	status = status ?: session_totals(session);
	return signal ? die_of(signal) : status;
}

/* The last interval and the totals are of one reading, so that the intervals add up to those. */
static int report_block(struct session *session)
{
	struct view *view = &session->view;
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN }, { -1, POLLIN } };
	int status = STATUS_FINE;

	view_expect_starts(view);
	fds[1].fd = view->starts;
	complain(0, "counting until a line or the end comes on standard input");
	while (!status && !fds[0].revents) {
		await_input(fds, ARRAY_SIZE(fds), session->ticker.due);
		view_examine_starts(view);
		status = session_tick(session, fds[0].revents);
	}
	if (!status && !view->rates)
		status = view_update(view);
	/* A line that was typed must not reach the shell. */
	if (isatty(STDIN_FILENO))
		tcflush(STDIN_FILENO, TCIFLUSH);
	return status ?: session_totals(session);
}

/* The verdict is on all the intervals together. */
static int report_rates(struct session *session)
{
	struct runs intervals = { };
	struct run *sum;
	int signal, status;

	if (!session->view.options->require)
		return follow(session, &signal);
	session->intervals = &intervals;
	status = follow(session, &signal);
	runs_end(&intervals);
	if (!status && !intervals.ended)
		status = complain(STATUS_CHECK_FAILED,
				  "--require-fastpath failed: no interval has ended");
	for (; (sum = runs_take(&intervals)); run_free(sum))
		status = status ?: print_failure(report_of(sum->report), NULL);
	runs_free(&intervals);
	return status;
}

int run_report(const struct options *options)
{
	struct session session = { .printer = printer_for(options) };
	int status = view_open(&session.view, options, 0) ?: output_open(options, 0);

	session.ticker = ticker_start(options->interval);
	if (!status && options->wait)
		status = report_at_exit(&session);
	else if (!status && options->block)
		status = report_block(&session);
	else if (!status && options->interval)
		status = report_rates(&session);
	else if (!status)
		status = session_totals(&session);
	view_close(&session.view);
	return status;
}
