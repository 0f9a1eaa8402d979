// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "failures.h"
#include "figures.h"
#include "gaps.h"

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* These ask the program to try again, and are part of working I/O. */
static bool is_retry(struct json_object *route)
{
	return is_one_of(get_text(route, "errno"), KEYS("EAGAIN", "EINTR"));
}

/* The library served it on the fallback. One call may be several transfers on either path. */
static bool was_made_good(const struct report *report, struct json_object *failure)
{
	for_each(route, member(report->json, "routes"))
		if (has_text(route, "path", "fallback") && get_number(route, "ops") &&
		    has_text(route, "errno", get_text(failure, "errno")) &&
		    has_text(route, "direction", get_text(failure, "direction")) &&
		    has_text(route, "device", get_text(failure, "device")))
			return true;
	/* The first release saved no routes below level 3. */
	if (!member(report->json, "routes"))
		for_each(reason, member(report->json, "reasons"))
			if (has_text(reason, "reason", "refused"))
				return true;
	return false;
}

/* Where each call was seen, the calls tell which of the library's own failures it passed on. */
static bool is_hidden(const struct report *report, struct json_object *failure)
{
	bool fast = has_text(failure, "path", "fastpath");
	bool of_library = fast ? !has_text(failure, "source", "p2pdma") :
				 has_text(failure, "path", "fallback");

	if (is_retry(failure) || (fast && was_made_good(report, failure)))
		return true;
	return of_library && report_coverage(report, "call").state == COMPLETE &&
	       report_counters(report, "call", NULL).ops;
}

static uint64_t seen_on(const struct report *report, const char *path, const char *direction)
{
	uint64_t count = get_number(member(member(report->json, path), direction), "errors");

	for_each(failure, count ? member(report->json, "failures") : NULL)
		if (has_text(failure, "path", path) && has_text(failure, "direction", direction) &&
		    is_hidden(report, failure))
			count = minus(count, get_number(failure, "errors"));
	return count;
}

/* A failed call is often a failed transfer too. */
static uint64_t seen_in(const struct report *report, const char *direction)
{
	uint64_t calls = seen_on(report, "call", direction) + seen_on(report, "batch", direction);
	uint64_t transfers = 0;

	for (int path = 0; path < LIBRARY_PATHS; path++)
		transfers += seen_on(report, byte_paths[path], direction);
	return (calls > transfers ? calls : transfers) + seen_on(report, "bypass", direction);
}

struct failures report_failures(const struct report *report)
{
	uint64_t reads = seen_in(report, "read"), writes = seen_in(report, "write"), most = 0;
	struct failures failures = {
		reads + writes, "", reads && writes ? "transfer" : writes ? "write" : "read",
	};

	for_each(failure, failures.count ? member(report->json, "failures") : NULL) {
		if (get_number(failure, "errors") <= most || *get_text(failure, "errno") != 'E' ||
		    is_retry(failure) ||
		    (has_text(failure, "path", "fastpath") && was_made_good(report, failure)))
			continue;
		most = get_number(failure, "errors");
		failures.error = get_text(failure, "errno");
	}
	return failures;
}

struct text failures_text(struct failures failures)
{
	return text_of("%" PRIu64 " %s%s failed%s%s", failures.count, failures.what,
		       plural(failures.count), *failures.error ? " with " : "", failures.error);
}
