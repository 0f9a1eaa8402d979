// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "common/typed.h"
#include "json_get.h"

#define obstack_chunk_alloc	malloc
#define obstack_chunk_free	free

void reader_init(struct reader *reader)
{
	*reader = (struct reader){ };
	obstack_init(&reader->memory);
}

void reader_free(struct reader *reader)
{
	obstack_free(&reader->memory, NULL);
}

void reader_fault(struct reader *reader, const char *key, const char *problem)
{
	if (!*reader->fault.s)
		reader->fault = text_of("\"%s\" %s", key, problem);
}

void *reader_alloc(struct reader *reader, size_t size)
{
	return memset(obstack_alloc(&reader->memory, size), 0, size);
}

char *reader_copy(struct reader *reader, const char *text)
{
	return obstack_copy0(&reader->memory, text, strlen(text));
}

struct json_object *member(struct json_object *json, const char *key)
{
	return json_object_object_get(json, key);
}

static struct json_object *of_type(struct reader *reader, struct json_object *value,
				   const char *key, enum json_type type)
{
	if (json_object_is_type(value, type))
		return value;
	reader_fault(reader, key,
		     value ? text_of("is no JSON %s", json_type_to_name(type)).s : "is missing");
	return NULL;
}

struct json_object *get_object(struct reader *reader, struct json_object *json, const char *key)
{
	return member(json, key) ? of_type(reader, member(json, key), key, json_type_object) : NULL;
}

struct json_object *get_table(struct reader *reader, struct json_object *json, const char *key)
{
	struct json_object *table = get_object(reader, json, key);

	if (!table || json_object_object_length(table) <= MAX_NAMES)
		return table;
	reader_fault(reader, key, text_of("has more than the limit of %d keys", MAX_NAMES).s);
	return NULL;
}

struct json_object *get_array(struct reader *reader, struct json_object *json, const char *key,
			      size_t max_length)
{
	struct json_object *array = member(json, key);

	if (!array || !of_type(reader, array, key, json_type_array))
		return NULL;
	if (length_of(array) <= max_length)
		return array;
	reader_fault(reader, key, text_of("has more than the limit of %zu entries", max_length).s);
	return NULL;
}

uint64_t as_number(struct reader *reader, struct json_object *value, const char *key, uint64_t max)
{
	double real = json_object_get_double(value);
	/* jq writes large numbers with an exponent. */
	bool whole = json_object_is_type(value, json_type_int) ||
		     (json_object_is_type(value, json_type_double) && real >= 0 && real < 0x1p63 &&
		      real == (int64_t)real);

	if (whole && real >= 0 && json_object_get_uint64(value) <= max)
		return json_object_get_uint64(value);
	reader_fault(reader, key, value ?
		     text_of("is no whole number from 0 to %" PRIu64, max).s : "is missing");
	return 0;
}

uint64_t get_number(struct reader *reader, struct json_object *json, const char *key, uint64_t max)
{
	return as_number(reader, member(json, key), key, max);
}

uint64_t get_figure(struct reader *reader, struct json_object *json, const char *key)
{
	return get_number(reader, json, key, MAX_FIGURE);
}

uint64_t get_figure_or(struct reader *reader, struct json_object *json, const char *key,
		       uint64_t otherwise)
{
	return member(json, key) ? get_figure(reader, json, key) : otherwise;
}

bool get_flag(struct json_object *json, const char *key)
{
	return json_object_get_boolean(member(json, key));
}

uint32_t get_percent(struct reader *reader, struct json_object *json, const char *key)
{
	struct json_object *value = member(json, key);
	double percent = json_object_get_double(value);

	if ((json_object_is_type(value, json_type_int) ||
	     json_object_is_type(value, json_type_double)) && percent >= 0 && percent <= 100)
		return percent * 1e4 + 0.5;
	reader_fault(reader, key, "is no percentage");
	return 0;
}

static const char *as_string(struct reader *reader, struct json_object *value, const char *key)
{
	return json_object_get_string(of_type(reader, value, key, json_type_string)) ?: "";
}

/* The byte that an escape at @text stands for, or 0. */
static char escaped_byte(const unsigned char *text)
{
	if (text[0] != '\\' || text[1] != 'x' || !isxdigit(text[2]) || !isxdigit(text[3]))
		return 0;
	return strtol((char []){ text[2], text[3], '\0' }, NULL, 16);
}

/* In place. Returns @text. */
static char *unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		char byte = escaped_byte((const unsigned char *)from);

		*to = byte ?: *from;
		from += byte ? strlen("\\xNN") : 1;
	}
	*to = '\0';
	return text;
}

char *as_text(struct reader *reader, struct json_object *value, const char *key)
{
	return unescape(reader_copy(reader, as_string(reader, value, key)));
}

char *get_text(struct reader *reader, struct json_object *json, const char *key)
{
	return member(json, key) ? as_text(reader, member(json, key), key) : NULL;
}

char *as_safe(struct reader *reader, struct json_object *value, const char *key)
{
	const char *text = as_text(reader, value, key);
	size_t size = 4 * strnlen(text, 4 * PATH_MAX) + 1;

	return gpuio_escape(text, reader_alloc(reader, size), size);
}

char *get_safe(struct reader *reader, struct json_object *json, const char *key)
{
	return as_safe(reader, member(json, key), key);
}

char *in_words(struct json_object *value)
{
	char *text, *words;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreach(value, key, part)
			if (part)
				fprintf(stream, "%s%s %s", ftell(stream) ? ", " : "", key,
					json_object_get_string(part));
	} else {
		fputs(json_object_get_string(value) ?: "", stream);
	}
	fclose(stream);
	words = formatted("%s", safe(unescape(must(text))));
	free(text);
	return words;
}

int value_named(enum gpuio_names names, const char *name)
{
	bool error = names == GPUIO_NAMES_ERRNO;
	uint64_t number;

	/* The writer did not know the name. */
	if (parse_decimal(name, 0, "", &number) &&
	    number < (error ? GPUIO_LIBRARY_ERRNO : MAX_NAMES))
		return number;
	if (error && !strcmp(name, gpuio_name(names, GPUIO_LIBRARY_ERRNO)))
		return GPUIO_LIBRARY_ERRNO;
	for (int value = 0; value < MAX_NAMES; value++)
		if (!strcmp(name, gpuio_name(names, value)))
			return value;
	return GPUIO_NONE;
}

static int unknown_value(struct reader *reader, const char *key, const char *text)
{
	reader_fault(reader, key, text_of("is '%.64s', which this version does not know", text).s);
	return 0;
}

int get_name(struct reader *reader, struct json_object *json, const char *key,
	     enum gpuio_names names)
{
	const char *name = as_string(reader, member(json, key), key);
	int value = value_named(names, name);

	return value == GPUIO_NONE ? unknown_value(reader, key, name) : value;
}

int get_name_or_none(struct reader *reader, struct json_object *json, const char *key,
		     enum gpuio_names names)
{
	return member(json, key) ? get_name(reader, json, key, names) : GPUIO_NONE;
}

int get_choice(struct reader *reader, struct json_object *json, const char *key,
	       const char *const *choices, size_t count)
{
	const char *text = as_string(reader, member(json, key), key);

	for (size_t i = 0; i < count; i++)
		if (choices[i] && !strcmp(text, choices[i]))
			return i;
	return unknown_value(reader, key, text);
}

uint32_t get_device(struct reader *reader, struct json_object *json)
{
	const char *text = get_text(reader, json, "device");
	unsigned int major, minor;
	char more;

	if (!text)
		return 0;
	if (sscanf(text, "%4u:%7u%c", &major, &minor, &more) == 2)
		return makedev(major, minor);
	reader_fault(reader, "device", "is not MAJOR:MINOR");
	return 0;
}

int get_gpu(struct reader *reader, struct json_object *json, const char *key)
{
	const char *name = as_string(reader, member(json, key), key);
	uint64_t number;

	if (!strncmp(name, "gpu", 3) && parse_decimal(name + 3, 0, "", &number) &&
	    number <= INT_MAX)
		return number;
	if (strcmp(name, "unknown"))
		reader_fault(reader, key, "is not the name of a GPU");
	return GPUIO_NONE;
}
