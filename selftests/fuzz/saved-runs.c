// SPDX-License-Identifier: GPL-2.0
/* Any bytes as a file of saved runs: read, summed, judged, and printed in every form. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/tool.h"
#include "render/compare.h"
#include "render/printer.h"
#include "render/subject.h"
#include "report/runs.h"
#include "report/saved.h"
#include "report/verdict.h"

FILE *out;

int complain(int status, const char *format, ...)
{
	return status;
}

static void show(struct json_object *json)
{
	for (enum form form = FORM_TEXT; form <= FORM_CSV; form++)
		print_report(&(struct printer){ form }, json);
}

static void show_runs(struct runs *runs)
{
	for (struct run *run; (run = runs_take(runs)); run_free(run)) {
		const struct report *report = report_of(run->report);

		put_verdict(report, DEFAULT_REQUIREMENT);
		print_failure(report, NULL);
		show(run->report);
		text_comparison(report, report, KEYS("before", "after"), true);
	}
}

static void read_all(int fd)
{
	struct saved *saved = saved_open(fd);
	struct runs runs = { };

	for (struct json_object *json; (json = saved_next(saved)); json_object_put(json)) {
		show(json);
		if (!has_text(json, "scope", "lost") && !runs_add(&runs, json, saved->line)) {
			json_object_put(json);
			break;
		}
		show_runs(&runs);
	}
	runs_end(&runs);
	show_runs(&runs);
	runs_free(&runs);
	saved_close(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("saved", 0);
	FILE *messages = stderr;
	size_t length;
	char *text;

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	out = open_memstream(&text, &length);
	stderr = out;
	read_all(fd);
	stderr = messages;
	fclose(out);
	close(fd);
	/* Nothing from the file may steer a terminal. */
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)text[i] < ' ' && text[i] != '\n')
			abort();
	free(text);
	return 0;
}
