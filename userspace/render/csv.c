// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "common/tool.h"
#include "csv.h"

/* A spreadsheet rounds longer numbers. */
#define EXACT_DIGITS 15

/**
 * struct field - A column, after "time" and "row". New ones go last.
 * @title: in the heading
 * @pointer: to the value in a row's JSON
 * @inherited: a row without the value has that of the report that it is part of
 */
struct field {
	const char *title;
	const char *pointer;
	bool inherited;
};

static const struct field fields[] = {
	{ "host", "/host", true },
	{ "job", "/job/id", true },
	{ "step", "/job/step", true },
	{ "container", "/container/name", true },
	{ "container_id", "/container/id", true },
	{ "namespace", "/pod/namespace", true },
	{ "pod", "/pod/name", true },
	{ "cgroup", "/cgroup", true },
	{ "pid", "/pid", true },
	{ "tid", "/tid", true },
	{ "comm", "/comm", true },
	{ "user", "/user", true },
	{ "exit_code", "/exit_code" },
	{ "gpu", "/gpu/name", true },
	{ "storage", "/storage/path", true },
	{ "file", "/path" },
	{ "interval_ns", "/interval_ns", true },
	{ "fastpath_coverage", "/coverage/fastpath/state", true },
	{ "fallback_coverage", "/coverage/fallback/state", true },
	{ "fastpath_percent", "/fastpath_percent" },
	{ "fastpath_read_bytes", "/fastpath/read/bytes" },
	{ "fastpath_read_bytes_per_sec", "/fastpath/read/bytes_per_sec" },
	{ "fastpath_read_ops", "/fastpath/read/ops" },
	{ "fastpath_read_errors", "/fastpath/read/errors" },
	{ "fastpath_write_bytes", "/fastpath/write/bytes" },
	{ "fastpath_write_bytes_per_sec", "/fastpath/write/bytes_per_sec" },
	{ "fastpath_write_ops", "/fastpath/write/ops" },
	{ "fastpath_write_errors", "/fastpath/write/errors" },
	{ "fallback_read_bytes", "/fallback/read/bytes" },
	{ "fallback_read_bytes_per_sec", "/fallback/read/bytes_per_sec" },
	{ "fallback_read_ops", "/fallback/read/ops" },
	{ "fallback_read_errors", "/fallback/read/errors" },
	{ "fallback_write_bytes", "/fallback/write/bytes" },
	{ "fallback_write_bytes_per_sec", "/fallback/write/bytes_per_sec" },
	{ "fallback_write_ops", "/fallback/write/ops" },
	{ "fallback_write_errors", "/fallback/write/errors" },
	{ "unclassified_read_bytes", "/unclassified/read/bytes" },
	{ "unclassified_read_bytes_per_sec", "/unclassified/read/bytes_per_sec" },
	{ "unclassified_read_ops", "/unclassified/read/ops" },
	{ "unclassified_read_errors", "/unclassified/read/errors" },
	{ "unclassified_write_bytes", "/unclassified/write/bytes" },
	{ "unclassified_write_bytes_per_sec", "/unclassified/write/bytes_per_sec" },
	{ "unclassified_write_ops", "/unclassified/write/ops" },
	{ "unclassified_write_errors", "/unclassified/write/errors" },
	{ "bypass_read_bytes", "/bypass/read/bytes" },
	{ "bypass_read_cached_bytes", "/bypass/read/cached_bytes" },
	{ "bypass_write_bytes", "/bypass/write/bytes" },
	{ "latency_p99_ns", "/latency_p99_ns" },
	{ "reason", "/reasons/0/reason" },
	{ "refused_files", "/refused/files" },
	{ "verdict", "/verdict/result" },
	{ "share_percent", "/share_percent" },
	{ "bypass_coverage", "/coverage/bypass/state", true },
	{ "bypass_read_ops", "/bypass/read/ops" },
	{ "bypass_read_errors", "/bypass/read/errors" },
	{ "bypass_write_ops", "/bypass/write/ops" },
	{ "bypass_write_errors", "/bypass/write/errors" },
	{ "failed_ops", "/failed_ops" },
	{ "io_time_ns", "/io_time_ns" },
	{ "elapsed_ns", "/elapsed_ns", true },
	{ "io_time_percent", "/io_time_percent" },
	{ "io_bytes_per_sec", "/io_bytes_per_sec" },
	{ "mean_in_flight", "/mean_in_flight" },
	{ "setup_time_ns", "/setup_time_ns" },
	{ "advice", "/advice/0/kind" },
};

/* Whether a spreadsheet shows it as it is, and not as a formula, a date or another number. */
static bool stays_as_it_is(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	if (!text[digits])
		return digits <= EXACT_DIGITS && (digits < 2 || *text != '0');
	return isalpha((unsigned char)*text) || *text == '/';
}

/* Where semicolons separate cells, quotes do not protect one in the middle of a line. */
static void print_text(const char *text)
{
	fputs(stays_as_it_is(text) ? "\"" : "\"'", out);
	for (; *text; text++) {
		if (*text == '"')
			fputs("\"\"", out);
		else if (*text == ';')
			fputs("\\x3b", out);
		else
			fputc(*text, out);
	}
	fputc('"', out);
}

static void print_cell(struct json_object *value)
{
	fputc(',', out);
	if (json_object_is_type(value, json_type_int))
		fprintf(out, "%" PRId64, json_object_get_int64(value));
	else if (json_object_is_type(value, json_type_double))
		fprintf(out, "%.15g", json_object_get_double(value));
	else if (json_object_is_type(value, json_type_string))
		print_text(text_in(value));
}

static struct json_object *value_of(const struct report *row, const struct field *field)
{
	struct json_object *value;

	for (; row; row = field->inherited ? row->whole : NULL)
		if (!json_pointer_get(row->json, field->pointer, &value))
			return value;
	return NULL;
}

static void print_time(const struct report *row)
{
	uint64_t ms = json_object_get_uint64(inherited(row, "unix_time_ms"));
	time_t seconds = ms / 1000;
	struct text date;

	strftime(date.s, sizeof(date.s), "%FT%T", gmtime(&seconds));
	fprintf(out, "%s.%03uZ", date.s, (unsigned int)(ms % 1000));
}

/* A GPU and a file have their own keys for these two columns. */
static void print_row(const struct report *row, const char *kind)
{
	print_time(row);
	fprintf(out, ",%s", kind);
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		struct json_object *own = NULL;

		if (!strcmp(field->title, "gpu") && !strcmp(kind, "gpu-part"))
			own = member(row->json, "name");
		if (!strcmp(field->title, "refused_files") && !strcmp(kind, "file"))
			own = member(row->json, "refusals");
		print_cell(own ?: value_of(row, field));
	}
	fputc('\n', out);
}

static void print_report(const struct report *report)
{
	print_row(report, get_text(report->json, "scope"));
	for_each(gpu, report_gpus(report))
		print_row(part_of(report, gpu), "gpu-part");
	for_each(file, member(report->json, "files"))
		print_row(part_of(report, file), "file");
	for_each(node, member(report->json, "time_by_node"))
		print_row(part_of(report, node), "node");
}

void csv_heading(void)
{
	fputs("time,row", out);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fprintf(out, ",%s", fields[i].title);
	fputc('\n', out);
}

void csv_rows(const struct report *report)
{
	print_report(report);
	for_each(task, report_members(report))
		print_report(part_of(report, task));
}
