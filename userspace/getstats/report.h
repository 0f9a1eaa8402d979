/* SPDX-License-Identifier: GPL-2.0 */
/* The steps that reports on a running target and launch mode share. */
#ifndef GETSTATS_REPORT_H
#define GETSTATS_REPORT_H

#include <signal.h>

#include "collect.h"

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

/* End as the signal would have ended us, so that a shell's loop stops too. */
int die_of(int signal);

struct ticker ticker_start(uint64_t interval);

/* Move on to the end of the next interval, without drift. */
void ticker_advance(struct ticker *ticker, uint64_t interval);

/**
 * ticker_tick() - Print rates if an interval has ended
 * @ticker: the pace
 * @view: is updated then
 * @last: end the interval now
 *
 * Return: an exit status.
 */
int ticker_tick(struct ticker *ticker, struct view *view, bool last);

/* When to ask again whether a watch has ended: soon at first, then a few times a second. */
uint64_t next_poll(const struct ticker *ticker, uint64_t waiting_since);

/* Say that @report fails --require-fastpath, for this @cause. Returns the exit status. */
int report_fails(const struct report *report, const char *cause);

/* Print the view's last reading, and judge it if that was asked for. Returns an exit status. */
int report_totals(const struct view *view);

#endif
