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

/* Parse cufile.json. If it is NULL, or if cuFile would refuse a value, @fault says why. */
struct json_object *settings_parse(const char *text, struct text *fault);

/* @key is as in "properties.force_compat_mode". @settings may be NULL. */
struct json_object *settings_get(struct json_object *settings, const char *key);
enum setting settings_flag(struct json_object *settings, const char *key);

/* Whether the list at @key has @word, slashes at the end aside. With NULL, anything. */
bool settings_list_has(struct json_object *settings, const char *key, const char *word);

#endif
