// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "report/figures.h"
#include "rows.h"

static struct gpuio_row key_of(const struct gpuio_row *row, int by)
{
	struct gpuio_row key = {
		.path = by & BY_PATH ? row->path : GPUIO_NONE,
		.source = by & BY_SOURCE ? row->source : GPUIO_NONE,
		.direction = by & BY_DIRECTION ? row->direction : GPUIO_NONE,
		.gpu = by & BY_GPU ? row->gpu : GPUIO_NONE,
		.event = by & BY_EVENT ? row->event : GPUIO_NONE,
		.reason = by & BY_REASON ? row->reason : GPUIO_NONE,
		.error = by & BY_ERROR ? row->error : 0,
		.device = by & BY_STORAGE ? row->device : 0,
		.via = by & BY_VIA ? row->via : GPUIO_ACCT_VIA_PLAIN,
	};

	if (by & BY_STORAGE)
		memcpy(key.filesystem, row->filesystem, sizeof(key.filesystem));
	return key;
}

static bool same_key(const struct gpuio_row *a, const struct gpuio_row *b)
{
	return a->path == b->path && a->source == b->source && a->direction == b->direction &&
	       a->gpu == b->gpu && a->event == b->event && a->reason == b->reason &&
	       a->error == b->error && a->device == b->device && a->via == b->via &&
	       !strcmp(a->filesystem, b->filesystem);
}

/* The link to the row with this key, or else the end of the list. */
static struct gpuio_row **find(struct gpuio_row **link, const struct gpuio_row *key)
{
	while (*link && !same_key(*link, key))
		link = &(*link)->next;
	return link;
}

static void add_buckets(struct gpuio_buckets *sum, const struct gpuio_buckets *part)
{
	if (sum->count < part->count)
		sum->value = must(reallocarray(sum->value, part->count, sizeof(*sum->value)));
	while (sum->count < part->count)
		sum->value[sum->count++] = 0;
	for (unsigned int i = 0; i < part->count; i++)
		sum->value[i] += part->value[i];
}

static struct gpuio_row *ranked(struct gpuio_row *rows)
{
	struct gpuio_row *sorted = NULL;

	while (rows) {
		struct gpuio_row *row = rows, **link = &sorted;

		rows = row->next;
		while (*link && !counters_outrank(&row->counters, &(*link)->counters))
			link = &(*link)->next;
		row->next = *link;
		*link = row;
	}
	return sorted;
}

static void add_to_group(struct gpuio_row **groups, const struct gpuio_row *row, int by)
{
	struct gpuio_row key, **group;

	if (counters_are_idle(&row->counters) && !row->io_time)
		return;
	key = key_of(row, by);
	group = find(groups, &key);
	if (!*group)
		*group = memcpy(must(malloc(sizeof(key))), &key, sizeof(key));
	gpuio_add(&(*group)->counters, &row->counters);
	(*group)->io_time += row->io_time;
	for (size_t i = 0; i < ARRAY_SIZE(key.hist); i++)
		add_buckets(&(*group)->hist[i], &row->hist[i]);
}

struct gpuio_row *rows_group(const struct gpuio_row *rows, struct gpuio_filter filter, int by)
{
	struct gpuio_row *groups = NULL;

	for (; rows; rows = rows->next)
		if (gpuio_match(rows, &filter))
			add_to_group(&groups, rows, by);
	return ranked(groups);
}

struct gpuio_row *rows_find(struct gpuio_row *rows, const struct gpuio_row *key)
{
	return *find(&rows, key);
}

void rows_add(struct gpuio_row **rows, const struct gpuio_row *row)
{
	add_to_group(rows, row, BY_ALL);
}

void rows_free(struct gpuio_row *rows)
{
	for (struct gpuio_row *next; rows; rows = next) {
		next = rows->next;
		for (size_t i = 0; i < ARRAY_SIZE(rows->hist); i++)
			free(rows->hist[i].value);
		free(rows);
	}
}

struct rows rows_of(const struct gpuio_record *record)
{
	return (struct rows){
		record->stats, record->routes, record->events, record->bypass, record->bypass_stats,
		.storage_times = record->storage_times, .io_time = record->io_time,
	};
}

static bool is_gauge(int event)
{
	return event == GPUIO_ACCT_EVENT_BUF_REGISTERED || event == GPUIO_ACCT_EVENT_NVFS_MAPPED;
}

static void reduce(uint64_t *value, uint64_t by)
{
	*value = *value > by ? *value - by : 0;
}

static void subtract(struct gpuio_row *row, struct gpuio_row *earlier)
{
	for (const struct counter *counter = counters; counter->kind; counter++)
		if (counter->kind == COUNTER_SUM)
			reduce(counter_in(&row->counters, counter),
			       *counter_in(&earlier->counters, counter));
	reduce(&row->io_time, earlier->io_time);
	for (size_t h = 0; h < ARRAY_SIZE(row->hist); h++)
		for (unsigned int i = 0; i < row->hist[h].count && i < earlier->hist[h].count; i++)
			reduce(&row->hist[h].value[i], earlier->hist[h].value[i]);
}

struct gpuio_row *rows_difference(struct gpuio_row *before, const struct gpuio_row *after)
{
	struct gpuio_row *change = rows_group(after, (struct gpuio_filter)GPUIO_FILTER_ANY, BY_ALL);

	for (; before; before = before->next) {
		struct gpuio_row *row = *find(&change, before);

		if (row && !is_gauge(row->event))
			subtract(row, before);
	}
	for (struct gpuio_row *row = change; row; row = row->next)
		for (const struct counter *counter = counters; counter->kind; counter++)
			if (counter->kind == COUNTER_EXTREME)
				*counter_in(&row->counters, counter) = 0;
	return change;
}

struct rows change_between(struct rows before, struct rows after)
{
	reduce(&after.io_time, before.io_time);
	return (struct rows){
		rows_difference(before.stats, after.stats),
		rows_difference(before.routes, after.routes),
		rows_difference(before.events, after.events),
		rows_difference(before.bypass, after.bypass),
		rows_difference(before.bypass_stats, after.bypass_stats),
		rows_difference(before.unassigned, after.unassigned),
		rows_difference(before.unplaced, after.unplaced),
		rows_difference(before.storage_times, after.storage_times),
		after.io_time,
	};
}

void change_free(struct rows change)
{
	rows_free(change.stats);
	rows_free(change.routes);
	rows_free(change.events);
	rows_free(change.bypass);
	rows_free(change.bypass_stats);
	rows_free(change.unassigned);
	rows_free(change.unplaced);
	rows_free(change.storage_times);
}

static struct gpuio_row *on_device(const struct gpuio_row *rows, uint32_t device)
{
	struct gpuio_row *kept = NULL;

	for (; rows; rows = rows->next)
		if (rows->device == device)
			rows_add(&kept, rows);
	return kept;
}

struct gpuio_row *bypass_as_stats(const struct gpuio_row *rows)
{
	struct gpuio_row *stats = NULL;

	for (; rows; rows = rows->next) {
		struct gpuio_row row = *rows;

		row.path = GPUIO_ACCT_PATH_BYPASS;
		add_to_group(&stats, &row, BY_PATH | BY_DIRECTION | BY_GPU);
	}
	return stats;
}

struct rows rows_on_storage(struct rows rows, uint32_t device)
{
	struct rows part = {
		.stats = on_device(rows.routes, device),
		.routes = on_device(rows.routes, device),
		.events = rows_group(rows.events, (struct gpuio_filter)GPUIO_FILTER_ANY, BY_ALL),
		.bypass = on_device(rows.bypass, device),
		.unassigned = on_device(rows.unassigned, device),
		.unplaced = on_device(rows.routes, 0),
		.storage_times = on_device(rows.storage_times, device),
	};

	part.io_time = part.storage_times ? part.storage_times->io_time : 0;
	part.bypass_stats = bypass_as_stats(part.bypass);
	for (const struct gpuio_row *row = rows.bypass; row; row = row->next)
		if (!row->device)
			rows_add(&part.unplaced, row);
	return part;
}

static void gather(struct gpuio_row **sum, const struct gpuio_row *rows, struct gpu_set gpus)
{
	for (; rows; rows = rows->next)
		if (gpu_set_has(gpus, rows->gpu))
			rows_add(sum, rows);
}

void rows_gather_unassigned(struct rows *sum, struct rows rows)
{
	for_each_transfer(row, &rows)
		if (row->gpu == GPUIO_NONE && row->path != GPUIO_ACCT_PATH_CALL)
			rows_add(&sum->unassigned, row);
}

void rows_gather(struct rows *sum, struct rows rows, struct gpu_set gpus)
{
	gather(&sum->stats, rows.stats, gpus);
	gather(&sum->routes, rows.routes, gpus);
	gather(&sum->events, rows.events, (struct gpu_set){ gpus.numbers, true });
	gather(&sum->bypass, rows.bypass, gpus);
	gather(&sum->bypass_stats, rows.bypass_stats, gpus);
	gather(&sum->storage_times, rows.storage_times, (struct gpu_set){ });
	sum->io_time += rows.io_time;
	if (!gpu_set_has(gpus, GPUIO_NONE))
		rows_gather_unassigned(sum, rows);
}
