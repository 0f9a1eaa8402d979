// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "judge.h"
#include "saved.h"
#include "shape.h"
#include "upgrade.h"

#define MAX_FILE_MIB	16384ULL
#define MAX_VALUE_MIB	64ULL
/* json-c takes most of a kilobyte for each, so bytes alone would not bound the memory. */
#define MAX_OBJECTS	500000

/* The bytes of UTF-8's byte order mark count as space, since cat leaves marks between values. */
#define SPACE		" \t\r\n\xef\xbb\xbf"

static void refuse_file(struct saved *saved, struct text why)
{
	saved->fault = why;
	saved->line = 0;
}

static void check_length(struct saved *saved, uint64_t length)
{
	if (length > MAX_FILE_MIB << 20)
		refuse_file(saved, text_of("it is larger than the limit of %llu MiB; split it",
					   MAX_FILE_MIB));
}

struct saved *saved_open(int fd)
{
	struct saved *saved = must(calloc(1, sizeof(*saved)));
	struct stat file;

	saved->fd = fd;
	saved->next_line = 1;
	saved->tokener = must(json_tokener_new());
	if (!fstat(fd, &file))
		check_length(saved, file.st_size);
	return saved;
}

void saved_close(struct saved *saved)
{
	json_tokener_free(saved->tokener);
	free(saved);
}

/* Returns whether there is a byte at @at. */
static bool fill(struct saved *saved)
{
	ssize_t length;

	if (*saved->fault.s || saved->at != saved->end)
		return !*saved->fault.s;
	do
		length = read(saved->fd, saved->buffer, sizeof(saved->buffer));
	while (length < 0 && errno == EINTR);
	if (length < 0) {
		refuse_file(saved, text_of("%s", strerror(errno)));
		return false;
	}
	saved->at = saved->buffer;
	saved->end = saved->buffer + length;
	saved->total += length;
	check_length(saved, saved->total);
	return length && !*saved->fault.s;
}

/* Returns the number of objects and arrays that may have begun in these bytes. */
static size_t advance(struct saved *saved, size_t length)
{
	size_t objects = 0;

	for (; length--; saved->at++) {
		saved->next_line += *saved->at == '\n';
		objects += *saved->at == '{' || *saved->at == '[';
	}
	return objects;
}

/* Returns whether anything follows. */
static bool skip_space(struct saved *saved)
{
	while (fill(saved) && *saved->at && strchr(SPACE, *saved->at))
		advance(saved, 1);
	return fill(saved);
}

/* The reports may be in a list, as from jq -s. Returns whether anything follows. */
static bool skip_to_value(struct saved *saved)
{
	while (skip_space(saved) && *saved->at && strchr(saved->in_list ? ",]" : "[", *saved->at)) {
		saved->in_list = *saved->at != ']';
		advance(saved, 1);
	}
	return fill(saved);
}

/* NULL after a fault, or if the file ends within the value. */
static struct json_object *next_value(struct saved *saved)
{
	size_t bytes = 0, objects = 0;

	if (*saved->at != '{')
		saved->fault = text_of("this is not a JSON object in UTF-8; %s",
				       "save a run with: " PROGRAM " --json -o FILE");
	json_tokener_reset(saved->tokener);
	while (fill(saved)) {
		struct json_object *json = json_tokener_parse_ex(saved->tokener, saved->at,
								 saved->end - saved->at);
		enum json_tokener_error error = json_tokener_get_error(saved->tokener);
		size_t length = json_tokener_get_parse_end(saved->tokener), line;

		objects += advance(saved, length);
		bytes += length;
		line = saved->next_line;
		if (json)
			return json;
		if (bytes > MAX_VALUE_MIB << 20 || objects > MAX_OBJECTS) {
			saved->fault = text_of("a report's limit is %llu MiB and %d objects",
					       MAX_VALUE_MIB, MAX_OBJECTS);
		/* An editor adds a newline to a cut-off "nul". */
		} else if (error != json_tokener_continue && skip_space(saved)) {
			saved->fault = text_of("invalid JSON: %s", json_tokener_error_desc(error));
			saved->line = line;
		}
	}
	return NULL;
}

struct text report_adopt(struct json_object *json)
{
	struct text fault = shape_check(json);

	if (*fault.s)
		return text_of("cannot read this as a report: %s", fault.s);
	if (!has_text(json, "scope", "lost")) {
		report_upgrade(report_of(json));
		report_judge(report_of(json));
	}
	return fault;
}

struct json_object *saved_next(struct saved *saved)
{
	struct json_object *json;

	if (!skip_to_value(saved)) {
		if (!saved->count && !*saved->fault.s)
			refuse_file(saved, text_of("it is empty"));
		return NULL;
	}
	saved->line = saved->next_line;
	json = next_value(saved);
	if (json)
		saved->fault = report_adopt(json);
	else if (!*saved->fault.s && !saved->count)
		saved->fault = text_of("the only report is cut off");
	else
		saved->cut_off = !*saved->fault.s;
	saved->count++;
	if (!*saved->fault.s)
		return json;
	json_object_put(json);
	return NULL;
}
