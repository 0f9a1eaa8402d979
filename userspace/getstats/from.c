// SPDX-License-Identifier: GPL-2.0
/* --from: print what was saved as it would have been printed live, and judge it. */
#include <stdlib.h>

#include "common/layout.h"
#include "explain.h"
#include "origin.h"
#include "print.h"
#include "report.h"
#include "runs.h"

/**
 * struct replay - A file that is being printed
 * @options: our command line
 * @run: the present one
 * @runs: how many there were before it
 * @lost: whether exit records are missing
 * @failed: whether a verdict was not met
 * @warned: that an option asks for what was not saved
 */
struct replay {
	const struct options *options;
	struct run run;
	uint64_t runs;
	bool lost;
	bool failed;
	bool warned;
};

/* A saved verdict stands, though today's rules may differ. That on intervals was never saved. */
static void judge_run(struct replay *replay)
{
	const struct document *last = replay->run.last;
	const struct options *options = replay->options;
	struct requirement required = (options->require ? options : &last->options)->required;
	struct report whole = run_whole(&replay->run);
	struct text words;
	bool met;

	if (!options->require && !last->verdict)
		return;
	words = explain_verdict(&whole, required);
	met = report_verdict(&whole, required) == OUTCOME_MET;
	if (!options->require && last->kind != DOCUMENT_RATES) {
		words = text_of("%s", last->verdict);
		met = last->met;
	}
	replay->failed |= !met;
	if (!met && (replay->runs || last->kind == DOCUMENT_ENDED))
		report_fails(&whole, text_of("%s: %s", last->where, words.s).s);
	else if (!met)
		report_fails(&whole, words.s);
	else if (!options->csv)
		paragraph(out, 2, "Verdict: met; %s", words.s);
}

static void end_run(struct replay *replay)
{
	if (!replay->run.last)
		return;
	judge_run(replay);
	run_clear(&replay->run);
	replay->runs++;
}

/* By default all is shown that was saved. */
static void choose_detail(struct replay *replay, struct document *document)
{
	const struct options *asked = replay->options;
	struct options *saved = &document->options;
	bool level = asked->level > saved->level;
	bool files = asked->files && !saved->files && document->kind == DOCUMENT_TOTALS;

	if ((level || files) && !replay->warned)
		complain(0, "warning: %s: it was saved without %s%s%s, so that is not shown",
			 document->where, level ? text_of("-l %d", asked->level).s : "",
			 level && files ? " and " : "", files ? "--files" : "");
	replay->warned |= level || files;
	if (asked->level && !level)
		saved->level = asked->level;
}

static void print_origin(const struct document *document, const char *lead)
{
	char *origin = origin_of(document);

	paragraph(out, 4, "%s %s", lead, origin);
	free(origin);
}

static void print_totals(const struct replay *replay, const struct document *document)
{
	if (replay->run.intervals)
		fputc('\n', out);
	text_printer.totals(&document->view, &document->report);
	fputc('\n', out);
	print_origin(document, "Saved");
	if (report_predates_bypass(&document->report))
		fputs("The version that saved it did not count I/O outside the libraries.\n", out);
}

static void print_text(const struct replay *replay, const struct document *document)
{
	if (replay->runs && !replay->run.last && document->kind != DOCUMENT_ENDED)
		fputs("\n\n", out);
	if (document->kind == DOCUMENT_TOTALS) {
		print_totals(replay, document);
	} else if (document->kind == DOCUMENT_ENDED) {
		print_origin(document, "Saved");
		text_printer.ended(&document->view, &document->report);
	} else {
		if (!replay->run.intervals)
			print_origin(document, "Saved");
		text_printer.rates(&document->view, replay->run.intervals);
	}
}

/* The verdict's column is then on our requirement. */
static void print_csv(const struct options *options, const struct document *document)
{
	if (options->require)
		put_text(put_object(document->json, "verdict"), "result",
			 outcome_names[report_verdict(&document->report, options->required)]);
	csv_print(document->json);
}

static int take_document(struct document *document, void *arg)
{
	struct replay *replay = arg;
	const struct options *options = replay->options;
	/* Not before the first report, so that a mistaken FILE does not empty the file of -o. */
	int status = out == stdout ? output_open(options, 0) : STATUS_FINE;

	replay->lost |= document->lost;
	if (status || document->kind == DOCUMENT_LOST) {
		end_run(replay);
		if (!status)
			(options->csv ? &csv_printer : &text_printer)->lost(document->lost);
		document_free(document);
		return status;
	}
	if (!run_continues(&replay->run, document))
		end_run(replay);
	choose_detail(replay, document);
	if (options->csv)
		print_csv(options, document);
	else
		print_text(replay, document);
	return run_add(&replay->run, document) ?: output_flush();
}

int run_from(const struct options *options)
{
	struct replay replay = { options };
	int status = output_spares(options, options->argument) ?:
		     documents_read(options->argument, take_document, &replay);

	if (!status)
		end_run(&replay);
	run_clear(&replay.run);
	if (!status && replay.lost && options->require)
		return complain(STATUS_CHECK_FAILED,
				"--require-fastpath failed: the listener lost some records");
	return status ?: replay.failed ? STATUS_CHECK_FAILED : STATUS_FINE;
}
