// SPDX-License-Identifier: GPL-2.0
/* Reports on what runs already: now, at intervals, or at its exit. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#include "explain.h"
#include "print.h"
#include "report.h"

#define SHORTEST_POLL	(2 * NS_PER_MS)
#define LONGEST_POLL	(200 * NS_PER_MS)

int await_signal(const sigset_t *signals, uint64_t until, siginfo_t *info)
{
	uint64_t time = now(), left = until > time ? until - time : 0;
	struct timespec timeout = { left / NS_PER_SEC, left % NS_PER_SEC };
	int signal = sigtimedwait(signals, info, until == NEVER ? NULL : &timeout);

	return signal > 0 ? signal : 0;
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

int ticker_tick(struct ticker *ticker, struct view *view, bool last)
{
	int status;

	if (ticker->due == NEVER || (!last && now() < ticker->due))
		return STATUS_FINE;
	status = view_update(view);
	if (status)
		return status;
	printer_of(view)->rates(view, ticker->done);
	ticker_advance(ticker, view->options->interval);
	return output_flush();
}

uint64_t next_poll(const struct ticker *ticker, uint64_t waiting_since)
{
	uint64_t time = now(), pause = SHORTEST_POLL + (time - waiting_since) / 2;

	time += pause < LONGEST_POLL ? pause : LONGEST_POLL;
	return time < ticker->due ? time : ticker->due;
}

/* For free(). */
static char *slowest_files(const struct report *report)
{
	const struct file *files[WORST_FILES];
	size_t count = report_slowest_files(report, files), size;
	char *text;
	FILE *list = must(open_memstream(&text, &size));

	for (size_t i = 0; i < count; i++)
		fprintf(list, "%s %s (%s)", i ? "," : "; the slow way:", file_name(files[i]),
			human_bytes(file_slow_bytes(report, files[i])).s);
	fclose(list);
	return must(text);
}

int report_fails(const struct report *report, const char *cause)
{
	const char *refused = report_refused_file(report);
	char *files = slowest_files(report);
	struct text why = { };
	struct gpuio_row *reasons = report_reasons(report, 0);

	for (const struct gpuio_row *row = reasons; row; row = row->next)
		why = text_of("%s%s %s (%s)", why.s, row == reasons ? "; fell back:" : ",",
			      gpuio_name(GPUIO_NAMES_REASON, row->reason),
			      human_bytes(row->counters.bytes).s);
	rows_free(reasons);
	complain(0, "--require-fastpath failed: %s%s%s%s%s", cause, why.s, files,
		 refused ? "; the library refused " : "", refused ?: "");
	free(files);
	return STATUS_CHECK_FAILED;
}

static int judge(const struct view *view, const struct report *report)
{
	const struct options *options = view->options;
	struct text cause;

	if (!options->require || report_verdict(report, options->required) == OUTCOME_MET)
		return STATUS_FINE;
	cause = explain_verdict(report, options->required);
	if (view->elsewhere)
		cause = text_of("%s; the work of %s ran elsewhere", cause.s,
				view->elsewhere->program);
	return report_fails(report, cause.s);
}

int report_totals(const struct view *view)
{
	struct report report = view_totals(view);
	struct inquiry inquiry = { };
	int status = view->options->mode == MODE_ALL ? 0 : view_inquire(view, &report, &inquiry);

	if (!status)
		printer_of(view)->totals(view, &report);
	status = status ?: output_flush() ?: judge(view, &report);
	inquiry_clear(&inquiry);
	return status;
}

/* Returns at the end of the target or of --count, or with a signal in @signal. */
static int follow(struct view *view, int *signal)
{
	struct ticker ticker = ticker_start(view->options->interval);
	uint64_t count = view->options->count ?: NEVER, start = now();
	bool watch = view->scope == GPUIO_WATCH, ended = false;
	int status = STATUS_FINE;
	unsigned int running = 0;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	while (!status && !ended && ticker.done < count) {
		*signal = await_signal(&signals, watch ? next_poll(&ticker, start) : ticker.due,
				       NULL);
		if (*signal)
			break;
		view_examine_starts(view);
		if (watch)
			status = view_progress(view, &ended, &running);
		if (view->options->children && running)
			ended = false;
		status = status ?: ticker_tick(&ticker, view, ended);
		if (view->scope == GPUIO_CGROUP)
			ended = view->whole.record->end_time;
	}
	return status;
}

static int report_at_exit(struct view *view)
{
	int signal, status;

	view_expect_starts(view);
	status = follow(view, &signal) ?: view_update(view);
	view_read_io(view);
	status = status ?: report_totals(view);
	return signal ? die_of(signal) : status;
}

/* The verdict is on all the intervals together. */
static int report_rates(struct view *view)
{
	struct rows first = change_between((struct rows){ }, view_totals(view).rows);
	uint64_t began = view->read_at;
	int signal, status = follow(view, &signal);
	struct report observed = view_totals(view);

	observed.from = began;
	observed.rows = change_between(first, observed.rows);
	status = status ?: judge(view, &observed);
	change_free(observed.rows);
	change_free(first);
	return status;
}

int run_report(const struct options *options)
{
	struct view view;
	int status = view_open(&view, options, 0) ?: output_open(options, 0);

	if (!status && options->wait)
		status = report_at_exit(&view);
	else if (!status && options->interval)
		status = report_rates(&view);
	else if (!status)
		status = report_totals(&view);
	view_close(&view);
	return status;
}
