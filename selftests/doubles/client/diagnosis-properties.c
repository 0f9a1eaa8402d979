// SPDX-License-Identifier: GPL-2.0
/* diagnosis-properties SEED ROUNDS: checks the readers of a job's files on random input. */
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "check/mount_table.h"
#include "check/settings.h"
#include "common/tool.h"
#include "properties.h"

#define one_of(array)	((array)[below(ARRAY_SIZE(array))])

static struct text any_word(void)
{
	static const char *const pieces[] = {
		"/", "*", "//", "/*", "*/", "'", "a", " ", "\\", "\"",
	};
	struct text word = text_of("/w");

	for (int count = below(8); count; count--)
		word = text_of("%s%s", word.s, one_of(pieces));
	return text_of("%sz", word.s);
}

static const char *any_gap(void)
{
	static const char *const gaps[] = {
		"", " ", "\r\n", "// \"x\": true,\n", "/* } \" ' */", "/**/",
		"//*\r\n", "/* //\n*/",
	};

	return one_of(gaps);
}

static void comments_change_no_setting(void)
{
	struct text word = any_word(), fault;
	struct json_object *string = json_object_new_string(word.s), *settings;
	bool flag = below(2), broken = !below(4);
	const char *const tokens[] = {
		"{", "\"denylist\"", ":", "{", "\"mounts\"", ":", "[",
		json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE),
		"]", "}", ",",
		"\"properties\"", ":", "{", "\"force_compat_mode\"", ":", flag ? "true" : "false",
		broken ? "," : "", "}", "}",
	};
	char text[2048], *end = text;

	for (size_t i = 0; i < ARRAY_SIZE(tokens); i++)
		end += sprintf(end, "%s%s", any_gap(), tokens[i]);
	settings = settings_parse(text, &fault);
	check(!settings == broken && !*fault.s == !broken);
	if (!broken) {
		check(settings_flag(settings, "properties.force_compat_mode") ==
		      (flag ? SETTING_TRUE : SETTING_FALSE));
		check(settings_list_has(settings, "denylist.mounts", word.s));
		check(!settings_list_has(settings, "denylist.mounts", "/w"));
	}
	json_object_put(settings);
	json_object_put(string);

	/* A file that is cut off is refused. */
	text[below(end - text)] = '\0';
	check(!settings_parse(text, &fault) && *fault.s);
}

/* The kernel writes blanks and backslashes in octal. */
static void a_mount_point_comes_back_as_it_was(void)
{
	struct text point = text_of("%s - x", any_word().s), quoted = { };
	unsigned int high = below(4096), low = below(1 << 20);
	struct mounts mounts = { };
	const struct mount *mount;
	char table[1024];

	for (const char *at = point.s; *at; at++)
		quoted = strchr(" \\", *at) ? text_of("%s\\%03o", quoted.s, *at) :
					      text_of("%s%c", quoted.s, *at);
	sprintf(table, "7 1 %u:%u / %s rw%s - ext4 /dev/x rw,data=ordered\n", high, low,
		quoted.s, below(2) ? " shared:1" : "");
	mounts_parse(&mounts, table);
	mount = mounts_find(&mounts, makedev(high, low));
	check(mounts.count == 1 && mount && !strcmp(mount->point, point.s));
	check(has_option(mount->options, "data=ordered"));
	check(!has_option(mount->options, "data=order"));

	table[below(strlen(table))] = '\0';
	mounts_parse(&mounts, table);
	check(mounts.count <= 1);
	mounts_parse(&mounts, NULL);
}

int main(int argc, char **argv)
{
	int round = 0;

	check(argc == 3);
	srandom(atoi(argv[1]));
	for (; round < atoi(argv[2]); round++) {
		comments_change_no_setting();
		a_mount_point_comes_back_as_it_was();
	}
	printf("%d rounds\n", round);
	return 0;
}
