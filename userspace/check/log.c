// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "job_view.h"
#include "log.h"

/* Of a long log, this much is read at each end. */
#define PART		(512 << 10)
#define MAX_LINE	320
#define MAX_KEPT	(32 << 10)
#define MAX_ENTRIES	100000
#define QUOTED_LINES	2
/* A file's time is that of the kernel's last tick. */
#define SLACK_MS	20
/* Every time zone is a multiple of this from UTC. */
#define ZONE_MS		(15 * 60 * 1000LL)

/* Reads " DD-MM-YYYY hh:mm:ss:ms [pid=N tid=N] ". Returns what follows, or NULL. */
static const char *parse_line(const char *line, int64_t *local_ms, pid_t *pid)
{
	struct text head = text_of("%.80s", line);
	int ms, length = 0;
	struct tm tm = { };

	if (sscanf(head.s, " %2d-%2d-%4d %2d:%2d:%2d:%3d [pid=%9d tid=%*9d] %n", &tm.tm_mday,
		   &tm.tm_mon, &tm.tm_year, &tm.tm_hour, &tm.tm_min, &tm.tm_sec, &ms, pid,
		   &length) != 8 || !length || memchr(line, '\n', length))
		return NULL;
	tm.tm_mon -= 1;
	tm.tm_year -= 1900;
	*local_ms = timegm(&tm) * 1000LL + ms;
	return line + length;
}

/* Lines are in the job's local time. The last was written when the file last changed. */
static int64_t zone_of(const char *tail, int64_t changed_ms)
{
	int64_t local_ms = changed_ms, ahead;
	const char *end = tail + strlen(tail);
	pid_t pid;

	while ((end = memrchr(tail, '\n', end - tail)) && !parse_line(end + 1, &local_ms, &pid))
		;
	if (!end)
		parse_line(tail, &local_ms, &pid);
	ahead = local_ms - changed_ms;
	return (ahead + (ahead < 0 ? -ZONE_MS : ZONE_MS) / 2) / ZONE_MS * ZONE_MS;
}

static bool is_complaint(const char *message)
{
	return (!strncmp(message, "ERROR", 5) || !strncmp(message, "NOTICE", 6)) &&
	       !strstr(message, "topology");
}

/* In containers every run has the same PID, and may append to the same log. */
static void keep_lines(char *text, pid_t job, int64_t since_ms, char *kept)
{
	while (text) {
		char *line = strsep(&text, "\n");
		size_t length = strlen(kept);
		const char *message;
		int64_t local_ms;
		pid_t pid;

		line[strnlen(line, MAX_LINE)] = '\0';
		message = parse_line(line, &local_ms, &pid);
		if (message && pid == job && local_ms >= since_ms && is_complaint(message) &&
		    length + MAX_LINE + 2 <= MAX_KEPT && !strstr(kept, message))
			sprintf(kept + length, "%s\n", line + strspn(line, " "));
	}
}

/* Returns whether there is such a file. */
static bool collect_file(const char *path, pid_t pid, int64_t start_ms)
{
	int fd = open_as_job(path);
	int64_t changed_ms, since_ms;
	struct stat status;
	char *tail, *kept;

	if (fd < 0 || fstat(fd, &status))
		return false;
	changed_ms = (int32_t)(status.st_mtim.tv_nsec / NS_PER_MS) +
		     (status.st_mtim.tv_sec & 0xffffffffffLL) * 1000;
	tail = read_text(fd, status.st_size > PART ? status.st_size - PART : 0, PART);
	since_ms = start_ms - SLACK_MS + zone_of(tail, changed_ms);
	kept = must(calloc(1, MAX_KEPT));
	if (status.st_size > PART)
		keep_lines(read_text(fd, 0, PART), pid, since_ms, kept);
	keep_lines(tail, pid, since_ms, kept);
	send_note("log.path", "%s", path);
	send_note("log", "%s", kept);
	return true;
}

/* Names are cufile_PID_DATE.log, and the date sorts. */
static bool find_newest(const char *directory, pid_t pid, char newest[NAME_MAX + 1])
{
	DIR *list = fdopendir(open_found(find_as_job(directory, O_DIRECTORY), O_RDONLY));
	struct text prefix = text_of("cufile_%d_", pid);
	const struct dirent *entry;

	*newest = '\0';
	for (int i = 0; list && i < MAX_ENTRIES && (entry = readdir(list)); i++)
		if (!strncmp(entry->d_name, prefix.s, strlen(prefix.s)) &&
		    strcmp(entry->d_name, newest) > 0)
			snprintf(newest, NAME_MAX + 1, "%s", entry->d_name);
	return *newest;
}

struct text log_home(const char *file, const char *directory)
{
	char copy[PATH_MAX];
	struct stat status;

	snprintf(copy, sizeof(copy), "%s", file ?: "");
	if (fstat(find_as_job(file ? dirname(copy) : directory ?: ".", 0), &status))
		return (struct text){ };
	return text_of("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

void log_collect(const char *file, const char *directory, pid_t pid, int64_t start_ms)
{
	char name[NAME_MAX + 1], path[2 * PATH_MAX];

	if (file && collect_file(file, pid, start_ms))
		return;
	if (directory && find_newest(directory, pid, name)) {
		snprintf(path, sizeof(path), "%s/%s", directory, name);
		if (collect_file(path, pid, start_ms))
			return;
	}
	collect_file("cufile.log", pid, start_ms);
}

static bool holds(const char *line, size_t length, const char *phrases)
{
	for (const char *end; *phrases; phrases = end + !!*end) {
		end = strchrnul(phrases, '|');
		if (memmem(line, length, phrases, end - phrases))
			return true;
	}
	return false;
}

char *log_quote(const char *lines, const char *phrases)
{
	char quote[QUOTED_LINES * (4 * MAX_LINE + 1) + 1] = "", *at = quote;
	int count = 0;

	for (const char *end; lines && phrases && *lines && count < QUOTED_LINES;
	     lines = end + !!*end) {
		char line[MAX_LINE + 1];

		end = strchrnul(lines, '\n');
		if (!holds(lines, end - lines, phrases))
			continue;
		snprintf(line, sizeof(line), "%.*s", (int)(end - lines), lines);
		at += strlen(gpuio_escape(line, at, 4 * MAX_LINE + 1));
		at = stpcpy(at, "\n");
		count++;
	}
	return count ? must(strdup(quote)) : NULL;
}
