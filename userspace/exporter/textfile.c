// SPDX-License-Identifier: GPL-2.0
/* Output for node_exporter's textfile collector. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exporter.h"

/* The temporary name does not end in ".prom", so node_exporter never reads it. */
static bool replace_file(const char *path, const char *text)
{
	char temporary[PATH_MAX + sizeof(".XXXXXX")];
	bool written;
	int fd;

	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	fd = mkstemp(temporary);
	written = fd >= 0 && dprintf(fd, "%s", text) >= 0 && !fchmod(fd, 0644) && !fsync(fd) &&
		  !rename(temporary, path);
	if (!written)
		warn("cannot write %s", path);
	if (fd >= 0) {
		if (!written)
			unlink(temporary);
		close(fd);
	}
	return written;
}

static bool update(const struct scrape_options *options, const char *path)
{
	char *text = scrape(options);
	bool written = replace_file(path, text);

	free(text);
	return written;
}

void textfile_write(const struct scrape_options *options, const char *path)
{
	struct stat old;

	/* The rename would replace /dev/stdout itself. */
	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		errx(EXIT_USAGE, "%s is not a regular file; name one such as DIRECTORY/gpuio.prom",
		     path);
	if (!update(options, path))
		exit(EXIT_OTHER);
}

void textfile_serve(const struct scrape_options *options, const char *path, unsigned int seconds,
		    const sigset_t *stop)
{
	const struct timespec interval = { .tv_sec = seconds };

	/* A failure at the start is a mistake. A later one, such as a full disk, may pass. */
	textfile_write(options, path);
	while (sigtimedwait(stop, NULL, &interval) < 0)
		update(options, path);
	/* node_exporter would go on serving the last figures as if they were current. */
	unlink(path);
}
