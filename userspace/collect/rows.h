/* SPDX-License-Identifier: GPL-2.0 */
/* Adding up, narrowing and subtracting the module's rows. Nothing here does I/O. */
#ifndef COLLECT_ROWS_H
#define COLLECT_ROWS_H

#include <gpuio.h>

struct rows {
	struct gpuio_row *stats;
	struct gpuio_row *routes;
	struct gpuio_row *events;
	struct gpuio_row *bypass;
	struct gpuio_row *bypass_stats;
	/* In a report on some GPUs: routes and bypass of no known GPU that the above lack. */
	struct gpuio_row *unassigned;
	/* After rows_on_storage(): the routes whose storage is not known. */
	struct gpuio_row *unplaced;
	/* These two are of all GPUs, whichever the others were narrowed to. */
	struct gpuio_row *storage_times;
	uint64_t io_time;
};

#define for_each_row(row, rows) \
	for (const struct gpuio_row *(row) = (rows); (row); (row) = (row)->next)

/* The routes of a &struct rows, and then its bypass. It cannot be left by break. */
#define for_each_transfer(row, rows) \
	for (int row##_list = 0; row##_list < 2; row##_list++) \
		for_each_row(row, row##_list ? (rows)->bypass : (rows)->routes)

#define GPU_SET_SIZE 64

/* Several GPUs, by number, and whether I/O of no known GPU belongs too. All zeros is every GPU. */
struct gpu_set {
	uint64_t numbers;
	bool unknown;
};

static inline bool gpu_set_has(struct gpu_set set, int gpu)
{
	return !set.numbers ||
	       (gpu < 0 ? set.unknown : gpu < GPU_SET_SIZE && set.numbers >> gpu & 1);
}

/* A read from the page cache is bypass like any other. */
static inline int path_of_bytes(const struct gpuio_row *row)
{
	return row->path == GPUIO_ACCT_PATH_CACHE ? GPUIO_ACCT_PATH_BYPASS : row->path;
}

/* Members of a row that rows_group() can tell apart. */
enum {
	BY_PATH = 1 << 0,
	BY_SOURCE = 1 << 1,
	BY_DIRECTION = 1 << 2,
	BY_GPU = 1 << 3,
	BY_EVENT = 1 << 4,
	BY_REASON = 1 << 5,
	BY_ERROR = 1 << 6,
	BY_STORAGE = 1 << 7,
	BY_VIA = 1 << 8,
	BY_ALL = (1 << 9) - 1,
};

/**
 * rows_group() - Add up the rows that are alike
 * @rows: a list
 * @filter: which of them
 * @by: BY_* flags; other members of the result are unset
 *
 * Return: a new list for rows_free(), by falling bytes, errors and ops.
 */
struct gpuio_row *rows_group(const struct gpuio_row *rows, struct gpuio_filter filter, int by);
void rows_free(struct gpuio_row *rows);

/* The row that counts the same as @key, or NULL. */
struct gpuio_row *rows_find(struct gpuio_row *rows, const struct gpuio_row *key);

/* Add @row to its like in a list for rows_free(). */
void rows_add(struct gpuio_row **rows, const struct gpuio_row *row);

struct rows rows_of(const struct gpuio_record *record);

/**
 * change_between() - Subtract an earlier reading
 * @before: the earlier one; no rows if there was none
 * @after: the later one
 *
 * Return: new rows for change_free(). Gauges are those of @after, and extremes are 0.
 */
struct rows change_between(struct rows before, struct rows after);
void change_free(struct rows change);

/* The same for one list, for rows_free(). */
struct gpuio_row *rows_difference(struct gpuio_row *before, const struct gpuio_row *after);

/* The part of @rows that is known to be on a device, for change_free(). Events stay whole. */
struct rows rows_on_storage(struct rows rows, uint32_t device);

/* Add the part of @rows that is of @gpus, and the events of no GPU, to rows for change_free(). */
void rows_gather(struct rows *sum, struct rows rows, struct gpu_set gpus);

/* Add the routes and the bypass in @rows that are of no known GPU to @sum->unassigned. */
void rows_gather_unassigned(struct rows *sum, struct rows rows);

/* Rows of &rows.bypass in the manner of &rows.bypass_stats, without times; for rows_free(). */
struct gpuio_row *bypass_as_stats(const struct gpuio_row *rows);

#endif
