// SPDX-License-Identifier: GPL-2.0
/* --from: print what was saved as it would have been printed live, and judge it. */
#include <stdlib.h>

#include "cli.h"
#include "common/layout.h"
#include "render/subject.h"
#include "saved_file.h"

/**
 * struct replay - A file that is being printed
 * @reader: of the file
 * @options: our command line
 * @printer: its output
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
	uint64_t printed;
	uint64_t run;
	bool lost;
	bool failed;
	bool warned;
};

/* A saved verdict stands, though today's rules may differ. */
static int judge_run(struct reader *reader, const struct run *run)
{
	const struct report *report = report_of(run->report);
	struct replay *replay = (struct replay *)reader;
	char *place = place_in_file(reader, run->line);

	if (replay->options->require)
		put_verdict(report, replay->options->required);
	if (print_failure(report, run->number || report_is_exit_record(report) ? place : NULL))
		replay->failed = true;
	else if (member(run->report, "verdict") && !replay->options->csv)
		paragraph(out, 2, "Verdict: met; %s",
			  get_text(member(run->report, "verdict"), "detail"));
	free(place);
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
	if (asked->level && !level)
		put_number(report->json, "level", asked->level);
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
	if (run && options->csv && options->require)
		put_verdict(report_of(json), options->required);
	if (run && !options->csv) {
		print_text(replay, report_of(json), run);
		replay->run = run->number;
		replay->printed++;
	} else {
		print_report(&replay->printer, json);
	}
	return output_flush();
}

int run_from(const struct options *options)
{
	struct replay replay = { { NULL, take_report, judge_run }, options, printer_for(options) };
	int status = output_spares(options, options->argument) ?:
		     read_saved_file(&replay.reader, options->argument);

	if (!status && replay.lost && options->require)
		return complain(STATUS_CHECK_FAILED,
				"--require-fastpath failed: the listener lost some records");
	return status ?: replay.failed ? STATUS_CHECK_FAILED : STATUS_FINE;
}
