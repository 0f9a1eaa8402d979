// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/sysmacros.h>

#include "format.h"
#include "json.h"

struct json_object *json_of_text(const char *text)
{
	char escaped[SAFE_PATH];

	return json_of_words(gpuio_escape(text ?: "", escaped, sizeof(escaped)));
}

struct json_object *json_of_words(const char *text)
{
	return text && *text ? json_object_new_string(text) : NULL;
}

void put_device(struct json_object *json, uint32_t device)
{
	put_text(json, "device", device ? text_of("%u:%u", major(device), minor(device)).s : NULL);
}

struct json_object *push_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

const char *json_line(struct json_object *json)
{
	return json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_print_as(struct json_object *json, struct json_object *model)
{
	json_object_set_serializer(json, json_object_userdata_to_json_string,
				   must(strdup(json_line(model))), json_object_free_userdata);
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
		puts(json_line(report));
	json_object_put(report);
}
