// SPDX-License-Identifier: GPL-2.0
/* What /proc adds to the report on a task: its ordinary I/O, and libraries that nobody watches. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect.h"
#include "common/format.h"
#include "common/process.h"
#include "discover/attach.h"
#include "discover/finding.h"

#define SHORTEST_PAUSE	(50 * NS_PER_MS)
#define LONGEST_PAUSE	(5 * NS_PER_SEC)

const char *const io_names[] = { "rchar", "wchar", "read_bytes", "write_bytes" };

void view_read_io(struct view *view)
{
	char text[512];
	ssize_t length = pread(view->io_fd, text, sizeof(text) - 1, 0);

	view->has_io = length > 0;
	text[view->has_io ? length : 0] = '\0';
	for (size_t i = 0; i < IO_COUNTERS; i++) {
		const char *line = strstr(text, io_names[i]);

		view->io[i] = line ? strtoull(line + strlen(io_names[i]) + 1, NULL, 10) : 0;
	}
}

/* The module knows a library without probes only by its name, and might say "complete". */
static void doubt(struct gpuio_record *record)
{
	struct gpuio_coverage *fallback = &record->coverage[GPUIO_ACCT_PATH_FALLBACK];

	fallback->state = GPUIO_ACCT_COVERAGE_STATE_NONE;
	fallback->cause = GPUIO_ACCT_CAUSE_NO_LIBRARY;
	for (const struct gpuio_row *row = record->stats; row; row = row->next)
		if (row->path != GPUIO_ACCT_PATH_FASTPATH)
			fallback->state = GPUIO_ACCT_COVERAGE_STATE_PARTIAL;
}

/* A job that has loaded no library misses nothing when none is watched. */
static void trust(struct gpuio_record *record)
{
	if (record->coverage[GPUIO_ACCT_PATH_FALLBACK].cause != GPUIO_ACCT_CAUSE_NO_LIBRARY)
		return;
	for (const struct gpuio_gap *gap = record->gaps; gap; gap = gap->next)
		if (gap->path == GPUIO_ACCT_PATH_FALLBACK &&
		    gap->cause != GPUIO_ACCT_CAUSE_NO_LIBRARY)
			return;
	record->coverage[GPUIO_ACCT_PATH_FALLBACK] = (struct gpuio_coverage){
		GPUIO_ACCT_COVERAGE_STATE_COMPLETE, GPUIO_NONE, record->start_time
	};
}

void view_amend_coverage(struct view *view)
{
	void (*amend)(struct gpuio_record *record) = view->unattached ? doubt : trust;
	bool certain = view->searched && view->status->features & GPUIO_ACCT_FEATURES_MAPPINGS;

	if (!view->unattached && !certain)
		return;
	amend(view->whole.record);
	for (size_t i = 0; i < view->member_count; i++)
		amend(view->members[i].record);
}

static void note_name(const struct mapping *mapping, void *found)
{
	*(bool *)found |= has_library_name(mapping->path);
}

static bool maps_unattached(pid_t pid, void *arg)
{
	char **library = arg;
	bool named = false;

	/* The full search forks, so a repeated one first looks at the names. */
	process_mappings(pid, note_name, &named);
	if (named)
		*library = attach_find_unattached(pid);
	return *library;
}

static char *unattached_in(pid_t pid, bool tree)
{
	char *library = NULL;

	if (tree)
		process_tree_find(pid, maps_unattached, &library);
	else
		maps_unattached(pid, &library);
	return library;
}

static bool is_tree(const struct view *view)
{
	return view->options->mode == MODE_LAUNCH || view->options->children;
}

void view_search(struct view *view)
{
	const struct gpuio_record *task = view->whole.record;
	uint64_t start = now(), pause;

	if (start < view->next_search)
		return;
	view->unattached = unattached_in(task->pid, is_tree(view));
	view_amend_coverage(view);

	/* Programs load their libraries early, and a large tree must not keep us busy. */
	pause = SHORTEST_PAUSE + (start - view->first_search) / 8;
	pause = (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE) + 20 * (now() - start);
	view->next_search = view->unattached ? NEVER : start + pause;
}

void view_inspect_task(struct view *view)
{
	const struct gpuio_record *task = view->whole.record;
	struct text path = text_of("/proc/%d/io", task->pid);

	if (!task->pid || !proc_is_ours())
		return;
	if (task->tid)
		path = text_of("/proc/%d/task/%d/io", task->pid, task->tid);
	/* That file leaves out the children that still run. */
	if (!view->options->children)
		view->io_fd = open(path.s, O_RDONLY | O_CLOEXEC);
	view_read_io(view);
	if (view->options->children) {
		view->unattached = unattached_in(task->pid, true);
	} else if (view->options->mode != MODE_LAUNCH) {
		view->unattached = attach_find_unattached(task->pid);
		/* Whoever may read that file may read its mappings, if it still has any. */
		view->searched = view->has_io && !task->end_time;
	}
	view_amend_coverage(view);
	view->first_search = now();
	view->next_search = view->unattached ? NEVER : view->first_search + SHORTEST_PAUSE;
}
