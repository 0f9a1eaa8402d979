// SPDX-License-Identifier: GPL-2.0
/* --self-check: all three paths, without probes and with them, and a file for a bug report. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check/check.h"
#include "cli.h"
#include "render/comparisons.h"
#include "report/figures.h"
#include "self_run.h"

#define SMALLEST_FILE	4096
#define SUFFIX		".json"

static int make_runs(struct self_check *self, struct json_object *runs)
{
	for (int probed = 0; probed <= self->may_probe; probed++) {
		for (int forced = 0; forced <= 1; forced++) {
			struct json_object *json;
			int status = self_run(self, forced, probed, &json);

			if (json)
				json_object_array_add(runs, json);
			if (status || !*self->library)
				return status;
		}
	}
	return STATUS_FINE;
}

/* Print the runs and what they come to. Returns the exit status. */
static int conclude(struct check *check, const struct self_check *self, struct json_object *runs)
{
	struct json_object *result = put_object(check->report, "self_check");
	bool agree = true, statistics = false, fast = false;
	const char *error = "";

	for_each(run, runs) {
		struct json_object *own = member(run, "self_check");

		for_each(each, member(own, "comparisons"))
			agree &= get_flag(each, "agree");
		statistics |= get_flag(own, "library_statistics");
		fast |= !!report_bytes(report_of(run), "fastpath");
		error = *error ? error : get_text(own, "error");
		if (!check->options->json)
			text_comparisons(report_of(run));
	}
	put_text(result, "file", self->file);
	put_text(result, "library", self->library);
	put_flag(result, "agree", agree && !*error);
	put_flag(result, "library_statistics", statistics);
	json_object_object_add(result, "runs", json_object_get(runs));

	if (!check->options->json)
		putchar('\n');
	check_line(check, "Result", "%s", !agree ? "the counts DIFFER" : *error ? "a run FAILED" :
		   statistics && fast && self->may_probe ? "the counts agree" :
		   "partly checked, and no count differs");
	if (*error)
		return complain(agree ? STATUS_OTHER : STATUS_CHECK_FAILED, "%s: %s", self->file,
				error);
	if (!fast)
		check_line(check, "Result", "nothing took the fastpath; --check FILE says why");
	if (!statistics)
		check_line(check, "Result", "the library has no statistics of its own");
	if (!self->may_probe)
		check_line(check, "Result", "the runs with probes need root");
	return agree ? STATUS_FINE : STATUS_CHECK_FAILED;
}

/* A report a line, as --from reads them. The first has what --check says. */
static int save(const struct options *options, struct check *check, struct json_object *runs)
{
	struct json_object *first = member(entry_at(runs, 0), "self_check");
	struct json_object *machine = put_object(first, "machine");
	char name[] = "/tmp/gpuio-self-check-XXXXXX" SUFFIX;
	struct options to_file = *options;
	int status;

	json_object_object_foreach(check->report, key, value)
		if (strcmp(key, "self_check"))
			json_object_object_add(machine, key, json_object_get(value));
	if (!options->output) {
		int fd = mkstemps(name, strlen(SUFFIX));

		/* It is for the user behind sudo. */
		if (fd < 0 || fchmod(fd, 0644) || close(fd))
			return failure(-errno, name, strerror(errno));
		to_file.output = name;
	}
	fflush(stdout);
	status = output_open(&to_file, 0);
	if (status)
		return status;
	for_each(run, runs)
		print_report(&(struct printer){ FORM_JSON }, run);
	status = output_flush();
	json_object_object_del(first, "machine");
	if (status)
		return status;
	put_text(member(check->report, "self_check"), "saved", to_file.output);
	check_line(check, "Saved", "%s; please send it to us", safe(to_file.output));
	return STATUS_FINE;
}

int run_self_check(const struct options *options)
{
	struct attach_options attach = { options->json, options->allow_remote };
	struct self_check self = { options->argument };
	struct check check = { &attach };
	struct json_object *runs;
	struct stat file;
	int status;

	if (stat(self.file, &file))
		return failure(-errno, self.file, strerror(errno));
	if (S_ISREG(file.st_mode) ? file.st_size < SMALLEST_FILE : !S_ISBLK(file.st_mode))
		return failure(0, self.file,
			       "need a drive, or a file of 4 KiB (better 16 MiB) or more");
	status = output_spares(options, self.file);
	if (status)
		return status;

	runs = json_object_new_array();
	status = make_runs(&self, runs);
	/* A failure is worth a bug report too. */
	if (length_of(runs)) {
		check.report = report_new();
		status = check_machine(&check) ?: status;
		check_line(&check, "Read", "%s", safe(self.file));
		if (*self.library)
			check_line(&check, "Read", "with %s", safe(self.library));
		status = conclude(&check, &self, runs) ?: status;
		status = save(options, &check, runs) ?: status;
		report_end(check.report, options->json);
	}
	json_object_put(runs);
	return status;
}
