// SPDX-License-Identifier: GPL-2.0
/* The descendants of the process of -p: counted with --children, and else pointed out. */
#include "collect.h"
#include "share.h"

static bool module_adopts(const struct view *view)
{
	return view->status->features & GPUIO_ACCT_FEATURES_DESCENDANTS;
}

int view_watch_children(struct view *view)
{
	int err;

	if (!module_adopts(view))
		return complain(STATUS_OTHER, "--children needs a newer gpuio_acct module");
	view->scope = GPUIO_WATCH;
	err = gpuio_watch_descendants(view->conn, view->options->pid);
	return err ? view_fail(view, err) : STATUS_FINE;
}

static uint64_t bytes_of(const struct gpuio_record *record)
{
	struct report report = { .record = record, .rows = rows_of(record), .gpu = GPUIO_ANY };

	if (report_is_blank(&report))
		return 0;
	return report_share(&report).total + bypass_bytes(report_bypass(&report, NULL));
}

/* A report can do without the hint, so failures pass in silence. */
void view_heed_children(struct view *view)
{
	const struct options *options = view->options;
	struct gpuio_record *tree;

	view->children_bytes = 0;
	if (options->mode != MODE_PROCESS || options->children || !module_adopts(view))
		return;
	if (bytes_of(view->whole.record)) {
		gpuio_close(view->family);
		view->family = NULL;
		return;
	}
	if (!view->family && !gpuio_open(&view->family))
		gpuio_watch_descendants(view->family, options->pid);
	if (!view->family || gpuio_get(view->family, GPUIO_WATCH, 0, view_want(view), &tree))
		return;
	view->children_bytes = bytes_of(tree);
	gpuio_record_free(tree);
}
