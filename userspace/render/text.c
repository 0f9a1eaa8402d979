// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "advice.h"
#include "common/layout.h"
#include "common/tool.h"
#include "histograms.h"
#include "line.h"
#include "names.h"
#include "report/headline.h"
#include "subject.h"
#include "table.h"
#include "text.h"
#include "transfers.h"
#include "why.h"

static void print_headline(const struct report *report, int indent)
{
	paragraph(out, indent + 2, "%*sFastpath share: %s", indent, "",
		  get_text(report->json, "headline"));
	text_time_line(report, indent);
}

static void print_line(const char *label, const struct report *report)
{
	struct summary summary = summary_of(report);

	fprintf(out, "%s\n", line_of(label, LABEL_WIDTH, &summary, LIST_COLUMNS).s);
}

static void print_heading(const char *label, bool rates)
{
	fprintf(out, "%s\n", line_heading(label, LABEL_WIDTH, rates, LIST_COLUMNS).s);
}

static void print_gpu_lines(const struct report *report)
{
	for_each(gpu, report_gpus(report))
		print_line(gpu_label(gpu).s, part_of(report, gpu));
}

/* Returns the number of lines. */
static size_t print_member_lines(const struct report *report)
{
	size_t lines = 0;

	for_each(task, report_members(report)) {
		if (report_is_blank(part_of(report, task)))
			continue;
		print_line(task_label(task).s, part_of(report, task));
		if (has_text(task, "scope", "process"))
			text_belonging(task, "          ");
		lines++;
	}
	return lines;
}

static void print_gpu_blocks(const struct report *report)
{
	if (member(report->json, "gpu")) {
		text_routes(report);
		return;
	}
	for_each(gpu, member(report->json, "gpus")) {
		const struct report *part = part_of(report, gpu);
		struct share share = report_share(part);

		if (report_is_idle(part) && !share.total)
			continue;
		fputc('\n', out);
		paragraph(out, 3, "== %s", gpu_in_full(gpu).s);
		fprintf(out, "Fastpath share: %s\n", share_text(part, share).s);
		text_transfers(part);
		text_routes(part);
		if (!has_text(gpu, "name", "unknown"))
			text_events(part);
	}
}

static void print_counters(const struct report *report)
{
	struct json_object *gpus = report_gpus(report);

	print_headline(report, 0);
	text_subject(report);
	text_advice(report);
	text_transfers(report);
	text_bypass(report);
	if (has_text(report->json, "scope", "system") && gpus) {
		fputc('\n', out);
		print_heading("GPUs", false);
		print_gpu_lines(report);
		if (!member(entry_at(gpus, 0), "pci") && !member(report->json, "gpu"))
			fputs("None was found; see " PROGRAM " --check.\n", out);
	}
	text_errors(report);
	text_reasons(report);
	text_refusals(report);
	text_files(report);
	text_times(report);
	text_events(report);
	if (report_level(report) >= 2)
		text_histograms(report);
	if (report_level(report) >= 3)
		print_gpu_blocks(report);
}

static void print_sources(struct json_object *sources)
{
	fputs("\nWhere the module counts\n", out);
	json_object_object_foreach(sources, name, source)
		paragraph(out, 18, "  %-15s %s%s%s", source_label(name), get_text(source, "state"),
			  member(source, "detail") ? ": " : "", get_text(source, "detail"));
}

static void print_losses(struct json_object *losses, uint64_t unowned)
{
	struct libscols_table *table = table_new("lr", "Not counted or not attributed", "");

	if (unowned)
		table_row(table, "  no process", human_bytes(unowned).s);
	json_object_object_foreach(losses, name, count)
		if (json_object_get_uint64(count))
			table_row(table, text_of("  %s", name).s,
				  human_count(json_object_get_uint64(count)).s);
	table_end(table);
}

static void print_ordinary_io(struct json_object *io)
{
	struct libscols_table *table = table_new("lrr", "Ordinary and GPU I/O (/proc/PID/io)",
						 "Read", "Written");

	table_row(table, "  by read and write calls", human_bytes(get_number(io, "rchar")).s,
		  human_bytes(get_number(io, "wchar")).s);
	table_row(table, "  on block devices", human_bytes(get_number(io, "read_bytes")).s,
		  human_bytes(get_number(io, "write_bytes")).s);
	table_end(table);
}

static void print_all(const struct report *report)
{
	bool lines = report_level(report) < 2;
	size_t shown = 0;

	if (lines) {
		print_heading("    PID Command", false);
		shown = print_member_lines(report);
	}
	for_each(task, lines ? NULL : report_members(report)) {
		const struct report *process = part_of(report, task);

		if (report_is_blank(process))
			continue;
		if (shown++)
			fputs("\n\n", out);
		print_counters(process);
		text_unmeasured(process);
	}
	if (!shown)
		fputs("No running process that you may see has done GPU I/O.\n", out);
	if (!shown || lines)
		text_unmeasured_now(report);
}

void text_totals(const struct report *report)
{
	struct json_object *json = report->json;

	if (member(json, "processes")) {
		print_all(report);
		return;
	}
	print_counters(report);
	if (member(json, "threads")) {
		fputc('\n', out);
		print_heading("    TID Live threads", false);
		print_member_lines(report);
	}
	/* Where bypass is missing, these figures are all that hints at it. */
	if (member(json, "ordinary_io") &&
	    (report_level(report) > 1 || !share_is_exact(report_share(report)) ||
	     report_predates_bypass(report)))
		print_ordinary_io(member(json, "ordinary_io"));
	if (member(json, "unowned_bytes") && has_text(json, "scope", "system")) {
		if (member(json, "sources"))
			print_sources(member(json, "sources"));
		if (member(json, "losses"))
			print_losses(member(json, "losses"), get_number(json, "unowned_bytes"));
	}
	text_unmeasured(report);
}

static void print_amounts(const struct report *report)
{
	struct summary summary = summary_of(report);

	if (summary.measured)
		paragraph(out, 4, "  Read %s, wrote %s; ops %" PRIu64 ", errors %" PRIu64 "%s%s",
			  human_bytes(summary.sum[GPUIO_ACCT_DIRECTION_READ].bytes).s,
			  human_bytes(summary.sum[GPUIO_ACCT_DIRECTION_WRITE].bytes).s,
			  summary.both.ops, summary.both.errors,
			  *summary.reason ? "; fell back: " : "", summary.reason);
}

void text_brief(const struct report *report)
{
	struct json_object *reason = entry_at(member(report->json, "reasons"), 0);

	print_headline(report, 0);
	text_subject(report);
	print_amounts(report);
	if (reason && !member(reason, "cause"))
		paragraph(out, 4, "  %s", get_text(reason, "remedy"));
	text_causes(report);
	text_advice_briefly(report, 2);
	text_unmeasured(report);
}

void text_interval(const struct report *report, struct rates *rates)
{
	struct json_object *json = report->json;
	struct text now = time_of_day(report, get_number(json, "time_ns"));
	bool members = report_members(report), first = !rates->count++;
	bool gpus = !member(json, "gpu") &&
		    (report_level(report) == 3 || (has_text(json, "scope", "system") && !members));

	if (first)
		fputs("Rates of GPU storage I/O\n", out);
	if (member(json, "children_bytes") && !rates->hinted) {
		fputs("This process is idle, but its children are not; add --children.\n", out);
		rates->hinted = true;
	}
	if (text_new_gaps(report, rates->gaps) || first || members || gpus) {
		fputc('\n', out);
		print_heading(members || gpus ? now.s : "Time", true);
	}
	print_line(members || gpus ? "total" : now.s, report);
	if (gpus)
		print_gpu_lines(report);
	print_member_lines(report);
}

void text_exit_record(const struct report *report)
{
	bool process = has_text(report->json, "scope", "process"), whole = report_level(report) > 1;
	char *cgroup = must(strdup(get_text(report->json, "cgroup")));

	if (whole)
		print_counters(report);
	else
		text_subject(report);
	if (process)
		paragraph(out, 4, "%sStarted at %s in cgroup %s", whole ? "" : "  ",
			  time_of_day(report, get_number(report->json, "start_time_ns")).s,
			  unbroken(cgroup));
	free(cgroup);
	if (whole) {
		text_unmeasured(report);
		fputs("\n\n", out);
		return;
	}
	print_headline(report, 2);
	print_amounts(report);
	if (process)
		text_causes(report);
	text_advice_briefly(report, 2);
}
