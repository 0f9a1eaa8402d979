/* SPDX-License-Identifier: GPL-2.0 */
/* What all parts of the tools share: errors, connecting, and the clock. */
#ifndef GPUIO_TOOL_H
#define GPUIO_TOOL_H

#include <stdio.h>

#include "base.h"

#define PRIVILEGE "run as root, or join the module's reader_gid group"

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
