/* SPDX-License-Identifier: MIT */
/*
 * The report document, for the Python package's ctypes. It is private to the package of the same
 * version. All text that is returned is for gpuio_python_free().
 */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#include <stdbool.h>
#include <stdint.h>

struct reader;

/*
 * @fd stays the caller's. With @steps, an interval has only its times and "moved": the bytes of
 * each path, or null if that was not measured.
 */
struct reader *gpuio_python_open(int fd, bool steps);
void gpuio_python_close(struct reader *reader);

/*
 * The file's next event as a JSON object, or NULL after the last. It has one of these:
 *
 * "interval"	a report, which is part of the "run" of that number
 * "report"	the totals or the sum of a "run" that has ended, whose intervals lack "missing_ns"
 * "lost"	how many records a listener has missed so far
 * "cut_off"	the last report, on that line, is left out
 * "fault"	what is wrong with the file, on a "line" unless that is 0
 */
char *gpuio_python_next(struct reader *reader);

/* These take the JSON of a report, and give an object with "fault" or else with: */

/* "report", in today's form and judged. */
char *gpuio_python_adopt(const char *report);

/* "report", the sum of a list of them from the nodes or ranks of one job. */
char *gpuio_python_combine(const char *reports);

/* "verdict". @percent is as for --require-fastpath, or NULL. */
char *gpuio_python_verdict(const char *report, const char *percent);

/* "bytes_per_sec" and the percentile "latency_ns" of @path, or of all but bypass for NULL. */
char *gpuio_python_speed(const char *report, const char *path, double percentile);

/* Figures as gpuio-getstats spells them. */
char *gpuio_python_size(double bytes);
char *gpuio_python_duration(uint64_t ns);
char *gpuio_python_percent(uint64_t part, uint64_t whole);

void gpuio_python_free(char *text);

#endif
