// SPDX-License-Identifier: GPL-2.0
/* --from: print what was saved as it would have been printed live, or the sum of several files. */
#include <stdlib.h>

#include "cli.h"
#include "common/layout.h"
#include "render/comparisons.h"
#include "render/subject.h"
#include "report/judge.h"
#include "report/nodes.h"
#include "saved_file.h"

/**
 * struct replay - A file that is being printed
 * @reader: of the file
 * @options: our command line
 * @printer: its output
 * @parts: the runs that are to be added up; NULL once they turn out to be of no one job
 * @printed: how many reports
 * @run: the number of the last one's run
 * @lost: whether exit records are missing
 * @failed: whether a verdict was not met
 * @warned: that an option asks for what was not saved
 */
struct replay {
	struct reader reader;
	const struct options *options;
	struct printer printer;
	struct json_object *parts;
	uint64_t printed;
	uint64_t run;
	bool lost;
	bool failed;
	bool warned;
};

static bool prints_text(const struct replay *replay)
{
	return replay->printer.form == FORM_TEXT;
}

/* A saved verdict stands, though today's rules may differ. */
static void give_verdict(struct replay *replay, const struct report *report, const char *place)
{
	if (replay->options->require)
		put_verdict(report, replay->options->required);
	if (print_failure(report, place))
		replay->failed = true;
	else if (member(report->json, "verdict") && prints_text(replay))
		paragraph(out, 2, "Verdict: met; %s",
			  get_text(member(report->json, "verdict"), "detail"));
}

static bool same_job(struct json_object *a, struct json_object *b)
{
	if (member(a, "job"))
		return has_text(member(b, "job"), "id", get_text(member(a, "job"), "id"));
	return member(a, "command") &&
	       json_object_equal(member(a, "command"), member(b, "command"));
}

static int judge_run(struct reader *reader, const struct run *run)
{
	const struct report *report = report_of(run->report);
	struct replay *replay = (struct replay *)reader;
	char *place = place_in_file(reader, run->line);

	give_verdict(replay, report, run->number || report_is_exit_record(report) ? place : NULL);
	free(place);
	if (report_is_exit_record(report) ||
	    !same_job(entry_at(replay->parts, 0) ?: run->report, run->report)) {
		json_object_put(replay->parts);
		replay->parts = NULL;
	}
	if (replay->parts)
		json_object_array_add(replay->parts, json_object_get(run->report));
	return STATUS_FINE;
}

/* By default all is shown that was saved. */
static void choose_detail(struct replay *replay, const struct report *report, size_t line)
{
	const struct options *asked = replay->options;
	bool level = asked->level > report_level(report);
	bool files = asked->files && !member(report->json, "files") &&
		     !get_number(report->json, "interval_ns") && !report_is_exit_record(report);

	if ((level || files) && !replay->warned)
		complain(0,
			 "warning: %s, line %zu: it was saved without %s%s%s, so that is not shown",
			 replay->reader.name, line, level ? text_of("-l %d", asked->level).s : "",
			 level && files ? " and " : "", files ? "--files" : "");
	replay->warned |= level || files;
	if (asked->level && !level) {
		put_number(report->json, "level", asked->level);
		report_judge(report);
	}
}

static void print_text(struct replay *replay, const struct report *report, const struct run *run)
{
	bool record = report_is_exit_record(report);
	bool interval = get_number(report->json, "interval_ns");
	bool begins = !replay->printed || run->number != replay->run;

	if (begins && replay->printed && !record)
		fputs("\n\n", out);
	if (begins)
		replay->printer.rates = (struct rates){ };
	if (record || (interval && begins))
		text_origin(report);
	print_report(&replay->printer, report->json);
	if (record || interval)
		return;
	if (member(report->json, "self_check"))
		text_comparisons(report);
	fputc('\n', out);
	text_origin(report);
	if (report_predates_bypass(report))
		fputs("The version that saved it did not count I/O outside the libraries.\n", out);
}

static int take_report(struct reader *reader, struct json_object *json, const struct run *run)
{
	struct replay *replay = (struct replay *)reader;
	const struct options *options = replay->options;
	/* Not before the first report, so that a mistaken FILE does not empty the file of -o. */
	int status = out == stdout ? output_open(options, 0) : STATUS_FINE;

	if (status)
		return status;
	replay->lost |= get_number(json, "lost");
	if (run)
		choose_detail(replay, report_of(json), run->line);
	/* The verdict's column is then on our requirement. */
	if (run && !prints_text(replay) && options->require)
		put_verdict(report_of(json), options->required);
	if (run && prints_text(replay)) {
		print_text(replay, report_of(json), run);
		replay->run = run->number;
		replay->printed++;
	} else {
		print_report(&replay->printer, json);
	}
	return output_flush();
}

/* The nodes of a job may have shared the file of -o. */
static int print_file(struct replay *replay)
{
	const char *path = replay->options->argument;
	struct json_object *sum;
	struct text fault;
	int status;

	replay->reader = (struct reader){ NULL, take_report, judge_run };
	status = output_spares(replay->options, path) ?: read_saved_file(&replay->reader, path);
	if (status || !prints_text(replay) || length_of(replay->parts) < 2)
		return status;
	sum = nodes_sum(replay->parts, &fault);
	if (length_of(member(sum, "time_by_node")) > 1) {
		fputs("\n\n", out);
		print_report(&replay->printer, sum);
	}
	json_object_put(sum);
	return STATUS_FINE;
}

static int note_losses(struct reader *reader, struct json_object *json,
		       __attribute__((unused)) const struct run *run)
{
	((struct replay *)reader)->lost |= get_number(json, "lost");
	return STATUS_FINE;
}

static int take_part(struct reader *reader, const struct run *run)
{
	struct replay *replay = (struct replay *)reader;

	choose_detail(replay, report_of(run->report), run->line);
	json_object_array_add(replay->parts, json_object_get(run->report));
	return STATUS_FINE;
}

/* What the parts were saved with is required of their sum. */
static int print_sum(struct replay *replay)
{
	const struct options *options = replay->options;
	const struct report *first;
	struct json_object *sum;
	struct text fault;
	int status = STATUS_FINE;

	replay->reader = (struct reader){ NULL, note_losses, take_part };
	for (char *const *next = options->operands, *path = (char *)options->argument;
	     path && !status; path = *next++)
		status = output_spares(options, path) ?: read_saved_file(&replay->reader, path);
	if (status)
		return status;
	sum = nodes_sum(replay->parts, &fault);
	if (!sum)
		return complain(STATUS_OTHER, "cannot add these reports up: %s", fault.s);
	first = report_of(entry_at(replay->parts, 0));
	if (options->require || member(first->json, "verdict"))
		put_verdict(report_of(sum),
			    options->require ? options->required : report_requirement(first));
	status = output_open(options, 0);
	if (!status) {
		print_report(&replay->printer, sum);
		give_verdict(replay, report_of(sum), NULL);
	}
	json_object_put(sum);
	return status;
}

int run_from(const struct options *options)
{
	struct replay replay = {
		.options = options, .printer = printer_for(options),
		.parts = json_object_new_array(),
	};
	int status = *options->operands ? print_sum(&replay) : print_file(&replay);

	json_object_put(replay.parts);
	if (!status && replay.lost && options->require)
		return complain(STATUS_CHECK_FAILED,
				"--require-fastpath failed: the listener lost some records");
	return status ?: replay.failed ? STATUS_CHECK_FAILED : STATUS_FINE;
}
