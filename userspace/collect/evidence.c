// SPDX-License-Identifier: GPL-2.0
/* Fetches what an inquiry needs: files from the module, and a look at programs while they run. */
#include <poll.h>

#include "view.h"

static int examine_early(struct gpuio_record *record, void *arg)
{
	struct view *view = arg;

	if (view->options->mode == MODE_LAUNCH || view->options->children ||
	    record->pid == view->options->pid)
		programs_examine(view->programs, record, false);
	return 0;
}

static int examine_once(struct gpuio_record *record, void *arg)
{
	struct view *view = arg;

	if (view->programs->count && !view->options->children)
		return 0;
	return examine_early(record, view);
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

void view_inquire(const struct view *view, struct tally *tally, struct inquiry *inquiry)
{
	inquiry_conclude(inquiry, tally, view->programs, address_of, view);
}

struct search {
	const struct view *view;
	struct files *files;
};

static int take_file(struct gpuio_record *record, void *arg)
{
	struct search *search = arg;
	const struct view *view = search->view;

	if (record->file && (!view->storage || record->file->device == view->storage))
		files_add(search->files, record, view->chosen);
	return 0;
}

static int dump_files(struct search *search, pid_t pid)
{
	return gpuio_dump(search->view->conn, GPUIO_FILE, pid,
			  GPUIO_ACCT_WANT_DETAILS | GPUIO_ACCT_WANT_BYPASS | GPUIO_ACCT_WANT_TIME,
			  take_file, search);
}

int view_read_files(const struct view *view, const struct tally *tally, struct files *files)
{
	struct search search = { view, files };
	int err = 0;

	/* The module keeps files by process, so a cgroup's are those of the processes in it. */
	for (size_t i = 0; i < view->resident_count; i++)
		dump_files(&search, view->residents[i]);
	if (view->scope == GPUIO_WATCH)
		err = dump_files(&search, 0);
	else if (tally->record->pid)
		err = dump_files(&search, tally->record->pid);
	/* A process may go between its totals and its files. */
	return err && view->options->files ? view_fail(view, err) : STATUS_FINE;
}

void view_read_ranks(const struct view *view, gpuio_record_fn *fn, void *arg)
{
	unsigned int want = GPUIO_ACCT_WANT_DETAILS | GPUIO_ACCT_WANT_BYPASS | GPUIO_ACCT_WANT_TIME;
	struct gpuio_record *record;

	if (view->scope == GPUIO_WATCH)
		gpuio_dump(view->conn, GPUIO_WATCH, 0, want, fn, arg);
	for (size_t i = 0; i < view->resident_count; i++) {
		if (gpuio_get(view->conn, GPUIO_PROCESS, view->residents[i], want, &record))
			continue;
		fn(record, arg);
		gpuio_record_free(record);
	}
}
