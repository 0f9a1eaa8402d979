// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "common/tool.h"
#include "csv.h"
#include "names.h"
#include "printer.h"
#include "report/verdict.h"

static void print_text(struct printer *printer, const struct report *report)
{
	if (get_number(report->json, "interval_ns")) {
		text_interval(report, &printer->rates);
		return;
	}
	if (printer->rates.count)
		fputc('\n', out);
	printer->rates = (struct rates){ };
	if (report_is_exit_record(report))
		text_exit_record(report);
	else if (printer->form == FORM_BRIEF)
		text_brief(report);
	else
		text_totals(report);
}

static void print_csv(struct printer *printer, const struct report *report)
{
	if (!printer->begun)
		csv_heading();
	printer->begun = true;
	csv_rows(report);
}

void print_report(struct printer *printer, struct json_object *json)
{
	bool lost = has_text(json, "scope", "lost"), csv = printer->form == FORM_CSV;

	/* One line each, so that a stream of them is JSON Lines. */
	if (printer->form == FORM_JSON)
		fprintf(out, "%s\n", json_line(json));
	else if (lost && csv)
		complain(0, "warning: records lost so far, by reading too slowly: %" PRIu64,
			 get_number(json, "lost"));
	else if (lost)
		fprintf(out, "Records lost so far, by reading too slowly: %" PRIu64 "\n",
			get_number(json, "lost"));
	else
		(csv ? print_csv : print_text)(printer, report_of(json));
}

static uint64_t slow_bytes(struct json_object *file)
{
	return report_bytes(report_of(file), "fallback") + report_bytes(report_of(file), "bypass");
}

static void list_slowest_files(FILE *line, const struct report *report)
{
	struct json_object *found[WORST_FILES + 1] = { };

	for_each(file, report_files(report)) {
		size_t at = WORST_FILES;

		if (get_flag(file, "rest"))
			continue;
		for (; at && slow_bytes(found[at - 1]) < slow_bytes(file); at--)
			found[at] = found[at - 1];
		found[at] = file;
	}
	for (size_t i = 0; i < WORST_FILES && found[i]; i++)
		fprintf(line, "%s %s (%s)", i ? "," : "; the slow way:", file_label(found[i]),
			human_bytes(slow_bytes(found[i])).s);
}

static void name_refused_file(FILE *line, const struct report *report)
{
	for_each(refusal, member(report->json, "refusals")) {
		if (!member(refusal, "path") || get_flag(refusal, "served"))
			continue;
		fprintf(line, "; the library refused %s", get_text(refusal, "path"));
		return;
	}
}

int print_failure(const struct report *report, const char *where)
{
	struct json_object *json = report->json;
	const char *joint = "; fell back:";
	size_t size;
	char *text;
	FILE *line;

	if (!report_fails(report))
		return STATUS_FINE;
	/* It is written at once, since ranks may share the stream. */
	line = must(open_memstream(&text, &size));
	fprintf(line, PROGRAM ": --require-fastpath failed: %s%s%s", safe(where ?: ""),
		where ? ": " : "", get_text(member(json, "verdict"), "detail"));
	if (member(json, "ran_elsewhere"))
		fprintf(line, "; the work of %s ran elsewhere", get_text(json, "ran_elsewhere"));
	for_each(reason, member(json, "reasons")) {
		fprintf(line, "%s %s (%s)", joint, get_text(reason, "reason"),
			human_bytes(get_number(reason, "bytes")).s);
		joint = ",";
	}
	list_slowest_files(line, report);
	name_refused_file(line, report);
	fputc('\n', line);
	fclose(line);
	fputs(must(text), stderr);
	free(text);
	return STATUS_CHECK_FAILED;
}
