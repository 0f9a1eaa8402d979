/* SPDX-License-Identifier: MIT */
/*
 * A report is the JSON of Documentation/json.md, whether it was collected now or read from a file.
 * All its text is safe to print. What is absent reads as NULL, 0 or "".
 */
#ifndef REPORT_DOCUMENT_H
#define REPORT_DOCUMENT_H

#include <string.h>

#include "common/format.h"
#include "common/json.h"

/* No figure is larger, so the paths of a report can be added up. */
#define MAX_FIGURE	(1ULL << 60)
/* Of the routes, files, causes or refusals in a report. */
#define MAX_ROWS	4096

/* How many files a report names unless all are asked for. */
#define WORST_FILES	3

#define KEYS(...)	((const char *const []){ __VA_ARGS__, NULL })

/**
 * struct report - A report, or a process, thread, GPU or file within one
 * @json: its object
 * @whole: the report around it, or NULL
 */
struct report {
	struct json_object *json;
	const struct report *whole;
};

#define part_of(whole, json)	(&(const struct report){ json, whole })
#define report_of(json)		part_of(NULL, json)

static inline struct json_object *member(struct json_object *json, const char *key)
{
	return json_object_object_get(json, key);
}

/* A part has the host, the time and, unless it has its own, the coverage of the whole. */
static inline struct json_object *inherited(const struct report *report, const char *key)
{
	while (report->whole && !member(report->json, key))
		report = report->whole;
	return member(report->json, key);
}

static inline const char *text_in(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static inline const char *get_text(struct json_object *json, const char *key)
{
	return text_in(member(json, key));
}

/* Most differ in their first byte, which saves the call. */
static inline bool same_text(const char *a, const char *b)
{
	return *a == *b && !strcmp(a, b);
}

static inline bool has_text(struct json_object *json, const char *key, const char *text)
{
	return same_text(get_text(json, key), text);
}

static inline uint64_t get_number(struct json_object *json, const char *key)
{
	return json_object_get_uint64(member(json, key));
}

static inline bool get_flag(struct json_object *json, const char *key)
{
	return json_object_get_boolean(member(json, key));
}

static inline size_t length_of(struct json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static inline struct json_object *entry_at(struct json_object *list, size_t index)
{
	return index < length_of(list) ? json_object_array_get_idx(list, index) : NULL;
}

/* A place in a list. */
struct cursor {
	struct json_object *list;
	size_t index;
};

static inline struct json_object *cursor_next(struct cursor *cursor)
{
	return entry_at(cursor->list, cursor->index++);
}

/* It ends at the first null. */
#define for_each(entry, entries) \
	for (struct json_object *(entry), *entry##_cursor = (void *)&(struct cursor){ entries }; \
	     ((entry) = cursor_next((void *)entry##_cursor));)

static inline bool is_one_of(const char *text, const char *const *keys)
{
	while (*keys && !same_text(text, *keys))
		keys++;
	return *keys;
}

/* Each GPU's part: in full at level 3, and in brief in a report on the system. */
static inline struct json_object *report_gpus(const struct report *report)
{
	return member(report->json, "gpus") ?: member(report->json, "gpu_totals");
}

static inline struct json_object *report_members(const struct report *report)
{
	return member(report->json, "processes") ?: member(report->json, "threads");
}

/* All of them if they were asked for, and else the worst. */
static inline struct json_object *report_files(const struct report *report)
{
	return member(report->json, "files") ?: member(report->json, "worst_files");
}

static inline int report_level(const struct report *report)
{
	return json_object_get_int(inherited(report, "level"));
}

static inline const char *report_library(const struct report *report)
{
	return *text_in(inherited(report, "library")) ? text_in(inherited(report, "library")) :
							"the library";
}

/* Of a process that has exited or a cgroup that was removed, from --listen. */
static inline bool report_is_exit_record(const struct report *report)
{
	return member(report->json, "lost");
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
