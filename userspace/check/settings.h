/* SPDX-License-Identifier: GPL-2.0 */
/* The libraries' settings, read as they read them: the environment and cufile.json. */
#ifndef GPUIO_SETTINGS_H
#define GPUIO_SETTINGS_H

#include <json-c/json.h>

#include "common/format.h"

enum setting {
	SETTING_UNSET,
	SETTING_FALSE,
	SETTING_TRUE,
};

/* A copy of a variable's value, for free(), or NULL. @environment is lines of NAME=VALUE. */
char *variable_text(const char *environment, const char *name);
enum setting variable_flag(const char *environment, const char *name);

/* Parse cufile.json. If it is NULL, @fault says why. */
struct json_object *settings_parse(const char *text, struct text *fault);

/* @key is as in "properties.force_compat_mode". @settings may be NULL. */
struct json_object *settings_get(struct json_object *settings, const char *key);
enum setting settings_flag(struct json_object *settings, const char *key);
int64_t settings_number(struct json_object *settings, const char *key, int64_t preset);

/* What is no list has no entries. An entry is never NULL. */
size_t list_length(struct json_object *list);
const char *list_entry(struct json_object *list, size_t i);

/* Whether the list at @key has @word, slashes at the end aside. With NULL, anything. */
bool settings_list_has(struct json_object *settings, const char *key, const char *word);

#endif
