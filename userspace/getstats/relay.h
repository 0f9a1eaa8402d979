/* SPDX-License-Identifier: GPL-2.0 */
/* Let a launched command have its signals as if it ran alone. */
#ifndef GETSTATS_RELAY_H
#define GETSTATS_RELAY_H

#include <signal.h>

/**
 * struct relay - Passes the launcher's signals on
 * @job: the command's first process; 0 once it has been reaped
 * @witness: a process that gets the signals of our group and no others, or -1
 * @socket: to ask it
 * @signals: readable while one is pending
 */
struct relay {
	pid_t job;
	pid_t witness;
	int socket;
	int signals;
};

/* Block all signals, and return the mask that the command is to have. Returns 0 or -1. */
int relay_open(struct relay *relay, sigset_t *mask);

/* Call it right after the fork. */
void relay_start(struct relay *relay, pid_t job);

/* Take one signal, and pass it on if need be. Returns it, or 0 for none or our own. */
int relay_next(struct relay *relay);

/* Stop by this signal, as the job has, until one of us is continued. */
void relay_stop(struct relay *relay, int signal);

void relay_close(struct relay *relay);

#endif
