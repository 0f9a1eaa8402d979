// SPDX-License-Identifier: GPL-2.0
/* The descendants of the process of -p: counted with --children, and else pointed out. */
#include "collect.h"
#include "common/process.h"
#include "share.h"

int view_watch_children(struct view *view)
{
	int err = gpuio_watch_descendants(view->conn, view->options->pid);

	view->scope = GPUIO_WATCH;
	return err ? view_fail(view, err) : STATUS_FINE;
}

static uint64_t bytes_of(const struct gpuio_record *record)
{
	struct report report = { .record = record, .rows = rows_of(record), .gpu = GPUIO_ANY };

	return report_is_blank(&report) ? 0 : report_share(&report).total;
}

/* A report can do without the hint, so failures pass in silence. */
static bool add_child(pid_t pid, void *arg)
{
	struct gpuio_record *child;
	struct view *view = arg;

	if (!gpuio_get(view->conn, GPUIO_PROCESS, pid, view_want(view), &child)) {
		view->children_bytes += bytes_of(child);
		gpuio_record_free(child);
	}
	return false;
}

/* Not by a watch, which would make the module count processes that have no GPU. */
void view_heed_children(struct view *view)
{
	const struct options *options = view->options;

	view->children_bytes = 0;
	if (options->mode == MODE_PROCESS && !options->children && !view->whole.record->end_time &&
	    !bytes_of(view->whole.record) && proc_is_ours())
		process_tree_find(options->pid, add_child, view);
}
