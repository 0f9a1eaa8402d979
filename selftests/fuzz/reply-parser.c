// SPDX-License-Identifier: GPL-2.0
/*
 * An input is a datagram. Each message goes to each of libgpuio's parsers, and
 * what they give is used as a client would.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use_text(const char *text)
{
	char safe[64];

	gpuio_escape(text, safe, 1 + strlen(text) % sizeof(safe));
	assert(!strpbrk(safe, "\n\033"));
}

static void use_rows(const struct gpuio_row *rows, const struct gpuio_status *status)
{
	const struct gpuio_filter any = GPUIO_FILTER_ANY;
	uint64_t counts[GPUIO_MAX_BUCKETS];

	gpuio_sum(rows, &any);
	for (int which = GPUIO_HIST_SIZE; which <= GPUIO_HIST_LATENCY; which++) {
		gpuio_sum_hist(rows, &any, which, counts);
		if (status)
			gpuio_percentile(&status->edges[which], counts, 99);
	}
	for (const struct gpuio_row *row = rows; row; row = row->next) {
		use_text(row->filesystem);
		use_text(gpuio_name(GPUIO_NAMES_PATH, row->path));
		use_text(gpuio_name(GPUIO_NAMES_REASON, row->reason));
		use_text(gpuio_name(GPUIO_NAMES_ERRNO, row->error));
	}
}

static int use_record(struct gpuio_record *record, void *status)
{
	const struct gpuio_status *latest = *(struct gpuio_status **)status;

	use_text(record->comm);
	use_text(record->pci);
	use_text(record->cgroup_path);
	use_rows(record->stats, latest);
	use_rows(record->routes, latest);
	use_rows(record->events, latest);
	use_rows(record->bypass, latest);
	use_rows(record->bypass_stats, latest);
	for (const struct gpuio_row *row = record->stats; row; row = row->next)
		use_text(gpuio_name(GPUIO_NAMES_CAUSE, gpuio_coverage(record, row->path)->cause));
	for (int path = 0; path <= GPUIO_ACCT_PATH_CACHE; path++)
		use_text(gpuio_name(GPUIO_NAMES_CAUSE,
				    gpuio_coverage_since(record, path, record->time).cause));
	if (record->pid & 1)
		gpuio_record_free(gpuio_record_keep(record));
	return 0;
}

static int use_library(const struct gpuio_library *library, void *arg)
{
	use_text(library->path);
	return 0;
}

static void take_status(const struct nlmsghdr *message, struct gpuio_status **latest)
{
	struct gpuio_status *status;

	if (gpuio_parse_status(message, &status))
		return;
	use_text(status->version);
	for (const struct gpuio_source *source = status->sources; source; source = source->next) {
		use_text(source->name);
		use_text(source->detail);
	}
	gpuio_status_free(*latest);
	*latest = status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gpuio_status *status = NULL;
	struct gpuio_parser parser = { .fn = use_record, .arg = &status };
	int err = 0;

	for (size_t at = 0; !err && at + NLMSG_HDRLEN <= size;) {
		struct nlmsghdr header, *message;
		char text[80];

		memcpy(&header, data + at, sizeof(header));
		if (header.nlmsg_len < NLMSG_HDRLEN || header.nlmsg_len > size - at)
			header.nlmsg_len = size - at;
		/* A copy of just this size lets ASan see a read past its end. */
		message = malloc(header.nlmsg_len);
		memcpy(message, data + at, header.nlmsg_len);
		*message = header;
		at += NLMSG_ALIGN(header.nlmsg_len);

		assert(gpuio_parse_result(message, text, sizeof(text)) <= 0);
		use_text(text);
		gpuio_parse_library(message, use_library, NULL);
		take_status(message, &status);
		/* A status is no record, and must not end the input. */
		if (header.nlmsg_seq)
			err = gpuio_parse_record(&parser, message);
		free(message);
	}
	gpuio_parser_end(&parser);
	gpuio_status_free(status);
	return 0;
}
