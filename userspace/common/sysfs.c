// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base.h"
#include "sysfs.h"

static bool read_field(char *text, const char *key, const char *format, va_list arguments)
{
	char path[PATH_MAX], line[1024];
	bool found = false;
	FILE *file;

	*text = '\0';
	vsnprintf(path, sizeof(path), format, arguments);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = !strncmp(line, key, strlen(key));
	fclose(file);
	if (found) {
		const char *value = line + strlen(key);

		value += strspn(value, " \t");
		snprintf(text, SYSFS_TEXT, "%.*s", (int)strcspn(value, "\n"), value);
	}
	return found;
}

bool sysfs_field(char *text, const char *key, const char *path, ...)
{
	va_list arguments;
	bool found;

	va_start(arguments, path);
	found = read_field(text, key, path, arguments);
	va_end(arguments);
	return found;
}

long sysfs_value(const char *key, const char *path, ...)
{
	char text[SYSFS_TEXT], *end;
	va_list arguments;
	long value;

	va_start(arguments, path);
	read_field(text, key, path, arguments);
	va_end(arguments);
	value = strtol(text, &end, 0);
	return end == text ? -1 : value;
}

bool sysfs_exists(const char *path, ...)
{
	char name[PATH_MAX];
	va_list arguments;

	va_start(arguments, path);
	vsnprintf(name, sizeof(name), path, arguments);
	va_end(arguments);
	return !access(name, F_OK);
}

char *read_text(int fd, off_t offset, size_t limit)
{
	char *text = must(malloc(limit + 1));
	size_t length = 0;
	ssize_t got;

	while (length < limit &&
	       (got = pread(fd, text + length, limit - length, offset + length)) > 0)
		length += got;
	for (char *nul = text; (nul = memchr(nul, 0, text + length - nul));)
		*nul = ' ';
	text[length] = '\0';
	return text;
}

char *read_file(const char *path, size_t limit)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *text = read_text(fd, 0, limit);

	close(fd);
	return text;
}
