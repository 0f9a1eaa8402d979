// SPDX-License-Identifier: MIT
#include <sys/sysmacros.h>

#include "format.h"
#include "json.h"

void put_text(struct json_object *object, const char *key, const char *text)
{
	char escaped[SAFE_PATH];

	put_words(object, key, gpuio_escape(text ?: "", escaped, sizeof(escaped)));
}

void put_words(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text && *text ? json_object_new_string(text) : NULL);
}

void put_device(struct json_object *json, uint32_t device)
{
	put_text(json, "device", device ? text_of("%u:%u", major(device), minor(device)).s : NULL);
}

struct json_object *put_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

struct json_object *put_object(struct json_object *object, const char *key)
{
	struct json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

struct json_object *push_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

struct json_object *report_new(void)
{
	struct json_object *report = json_object_new_object();

	put_number(report, "schema", JSON_SCHEMA);
	return report;
}

void report_end(struct json_object *report, bool print)
{
	if (print)
		puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(report);
}
