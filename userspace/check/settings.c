// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/tool.h"
#include "gpuio_variable.h"
#include "settings.h"

char *variable_text(const char *environment, const char *name)
{
	size_t length = strlen(name);

	for (const char *line = environment ?: ""; *line; line += *line == '\n') {
		const char *end = strchrnul(line, '\n');

		if (!strncmp(line, name, length) && line[length] == '=')
			return must(strndup(line + length + 1, end - line - length - 1));
		line = end;
	}
	return NULL;
}

enum setting variable_flag(const char *environment, const char *name)
{
	char *value = variable_text(environment, name);
	enum setting flag = SETTING_UNSET;

	if (value && gpuio_variable_says(name, value, "true"))
		flag = SETTING_TRUE;
	if (value && gpuio_variable_says(name, value, "false"))
		flag = SETTING_FALSE;
	free(value);
	return flag;
}

struct json_object *settings_get(struct json_object *settings, const char *key)
{
	struct text copy = text_of("%s", key);

	for (char *rest = copy.s; rest && settings;)
		settings = json_object_object_get(settings, strsep(&rest, "."));
	return settings;
}

enum setting settings_flag(struct json_object *settings, const char *key)
{
	struct json_object *value = settings_get(settings, key);

	if (!json_object_is_type(value, json_type_boolean))
		return SETTING_UNSET;
	return json_object_get_boolean(value) ? SETTING_TRUE : SETTING_FALSE;
}

int64_t settings_number(struct json_object *settings, const char *key, int64_t preset)
{
	struct json_object *value = settings_get(settings, key);

	return value ? json_object_get_int64(value) : preset;
}

size_t list_length(struct json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

const char *list_entry(struct json_object *list, size_t i)
{
	return json_object_get_string(json_object_array_get_idx(list, i)) ?: "";
}

bool settings_list_has(struct json_object *settings, const char *key, const char *word)
{
	struct json_object *list = settings_get(settings, key);

	for (size_t i = 0; i < list_length(list); i++) {
		const char *entry = list_entry(list, i);

		if (!word)
			return true;
		if (*word && !strncmp(entry, word, strlen(word)) &&
		    !entry[strlen(word) + strspn(entry + strlen(word), "/")])
			return true;
	}
	return false;
}

/*
 * cuFile takes comments, but no trailing comma and no single quotes. json-c takes all or none,
 * so comments become blanks, and such a quote something that no mode accepts. cuFile ignores
 * what follows the object, so that is cut off.
 */
static void make_strict(char *text)
{
	for (int depth = 0; *text;) {
		char *end = text;

		depth += (*text == '{') - (*text == '}');
		if (*text == '}' && !depth) {
			text[1] = '\0';
			return;
		}
		if (*text == '"') {
			while (*++text && *text != '"')
				text += *text == '\\' && text[1];
			text += !!*text;
			continue;
		}
		if (*text == '\'')
			*text = '?';
		if (!strncmp(text, "//", 2))
			end = strchrnul(text, '\n');
		else if (!strncmp(text, "/*", 2) && strstr(text + 2, "*/"))
			end = strstr(text + 2, "*/") + 2;
		else if (strncmp(text, "/*", 2))
			text++;
		else
			return;
		for (; text < end; text++)
			*text = *text == '\n' ? '\n' : ' ';
	}
}

struct json_object *settings_parse(const char *text, struct text *fault)
{
	struct json_tokener *tokener = must(json_tokener_new());
	char *plain = must(strdup(text));
	struct json_object *settings;
	size_t line = 1;

	make_strict(plain);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	settings = json_tokener_parse_ex(tokener, plain, strlen(plain) + 1);
	*fault = (struct text){ };
	if (!json_object_is_type(settings, json_type_object)) {
		for (size_t i = 0; i < json_tokener_get_parse_end(tokener) && plain[i]; i++)
			line += plain[i] == '\n';
		*fault = text_of("it is not a valid JSON object at line %zu", line);
		json_object_put(settings);
		settings = NULL;
	}
	json_tokener_free(tokener);
	free(plain);
	return settings;
}
