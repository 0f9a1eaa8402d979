// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "mounts.h"

#define MAX_TYPE_LENGTH	15

/* Undo the table's \ooo. */
static char *unquoted(char *text)
{
	char *to = text;

	for (const char *from = text; *from; to++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7);
			from += 4;
		} else {
			*to = *from++;
		}
	}
	*to = '\0';
	return text;
}

bool gpuio_parse_mount(char *line, struct mount *mount)
{
	char *rest = strstr(line, " - "), *point = NULL, *source;
	unsigned int high, low;

	if (!rest || sscanf(line, "%lu %*u %u:%u", &mount->id, &high, &low) != 3)
		return false;
	*rest = '\0';
	rest += strlen(" - ");
	for (int field = 0; field < 5; field++)
		point = strsep(&line, " ");
	mount->type = strsep(&rest, " ");
	source = strsep(&rest, " ");
	if (!point || !rest)
		return false;
	mount->device = makedev(high, low);
	mount->point = unquoted(point);
	mount->source = unquoted(source);
	mount->options = strsep(&rest, "\n");
	return true;
}

/* The table may add a subtype, as in "fuse.sshfs", and the module cuts a long name. */
static bool is_of_type(const char *listed, const char *type)
{
	size_t length = strlen(type);

	return !length || (!strncmp(listed, type, length) &&
			   (!listed[length] || listed[length] == '.' || length == MAX_TYPE_LENGTH));
}

bool gpuio_find_mount(dev_t device, const char *type, char *point, char *source)
{
	FILE *table = fopen("/proc/self/mountinfo", "re");
	struct mount mount;
	bool found = false;
	char *line = NULL;
	size_t room;

	if (!table)
		return false;
	while (!found && getline(&line, &room, table) > 0)
		found = gpuio_parse_mount(line, &mount) && mount.device == device &&
			is_of_type(mount.type, type);
	if (found)
		snprintf(point, PATH_MAX, "%s", mount.point);
	if (found && source)
		snprintf(source, PATH_MAX, "%s", mount.source);
	free(line);
	fclose(table);
	return found;
}
