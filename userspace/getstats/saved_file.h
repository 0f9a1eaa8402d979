/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a file of saved reports for --from and --compare, and tells the user what is wrong. */
#ifndef GETSTATS_SAVED_FILE_H
#define GETSTATS_SAVED_FILE_H

#include "report/runs.h"

/**
 * struct reader - What to do with a file. The callbacks return an exit status; 0 goes on.
 * @name: receives the file's name for messages
 * @report: gets each report; its @run is NULL if its scope is "lost"
 * @run: gets each run once it has ended
 */
struct reader {
	const char *name;
	int (*report)(struct reader *reader, struct json_object *json, const struct run *run);
	int (*run)(struct reader *reader, const struct run *run);
};

/* "-" is standard input. Returns an exit status. */
int read_saved_file(struct reader *reader, const char *path);

/* "FILE, line 3", for free(). */
char *place_in_file(const struct reader *reader, size_t line);

#endif
