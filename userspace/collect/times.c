// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/timing.h"
#include "times.h"

/**
 * struct load - Some of a report's transfers
 * @sum: with the bytes that did not come from the page cache
 * @cached: those that did
 */
struct load {
	struct gpuio_counters sum;
	uint64_t cached;
};

/**
 * struct busy_file - A file, of however many processes
 * @name: from the first of them
 * @io_time: added up over them
 * @load: in both directions
 * @read: the bytes that surely came from storage
 * @written: in bytes
 */
struct busy_file {
	const struct gpuio_file *name;
	uint64_t io_time;
	struct load load;
	uint64_t read;
	uint64_t written;
};

/* The module keeps no time for a thread or for a GPU. */
static bool is_timed(const struct tally *tally)
{
	return tally->scope != GPUIO_THREAD && tally->gpu == GPUIO_ANY && !tally->gpus.numbers;
}

/* Calls and batches repeat the I/O of other paths. */
static bool moves_bytes(const struct gpuio_row *row)
{
	return row->path != GPUIO_ACCT_PATH_CALL && row->path != GPUIO_ACCT_PATH_BATCH;
}

/* Add the transfers that agree with @key in what the BY_* flags of @by name. */
static void load_add(struct load *load, const struct rows *rows, const struct gpuio_row *key,
		     int by)
{
	for_each_transfer(row, rows) {
		if (!moves_bytes(row) ||
		    (by & BY_PATH && path_of_bytes(row) != key->path) ||
		    (by & BY_DIRECTION && row->direction != key->direction) ||
		    (by & BY_VIA && row->via != key->via) ||
		    (by & BY_GPU && row->gpu != key->gpu) ||
		    (by & BY_STORAGE && row->device != key->device))
			continue;
		if (row->path == GPUIO_ACCT_PATH_CACHE)
			load->cached += row->counters.bytes;
		else
			gpuio_add(&load->sum, &row->counters);
	}
}

static struct load load_of(const struct rows *rows, const struct gpuio_row *key, int by)
{
	struct load load = { };

	load_add(&load, rows, key, by);
	return load;
}

static void put_load(struct json_object *json, const struct load *load)
{
	put_number(json, "ops", load->sum.ops);
	put_number(json, "bytes", load->sum.bytes);
	put_number(json, "cached_bytes", load->cached);
	put_number(json, "latency_ns", load->sum.latency_sum);
}

/* Most reports of a long list have none of these lists. */
static struct json_object *push_to(struct json_object *json, const char *list)
{
	return push_object(member(json, list) ?: put_array(json, list));
}

/* Only the files tell whether a write outside the libraries waited for storage. */
static uint64_t written_through(const struct files *files)
{
	struct gpuio_row key = {
		.path = GPUIO_ACCT_PATH_BYPASS, .direction = GPUIO_ACCT_DIRECTION_WRITE,
	};
	struct load load = { };

	for_each_file(file, files)
		if (file->record->file->open_flags & (O_DIRECT | O_DSYNC))
			load_add(&load, &file->rows, &key, BY_PATH | BY_DIRECTION | BY_VIA);
	return load.sum.bytes;
}

static void put_way(struct json_object *json, const struct subject *subject,
		    const struct gpuio_row *way)
{
	struct load load = load_of(&subject->tally->rows, way, BY_PATH | BY_DIRECTION | BY_VIA);
	bool bypass = way->path == GPUIO_ACCT_PATH_BYPASS;

	if (bypass && way->direction == GPUIO_ACCT_DIRECTION_WRITE) {
		uint64_t through = way->via ? 0 : written_through(&subject->inquiry->files);

		load.cached = load.sum.bytes - MIN(through, load.sum.bytes);
		load.sum.bytes -= load.cached;
	}
	put_name(json, "path", GPUIO_NAMES_PATH, way->path);
	put_name(json, "direction", GPUIO_NAMES_DIRECTION, way->direction);
	put_name(json, "via", GPUIO_NAMES_VIA, way->via ?: GPUIO_NONE);
	put_load(json, &load);
	put_number(json, "files", load.sum.files);
	if (bypass && way->direction == GPUIO_ACCT_DIRECTION_READ)
		put_number(json, "fetched_bytes", load.sum.fetched);
}

void put_times(struct json_object *json, const struct subject *subject)
{
	const struct rows *rows = &subject->tally->rows;
	struct gpuio_row *ways = NULL;

	if (!is_timed(subject->tally)) {
		put_null(json, "io_time_ns");
		return;
	}
	put_number(json, "io_time_ns", rows->io_time);
	for_each_transfer(row, rows)
		if (moves_bytes(row) && (row->counters.ops || row->counters.bytes))
			rows_add(&ways, &(struct gpuio_row){
				.path = path_of_bytes(row), .direction = row->direction,
				.via = row->via, .counters.ops = 1,
			});
	for_each_row(way, ways)
		put_way(push_to(json, "time_by_path"), subject, way);
	rows_free(ways);
}

/* Only a row with transfers names the filesystem. */
static const struct gpuio_row *named_row(const struct rows *rows, const struct gpuio_row *time)
{
	for_each_transfer(row, rows)
		if (time->device && row->device == time->device)
			return row;
	return time;
}

static void put_storage_times(struct json_object *json, const struct subject *subject)
{
	const struct rows *rows = &subject->tally->rows;

	for_each_row(time, rows->storage_times) {
		struct load load = load_of(rows, time, BY_STORAGE);
		struct json_object *entry;

		if (!time->io_time)
			continue;
		entry = push_to(json, "time_by_storage");
		put_storage(entry, subject, named_row(rows, time));
		put_number(entry, "io_time_ns", time->io_time);
		put_load(entry, &load);
	}
}

/* A GPU's transfers took no longer than their sum, their span or the whole. */
static void put_gpu_times(struct json_object *json, const struct subject *subject)
{
	const struct tally *tally = subject->tally;
	struct tally part;

	for (size_t cursor = 0; view_next_gpu(subject->view, tally, &cursor, &part);) {
		struct gpuio_row key = { .gpu = part.gpu };
		struct load load = load_of(&tally->rows, &key, BY_GPU);
		uint64_t time = MIN(load.sum.latency_sum, tally->rows.io_time);
		struct gpuio_counters ends;
		struct json_object *entry;

		if (part.gpu < 0 || !time)
			continue;
		ends = tally_sum_all(&part);
		if (ends.last_time > ends.first_time)
			time = MIN(time, ends.last_time - ends.first_time);
		entry = push_to(json, "time_by_gpu");
		put_words(entry, "name", gpu_name(part.gpu).s);
		put_number(entry, "io_time_ns", time);
		put_load(entry, &load);
	}
}

static int put_rank(struct gpuio_record *process, void *json)
{
	struct rows rows = rows_of(process);
	struct load load = load_of(&rows, NULL, 0);

	if (load.sum.bytes + load.cached < ODDS_AND_ENDS)
		return 0;
	json = push_to(json, "time_by_rank");
	put_number(json, "pid", process->pid);
	put_text(json, "comm", process->comm);
	put_null(json, "rank");
	put_number(json, "io_time_ns", process->io_time);
	put_load(json, &load);
	return 0;
}

/* A fallback without O_DIRECT may have come from the page cache. */
static void busy_file_add(struct busy_file *sum, const struct file *file)
{
	struct gpuio_row key = {
		.path = GPUIO_ACCT_PATH_FALLBACK, .direction = GPUIO_ACCT_DIRECTION_READ,
	};
	uint64_t read = load_of(&file->rows, &key, BY_DIRECTION).sum.bytes;

	sum->name = sum->name ?: file->record->file;
	sum->io_time += file->rows.io_time;
	sum->written += load_of(&file->rows, &key, 0).sum.bytes - read;
	if (!(file->record->file->open_flags & O_DIRECT))
		read -= load_of(&file->rows, &key, BY_PATH | BY_DIRECTION).sum.bytes;
	sum->read += read;
	load_add(&sum->load, &file->rows, &key, 0);
}

/* For free(). */
static struct busy_file *busy_files(const struct files *files, size_t *count)
{
	struct busy_file *busy = must(calloc(files->count, sizeof(*busy)));
	struct files sorted = { must(calloc(files->count, sizeof(*files->all))), files->count };
	const struct file *last = NULL;

	memcpy(sorted.all, files->all, files->count * sizeof(*files->all));
	qsort(sorted.all, sorted.count, sizeof(*sorted.all), file_order);
	*count = 0;
	for_each_file(file, &sorted) {
		if (file_is_rest(file) || !(file->rows.routes || file->rows.bypass))
			continue;
		*count += !last || file_order(last, file);
		busy_file_add(&busy[*count - 1], file);
		last = file;
	}
	free(sorted.all);
	return busy;
}

static int busiest_first(const void *left, const void *right)
{
	const struct busy_file *a = left, *b = right;

	return (a->io_time < b->io_time) - (a->io_time > b->io_time);
}

static void put_busy_file(struct json_object *json, const struct busy_file *file, uint64_t most)
{
	put_text(json, "path", file->name->path);
	put_text(json, "filesystem", file->name->filesystem);
	put_number(json, "io_time_ns", MIN(file->io_time, most));
	put_load(json, &file->load);
	put_rounded(json, "size_bytes", file->name->size);
	put_number(json, "storage_read_bytes", file->read);
	put_number(json, "written_bytes", file->written);
}

static void put_file_times(struct json_object *json, const struct subject *subject)
{
	size_t count;
	struct busy_file *files = busy_files(&subject->inquiry->files, &count);
	uint64_t reread = 0;

	qsort(files, count, sizeof(*files), busiest_first);
	for (size_t i = 0; i < count; i++) {
		reread += reread_bytes(files[i].read, files[i].name->size, files[i].written);
		if (i < BUSIEST_FILES)
			put_busy_file(push_to(json, "time_by_file"), &files[i],
				      subject->tally->rows.io_time);
	}
	json = put_object(json, "file_totals");
	put_number(json, "count", count);
	put_number(json, "reread_bytes", reread);
	free(files);
}

void put_times_of_parts(struct json_object *json, const struct subject *subject)
{
	if (!is_timed(subject->tally))
		return;
	put_storage_times(json, subject);
	put_gpu_times(json, subject);
	/* The module has each process's totals, for all its life and all storage. */
	if (!subject->tally->span && !subject->tally->storage)
		view_read_ranks(subject->view, put_rank, json);
	for (const char *const *key = KEYS("time_by_gpu", "time_by_rank"); *key; key++)
		if (length_of(member(json, *key)) == 1)
			json_object_object_del(json, *key);
	if (subject->inquiry->files.count)
		put_file_times(json, subject);
}

void put_file_time(struct json_object *json, const struct tally *whole, const struct file *file)
{
	bool named = !file_is_rest(file);

	if (named && is_timed(whole))
		put_number(json, "io_time_ns", file->rows.io_time);
	else
		put_null(json, "io_time_ns");
	if (named)
		put_rounded(json, "size_bytes", file->record->file->size);
}
