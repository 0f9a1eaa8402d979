// SPDX-License-Identifier: GPL-2.0
/* --listen: a record for each process that exits and each cgroup that is removed. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli.h"
#include "collect/document.h"

/* Neither an unloaded module nor a lost record wakes a listener. */
#define PATIENCE_MS 1000

struct listener {
	struct view view;
	struct printer printer;
	struct inquiry inquiry;		/* holds the files that come before an exit record */
	uint64_t left;
};

/* An exit record may have been lost after its files came. */
static void forget_others_files(struct inquiry *inquiry, const struct gpuio_record *record)
{
	const struct files *files = &inquiry->files;
	const struct gpuio_record *file = files->count ? files->all->record : record;

	if (file->pid != record->pid || file->start_time != record->start_time)
		inquiry_clear(inquiry);
}

static void print_end(struct listener *listener, struct gpuio_record *record,
		      enum gpuio_scope scope)
{
	struct json_object *json;

	forget_others_files(&listener->inquiry, record);
	json = collect_exit(&listener->view, record, scope, &listener->inquiry);
	inquiry_clear(&listener->inquiry);
	if (!json)
		return;
	print_report(&listener->printer, json);
	json_object_put(json);
	listener->left--;
}

static void print_lost(struct listener *listener, uint64_t count)
{
	struct json_object *json = collect_lost(count);

	print_report(&listener->printer, json);
	json_object_put(json);
}

static int take_record(struct gpuio_record *record, void *arg)
{
	struct listener *listener = arg;

	switch (record->command) {
	case GPUIO_ACCT_CMD_START_NTF:
		programs_examine(listener->view.programs, record, false);
		break;
	case GPUIO_ACCT_CMD_FILE_NTF:
		forget_others_files(&listener->inquiry, record);
		if (record->file)
			files_add(&listener->inquiry.files, record, listener->view.chosen);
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
			print_lost(listener, told = lost);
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
	struct listener listener = {
		.printer = printer_for(options), .left = options->count ?: UINT64_MAX,
	};
	int status = view_open(&listener.view, options, 0) ?: listen_until_signal(&listener);

	inquiry_clear(&listener.inquiry);
	view_close(&listener.view);
	return status;
}
