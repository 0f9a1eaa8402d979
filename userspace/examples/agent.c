// SPDX-License-Identifier: MIT
/*
 * A small monitoring agent. It prints each process whose GPU I/O has changed.
 *
 *   cc agent.c $(pkg-config --cflags --libs gpuio) -o agent && ./agent [ROUNDS]
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <gpuio.h>

static void print_path(const struct gpuio_record *record, const struct gpuio_row *rows, int path)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.path = path;
	printf(" %s=", gpuio_name(GPUIO_NAMES_PATH, path));
	if (gpuio_coverage(record, path)->state == GPUIO_ACCT_COVERAGE_STATE_NONE)
		printf("unmeasured");
	else
		printf("%" PRIu64, gpuio_sum(rows, &filter).bytes);
}

static int print_process(struct gpuio_record *record, void *arg)
{
	char comm[4 * sizeof(record->comm)];

	(void)arg;
	printf("pid=%d", record->pid);
	print_path(record, record->bypass_stats, GPUIO_ACCT_PATH_BYPASS);
	print_path(record, record->stats, GPUIO_ACCT_PATH_FASTPATH);
	print_path(record, record->stats, GPUIO_ACCT_PATH_FALLBACK);
	printf(" %s %s\n", record->end_time ? "ended" : "running",
	       gpuio_escape(record->comm, comm, sizeof(comm)));
	return 0;
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? atol(argv[1]) : -1;
	struct gpuio *conn;
	uint64_t since = 0;
	int err = gpuio_open(&conn);

	if (err) {
		fprintf(stderr, "agent: %s\n", gpuio_strerror(err));
		return 1;
	}
	for (;;) {
		err = gpuio_dump_since(conn, &since, GPUIO_ACCT_WANT_BYPASS, print_process, NULL);
		fflush(stdout);
		if (err == -ESTALE)
			since = 0;
		else if (err || !--rounds)
			break;
		sleep(1);
	}
	if (err)
		fprintf(stderr, "agent: %s\n", gpuio_error(conn));
	gpuio_close(conn);
	return !!err;
}
