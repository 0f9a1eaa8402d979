// SPDX-License-Identifier: MIT
/* The requests that read counters. */
#include <errno.h>
#include <sys/socket.h>

#include "conn.h"

/* Room for some thousands of exit records. */
#define LISTENER_BUFFER (4 << 20)

static const int commands[] = {
	[GPUIO_SYSTEM] = GPUIO_ACCT_CMD_SYSTEM_GET,
	[GPUIO_UNOWNED] = GPUIO_ACCT_CMD_SYSTEM_GET,
	[GPUIO_GPU] = GPUIO_ACCT_CMD_GPU_GET,
	[GPUIO_PROCESS] = GPUIO_ACCT_CMD_TASK_GET,
	[GPUIO_THREAD] = GPUIO_ACCT_CMD_TASK_GET,
	[GPUIO_CGROUP] = GPUIO_ACCT_CMD_CGROUP_GET,
	[GPUIO_CGROUP_OWN] = GPUIO_ACCT_CMD_CGROUP_GET,
	[GPUIO_CGROUP_EXPIRED] = GPUIO_ACCT_CMD_CGROUP_GET,
	[GPUIO_WATCH] = GPUIO_ACCT_CMD_WATCH_GET,
	[GPUIO_FILE] = GPUIO_ACCT_CMD_FILE_GET,
};

static int take_status(const struct nlmsghdr *message, void *status)
{
	return gpuio_parse_status(message, status);
}

int gpuio_status_get(struct gpuio *conn, struct gpuio_status **status)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_STATUS_GET, 0);
	int err = gpuio_send(&request, take_status, status);

	if (err || (*status)->features & GPUIO_ACCT_FEATURES_TIME)
		return err;
	gpuio_status_free(*status);
	*status = NULL;
	return gpuio_fail(conn, -EPROTO,
			  "the loaded module is older than these tools; reload it: sudo modprobe -r gpuio_acct && sudo modprobe gpuio_acct");
}

static int take_record(const struct nlmsghdr *message, void *parser)
{
	return gpuio_parse_record(parser, message);
}

static int read_records(struct gpuio_request *request, gpuio_record_fn *fn, void *arg)
{
	struct gpuio_parser parser = { .fn = fn, .arg = arg };
	int err = gpuio_send(request, take_record, &parser);
	int unfinished = gpuio_parser_end(&parser);

	return unfinished && !err ? gpuio_fail(request->conn, unfinished, NULL) : err;
}

static struct gpuio_request scope_request(struct gpuio *conn, enum gpuio_scope scope,
					  unsigned int want, int flags)
{
	struct gpuio_request request = gpuio_request(conn, commands[scope], flags);

	gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_WANT, want);
	if (scope == GPUIO_UNOWNED)
		gpuio_put(&request, GPUIO_ACCT_A_RECORD_UNOWNED, "", 0);
	else if (scope == GPUIO_CGROUP_OWN)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_SHARE, GPUIO_ACCT_SHARE_OWN);
	else if (scope == GPUIO_CGROUP_EXPIRED)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_SHARE, GPUIO_ACCT_SHARE_EXPIRED);
	return request;
}

/* An ID that does not fit must not wrap around to somebody else's. */
static uint32_t narrow(uint64_t id)
{
	return id < INT32_MAX ? id : INT32_MAX;
}

static int keep(struct gpuio_record *record, void *result)
{
	*(struct gpuio_record **)result = gpuio_record_keep(record);
	return 0;
}

int gpuio_get(struct gpuio *conn, enum gpuio_scope scope, uint64_t id, unsigned int want,
	      struct gpuio_record **record)
{
	struct gpuio_request request;

	if (scope > GPUIO_WATCH)
		return gpuio_fail(conn, -EINVAL, "no such scope");
	request = scope_request(conn, scope, want, 0);
	if (scope == GPUIO_GPU)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_GPU, narrow(id));
	else if (scope == GPUIO_PROCESS)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_PID, narrow(id));
	else if (scope == GPUIO_THREAD)
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_TID, narrow(id));
	else if (commands[scope] == GPUIO_ACCT_CMD_CGROUP_GET)
		gpuio_put(&request, GPUIO_ACCT_A_RECORD_CGROUP_ID, &id, sizeof(id));
	return read_records(&request, keep, record);
}

int gpuio_dump(struct gpuio *conn, enum gpuio_scope scope, uint64_t id, unsigned int want,
	       gpuio_record_fn *fn, void *arg)
{
	struct gpuio_request request;

	if (scope < GPUIO_GPU || scope >= ARRAY_SIZE(commands))
		return gpuio_fail(conn, -EINVAL, "this scope cannot be dumped");
	request = scope_request(conn, scope, want, NLM_F_DUMP);
	if (scope == GPUIO_THREAD || (scope == GPUIO_FILE && id))
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_PID, narrow(id));
	return read_records(&request, fn, arg);
}

int gpuio_dump_since(struct gpuio *conn, uint64_t *since, unsigned int want,
		     gpuio_record_fn *fn, void *arg)
{
	struct gpuio_request request;
	struct gpuio_status *status;
	int err = gpuio_status_get(conn, &status);

	if (err)
		return err;
	request = scope_request(conn, GPUIO_PROCESS, want, NLM_F_DUMP);
	gpuio_put(&request, GPUIO_ACCT_A_RECORD_SINCE, since, sizeof(*since));
	err = read_records(&request, fn, arg);
	if (!err)
		*since = status->time;
	gpuio_status_free(status);
	return err;
}

static int add_watch(struct gpuio *conn, pid_t pid, bool tree, bool descendants)
{
	struct gpuio_request request = gpuio_request(conn, GPUIO_ACCT_CMD_WATCH_ADD, NLM_F_ACK);

	gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_PID, pid);
	if (tree)
		gpuio_put(&request, GPUIO_ACCT_A_RECORD_TREE, "", 0);
	if (descendants)
		gpuio_put(&request, GPUIO_ACCT_A_RECORD_DESCENDANTS, "", 0);
	return gpuio_send(&request, NULL, NULL);
}

int gpuio_watch(struct gpuio *conn, pid_t pid, bool tree)
{
	return add_watch(conn, pid, tree, false);
}

int gpuio_watch_descendants(struct gpuio *conn, pid_t pid)
{
	return add_watch(conn, pid, true, true);
}

struct listener {
	gpuio_record_fn *fn;
	void *arg;
	uint64_t *lost;
};

static int take_notification(struct gpuio_record *record, void *arg)
{
	struct listener *listener = arg;

	if (record->lost > *listener->lost)
		*listener->lost = record->lost;
	return record->command == GPUIO_ACCT_CMD_LISTEN ? 0 : listener->fn(record, listener->arg);
}

/* The reply to a repeated listen marks the end of what was waiting, and holds the loss count. */
int gpuio_receive(struct gpuio *conn, gpuio_record_fn *fn, void *arg, uint64_t *lost)
{
	struct listener listener = { fn, arg, lost };
	struct gpuio_request request;
	int err;

	if (!conn->listener)
		return gpuio_fail(conn, -EINVAL, "this connection does not listen");
	*lost = 0;
	do {
		request = gpuio_request(conn, GPUIO_ACCT_CMD_LISTEN, 0);
		request.sock = conn->listener;
		gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_WANT, conn->listen_want);
		err = read_records(&request, take_notification, &listener);
	} while (err == -EAGAIN);
	return err;
}

int gpuio_listen(struct gpuio *conn, unsigned int want)
{
	struct gpuio_request request;
	int size = LISTENER_BUFFER, fd, err;
	struct nl_sock *sock;

	if (conn->listener)
		return gpuio_fail(conn, -EBUSY, "this connection listens already");
	err = gpuio_socket(&sock);
	if (err)
		return gpuio_fail(conn, err, NULL);
	fd = nl_socket_get_fd(sock);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));

	request = gpuio_request(conn, GPUIO_ACCT_CMD_LISTEN, 0);
	request.sock = sock;
	gpuio_put_u32(&request, GPUIO_ACCT_A_RECORD_WANT, want);
	/* A notification that overtakes the reply is of an exit from before this call's end. */
	err = gpuio_send(&request, NULL, NULL);
	if (err) {
		nl_socket_free(sock);
		return err;
	}
	conn->listener = sock;
	conn->listen_want = want;
	return fd;
}
