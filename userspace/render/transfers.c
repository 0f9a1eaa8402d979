// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "common/layout.h"
#include "common/tool.h"
#include "names.h"
#include "report/share.h"
#include "report/sum.h"
#include "table.h"
#include "transfers.h"

#define MAIN_STORAGE 3

/* First those that hold each byte once. */
static const char *const paths[] = {
	"fastpath", "fallback", "unclassified", "bypass", "call", "batch",
};

static void add_transfers(struct libscols_table *table, const struct report *report,
			  const char *label, struct gpuio_counters sum)
{
	bool timed = sum.ops && sum.latency_sum;

	table_row(table, label, human_bytes(sum.bytes).s, human_count(sum.ops).s,
		  human_count(sum.errors).s,
		  speed_text(per_second(&sum, sum.bytes, report_span(report))).s,
		  timed ? human_time(sum.latency_sum / sum.ops).s : "-",
		  timed && sum.latency_max ? human_time(sum.latency_max).s : "-");
}

/* Their ops differ in size, and so each has its own line. */
static void add_sources(struct libscols_table *table, const struct report *report,
			const char *direction)
{
	struct json_object *sources = member(report->json, "fastpath_sources");

	if (!sources || (report_level(report) < 2 && json_object_object_length(sources) < 2))
		return;
	json_object_object_foreach(sources, name, source) {
		struct gpuio_counters sum = path_counters(source, direction);

		if (!counters_are_idle(&sum))
			add_transfers(table, report, text_of("    by %s", source_label(name)).s,
				      sum);
	}
}

static void print_notes(const struct report *report, const char *direction)
{
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct gpuio_counters sum = report_counters(report, paths[i], direction);

		if (sum.unaligned && i < LIBRARY_PATHS)
			fprintf(out, "  %s: %" PRIu64 " not aligned to 4 KiB\n", paths[i],
				sum.unaligned);
		if (sum.in_flight)
			fprintf(out, "  %s: %" PRIu64 " in flight, the oldest for %s\n",
				path_label(paths[i]), sum.in_flight, human_time(sum.oldest_age).s);
	}
}

static void print_direction(const struct report *report, const char *title, const char *direction)
{
	struct libscols_table *table;
	bool idle[ARRAY_SIZE(paths)], all_idle = true;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct gpuio_counters sum = report_counters(report, paths[i], direction);

		idle[i] = counters_are_idle(&sum);
		all_idle &= idle[i];
	}
	if (all_idle)
		return;
	table = table_new("lrrrrrr", title, "Bytes", "Ops", "Errors", "Throughput", "Latency",
			  "Slowest");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct text label = text_of("  %s", path_label(paths[i]));

		if (idle[i] && !is_one_of(paths[i], KEYS("fastpath", "fallback")))
			continue;
		if (report_measures(report, paths[i]))
			add_transfers(table, report, label.s,
				      report_counters(report, paths[i], direction));
		else
			table_row(table, label.s, "not measured");
		if (!strcmp(paths[i], "fastpath"))
			add_sources(table, report, direction);
	}
	table_end(table);
	print_notes(report, direction);
}

void text_transfers(const struct report *report)
{
	print_direction(report, "Reads", "read");
	print_direction(report, "Writes", "write");
}

void text_bypass(const struct report *report)
{
	struct json_object *storages = member(member(report->json, "bypass"), "storage");
	bool all = report_level(report) > 1;
	struct libscols_table *table;

	if (!length_of(storages) || (!all && !share_has_much_bypass(report_share(report))))
		return;
	table = table_new("rrrl", "Read", "From cache", "Written", "Bypass by storage");
	for (size_t i = 0; i < length_of(storages) && (all || i < MAIN_STORAGE); i++) {
		struct json_object *storage = entry_at(storages, i);
		struct json_object *read = member(storage, "read");
		char *label = storage_label(storage);

		table_row(table, human_bytes(get_number(read, "bytes")).s,
			  member(read, "cached_bytes") ?
			  human_bytes(get_number(read, "cached_bytes")).s : "?",
			  human_bytes(path_counters(storage, "write").bytes).s, label);
		free(label);
	}
	table_end(table);
	if (!all && length_of(storages) > MAIN_STORAGE)
		fputs("There is more storage, which -l 2 shows.\n", out);
	paragraph(out, 0,
		  "Bypass is file I/O that did not use %s. It may never have reached a GPU.",
		  report_library(report));
}

static struct text why_not(const struct report *file)
{
	struct text text = text_of("%s", get_number(file->json, "refusals") ? ",file-refused" : "");

	for_each(reason, member(file->json, "reasons"))
		text = text_of("%s,%s", text.s, get_text(reason, "reason"));
	if (report_bytes(file, "unclassified"))
		text = text_of("%s,unclassified", text.s);
	if (report_bytes(file, "bypass"))
		text = text_of("%s,bypass", text.s);
	return text_of("%s", *text.s ? text.s + 1 : "-");
}

static struct text bytes_on(const struct report *file, const char *path)
{
	return member(file->json, path) ? human_bytes(report_bytes(file, path)) : text_of("?");
}

void text_files(const struct report *report)
{
	struct json_object *files = report_files(report);
	bool all = member(report->json, "files");
	struct libscols_table *table =
		table_new("rrrrrll", "Fastpath", "Fallback", "Bypass", "Ops", "Errors", "Why not",
			  all ? "All files" : "Worst files");

	for (size_t i = 0; i < length_of(files) && (all || i < WORST_FILES); i++) {
		const struct report *file = part_of(report, entry_at(files, i));
		struct gpuio_counters sum = report_total(file, BYTE_PATHS, NULL);

		table_row(table, bytes_on(file, "fastpath").s, bytes_on(file, "fallback").s,
			  bytes_on(file, "bypass").s, human_count(sum.ops).s,
			  human_count(sum.errors).s, why_not(file).s, file_label(file->json));
	}
	if (!table_end(table) && all)
		fputs("\nNo file was seen to be read or written.\n", out);
	if (!all && (length_of(files) > WORST_FILES || get_number(report->json, "more_bad_files")))
		fputs("More files fared badly; --files lists them.\n", out);
}

void text_routes(const struct report *report)
{
	struct json_object *routes = rows_grouped(member(report->json, "routes"),
						  KEYS("path", "device", "filesystem"), NULL, NULL);
	struct libscols_table *table =
		table_new("lrrrll", "Path", "Bytes", "Ops", "Errors", "PCIe", "Routes");

	for_each(route, routes) {
		struct text pcie = text_of("%s", get_text(route, "pcie"));
		char *storage = storage_label(route);

		for (char *dash; (dash = strchr(pcie.s, '-'));)
			*dash = ' ';
		table_row(table, get_text(route, "path"), human_bytes(get_number(route, "bytes")).s,
			  human_count(get_number(route, "ops")).s,
			  human_count(get_number(route, "errors")).s,
			  is_one_of(pcie.s, KEYS("", "unknown")) ? "-" : pcie.s, storage);
		free(storage);
	}
	table_end(table);
	json_object_put(routes);
}

static void print_registered(struct json_object *gauge, const char *where)
{
	uint64_t count = get_number(gauge, "ops");

	if (gauge)
		fprintf(out, "  Registered with %s now: %s in %" PRIu64 " buffer%s\n", where,
			human_bytes(get_number(gauge, "bytes")).s, count, plural(count));
}

void text_events(const struct report *report)
{
	struct json_object *events = member(report->json, "events");
	struct libscols_table *table;

	if (!events || !json_object_object_length(events))
		return;
	table = table_new("lrr", "Other operations", "Ops", "Errors");
	json_object_object_foreach(events, name, event)
		if (!is_one_of(name, KEYS("buf-registered", "nvfs-mapped")))
			table_row(table, text_of("  %s", event_label(name)).s,
				  human_count(get_number(event, "ops")).s,
				  human_count(get_number(event, "errors")).s);
	if (!table_end(table))
		fputc('\n', out);
	print_registered(member(events, "buf-registered"), "a library");
	print_registered(member(events, "nvfs-mapped"), "nvidia-fs");
}
