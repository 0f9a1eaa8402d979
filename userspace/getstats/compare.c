// SPDX-License-Identifier: GPL-2.0
/* --compare: takes one run from each of two files. */
#include "cli.h"
#include "render/compare.h"
#include "saved_file.h"

struct side {
	struct reader reader;
	struct json_object *report;
};

static int take_report(struct reader *reader, __attribute__((unused)) struct json_object *json,
		       const struct run *run)
{
	if (run && !run->number)
		return STATUS_FINE;
	return complain(STATUS_OTHER, "%s%s, but --compare takes one run from each file; %s",
			reader->name, run ? text_of(", line %zu: another run begins", run->line).s :
					    ": the listener lost records",
			"pick one with jq or tail -n 1");
}

static int take_run(struct reader *reader, const struct run *run)
{
	((struct side *)reader)->report = json_object_get(run->report);
	return STATUS_FINE;
}

int run_compare(const struct options *options)
{
	struct side sides[SIDES] = { };
	int status = STATUS_FINE;

	if (!strcmp(options->operands[BEFORE], "-") && !strcmp(options->operands[AFTER], "-"))
		return complain(STATUS_USAGE, "only one of BEFORE and AFTER can be standard input");
	for (int i = 0; i < SIDES && !status; i++) {
		sides[i].reader = (struct reader){ NULL, take_report, take_run };
		status = output_spares(options, options->operands[i]) ?:
			 read_saved_file(&sides[i].reader, options->operands[i]);
	}
	status = status ?: output_open(options, 0);
	if (!status)
		text_comparison(report_of(sides[BEFORE].report), report_of(sides[AFTER].report),
				KEYS(sides[BEFORE].reader.name, sides[AFTER].reader.name),
				options->files);
	for (int i = 0; i < SIDES; i++)
		json_object_put(sides[i].report);
	return status;
}
