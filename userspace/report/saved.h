/* SPDX-License-Identifier: MIT */
/* Reads the reports of a file, one by one. */
#ifndef REPORT_SAVED_H
#define REPORT_SAVED_H

#include "document.h"

/**
 * struct saved - A file that is being read
 * @fault: what has ended the reading, or ""
 * @line: that of the fault or of the last report; 0 if the fault is the whole file's
 * @cut_off: a last report on @line was left out
 * @count: of the reports so far
 * @fd: private, as is the rest
 * @tokener: json-c's
 * @total: the bytes that were read
 * @next_line: that of @at
 * @in_list: the reports are in a JSON array
 * @at: the first byte of @buffer that was not used yet
 * @end: of what @buffer holds
 * @buffer: the last read
 */
struct saved {
	struct text fault;
	size_t line;
	bool cut_off;
	uint64_t count;
	int fd;
	struct json_tokener *tokener;
	uint64_t total;
	size_t next_line;
	bool in_list;
	const char *at;
	const char *end;
	char buffer[1 << 16];
};

/* @fd stays the caller's. */
struct saved *saved_open(int fd);
void saved_close(struct saved *saved);

/*
 * The next report, in today's form and judged; for json_object_put(). Its scope may be "lost".
 * NULL at the end, or after a fault.
 */
struct json_object *saved_next(struct saved *saved);

/* Do the same to JSON from anywhere. Returns what is wrong with it, or "". */
struct text report_adopt(struct json_object *json);

#endif
