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
	uint64_t left;
};

static int print_record(struct gpuio_record *record, void *arg)
{
	struct listener *listener = arg;
	bool cgroup = record->command == GPUIO_ACCT_CMD_CGROUP_NTF;
	struct report report = {
		.scope = cgroup ? GPUIO_CGROUP : GPUIO_PROCESS,
		.record = record,
		.rows = rows_of(record),
		.gpu = GPUIO_ANY,
	};

	if (!cgroup && record->command != GPUIO_ACCT_CMD_EXIT_NTF)
		return 0;
	printer_of(&listener->view)->ended(&listener->view, &report);
	return --listener->left ? 0 : -ECANCELED;
}

static int receive(struct listener *listener, int socket, int signals)
{
	struct pollfd waits[] = { { socket, POLLIN }, { signals, POLLIN } };
	struct view *view = &listener->view;
	uint64_t lost, told = 0;
	int status, err;

	do {
		poll(waits, ARRAY_SIZE(waits), PATIENCE_MS);
		err = gpuio_receive(view->conn, print_record, listener, &lost);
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
	int socket = gpuio_listen(view->conn, view_want(view)), fd, status;
	sigset_t signals;

	status = socket < 0 ? view_fail(view, socket) : output_open(view->options);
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

	view_close(&listener.view);
	return status;
}
