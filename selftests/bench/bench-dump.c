// SPDX-License-Identifier: GPL-2.0
/*
 * Learns the bytes that each process has read, from a level 1 dump and from /proc/PID/io. Prints
 * the number of processes and the time that each way took. /proc is given the PIDs for free.
 */
#include <err.h>
#include <fcntl.h>
#include <gpuio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "samples.h"

#define MAX_PROCESSES	20000
#define ROUNDS		3

static struct {
	pid_t pid;
	uint64_t bytes;
} processes[MAX_PROCESSES];
static int count;

static int take(struct gpuio_record *record, void *arg)
{
	if (count == MAX_PROCESSES)
		errx(1, "more than %d processes", MAX_PROCESSES);
	processes[count].pid = record->pid;
	processes[count++].bytes = gpuio_sum(record->stats, arg).bytes;
	return 0;
}

static long time_dump(struct gpuio *conn)
{
	struct gpuio_filter reads = GPUIO_FILTER_ANY;
	long start = now();

	reads.direction = GPUIO_ACCT_DIRECTION_READ;
	count = 0;
	if (gpuio_dump(conn, GPUIO_PROCESS, 0, 0, take, &reads))
		errx(1, "%s", gpuio_error(conn));
	return now() - start;
}

static uint64_t read_proc(pid_t pid)
{
	static const char key[] = "read_bytes: ";
	char path[32], text[512];
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/io", pid);
	fd = open(path, O_RDONLY);
	length = read(fd, text, sizeof(text) - 1);
	if (length <= 0)
		err(1, "%s", path);
	close(fd);
	text[length] = '\0';
	return strtoull(strstr(text, key) + strlen(key), NULL, 10);
}

static long time_proc(void)
{
	long start = now();

	for (int i = 0; i < count; i++)
		if (read_proc(processes[i].pid) != processes[i].bytes)
			errx(1, "the dump and /proc disagree on process %d", processes[i].pid);
	return now() - start;
}

int main(void)
{
	long dump = 0, proc = 0;
	struct gpuio *conn;
	int error = gpuio_open(&conn);

	if (error)
		errx(1, "%s", gpuio_strerror(error));
	/* The last round counts: the first fills the caches of both. */
	for (int i = 0; i < ROUNDS; i++) {
		dump = time_dump(conn);
		proc = time_proc();
	}
	printf("%d %ld %ld\n", count, dump, proc);
	gpuio_close(conn);
	return 0;
}
