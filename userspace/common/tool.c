// SPDX-License-Identifier: GPL-2.0

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tool.h"

FILE *out;

int complain(int status, const char *format, ...)
{
	char text[1024], escaped[4 * sizeof(text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fflush(out);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name,
		gpuio_escape(text, escaped, sizeof(escaped)));
	return status;
}

void hold_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			exit(STATUS_OTHER);
}

/* Only the module knows whether our capability counts, and no library has this ID. */
int connect_privileged(struct gpuio **conn)
{
	int err = gpuio_open(conn);

	if (!err) {
		err = gpuio_library_del(*conn, UINT32_MAX);
		if (err == -ENOENT)
			return 0;
		gpuio_close(*conn);
	}
	*conn = NULL;
	return err;
}

int connect_failed(int err)
{
	if (err == -EPERM)
		return complain(STATUS_NOT_PERMITTED,
				"this needs CAP_SYS_ADMIN on the host; use sudo");
	return complain(status_of(err), "%s%s", gpuio_strerror(err),
			err == -ENOPKG ? "; run: sudo modprobe gpuio_acct" : "");
}

int status_of(int err)
{
	switch (-err) {
	case ENOPKG:
		return STATUS_NO_MODULE;
	case ESRCH:
		return STATUS_NOT_FOUND;
	case EPERM:
	case EACCES:
		return STATUS_NOT_PERMITTED;
	default:
		return STATUS_OTHER;
	}
}

int failure(int err, const char *subject, const char *reason)
{
	return complain(status_of(err), "%s: %s", subject, reason);
}

uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}
