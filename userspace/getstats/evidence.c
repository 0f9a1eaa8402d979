// SPDX-License-Identifier: GPL-2.0
/* Fetches what an inquiry needs: files from the module, and a look at programs while they run. */
#include <errno.h>
#include <poll.h>

#include "collect.h"

static int examine_early(struct gpuio_record *record, void *arg)
{
	struct view *view = arg;

	if (view->options->mode == MODE_LAUNCH || view->options->children ||
	    record->pid == view->options->pid)
		jobs_examine(view->jobs, record, false);
	return 0;
}

static int examine_once(struct gpuio_record *record, void *arg)
{
	struct view *view = arg;

	return view->jobs->count && !view->options->children ? 0 : examine_early(record, view);
}

/* A report can do without this, so failures are left for that to meet. */
void view_expect_starts(struct view *view)
{
	view->starts = gpuio_listen(view->conn, GPUIO_ACCT_WANT_STARTS);
	gpuio_dump(view->conn, GPUIO_FILE, 0, GPUIO_ACCT_WANT_NO_COUNTERS, examine_once, view);
}

void view_examine_starts(struct view *view)
{
	struct pollfd starts = { view->starts, POLLIN };
	uint64_t lost;

	if (poll(&starts, 1, 0) > 0)
		gpuio_receive(view->conn, examine_early, view, &lost);
}

static const char *address_of(const void *view, int number)
{
	const struct gpu *gpu = view_gpu(view, number);

	return gpu ? gpu->record->pci : "";
}

static void keep_files_on(struct inquiry *inquiry, uint32_t device)
{
	size_t kept = 0;

	for (size_t i = 0; i < inquiry->file_count; i++) {
		if (inquiry->files[i].record->file->device == device) {
			inquiry->files[kept++] = inquiry->files[i];
		} else {
			gpuio_record_free(inquiry->files[i].record);
			rows_free(inquiry->files[i].bypass_stats);
		}
	}
	inquiry->file_count = kept;
}

static int read_files(const struct view *view, const struct report *report, struct inquiry *inquiry)
{
	pid_t pid = view->scope == GPUIO_WATCH ? 0 : report->record->pid;
	int err = gpuio_dump(view->conn, GPUIO_FILE, pid,
			     GPUIO_ACCT_WANT_DETAILS | GPUIO_ACCT_WANT_BYPASS, inquiry_take_file,
			     inquiry);

	if (view->storage)
		keep_files_on(inquiry, view->storage);
	/* A process may go between its totals and its files. */
	return err && view->options->files ? view_fail(view, err) : STATUS_FINE;
}

int view_inquire(const struct view *view, struct report *report, struct inquiry *inquiry)
{
	bool task = view->scope == GPUIO_WATCH || report->record->pid;
	int status = STATUS_FINE;

	if (report->saved)
		return STATUS_FINE;
	if (!view->options->files && !view->options->require && !report_has_trouble(report) &&
	    !share_has_much_bypass(report_share(report)))
		return STATUS_FINE;
	if (task && view->options->mode != MODE_LISTEN)
		status = read_files(view, report, inquiry);
	inquiry_conclude(inquiry, report, view->jobs, address_of, view);
	return status;
}
