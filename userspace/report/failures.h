/* SPDX-License-Identifier: MIT */
/* The I/O that failed in the program's sight, and not only in the library's. */
#ifndef REPORT_FAILURES_H
#define REPORT_FAILURES_H

#include "document.h"

/**
 * struct failures - Of a report
 * @count: of the reads and writes
 * @error: the errno that most of them had, or ""
 * @what: "read", "write" or, if there are both, "transfer"
 */
struct failures {
	uint64_t count;
	const char *error;
	const char *what;
};

struct failures report_failures(const struct report *report);

/* "2 reads failed with EIO" */
struct text failures_text(struct failures failures);

#endif
