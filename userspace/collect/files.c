// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "files.h"

#define order(a, b) (((a) > (b)) - ((a) < (b)))

/* The module has bypass by path and storage, but a report shows a file's as one. */
static void restate_bypass(struct file *file)
{
	rows_free(file->rows.bypass_stats);
	file->rows.bypass_stats = bypass_as_stats(file->rows.bypass);
}

void files_add(struct files *files, struct gpuio_record *record, struct gpu_set gpus)
{
	struct file file = { gpuio_record_keep(record), .place = files->count };

	rows_gather(&file.rows, rows_of(record), gpus);
	restate_bypass(&file);
	files->all = grown(files->all, files->count, sizeof(file));
	files->all[files->count++] = file;
}

int file_order(const void *left, const void *right)
{
	const struct gpuio_file *a = ((const struct file *)left)->record->file;
	const struct gpuio_file *b = ((const struct file *)right)->record->file;

	return order(a->inode, b->inode) ?: order(a->device, b->device) ?:
	       strcmp(a->path ?: "", b->path ?: "");
}

/* A file that made room for others and came back has started anew. */
static bool began_after(const struct file *file, uint64_t time)
{
	struct gpuio_filter any = GPUIO_FILTER_ANY;
	struct gpuio_counters sum = gpuio_sum(file->rows.routes, &any);
	struct gpuio_counters bypass = gpuio_sum(file->rows.bypass, &any);

	gpuio_add(&sum, &bypass);
	return sum.first_time > time;
}

static void reduce(struct gpuio_row **rows, struct gpuio_row *by)
{
	struct gpuio_row *left = rows_difference(by, *rows);

	rows_free(*rows);
	*rows = rows_group(left, (struct gpuio_filter)GPUIO_FILTER_ANY, BY_ALL);
	rows_free(left);
}

/* The module's rest also gains the past of files that made room, so ours is what no file has. */
static void restate_rest(struct files *files, struct file *rest, struct rows whole)
{
	struct rows named = { };

	for_each_file(file, files)
		if (file != rest)
			rows_gather(&named, file->rows, (struct gpu_set){ });
	rows_free(rest->rows.routes);
	rows_free(rest->rows.bypass);
	rest->rows.routes = NULL;
	rest->rows.bypass = rows_difference(named.bypass, whole.bypass);
	for (const struct gpuio_row *row = whole.routes; row; row = row->next)
		if (row->path < LIBRARY_PATHS)
			rows_add(&rest->rows.routes, row);
	reduce(&rest->rows.routes, named.routes);
	restate_bypass(rest);
	change_free(named);
}

void files_subtract(struct files *files, struct files *earlier, uint64_t time, struct rows whole)
{
	struct file *rest = NULL;

	if (earlier->count)
		qsort(earlier->all, earlier->count, sizeof(*earlier->all), file_order);
	for_each_file(file, files) {
		struct file *before = NULL;

		if (file_is_rest(file))
			rest = file;
		if (earlier->count && !began_after(file, time))
			before = bsearch(file, earlier->all, earlier->count, sizeof(*file),
					 file_order);
		if (!before)
			continue;
		reduce(&file->rows.routes, before->rows.routes);
		reduce(&file->rows.bypass, before->rows.bypass);
		reduce(&file->rows.events, before->rows.events);
		file->rows.io_time -= MIN(file->rows.io_time, before->rows.io_time);
		restate_bypass(file);
	}
	if (rest)
		restate_rest(files, rest, whole);
}

static int worst_first(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	return order(file_is_rest(a), file_is_rest(b)) ?: order(b->weight, a->weight) ?:
	       order(a->place, b->place);
}

/* The module puts any fallback before all bypass, but to a job both are as slow. */
void files_rank(struct files *files, const struct tally *whole)
{
	for_each_file(file, files)
		file->weight = file_was_refused(file) ? UINT64_MAX : file_slow_bytes(whole, file);
	if (files->count)
		qsort(files->all, files->count, sizeof(*files->all), worst_first);
}

void files_free(struct files *files)
{
	for_each_file(file, files) {
		gpuio_record_free(file->record);
		change_free(file->rows);
	}
	free(files->all);
	*files = (struct files){ };
}

bool file_was_refused(const struct file *file)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.event = GPUIO_ACCT_EVENT_HANDLE_REGISTER;
	return gpuio_sum(file->rows.events, &filter).errors;
}

struct tally tally_of_file(const struct tally *whole, const struct file *file)
{
	struct tally part = {
		.scope = GPUIO_FILE,
		.record = whole->record,
		.rows = file->rows,
		.gpu = whole->gpu,
		.span = whole->span,
		.from = whole->from,
	};

	part.rows.stats = part.rows.routes;
	return part;
}

uint64_t file_slow_bytes(const struct tally *whole, const struct file *file)
{
	struct tally part = tally_of_file(whole, file);

	return tally_sum(&part, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY).bytes +
	       tally_sum(&part, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).bytes;
}
