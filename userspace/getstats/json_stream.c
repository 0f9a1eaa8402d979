// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/format.h"
#include "common/json.h"
#include "common/tool.h"
#include "json_stream.h"

#define MAX_FILE_MIB	1024ULL
#define MAX_VALUE_MIB	64ULL
/* json-c takes most of a kilobyte for each, so bytes alone would not bound the memory. */
#define MAX_OBJECTS	500000

/* The bytes of UTF-8's byte order mark count as space, since cat leaves marks between values. */
#define SPACE		" \t\r\n\xef\xbb\xbf"

/**
 * struct stream - A file that is being read
 * @name: for messages
 * @fd: the file
 * @status: of the first failure, which ends the file
 * @total: the bytes that were read
 * @line: that of @at
 * @at: the first byte of @buffer that was not used yet
 * @end: of what @buffer holds
 * @buffer: the last read
 */
struct stream {
	const char *name;
	int fd;
	int status;
	uint64_t total;
	size_t line;
	const char *at;
	const char *end;
	char buffer[1 << 16];
};

const char *json_stream_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static int too_large(const struct stream *stream)
{
	return complain(STATUS_OTHER, "%s: it is larger than the limit of %llu MiB; split it",
			stream->name, MAX_FILE_MIB);
}

static void refuse(struct stream *stream, const char *where, const char *why)
{
	stream->status = complain(STATUS_OTHER, "%s: %s", where, why);
}

/* Returns whether there is a byte at @at. */
static bool fill(struct stream *stream)
{
	ssize_t length;

	if (stream->status || stream->at < stream->end)
		return !stream->status;
	length = read(stream->fd, stream->buffer, sizeof(stream->buffer));
	if (length < 0) {
		stream->status = failure(-errno, stream->name, strerror(errno));
		return false;
	}
	stream->at = stream->buffer;
	stream->end = stream->buffer + length;
	stream->total += length;
	if (stream->total > MAX_FILE_MIB << 20)
		stream->status = too_large(stream);
	return length && !stream->status;
}

/* Returns the number of objects and arrays that may have begun in these bytes. */
static size_t advance(struct stream *stream, size_t length)
{
	size_t objects = 0;

	for (; length--; stream->at++) {
		stream->line += *stream->at == '\n';
		objects += *stream->at == '{' || *stream->at == '[';
	}
	return objects;
}

static bool is_space(char byte)
{
	return byte && strchr(SPACE, byte);
}

/* Returns whether anything follows. */
static bool skip_space(struct stream *stream)
{
	while (fill(stream) && is_space(*stream->at))
		advance(stream, 1);
	return fill(stream);
}

/* NULL after a failure, or if the file ends within the value. */
static struct json_object *next_value(struct stream *stream, struct json_tokener *tokener,
				      const char *where)
{
	size_t bytes = 0, objects = 0;

	if ((unsigned char)*stream->at >= 0xfe)
		refuse(stream, where, "this is UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
	else if (*stream->at != '{')
		refuse(stream, where, "this is not a JSON object; save with --json -o FILE");
	json_tokener_reset(tokener);
	while (fill(stream)) {
		struct json_object *json = json_tokener_parse_ex(tokener, stream->at,
								 stream->end - stream->at);
		enum json_tokener_error error = json_tokener_get_error(tokener);
		size_t length = json_tokener_get_parse_end(tokener), line;

		objects += advance(stream, length);
		bytes += length;
		line = stream->line;
		if (json)
			return json;
		if (bytes > MAX_VALUE_MIB << 20 || objects > MAX_OBJECTS)
			refuse(stream, where,
			       text_of("the limit for one report is %llu MiB and %d objects",
				       MAX_VALUE_MIB, MAX_OBJECTS).s);
		/* An editor adds a newline to a cut-off "nul". */
		else if (error != json_tokener_continue && skip_space(stream))
			stream->status = complain(STATUS_OTHER, "%s, line %zu: invalid JSON: %s",
						  stream->name, line,
						  json_tokener_error_desc(error));
	}
	return NULL;
}

static int read_values(struct stream *stream, json_value_fn *fn, void *arg)
{
	struct json_tokener *tokener = must(json_tokener_new());
	bool any = false;

	while (skip_space(stream)) {
		char *where = formatted("%s, line %zu", stream->name, stream->line);
		struct json_object *json = next_value(stream, tokener, where);

		if (json)
			stream->status = fn(json, where, arg);
		else if (!stream->status && any)
			complain(0, "warning: %s: the last report is cut off, and was left out",
				 where);
		else if (!stream->status)
			refuse(stream, where, "the only report is cut off");
		any = true;
		free(where);
	}
	json_tokener_free(tokener);
	if (!any && !stream->status)
		return complain(STATUS_OTHER, "%s: it is empty", stream->name);
	return stream->status;
}

int json_stream_read(const char *path, json_value_fn *fn, void *arg)
{
	struct stream stream = { .name = json_stream_name(path), .line = 1 };
	struct stat file;
	int status;

	stream.fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	if (stream.fd < 0)
		return failure(-errno, stream.name, strerror(errno));
	if (!fstat(stream.fd, &file) && (uint64_t)file.st_size > MAX_FILE_MIB << 20)
		status = too_large(&stream);
	else
		status = read_values(&stream, fn, arg);
	close(stream.fd);
	return status;
}
