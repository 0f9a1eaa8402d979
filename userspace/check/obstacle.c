// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/json.h"
#include "obstacle.h"

const char *const basis_names[] = {
	[SEEN] = "seen", [INFERRED] = "inferred", [POSSIBLE] = "possible",
};

void obstacles_free(struct obstacle *obstacles)
{
	for (struct obstacle *next; obstacles; obstacles = next) {
		next = obstacles->next;
		free(obstacles->finding);
		free(obstacles->log);
		free(obstacles->quote);
		free(obstacles);
	}
}

void obstacle_json(struct json_object *object, const struct obstacle *obstacle)
{
	struct json_object *lines;

	put_words(object, "name", obstacle->name);
	put_words(object, "reason", obstacle->reason == GPUIO_NONE ? NULL :
				    gpuio_name(GPUIO_NAMES_REASON, obstacle->reason));
	put_words(object, "basis", basis_names[obstacle->basis]);
	put_words(object, "finding", obstacle->finding);
	put_words(object, "remedy", obstacle->remedy);
	put_words(object, "log", obstacle->log);
	lines = put_array(object, "log_lines");
	for (const char *line = obstacle->quote ?: "", *end; (end = strchr(line, '\n'));
	     line = end + 1)
		json_object_array_add(lines, json_object_new_string_len(line, end - line));
}
