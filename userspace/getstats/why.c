// SPDX-License-Identifier: GPL-2.0
/* The sections of a text report that say what went wrong, with which files, and what to change. */
#include <inttypes.h>
#include <string.h>

#include "common/layout.h"
#include "explain.h"
#include "print.h"
#include "saved.h"

#define MAIN_REASONS	3
#define CAUSE_INDENT	8
#define FILE_LINE	"%8s %8s %8s %5s %6s  %-14s "
/* Room for a route's GPU, storage and mount point. */
#define PLACE_SIZE	(SAFE_PATH + 2 * sizeof(struct text))

static struct text error_text(int error)
{
	if (error == GPUIO_LIBRARY_ERRNO)
		return text_of("an error code of the library");
	if (!error)
		return text_of("an unknown error");
	return text_of("%s (%s)", gpuio_name(GPUIO_NAMES_ERRNO, error), strerror(error));
}

static const char *place_of(const struct report *report, const struct gpuio_row *route,
			    char place[PLACE_SIZE])
{
	struct text storage = storage_name(report, route), gpu = gpu_name(route->gpu);
	char point[PATH_MAX];

	if (*report_mount_point(report, route, point) && strstr(storage.s, escaped(point).s))
		*point = '\0';
	if (!route->device)
		snprintf(place, PLACE_SIZE, "%s%s", route->gpu < 0 ? "" : " on ",
			 route->gpu < 0 ? "" : gpu.s);
	else
		snprintf(place, PLACE_SIZE, " %s %s%s%s",
			 route->gpu < 0 ? "on" : text_of("between %s and", gpu.s).s, storage.s,
			 *point ? " at " : "", safe(point));
	return place;
}

/* Whether a section on the fallback has this finding. */
static bool explains_fallback(const struct report *report, const struct obstacle *obstacle)
{
	for (const struct cause *cause = report_causes(report); cause; cause = cause->next)
		if (cause->topic.reason != GPUIO_NONE &&
		    !strcmp(cause->obstacle->finding, obstacle->finding))
			return true;
	return false;
}

/* Returns what they decided. */
static struct gpuio_counters print_causes(const struct report *report, struct topic topic,
					  int indent)
{
	bool errors = same_topic(topic, topic_of_reason(GPUIO_NONE)), also = false;
	struct gpuio_counters decided = { };

	for (const struct cause *cause = cause_of(report_causes(report), topic); cause;
	     cause = cause_of(cause->next, topic)) {
		if (errors && explains_fallback(report, cause->obstacle))
			continue;
		if (!also && counters_are_idle(&cause->decided)) {
			fprintf(out, "%*sAlso in the way:\n", indent, "");
			also = true;
		}
		obstacle_print(cause->obstacle, indent);
		gpuio_add(&decided, &cause->decided);
	}
	return decided;
}

void text_errors(const struct report *report)
{
	struct gpuio_row *routes =
		report_failed_routes(report, BY_ALL & ~(BY_SOURCE | BY_REASON));
	const char *title = "\nErrors\n";
	char place[PLACE_SIZE];

	for (const struct gpuio_row *row = routes; row; row = row->next) {
		fputs(title, out);
		title = "";
		paragraph(out, 4, "  %" PRIu64 " %s %s%s%s: %s", row->counters.errors,
			  gpuio_name(GPUIO_NAMES_PATH, row->path),
			  gpuio_name(GPUIO_NAMES_DIRECTION, row->direction),
			  plural(row->counters.errors), place_of(report, row, place),
			  error_text(row->error).s);
	}
	if (!*title)
		print_causes(report, topic_of_reason(GPUIO_NONE), 4);
	rows_free(routes);
}

static void print_reason(const struct report *report, const struct gpuio_row *reason,
			 uint64_t total, bool all)
{
	struct gpuio_filter filter = report_filter(report, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY);
	bool refused = reason->reason == GPUIO_ACCT_REASON_REFUSED;
	struct gpuio_row *routes, *route;
	struct gpuio_counters decided;
	char place[PLACE_SIZE];
	int shown = 0;

	filter.reason = reason->reason;
	routes = rows_group(report->rows.routes, filter,
			    BY_STORAGE | (refused ? BY_GPU | BY_ERROR : 0));
	/* The errno was not saved. */
	refused &= routes->error || !report->saved;
	paragraph(out, CAUSE_INDENT, "  %5s %s: %s", human_percent(reason->counters.bytes, total).s,
		  gpuio_name(GPUIO_NAMES_REASON, reason->reason),
		  explain_reason(reason->reason, 0).meaning);
	for (route = routes; route && (all || shown++ < MAIN_REASONS); route = route->next)
		paragraph(out, 10, "        %s in %" PRIu64 " op%s%s%s%s",
			  human_bytes(route->counters.bytes).s, route->counters.ops,
			  plural(route->counters.ops), place_of(report, route, place),
			  refused ? ": " : "", refused ? error_text(route->error).s : "");
	decided = print_causes(report, topic_of_reason(reason->reason), CAUSE_INDENT);
	if (counters_outrank(&reason->counters, &decided))
		paragraph(out, CAUSE_INDENT, "%*s%s%s", CAUSE_INDENT, "",
			  counters_are_idle(&decided) ? "" : "For the rest: ",
			  saved_remedy(report, reason->reason) ?:
			  explain_reason(reason->reason, routes->error).remedy);
	rows_free(routes);
}

void text_reasons(const struct report *report, bool all)
{
	uint64_t total = report_sum(report, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY).bytes;
	struct gpuio_row *reasons = report_reasons(report, 0), *reason = reasons;

	if (reasons && total) {
		fprintf(out, "\nWhy %s fell back\n", human_bytes(total).s);
		for (int shown = 0; reason && (all || shown < MAIN_REASONS); shown++) {
			print_reason(report, reason, total, all);
			reason = reason->next;
		}
		if (reason)
			fputs("  There are lesser reasons, which -l 2 shows.\n", out);
		if (!report->record->pid && report->scope != GPUIO_WATCH)
			fputs("  With -p PID, the job's files and settings are examined too.\n",
			      out);
	}
	rows_free(reasons);
}

static void print_refused(const struct refusal *refusal)
{
	const struct gpuio_counters *sum = &refusal->row->counters;
	struct text times = sum->errors > 1 ? text_of(", %" PRIu64 " times", sum->errors) :
					      (struct text){ };

	if (refusal->topic.event == GPUIO_ACCT_EVENT_HANDLE_REGISTER)
		fprintf(out, "    %s%s\n", safe(file_name(refusal->file)), times.s);
	else if (refusal->topic.event == GPUIO_ACCT_EVENT_BUF_REGISTER)
		fprintf(out, "    a buffer of %s%s%s\n", human_bytes(sum->bytes / sum->errors).s,
			sum->errors > 1 ? " on average" : "", times.s);
}

static void print_refusals_like(const struct report *report, const struct refusal *first, bool all)
{
	size_t count = 0;

	paragraph(out, 4, "  %s failed with %d, %s",
		  gpuio_name(GPUIO_NAMES_EVENT, first->topic.event), first->topic.code,
		  first->meaning);
	for (const struct refusal *refusal = first; refusal; refusal = refusal->next)
		if (same_topic(refusal->topic, first->topic) && (count++ < WORST_FILES || all))
			print_refused(refusal);
	if (count > WORST_FILES && !all)
		fprintf(out, "    and %zu more, which -l 2 shows\n", count - WORST_FILES);
	print_causes(report, first->topic, 4);
}

static void print_refusals(const struct report *report, bool all)
{
	const struct refusal *refusals = report->inquiry ? report->inquiry->refusals : NULL;

	for (const struct refusal *refusal = refusals; refusal; refusal = refusal->next) {
		const struct refusal *first = refusals;

		while (!same_topic(first->topic, refusal->topic))
			first = first->next;
		if (first == refusal)
			print_refusals_like(report, first, all);
	}
}

void text_refusals(const struct report *report, bool all)
{
	if (report->inquiry && report->inquiry->refusals)
		fputs("\nRefused by the library\n", out);
	else if (report_refusals(report))
		fputs("\nThe library refused some calls: -p PID or --listen says which, and why.\n",
		      out);
	print_refusals(report, all);
}

static struct text why_not(const struct report *file)
{
	struct gpuio_row *reasons = report_reasons(file, 0);
	struct text text = { };

	if (report_failures(file, GPUIO_ACCT_EVENT_HANDLE_REGISTER))
		text = text_of(",file-refused");
	for (const struct gpuio_row *row = reasons; row; row = row->next)
		text = text_of("%s,%s", text.s, gpuio_name(GPUIO_NAMES_REASON, row->reason));
	if (report_sum(file, GPUIO_ACCT_PATH_UNCLASSIFIED, GPUIO_ANY).bytes)
		text = text_of("%s,unclassified", text.s);
	if (report_sum(file, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).bytes)
		text = text_of("%s,bypass", text.s);
	rows_free(reasons);
	return text_of("%s", *text.s ? text.s + 1 : "-");
}

static struct text bytes_on(const struct report *file, int path)
{
	/* Older saved runs have no bypass by file. */
	if (path == GPUIO_ACCT_PATH_BYPASS && file->saved && file->saved->older)
		return text_of("?");
	return report_measures(file, path) ? human_bytes(report_sum(file, path, GPUIO_ANY).bytes) :
					     text_of("?");
}

void text_files(const struct report *report, bool all)
{
	const struct inquiry *inquiry = report->inquiry;
	size_t shown = 0;

	for (size_t i = 0; inquiry && i < inquiry->file_count; i++) {
		const struct file *file = &inquiry->files[i];
		struct report part = report_of_file(report, file);
		struct gpuio_counters sum = report_sum_all(&part);

		if (!file_is_listed(report, file, all))
			continue;
		if (!shown)
			fprintf(out, "\n" FILE_LINE "%s\n", "Fastpath", "Fallback", "Bypass", "Ops",
				"Errors", "Why not", all ? "Files, worst first" : "Worst files");
		if (shown++ == WORST_FILES && !all)
			break;
		fprintf(out, FILE_LINE "%s\n", bytes_on(&part, GPUIO_ACCT_PATH_FASTPATH).s,
			bytes_on(&part, GPUIO_ACCT_PATH_FALLBACK).s,
			bytes_on(&part, GPUIO_ACCT_PATH_BYPASS).s, human_count(sum.ops).s,
			human_count(sum.errors).s, why_not(&part).s, safe(file_name(file)));
	}
	if (!all && (shown > WORST_FILES || (report->saved && report->saved->unsaved_files)))
		fputs("More files fared badly; --files lists them.\n", out);
	if (all && !shown)
		fputs("\nNo file was seen to be read or written.\n", out);
}

void text_causes(const struct report *report)
{
	const struct inquiry *inquiry = report->inquiry;

	for (const struct cause *cause = report_causes(report); cause; cause = cause->next)
		if (cause->topic.event == GPUIO_NONE &&
		    (cause->topic.reason != GPUIO_NONE ||
		     !explains_fallback(report, cause->obstacle)))
			obstacle_print(cause->obstacle, 4);
	if (inquiry && inquiry->file_count && !inquiry->refusals &&
	    file_is_listed(report, inquiry->files, false))
		fprintf(out, "  Worst file: %s\n", safe(file_name(inquiry->files)));
	print_refusals(report, false);
}
