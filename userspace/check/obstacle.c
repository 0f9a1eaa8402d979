// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "common/format.h"
#include "common/json.h"
#include "common/layout.h"
#include "common/tool.h"
#include "obstacle.h"

const char *const basis_names[] = {
	[SEEN] = "seen", [INFERRED] = "inferred", [POSSIBLE] = "possible",
};

static const char *const basis_labels[] = {
	[SEEN] = "Seen", [INFERRED] = "Inferred", [POSSIBLE] = "Possibly",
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

void obstacle_print(const struct obstacle *obstacle, int indent)
{
	paragraph(out, indent + 2, "%*s%s: %s", indent, "", basis_labels[obstacle->basis],
		  obstacle->finding);
	if (obstacle->log)
		fprintf(out, "%*s  In %s:\n", indent, "", obstacle->log);
	for (const char *line = obstacle->quote ?: "", *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		/* What comes before the level is the time and the job's IDs. */
		const char *level = memchr(line, ']', end - line) ?: line;

		level += strspn(level, "] ");
		paragraph(out, indent + 6, "%*s  > %.*s", indent, "", (int)(end - level), level);
	}
	paragraph(out, indent + 2, "%*s  Fix: %s", indent, "", obstacle->remedy);
}

/* The text is escaped already. */
static void put_safe(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

void obstacle_json(struct json_object *object, const struct obstacle *obstacle)
{
	struct json_object *lines;

	put_safe(object, "name", obstacle->name);
	put_safe(object, "reason", gpuio_name(GPUIO_NAMES_REASON, obstacle->reason));
	put_safe(object, "basis", basis_names[obstacle->basis]);
	put_safe(object, "finding", obstacle->finding);
	put_safe(object, "remedy", obstacle->remedy);
	put_safe(object, "log", obstacle->log);
	lines = put_array(object, "log_lines");
	for (const char *line = obstacle->quote ?: "", *end; (end = strchr(line, '\n'));
	     line = end + 1)
		json_object_array_add(lines, json_object_new_string_len(line, end - line));
}
