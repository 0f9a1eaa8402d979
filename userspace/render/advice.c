// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "advice.h"
#include "common/layout.h"
#include "common/tool.h"
#include "names.h"
#include "report/timing.h"
#include "table.h"

#define SLOWEST 8

void text_time_line(const struct report *report, int indent)
{
	if (member(report->json, "time_line"))
		paragraph(out, indent + 2, "%*s%s", indent, "",
			  get_text(report->json, "time_line"));
}

void text_advice(const struct report *report)
{
	struct json_object *advice = member(report->json, "advice");
	int number = 0;

	if (length_of(advice))
		fputs("\nAdvice, by the time that it concerns\n", out);
	else if (advice && member(report->json, "time_line") && !report_is_blank(report))
		fputs("Advice: change nothing.\n", out);
	for_each(piece, advice) {
		paragraph(out, 3, "%d. %s: %s (%s)", ++number, get_text(piece, "title"),
			  human_time(get_number(piece, "time_ns")).s, get_text(piece, "kind"));
		paragraph(out, 3, "   %s", get_text(piece, "evidence"));
		paragraph(out, 3, "   Try: %s", get_text(piece, "remedy"));
	}
}

void text_advice_briefly(const struct report *report, int indent)
{
	for_each(piece, member(report->json, "advice"))
		paragraph(out, indent + 2, "%*s%s: %s (%s)", indent, "", get_text(piece, "title"),
			  human_time(get_number(piece, "time_ns")).s, get_text(piece, "kind"));
}

/* These are for free(). */
static char *node_name(struct json_object *node)
{
	return formatted("%s", member(node, "host") ? get_text(node, "host") : "?");
}

static char *rank_name(struct json_object *rank)
{
	bool ranked = member(rank, "rank");

	return formatted("%s %" PRIu64 " (%s)", ranked ? "rank" : "process",
			 get_number(rank, ranked ? "rank" : "pid"), get_text(rank, "comm"));
}

static char *file_name(struct json_object *file)
{
	return formatted("%s", file_label(file));
}

static struct text waited_text(struct json_object *entry)
{
	return member(entry, "io_time_ns") ? human_time(get_number(entry, "io_time_ns")) :
					     text_of("?");
}

static void print_list(const struct report *report, const char *key, const char *title,
		       char *(*name_of)(struct json_object *entry))
{
	struct json_object *list = member(report->json, key);
	size_t shown = report_level(report) > 2 ? length_of(list) : SLOWEST;
	struct libscols_table *table;

	if (!length_of(list))
		return;
	table = table_new("rrrrl", "Waited", "Bytes", "Throughput", "In flight", title);
	for (size_t i = 0; i < length_of(list) && i < shown; i++) {
		struct json_object *entry = entry_at(list, i);
		struct json_object *mean = member(entry, "mean_in_flight");
		bool where = member(entry, "host") && name_of != node_name;
		char *name = name_of(entry);
		char *label = formatted("%s%s%s", where ? get_text(entry, "host") : "",
					where ? ": " : "", name);

		table_row(table, waited_text(entry).s, human_bytes(spent_bytes(spent_of(entry))).s,
			  speed_text(get_number(entry, "io_bytes_per_sec")).s,
			  mean ? text_of("%.1f", json_object_get_double(mean)).s : "-", label);
		free(label);
		free(name);
	}
	table_end(table);
	if (length_of(list) > shown)
		fprintf(out, "JSON has %zu more.\n", length_of(list) - shown);
}

void text_times(const struct report *report)
{
	struct json_object *json = report->json;

	print_list(report, "time_by_node", "Nodes, slowest first", node_name);
	if (length_of(member(json, "time_by_rank")) > length_of(member(json, "time_by_node")) &&
	    (report_level(report) > 1 || member(json, "time_by_node")))
		print_list(report, "time_by_rank", "Ranks, slowest first", rank_name);
	if (report_level(report) > 1)
		print_list(report, "time_by_storage", "Time by storage", storage_label);
	if (report_level(report) > 1 || member(json, "files"))
		print_list(report, "time_by_file", "Time by file", file_name);
}
