// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/tool.h"
#include "report/saved.h"
#include "saved_file.h"

char *place_in_file(const struct reader *reader, size_t line)
{
	return line ? formatted("%s, line %zu", reader->name, line) : formatted("%s", reader->name);
}

static int tell(const struct reader *reader, int status, size_t line, const char *text)
{
	char *place = place_in_file(reader, line);

	complain(status, "%s%s: %s", status ? "" : "warning: ", place, text);
	free(place);
	return status;
}

static int hand_over_runs(struct reader *reader, struct runs *runs)
{
	int status = STATUS_FINE;

	for (struct run *run; !status && (run = runs_take(runs)); run_free(run)) {
		if (run->missing)
			tell(reader, 0, run->line, text_of("%s are missing between the intervals",
							   human_time(run->missing).s).s);
		status = reader->run(reader, run);
	}
	return status;
}

static int read_reports(struct reader *reader, struct saved *saved, struct runs *runs)
{
	int status = STATUS_FINE;

	for (struct json_object *json; !status && (json = saved_next(saved));
	     json_object_put(json)) {
		bool lost = has_text(json, "scope", "lost");
		const struct run *run = lost ? NULL : runs_add(runs, json, saved->line);

		if (!lost && !run)
			status = tell(reader, STATUS_OTHER, saved->line, RUNS_FAULT);
		else
			status = reader->report(reader, json, run) ?: hand_over_runs(reader, runs);
	}
	if (status || *saved->fault.s)
		return status ?: tell(reader, STATUS_OTHER, saved->line, saved->fault.s);
	if (saved->cut_off)
		tell(reader, 0, saved->line, "the last report is cut off, and was left out");
	runs_end(runs);
	return hand_over_runs(reader, runs);
}

int read_saved_file(struct reader *reader, const char *path)
{
	bool input = !strcmp(path, "-");
	int fd = input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC), status;
	struct runs runs = { };
	struct saved *saved;

	reader->name = input ? "standard input" : path;
	if (fd < 0)
		return failure(-errno, reader->name, strerror(errno));
	saved = saved_open(fd);
	status = read_reports(reader, saved, &runs);
	runs_free(&runs);
	saved_close(saved);
	close(fd);
	return status;
}
