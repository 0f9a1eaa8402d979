// SPDX-License-Identifier: GPL-2.0
/*
 * bench-query WHAT [ID]: print the time of something that a reader or a job does.
 *
 *   system, gpus, names   the system's totals, the GPUs', or only their names: the first time,
 *                         and the least of the next three
 *   process PID           likewise
 *   wait system|cgroup ID the longest that a real-time reader of its own totals takes, while
 *                         another process keeps asking for those
 *   fork                  the longest that a real-time fork takes, until standard input ends
 */
#define _GNU_SOURCE
#include <err.h>
#include <gpuio.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "samples.h"

#define ALL		(GPUIO_ACCT_WANT_HISTOGRAMS | GPUIO_ACCT_WANT_DETAILS)
#define WAITS		200

static struct gpuio *must_open(void)
{
	struct gpuio *conn;
	int error = gpuio_open(&conn);

	if (error)
		errx(1, "%s", gpuio_strerror(error));
	return conn;
}

static int ignore(struct gpuio_record *record, void *arg)
{
	return 0;
}

static long time_query(struct gpuio *conn, const char *what, uint64_t id)
{
	struct gpuio_record *record = NULL;
	long start = now();
	int error;

	if (!strcmp(what, "gpus") || !strcmp(what, "names"))
		error = gpuio_dump(conn, GPUIO_GPU, 0,
				   *what == 'g' ? ALL : GPUIO_ACCT_WANT_NO_COUNTERS, ignore, NULL);
	else if (!strcmp(what, "system"))
		error = gpuio_get(conn, GPUIO_SYSTEM, 0, ALL, &record);
	else
		error = gpuio_get(conn, *what == 'p' ? GPUIO_PROCESS : GPUIO_CGROUP, id, ALL,
				  &record);
	if (error)
		errx(1, "%s", gpuio_error(conn));
	gpuio_record_free(record);
	return now() - start;
}

static void be_real_time(void)
{
	struct sched_param lowest = { .sched_priority = 1 };

	if (sched_setscheduler(0, SCHED_FIFO, &lowest))
		err(1, "sched_setscheduler");
}

static long longest_wait(const char *what, uint64_t id)
{
	pid_t rival = fork();
	struct gpuio *conn = must_open();
	long longest = 0;

	while (!rival)
		time_query(conn, what, id);
	time_query(conn, "process", getpid());
	be_real_time();
	for (int i = 0; i < WAITS; i++) {
		long time = (usleep(1000), time_query(conn, "process", getpid()));

		longest = MAX(longest, time);
	}
	kill(rival, SIGKILL);
	wait(NULL);
	return longest;
}

static long longest_fork(void)
{
	long longest = 0;

	be_real_time();
	puts("");
	fflush(stdout);
	while (!poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 10)) {
		long start = now(), time;

		if (!fork())
			_exit(0);
		time = now() - start;
		longest = MAX(longest, time);
		wait(NULL);
	}
	return longest;
}

int main(int argc, char **argv)
{
	uint64_t id = strtoull(argv[argc - 1], NULL, 0);
	long first, least = LONG_MAX;
	struct gpuio *conn;

	if (argc < 2)
		errx(2, "usage: bench-query WHAT [ID]");
	if (!strcmp(argv[1], "fork"))
		return printf("%ld\n", longest_fork()) < 0;
	if (!strcmp(argv[1], "wait") && argc > 2)
		return printf("%ld\n", longest_wait(argv[2], id)) < 0;

	conn = must_open();
	first = time_query(conn, argv[1], id);
	for (int i = 0; i < 3; i++) {
		long time = time_query(conn, argv[1], id);

		least = MIN(least, time);
	}
	printf("%ld %ld\n", first, least);
	return 0;
}
