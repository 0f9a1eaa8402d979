// SPDX-License-Identifier: GPL-2.0
/* --listen: a record for each process that exits and each cgroup that is removed. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "print.h"

/* Neither an unloaded module nor a lost record wakes a listener. */
#define PATIENCE_MS 1000

struct listener {
	struct view view;
	struct inquiry inquiry;		/* holds the files that come before an exit record */
	uint64_t left;
};

/* An exit record may have been lost after its files came. */
static void forget_others_files(struct inquiry *inquiry, const struct gpuio_record *record)
{
	const struct gpuio_record *file = inquiry->file_count ? inquiry->files->record : record;

	if (file->pid != record->pid || file->start_time != record->start_time)
		inquiry_clear(inquiry);
}

static void print_end(struct listener *listener, struct gpuio_record *record,
		      enum gpuio_scope scope)
{
	struct report report = { scope, record, rows_of(record), GPUIO_ANY };

	/* A program that only read its settings is no news. */
	if (!record->stats && !record->events && record->bypass && report_is_blank(&report))
		return;
	forget_others_files(&listener->inquiry, record);
	view_inquire(&listener->view, &report, &listener->inquiry);
	printer_of(&listener->view)->ended(&listener->view, &report);
	inquiry_clear(&listener->inquiry);
	listener->left--;
}

static int take_record(struct gpuio_record *record, void *arg)
{
	struct listener *listener = arg;

	switch (record->command) {
	case GPUIO_ACCT_CMD_START_NTF:
		jobs_examine(listener->view.jobs, record, false);
		break;
	case GPUIO_ACCT_CMD_FILE_NTF:
		forget_others_files(&listener->inquiry, record);
		inquiry_take_file(record, &listener->inquiry);
		break;
	case GPUIO_ACCT_CMD_EXIT_NTF:
		print_end(listener, record, GPUIO_PROCESS);
		break;
	case GPUIO_ACCT_CMD_CGROUP_NTF:
		print_end(listener, record, GPUIO_CGROUP);
		break;
	}
	return listener->left ? 0 : -ECANCELED;
}

static int receive(struct listener *listener, int socket, int signals)
{
	struct pollfd waits[] = { { socket, POLLIN }, { signals, POLLIN } };
	struct view *view = &listener->view;
	uint64_t lost, told = 0;
	int status, err;

	do {
		poll(waits, ARRAY_SIZE(waits), PATIENCE_MS);
		err = gpuio_receive(view->conn, take_record, listener, &lost);
		if (lost > told)
			printer_of(view)->lost(told = lost);
		if (err && listener->left)
			return view_fail(view, err);
		status = output_flush();
		/* GPUs come and go, and the clock gets set. */
		if (!status && !waits[0].revents)
			status = view_update_machine(view);
	} while (!status && listener->left && !waits[1].revents);
	return status;
}

static int listen_until_signal(struct listener *listener)
{
	struct view *view = &listener->view;
	unsigned int want = view_want(view) | GPUIO_ACCT_WANT_FILES | GPUIO_ACCT_WANT_STARTS;
	int socket, fd, status;
	sigset_t signals;

	socket = gpuio_listen(view->conn, want);
	status = socket < 0 ? view_fail(view, socket) : output_open(view->options, 0);
	if (status)
		return status;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd >= 0)
		sigprocmask(SIG_BLOCK, &signals, NULL);
	complain(0, "listening for processes and cgroups that end after GPU I/O");
	status = receive(listener, socket, fd);
	close(fd);
	return status;
}

int run_listen(const struct options *options)
{
	struct listener listener = { .left = options->count ?: UINT64_MAX };
	int status = view_open(&listener.view, options, 0) ?: listen_until_signal(&listener);

	inquiry_clear(&listener.inquiry);
	view_close(&listener.view);
	return status;
}
