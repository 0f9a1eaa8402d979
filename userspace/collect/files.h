/* SPDX-License-Identifier: GPL-2.0 */
/* The files of a report's processes, as the module has them. */
#ifndef COLLECT_FILES_H
#define COLLECT_FILES_H

#include "tally.h"

#define REST_OF_FILES "(other files)"

/**
 * struct file - A file, or the rest
 * @record: the module's
 * @rows: those of @record that the report is on
 * @weight: for the ranking
 * @place: in the module's order, which decides among equals
 */
struct file {
	struct gpuio_record *record;
	struct rows rows;
	uint64_t weight;
	size_t place;
};

/* It starts out as zeros. */
struct files {
	struct file *all;
	size_t count;
};

#define for_each_file(each, files) \
	for (struct file *(each) = (files)->all; (each) != (files)->all + (files)->count; (each)++)

/* Add the file of @record, with its rows of @gpus. */
void files_add(struct files *files, struct gpuio_record *record, struct gpu_set gpus);

/* Keep what the files have gained since @earlier was read, at @time. @whole is all that gain. */
void files_subtract(struct files *files, struct files *earlier, uint64_t time, struct rows whole);

/* Those that were refused come first, then those with most slow bytes, and the rest last. */
void files_rank(struct files *files, const struct tally *whole);

/* For qsort(). The entries that several processes have for one file are equal. */
int file_order(const void *left, const void *right);

/* It is then as new. */
void files_free(struct files *files);

static inline bool file_is_rest(const struct file *file)
{
	return file->record->file->flags & GPUIO_ACCT_FILE_FLAGS_REST;
}

bool file_was_refused(const struct file *file);

/* A file's part of @whole. */
struct tally tally_of_file(const struct tally *whole, const struct file *file);

/* A file's bytes that went through host memory. */
uint64_t file_slow_bytes(const struct tally *whole, const struct file *file);

#endif
