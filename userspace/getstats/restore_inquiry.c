// SPDX-License-Identifier: GPL-2.0
/* The causes, refusals and files of a saved report. Nothing is diagnosed anew. */
#include <string.h>

#include "restore.h"

#define MAX_LOG_LINES	64

static int get_code(struct reader *reader, struct json_object *json)
{
	if (!json_object_is_type(member(json, "code"), json_type_int))
		reader_fault(reader, "code", "is no whole number");
	return json_object_get_int(member(json, "code"));
}

static char *restore_quote(struct reader *reader, struct json_object *json)
{
	struct json_object *array = get_array(reader, json, "log_lines", MAX_LOG_LINES);
	const char *lines[MAX_LOG_LINES];
	size_t size = 1;
	char *quote, *at;

	for (size_t i = 0; i < length_of(array); i++) {
		lines[i] = as_safe(reader, json_object_array_get_idx(array, i), "log_lines");
		size += strlen(lines[i]) + 1;
	}
	quote = reader_alloc(reader, size);
	at = quote;
	for (size_t i = 0; i < length_of(array); i++)
		at = stpcpy(stpcpy(at, lines[i]), "\n");
	return quote;
}

static struct cause *restore_cause(struct reader *reader, struct json_object *json)
{
	struct obstacle *obstacle = reader_new(reader, struct obstacle);
	struct cause *cause = reader_new(reader, struct cause);
	struct json_object *topic = get_object(reader, json, "topic");

	obstacle->name = get_safe(reader, json, "name");
	obstacle->basis = get_choice(reader, json, "basis", basis_names, ARRAY_SIZE(basis_names));
	obstacle->finding = get_safe(reader, json, "finding");
	obstacle->remedy = get_safe(reader, json, "remedy");
	obstacle->log = member(json, "log") ? get_safe(reader, json, "log") : NULL;
	obstacle->quote = restore_quote(reader, json);

	cause->obstacle = obstacle;
	cause->topic.reason = get_name_or_none(reader, topic, "reason", GPUIO_NAMES_REASON);
	cause->topic.event = get_name_or_none(reader, topic, "event", GPUIO_NAMES_EVENT);
	cause->topic.code = cause->topic.event == GPUIO_NONE ? 0 : get_code(reader, topic);
	cause->held = restore_amounts(reader, json);
	if (!get_object(reader, json, "decided"))
		reader_fault(reader, "diagnosis.decided", "is missing");
	cause->decided = restore_amounts(reader, member(json, "decided"));
	return cause;
}

static struct file file_named(struct reader *reader, const char *path, bool rest)
{
	struct gpuio_record *record = reader_new(reader, struct gpuio_record);
	struct gpuio_file *file = reader_new(reader, struct gpuio_file);

	file->path = path;
	file->flags = rest ? GPUIO_ACCT_FILE_FLAGS_REST : 0;
	record->file = file;
	return (struct file){ record };
}

static struct refusal *restore_refusal(struct reader *reader, struct json_object *json)
{
	struct refusal *refusal = reader_new(reader, struct refusal);
	struct gpuio_row *row = reader_new(reader, struct gpuio_row);
	struct file *file = reader_new(reader, struct file);
	const char *path = get_text(reader, json, "path");
	bool rest = path && !strcmp(path, REST_OF_FILES);

	*file = file_named(reader, rest ? NULL : path, rest);
	if (get_flag(json, "served"))
		file->routes = reader_new(reader, struct gpuio_row);
	row->counters.errors = get_figure(reader, json, "count");
	if (!row->counters.errors)
		reader_fault(reader, "count", "is 0");
	refusal->topic.reason = GPUIO_NONE;
	refusal->topic.event = get_name(reader, json, "event", GPUIO_NAMES_EVENT);
	refusal->topic.code = get_code(reader, json);
	if (refusal->topic.event == GPUIO_ACCT_EVENT_BUF_REGISTER)
		row->counters.bytes = get_number(reader, json, "size", UINT64_MAX) *
				      row->counters.errors;
	refusal->file = file;
	refusal->row = row;
	refusal->meaning = get_safe(reader, json, "meaning");
	return refusal;
}

static struct gpuio_counters both_directions(struct reader *reader, struct json_object *path)
{
	struct gpuio_counters sum = restore_amounts(reader, member(path, "read"));
	struct gpuio_counters written = restore_amounts(reader, member(path, "write"));

	gpuio_add(&sum, &written);
	return sum;
}

static void restore_file_bypass(struct reader *reader, struct json_object *json, struct file *file,
				int gpu)
{
	struct gpuio_row **tail = &file->record->bypass;

	restore_bypass_amounts(reader, json, &(struct gpuio_row){ .gpu = gpu }, &tail);
	file->record->bypass->counters.errors = both_directions(reader, json).errors;
	file->bypass_stats = restored_bypass_stats(reader, file->record->bypass, gpu);
}

/* A file's reasons have no direction, and so its rows have none. */
static struct file restore_file(struct reader *reader, struct json_object *json,
				const struct report *report)
{
	struct file file = file_named(reader, get_text(reader, json, "path"),
				      get_flag(json, "rest"));
	struct json_object *reasons = get_array(reader, json, "reasons", MAX_NAMES);
	struct gpuio_row **tail = &file.routes, **events = &file.record->events, *row;

	for (int path = 0; path < PATHS; path++) {
		struct gpuio_counters sum;

		if (!report_measures(report, path))
			continue;
		sum = both_directions(reader, member(json, gpuio_name(GPUIO_NAMES_PATH, path)));
		if (path != GPUIO_ACCT_PATH_FALLBACK || !length_of(reasons)) {
			append_row(reader, &tail, path, own_gpu(report))->counters = sum;
			continue;
		}
		for (size_t i = 0; i < length_of(reasons); i++) {
			struct json_object *reason = json_object_array_get_idx(reasons, i);

			row = append_row(reader, &tail, path, own_gpu(report));
			row->reason = get_name_or_none(reader, reason, "reason",
						       GPUIO_NAMES_REASON);
			row->counters.ops = get_figure(reader, reason, "ops");
			row->counters.errors = i ? 0 : sum.errors;
			row->counters.bytes = get_figure(reader, reason, "bytes");
		}
	}
	if (member(json, "bypass"))
		restore_file_bypass(reader, member(json, "bypass"), &file, own_gpu(report));
	row = append_row(reader, &events, GPUIO_NONE, GPUIO_NONE);
	row->event = GPUIO_ACCT_EVENT_HANDLE_REGISTER;
	row->counters.errors = get_figure(reader, json, "refusals");
	return file;
}

const struct inquiry *restore_inquiry(const struct restoration *from, struct json_object *json,
				      const struct report *report)
{
	struct reader *reader = from->reader;
	struct json_object *causes = get_array(reader, json, "diagnosis", MAX_ROWS);
	struct json_object *refusals = get_array(reader, json, "refusals", MAX_ROWS);
	struct json_object *files = get_array(reader, json, "files", MAX_ROWS);
	struct inquiry *inquiry = reader_new(reader, struct inquiry);
	struct refusal **last_refusal = &inquiry->refusals;
	struct cause **last_cause = &inquiry->causes;

	if (!causes)
		return NULL;
	for (size_t i = 0; i < length_of(causes); i++, last_cause = &(*last_cause)->next)
		*last_cause = restore_cause(reader, json_object_array_get_idx(causes, i));
	for (size_t i = 0; i < length_of(refusals); i++, last_refusal = &(*last_refusal)->next)
		*last_refusal = restore_refusal(reader, json_object_array_get_idx(refusals, i));
	if (!files) {
		files = get_array(reader, json, "worst_files", MAX_ROWS);
		from->saved->unsaved_files = get_figure_or(reader, json, "more_bad_files", 0);
	}
	inquiry->file_count = length_of(files);
	inquiry->files = reader_alloc(reader, inquiry->file_count * sizeof(*inquiry->files));
	for (size_t i = 0; i < inquiry->file_count; i++)
		inquiry->files[i] = restore_file(reader, json_object_array_get_idx(files, i),
						 report);
	return inquiry;
}
