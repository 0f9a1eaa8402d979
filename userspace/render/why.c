// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "common/layout.h"
#include "common/tool.h"
#include "names.h"
#include "report/figures.h"
#include "report/sum.h"
#include "report/words.h"
#include "why.h"

#define MAIN_REASONS	3
#define CAUSE_INDENT	8

/**
 * struct topic - What findings explain: a reason, a refusal or, with neither, errors
 * @reason: for the fallback, or ""
 * @event: the call that was refused, or ""
 * @code: what that returned
 */
struct topic {
	const char *reason;
	const char *event;
	int code;
};

static const struct topic errors = { "", "" };

static struct topic topic_in(struct json_object *json)
{
	return (struct topic){
		get_text(json, "reason"), get_text(json, "event"),
		json_object_get_int(member(json, "code")),
	};
}

static bool same_topic(struct topic a, struct topic b)
{
	return !strcmp(a.reason, b.reason) && !strcmp(a.event, b.event) && a.code == b.code;
}

void text_finding(struct json_object *finding, int indent)
{
	paragraph(out, indent + 2, "%*s%s: %s", indent, "",
		  has_text(finding, "basis", "seen") ? "Seen" :
		  has_text(finding, "basis", "inferred") ? "Inferred" : "Possibly",
		  get_text(finding, "finding"));
	if (member(finding, "log"))
		fprintf(out, "%*s  In %s:\n", indent, "", get_text(finding, "log"));
	for_each(line, member(finding, "log_lines")) {
		/* What comes before the level is the time and the job's IDs. */
		const char *level = strchr(text_in(line), ']') ?: text_in(line);

		paragraph(out, indent + 6, "%*s  > %s", indent, "", level + strspn(level, "] "));
	}
	paragraph(out, indent + 2, "%*s  Fix: %s", indent, "", get_text(finding, "remedy"));
}

/* A finding on errors is not repeated where the section on the fallback has it. */
static bool is_repeat(const struct report *report, struct json_object *finding)
{
	if (!same_topic(topic_in(member(finding, "topic")), errors))
		return false;
	for_each(other, member(report->json, "diagnosis"))
		if (member(member(other, "topic"), "reason") &&
		    has_text(other, "finding", get_text(finding, "finding")))
			return true;
	return false;
}

/* Returns what they decided. */
static struct gpuio_counters print_findings(const struct report *report, struct topic topic,
					    int indent)
{
	struct gpuio_counters decided = { };
	bool also = false;

	for_each(finding, member(report->json, "diagnosis")) {
		struct gpuio_counters part = counters_of(member(finding, "decided"));

		if (!same_topic(topic_in(member(finding, "topic")), topic) ||
		    is_repeat(report, finding))
			continue;
		if (!also && counters_are_idle(&part)) {
			fprintf(out, "%*sAlso in the way:\n", indent, "");
			also = true;
		}
		text_finding(finding, indent);
		gpuio_add(&decided, &part);
	}
	return decided;
}

/* " between gpu0 and nvme0n1", for free(). */
static char *place_of(struct json_object *route, bool with_gpu)
{
	const char *gpu = with_gpu && !has_text(route, "gpu", "unknown") ? get_text(route, "gpu") :
									   "";
	char *storage = storage_label(route), *place;

	if (!member(route, "device"))
		place = formatted("%s%s", *gpu ? " on " : "", gpu);
	else if (*gpu)
		place = formatted(" between %s and %s", gpu, storage);
	else
		place = formatted(" on %s", storage);
	free(storage);
	return place;
}

/* A call can fail before any transfer, and so has a finding but no route. */
static bool explains_errors(const struct report *report)
{
	for_each(finding, member(report->json, "diagnosis"))
		if (same_topic(topic_in(member(finding, "topic")), errors) &&
		    !is_repeat(report, finding))
			return true;
	return false;
}

void text_errors(const struct report *report)
{
	struct json_object *routes =
		rows_grouped(member(report->json, "failures"),
			     KEYS("path", "direction", "gpu", "errno", "device", "filesystem"),
			     NULL, NULL);

	if (length_of(routes) || explains_errors(report))
		fputs("\nErrors\n", out);
	for_each(route, routes) {
		uint64_t count = get_number(route, "errors");
		char *place = place_of(route, true);

		paragraph(out, 4, "  %" PRIu64 " %s %s%s%s: %s", count, get_text(route, "path"),
			  get_text(route, "direction"), plural(count), place, error_label(route).s);
		free(place);
	}
	print_findings(report, errors, 4);
	json_object_put(routes);
}

static void print_reason(const struct report *report, struct json_object *reason, uint64_t total)
{
	const char *name = get_text(reason, "reason");
	bool refused = !strcmp(name, "refused");
	struct json_object *routes =
		rows_grouped(member(report->json, "routes"),
			     refused ? KEYS("device", "filesystem", "gpu", "errno") :
				       KEYS("device", "filesystem"), "reason", name);
	const struct explanation *words = explain_reason(name,
							 get_text(entry_at(routes, 0), "errno"));
	struct gpuio_counters sum = counters_of(reason), decided;

	paragraph(out, CAUSE_INDENT, "  %5s %s: %s", human_percent(sum.bytes, total).s, name,
		  words->meaning);
	for (size_t i = 0; i < length_of(routes) && (report_level(report) > 1 || i < MAIN_REASONS);
	     i++) {
		struct json_object *route = entry_at(routes, i);
		uint64_t ops = get_number(route, "ops");
		char *place = place_of(route, refused);

		paragraph(out, 10, "        %s in %" PRIu64 " op%s%s%s%s",
			  human_bytes(get_number(route, "bytes")).s, ops, plural(ops), place,
			  refused ? ": " : "", refused ? error_label(route).s : "");
		free(place);
	}
	decided = print_findings(report, (struct topic){ name, "" }, CAUSE_INDENT);
	if (counters_outrank(&sum, &decided))
		paragraph(out, CAUSE_INDENT, "%*s%s%s", CAUSE_INDENT, "",
			  counters_are_idle(&decided) ? "" : "For the rest: ",
			  counters_are_idle(&decided) ? get_text(reason, "remedy") : words->remedy);
	json_object_put(routes);
}

void text_reasons(const struct report *report)
{
	struct json_object *reasons = member(report->json, "reasons");
	uint64_t total = report_bytes(report, "fallback");
	size_t shown = 0;

	if (!total || !length_of(reasons))
		return;
	fprintf(out, "\nWhy %s fell back\n", human_bytes(total).s);
	for_each(reason, reasons) {
		if (!get_number(reason, "ops") && !get_number(reason, "bytes"))
			continue;
		if (shown++ == MAIN_REASONS && report_level(report) < 2) {
			fputs("  There are lesser reasons, which -l 2 shows.\n", out);
			break;
		}
		print_reason(report, reason, total);
	}
	if (!member(report->json, "pid") && !length_of(report_files(report)))
		fputs("  While a job runs, -p PID examines its files and settings too.\n", out);
}

static void print_refused(struct json_object *refusal)
{
	uint64_t count = get_number(refusal, "count");
	struct text times = count > 1 ? text_of(", %" PRIu64 " times", count) : (struct text){ };

	if (has_text(refusal, "event", "handle-register"))
		fprintf(out, "    %s%s\n", file_label(refusal), times.s);
	else if (member(refusal, "size"))
		fprintf(out, "    a buffer of %s%s%s\n", human_bytes(get_number(refusal, "size")).s,
			count > 1 ? " on average" : "", times.s);
}

static void print_refusals_like(const struct report *report, struct json_object *first, bool all)
{
	struct topic topic = topic_in(first);
	size_t count = 0;

	paragraph(out, 4, "  %s failed with %d, %s", event_label(topic.event), topic.code,
		  get_text(first, "meaning"));
	for_each(refusal, member(report->json, "refusals"))
		if (same_topic(topic_in(refusal), topic) && (count++ < WORST_FILES || all))
			print_refused(refusal);
	if (count > WORST_FILES && !all)
		fprintf(out, "    and %zu more, which -l 2 shows\n", count - WORST_FILES);
	print_findings(report, topic, 4);
}

static void print_refusals(const struct report *report, bool all)
{
	struct json_object *refusals = member(report->json, "refusals");

	for (size_t i = 0; i < length_of(refusals); i++) {
		struct topic topic = topic_in(entry_at(refusals, i));
		size_t first = 0;

		while (!same_topic(topic_in(entry_at(refusals, first)), topic))
			first++;
		if (first == i)
			print_refusals_like(report, entry_at(refusals, i), all);
	}
}

void text_refusals(const struct report *report)
{
	if (length_of(member(report->json, "refusals")))
		fputs("\nRefused by the library\n", out);
	else if (report_refusals(report))
		fputs("\nThe library refused some calls: -p PID or --listen says which, and why.\n",
		      out);
	print_refusals(report, report_level(report) > 1);
}

void text_causes(const struct report *report)
{
	struct json_object *worst = entry_at(member(report->json, "worst_files"), 0);

	for_each(finding, member(report->json, "diagnosis"))
		if (!member(member(finding, "topic"), "event") && !is_repeat(report, finding))
			text_finding(finding, 4);
	if (worst && !length_of(member(report->json, "refusals")))
		fprintf(out, "  Worst file: %s\n", file_label(worst));
	print_refusals(report, false);
}
