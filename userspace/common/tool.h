/* SPDX-License-Identifier: GPL-2.0 */
/* What all parts of the tools share: exit statuses, errors, and the clock. */
#ifndef GPUIO_TOOL_H
#define GPUIO_TOOL_H

#include <gpuio.h>
#include <limits.h>
#include <stdio.h>

#define PROGRAM		"gpuio-getstats"
#define NS_PER_MS	1000000ULL
#define NS_PER_SEC	1000000000ULL
#define NEVER		UINT64_MAX

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Room for any path after gpuio_escape(). */
#define SAFE_PATH	(4 * PATH_MAX + 1)
/* A user's text, safe to print until the end of the enclosing block. */
#define safe(text)	gpuio_escape(text, (char [SAFE_PATH]) { }, SAFE_PATH)

enum status {
	STATUS_FINE,
	STATUS_CHECK_FAILED,
	STATUS_USAGE,
	STATUS_NO_MODULE,
	STATUS_NOT_FOUND,
	STATUS_NOT_PERMITTED,
	STATUS_OTHER,
};

/* Where reports go. */
extern FILE *out;

/* Print one line to standard error, with control characters escaped. Returns @status. */
__attribute__((format(printf, 2, 3)))
int complain(int status, const char *format, ...);

/* The exit status for a negative errno, or for 0 if a failure has none. */
int status_of(int err);

/* Complain of a user's text, @subject. Returns status_of(@err). */
int failure(int err, const char *subject, const char *reason);

/*
 * Keep sockets and files from taking the numbers of closed standard streams. Using those still
 * fails, and a program that we run finds them closed.
 */
void hold_standard_streams(void);

/* Exit if an allocation failed. */
void *must(void *memory);

/* Connect, and ask the module whether we may place probes. Returns 0, -ENOPKG, -EPERM or other. */
int connect_privileged(struct gpuio **conn);

/* Explain an error of that, or of gpuio_open(). Returns the exit status. */
int connect_failed(int err);

/* CLOCK_MONOTONIC, in ns. */
uint64_t now(void);

static inline int64_t now_ms(void)
{
	return now() / NS_PER_MS;
}

#endif /* GPUIO_TOOL_H */
