// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "figures.h"
#include "gaps.h"
#include "shape.h"

#define MAX_MEMBERS	65536
#define MAX_NAMES	256
#define MAX_OFFSET	(24 * 3600)
#define YEAR_10000_MS	253402300800000

enum kind {
	/* A whole number up to @limit, which is MAX_FIGURE unless it is given. */
	COUNT,
	/* Any text, or one of @choices. */
	TEXT,
	/* These three have objects of the shape @inner. A TABLE's keys are names. */
	OBJECT,
	LIST,
	TABLE,
	/* A list of counts, and one of text. */
	COUNTS,
	TEXTS,
	PERCENT,
	OFFSET,
	/* Not a member: the object also has those of @inner. */
	ALSO,
};

/* A shape is a list of these, up to one without a key. */
struct field {
	const char *key;
	enum kind kind;
	bool needed;
	const struct field *inner;
	uint64_t limit;
	const char *const *choices;
};

#define SHAPE(...)	((const struct field []){ __VA_ARGS__, { } })
#define TIME(key, ...)	{ key, COUNT, __VA_ARGS__ + 0, .limit = INT64_MAX }
#define NEEDED		true

static const struct field amounts[] = {
	{ "ops", COUNT, NEEDED }, { "bytes", COUNT, NEEDED }, { "errors" }, { }
};

static const struct field transfers[] = {
	{ "", ALSO, .inner = amounts }, { "cached_bytes" }, { "unaligned" }, { "in_flight" },
	TIME("latency_ns"), TIME("latency_max_ns"), TIME("first_time_ns"), TIME("last_time_ns"),
	TIME("oldest_age_ns"), { "size_hist", COUNTS }, { "latency_hist", COUNTS }, { }
};

static const struct field path[] = {
	{ "read", OBJECT, NEEDED, transfers }, { "write", OBJECT, NEEDED, transfers }, { }
};

static const struct field gap[] = {
	{ "state", TEXT, NEEDED, .choices = extent_names }, { "cause", TEXT }, { "remedy", TEXT },
	TIME("since_ns"), TIME("until_ns"), { "missed_bytes_max" }, { }
};

static const struct field coverage[] = {
	{ "fastpath", OBJECT, NEEDED, gap }, { "fallback", OBJECT, NEEDED, gap },
	{ "bypass", OBJECT, .inner = gap }, { "call", OBJECT, .inner = gap }, { }
};

static const struct field route[] = {
	{ "", ALSO, .inner = amounts }, { "path", TEXT, NEEDED }, { "gpu", TEXT },
	{ "storage", TEXT }, { "mount", TEXT }, { "reason", TEXT }, { "errno", TEXT }, { }
};

static const struct field spent[] = {
	TIME("io_time_ns"), TIME("latency_ns"), { "ops" }, { "bytes" }, { "cached_bytes" },
	{ "fetched_bytes" }, { "files" }, { "size_bytes" }, { "storage_read_bytes" },
	{ "written_bytes" }, { "pid" }, { "rank" }, { "path", TEXT }, { "host", TEXT }, { }
};

static const struct field times[] = {
	TIME("io_time_ns"), TIME("elapsed_ns"), { "rank" },
	{ "time_by_path", LIST, .inner = spent, .limit = MAX_NAMES },
	{ "time_by_storage", LIST, .inner = spent }, { "time_by_file", LIST, .inner = spent },
	{ "time_by_gpu", LIST, .inner = spent },
	{ "time_by_rank", LIST, .inner = spent, .limit = MAX_MEMBERS },
	{ "time_by_node", LIST, .inner = spent, .limit = MAX_MEMBERS },
	{ "file_totals", OBJECT, .inner = SHAPE({ "count" }, { "reread_bytes" }) },
	{ "job", OBJECT, .inner = SHAPE({ "id", TEXT }) },
	{ "could_take_fastpath", OBJECT, .inner = SHAPE({ "path", TEXT, NEEDED }) }, { }
};

/* What a report, a GPU's part and a file all have. */
static const struct field usage[] = {
	{ "fastpath", OBJECT, .inner = path }, { "fallback", OBJECT, .inner = path },
	{ "unclassified", OBJECT, .inner = path }, { "call", OBJECT, .inner = path },
	{ "batch", OBJECT, .inner = path }, { "fastpath_sources", TABLE, .inner = path },
	{ "bypass", OBJECT, .inner = SHAPE({ "", ALSO, .inner = path },
					   { "storage", LIST, .inner = path },
					   { "coverage", OBJECT, .inner = gap },
					   { "cache_coverage", OBJECT, .inner = gap }) },
	{ "reasons", LIST, .limit = MAX_NAMES,
	  .inner = SHAPE({ "reason", TEXT, NEEDED }, { "cause", TEXT }, { "remedy", TEXT },
			 { "", ALSO, .inner = amounts }) },
	{ "routes", LIST, .inner = route }, { "failures", LIST, .inner = route },
	{ "events", TABLE, .inner = amounts }, TIME("latency_p99_ns"), { }
};

static const struct field gpu[] = {
	{ "name", TEXT, NEEDED }, { "coverage", OBJECT, .inner = coverage },
	{ "", ALSO, .inner = usage }, { }
};

static const struct field file[] = {
	{ "path", TEXT }, { "errors" }, { "refusals" }, { "coverage", OBJECT, .inner = coverage },
	TIME("io_time_ns"), { "", ALSO, .inner = usage }, { }
};

static const struct field cause[] = {
	{ "finding", TEXT, NEEDED }, { "remedy", TEXT, NEEDED }, { "log", TEXT },
	{ "log_lines", TEXTS }, { "decided", OBJECT, .inner = amounts }, { }
};

static const struct field refusal[] = {
	{ "event", TEXT, NEEDED }, { "count", COUNT, NEEDED }, { "path", TEXT },
	{ "meaning", TEXT }, { }
};

/* A report, or a member of its list. */
static const struct field subject[] = {
	{ "scope", TEXT, NEEDED,
	  .choices = KEYS("system", "gpu", "process", "thread", "cgroup", "command", "block",
			  "job") },
	TIME("start_time_ns", NEEDED), TIME("end_time_ns"), { "interval_ns" },
	{ "pid", .limit = INT_MAX }, { "tid", .limit = INT_MAX }, { "uid" }, { "exit_code" },
	{ "signal" }, { "running" }, { "comm", TEXT }, { "cgroup", TEXT }, { "cgroup_id" },
	{ "coverage", OBJECT, NEEDED, coverage }, { "", ALSO, .inner = usage },
	{ "gpu", OBJECT, .inner = gpu }, { "", ALSO, .inner = times },
	{ "storage", OBJECT, .inner = SHAPE({ "unplaced", LIST, .inner = route }) },
	{ "refused", OBJECT, .inner = SHAPE({ "starts" }, { "files" }, { "made_good" }) },
	{ "gpus", LIST, .inner = gpu, .limit = MAX_NAMES },
	{ "gpu_totals", LIST, .inner = gpu, .limit = MAX_NAMES },
	{ "only_gpus", LIST, .inner = gpu, .limit = MAX_NAMES },
	{ "files", LIST, .inner = file }, { "worst_files", LIST, .inner = file },
	{ "more_bad_files" }, { "diagnosis", LIST, .inner = cause },
	{ "refusals", LIST, .inner = refusal },
	{ "needs_probes", OBJECT,
	  .inner = SHAPE({ "detail", TEXT, NEEDED }, { "command", TEXT, NEEDED }) },
	{ "coverage_now", OBJECT, .inner = coverage }, { }
};

static const struct field report[] = {
	{ "", ALSO, .inner = subject }, { "level", COUNT, NEEDED, .limit = 3 },
	TIME("time_ns", NEEDED), TIME("load_time_ns"),
	{ "unix_time_ms", COUNT, NEEDED, .limit = YEAR_10000_MS - 1 }, { "utc_offset_s", OFFSET },
	{ "size_edges", COUNTS }, { "latency_edges_ns", COUNTS }, { "command", TEXTS },
	{ "processes", LIST, .inner = subject, .limit = MAX_MEMBERS },
	{ "threads", LIST, .inner = subject, .limit = MAX_MEMBERS },
	{ "verdict", OBJECT, .inner = SHAPE({ "result", TEXT, NEEDED }, { "detail", TEXT, NEEDED },
					    { "required_percent", PERCENT, NEEDED }) },
	{ "ordinary_io", OBJECT,
	  .inner = SHAPE({ "rchar" }, { "wchar" }, { "read_bytes" }, { "write_bytes" }) },
	{ "sources", TABLE, .inner = SHAPE({ "state", TEXT, NEEDED }) },
	{ "losses", OBJECT, .inner = SHAPE({ "ops" }) },
	{ "unowned_bytes" }, { "children_bytes" }, { "lost" }, { }
};

/* The first fault stands. Returns false. */
static bool fail(struct text *fault, const char *key, const char *problem)
{
	if (!*fault->s)
		*fault = text_of("\"%s\" %s", key, problem);
	return false;
}

static bool is_number(struct json_object *value, double least, double most)
{
	return (json_object_is_type(value, json_type_int) ||
		json_object_is_type(value, json_type_double)) &&
	       json_object_get_double(value) >= least && json_object_get_double(value) <= most;
}

/* jq writes large numbers with an exponent. */
static bool check_count(struct text *fault, const char *key, struct json_object *value,
			uint64_t limit)
{
	double real = is_number(value, 0, 0x1p63) ? json_object_get_double(value) : 0.5;

	return (real == (uint64_t)real && json_object_get_uint64(value) <= limit) ||
	       fail(fault, key, text_of("is no whole number from 0 to %" PRIu64, limit).s);
}

static bool check_type(struct text *fault, const char *key, struct json_object *value,
		       enum json_type type)
{
	return json_object_is_type(value, type) ||
	       fail(fault, key, text_of("is no JSON %s", json_type_to_name(type)).s);
}

static bool check_size(struct text *fault, const char *key, size_t size, size_t limit)
{
	return size <= limit ||
	       fail(fault, key, text_of("has more than the limit of %zu entries", limit).s);
}

static bool check_object(struct text *fault, const char *key, struct json_object *json,
			 const struct field *shape);

static bool check_list(struct text *fault, const struct field *field, struct json_object *list)
{
	size_t limit = field->kind == COUNTS ? GPUIO_MAX_BUCKETS :
		       field->kind == TEXTS ? SIZE_MAX : field->limit ?: MAX_ROWS;
	bool fine = check_type(fault, field->key, list, json_type_array) &&
		    check_size(fault, field->key, length_of(list), limit);

	for (size_t i = 0; fine && i < length_of(list); i++) {
		struct json_object *entry = entry_at(list, i);

		if (field->kind == COUNTS)
			fine = check_count(fault, field->key, entry, MAX_FIGURE);
		else if (field->kind == TEXTS)
			fine = check_type(fault, field->key, entry, json_type_string);
		else
			fine = check_object(fault, field->key, entry, field->inner);
	}
	return fine;
}

static bool check_table(struct text *fault, const struct field *field, struct json_object *table)
{
	if (!check_type(fault, field->key, table, json_type_object) ||
	    !check_size(fault, field->key, json_object_object_length(table), MAX_NAMES))
		return false;
	json_object_object_foreach(table, name, value)
		if (value && !check_object(fault, name, value, field->inner))
			return false;
	return true;
}

static bool check_value(struct text *fault, const struct field *field, struct json_object *value)
{
	const char *key = field->key;

	switch (field->kind) {
	case COUNT:
		return check_count(fault, key, value, field->limit ?: MAX_FIGURE);
	case TEXT:
		return check_type(fault, key, value, json_type_string) &&
		       (!field->choices || is_one_of(text_in(value), field->choices) ||
			fail(fault, key, "is not one that this version knows"));
	case OBJECT:
		return check_object(fault, key, value, field->inner);
	case TABLE:
		return check_table(fault, field, value);
	case PERCENT:
		return is_number(value, 0, 100) || fail(fault, key, "is no percentage");
	case OFFSET:
		return is_number(value, -MAX_OFFSET, MAX_OFFSET) ||
		       fail(fault, key, "is no offset of a time zone");
	default:
		return check_list(fault, field, value);
	}
}

static bool check_object(struct text *fault, const char *key, struct json_object *json,
			 const struct field *shape)
{
	bool fine = check_type(fault, key, json, json_type_object);

	for (const struct field *field = shape; fine && field->key; field++) {
		struct json_object *value = member(json, field->key);

		if (field->kind == ALSO)
			fine = check_object(fault, key, json, field->inner);
		else if (value)
			fine = check_value(fault, field, value);
		else if (field->needed)
			fine = fail(fault, field->key, "is missing");
	}
	return fine;
}

static bool check_histogram(struct text *fault, const struct report *part, struct json_object *json,
			    const char *key, const char *edges)
{
	return !member(json, key) ||
	       length_of(member(json, key)) == length_of(inherited(part, edges)) ||
	       fail(fault, key, "does not have a count for each edge");
}

/* A path that was measured and has no figures must not read as zero. */
static void check_paths(struct text *fault, const struct report *part)
{
	for (int i = 0; i < BYTE_PATHS; i++) {
		struct json_object *json = member(part->json, byte_paths[i]);

		if (!json && report_measures(part, byte_paths[i]))
			fail(fault, byte_paths[i], "is missing");
		for (int direction = 0; direction < DIRECTIONS; direction++) {
			struct json_object *moved = member(json, directions[direction]);

			check_histogram(fault, part, moved, "size_hist", "size_edges");
			check_histogram(fault, part, moved, "latency_hist", "latency_edges_ns");
		}
	}
	if (member(part->json, "end_time_ns") &&
	    get_number(part->json, "end_time_ns") < get_number(part->json, "start_time_ns"))
		fail(fault, "end_time_ns", "is before the start");
}

/* The byte that an escape at @text stands for, or 0. */
static char escaped_byte(const unsigned char *text)
{
	if (text[0] != '\\' || text[1] != 'x' || !isxdigit(text[2]) || !isxdigit(text[3]))
		return 0;
	return strtol((char []){ text[2], text[3], '\0' }, NULL, 16);
}

static bool is_plain(const char *text, size_t length)
{
	while (length && text[length - 1] >= ' ' && text[length - 1] < 0x7f &&
	       text[length - 1] != '\\')
		length--;
	return !length;
}

/* Text that we wrote stays as it is. */
static void secure_text(struct json_object *value)
{
	size_t length = json_object_get_string_len(value);
	char *bytes, *to, *secured;

	if (is_plain(text_in(value), length))
		return;
	bytes = must(malloc(length + 1));
	to = bytes;
	for (const char *from = text_in(value); *from; to++) {
		char byte = escaped_byte((const unsigned char *)from);

		*to = byte ?: *from;
		from += byte ? strlen("\\xNN") : 1;
	}
	*to = '\0';
	secured = gpuio_escape(bytes, must(malloc(4 * length + 1)), 4 * length + 1);
	json_object_set_string(value, *secured ? secured : "?");
	free(secured);
	free(bytes);
}

/* No key that we know needs escaping. */
static void secure(struct json_object *json)
{
	if (json_object_is_type(json, json_type_string))
		secure_text(json);
	for (size_t i = 0; i < length_of(json); i++)
		secure(entry_at(json, i));
	if (!json_object_is_type(json, json_type_object))
		return;
	json_object_object_foreach(json, key, value) {
		if (is_plain(key, strlen(key)))
			secure(value);
		else
			json_object_object_del(json, key);
	}
}

struct text shape_check(struct json_object *json)
{
	const struct report *whole = report_of(json);
	struct text fault = { };

	secure(json);
	if (!check_object(&fault, "report", json, SHAPE({ "schema", COUNT, NEEDED })))
		return fault;
	if (get_number(json, "schema") != JSON_SCHEMA)
		fail(&fault, "schema", "is not one that this version reads");
	else if (has_text(json, "scope", "lost"))
		check_object(&fault, "report", json, SHAPE({ "lost", COUNT, NEEDED }));
	else if (check_object(&fault, "report", json, report))
		check_paths(&fault, whole);
	for_each(task, *fault.s ? NULL : report_members(whole))
		check_paths(&fault, part_of(whole, task));
	return fault;
}
