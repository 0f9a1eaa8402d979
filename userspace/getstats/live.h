/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that reports on a running target and launch mode share. */
#ifndef GETSTATS_LIVE_H
#define GETSTATS_LIVE_H

#include <poll.h>
#include <signal.h>

#include "cli.h"
#include "collect/view.h"
#include "report/runs.h"

/**
 * struct ticker - Paces --interval
 * @due: the end of this interval on the clock of now(), or NEVER
 * @done: the intervals that were printed
 */
struct ticker {
	uint64_t due;
	uint64_t done;
};

/**
 * await_signal() - Sleep until a time or a signal
 * @signals: blocked ones
 * @until: on the clock of now(), or NEVER
 * @info: receives the signal's origin; may be NULL
 *
 * Return: the signal, or 0.
 */
int await_signal(const sigset_t *signals, uint64_t until, siginfo_t *info);

/* The same until one of @fds is ready. */
void await_input(struct pollfd *fds, size_t count, uint64_t until);

/* End as the signal would have ended us, so that a shell's loop stops too. */
int die_of(int signal);

struct ticker ticker_start(uint64_t interval);

/* Move on to the end of the next interval, without drift. */
void ticker_advance(struct ticker *ticker, uint64_t interval);

/**
 * struct session - A view that is being reported on
 * @view: the view
 * @printer: its output
 * @ticker: the pace of --interval
 * @intervals: their sum, if the verdict is on that
 */
struct session {
	struct view view;
	struct printer printer;
	struct ticker ticker;
	struct runs *intervals;
};

/* Update the view and print rates if an interval has ended, or if it is the @last. */
int session_tick(struct session *session, bool last);

/* When to ask again whether a watch has ended: soon at first, then a few times a second. */
uint64_t next_poll(const struct ticker *ticker, uint64_t waiting_since);

/* Print the view's last reading, and judge it if that was asked for. Returns an exit status. */
int session_totals(struct session *session);

#endif
