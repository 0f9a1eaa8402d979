// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include <netlink/genl/ctrl.h>

#include "conn.h"

/* The kernel fills a dump's datagrams up to the size of the reader's buffer, but no more. */
#define DUMP_DATAGRAM	(32 << 10)
#define SHORT_REQUEST	128
#define LONG_REQUEST	(4 * PATH_MAX)

const char *gpuio_strerror(int err)
{
	switch (-err) {
	case ENOPKG:
		return "the gpuio_acct module is not loaded";
	case EBADMSG:
		return "the module's reply is malformed";
	default:
		return strerror(-err);
	}
}

const char *gpuio_error(const struct gpuio *conn)
{
	return conn->error;
}

int gpuio_fail(struct gpuio *conn, int err, const char *text)
{
	snprintf(conn->error, sizeof(conn->error), "%s", text ?: gpuio_strerror(err));
	return err;
}

/* libnl folds errnos into codes of its own, and leaves the real one in errno. */
static int libnl_errno(int code)
{
	return code == -NLE_NOMEM ? -ENOMEM : -(errno ?: EIO);
}

int gpuio_socket(struct nl_sock **result)
{
	struct nl_sock *sock = nl_socket_alloc();
	int on = 1, err;

	if (!sock)
		return -ENOMEM;
	err = genl_connect(sock);
	if (err) {
		err = libnl_errno(err);
		nl_socket_free(sock);
		return err;
	}
	nl_socket_disable_auto_ack(sock);
	setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	/* The module counts what a listener misses. */
	setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_NO_ENOBUFS, &on, sizeof(on));
	*result = sock;
	return 0;
}

/* On a socket of its own, since libnl must have seen every reply on the one that it reads. */
static int resolve_family(void)
{
	struct nl_sock *sock;
	int id = gpuio_socket(&sock);

	if (id)
		return id;
	nl_socket_enable_auto_ack(sock);
	id = genl_ctrl_resolve(sock, GPUIO_ACCT_FAMILY_NAME);
	if (id < 0)
		id = id == -NLE_OBJ_NOTFOUND ? -ENOPKG : libnl_errno(id);
	nl_socket_free(sock);
	return id;
}

int gpuio_open(struct gpuio **result)
{
	int family = resolve_family(), err;
	struct gpuio *conn;

	if (family < 0)
		return family;
	conn = calloc(1, sizeof(*conn));
	if (!conn)
		return -ENOMEM;
	conn->family = family;
	err = gpuio_socket(&conn->sock);
	if (err)
		free(conn);
	else
		*result = conn;
	return err;
}

void gpuio_close(struct gpuio *conn)
{
	if (!conn)
		return;
	nl_socket_free(conn->sock);
	nl_socket_free(conn->listener);
	free(conn->buffer);
	free(conn);
}

struct gpuio_request gpuio_request(struct gpuio *conn, int command, int flags)
{
	/* libnl clears the whole of it, and only these two carry a path or a list. */
	bool is_long = command == GPUIO_ACCT_CMD_LIBRARY_ADD || command == GPUIO_ACCT_CMD_GPU_SET;
	struct nl_msg *message = nlmsg_alloc_size(is_long ? LONG_REQUEST : SHORT_REQUEST);

	if (message)
		genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, conn->family, 0, flags, command,
			    GPUIO_ACCT_FAMILY_VERSION);
	return (struct gpuio_request){ conn, conn->sock, message };
}

void gpuio_put(struct gpuio_request *request, int type, const void *data, size_t size)
{
	if (request->message && nla_put(request->message, type, size, data)) {
		nlmsg_free(request->message);
		request->message = NULL;
	}
}

/*
 * Read a datagram of any size. The kernel answers within send() and continues a
 * dump within recv(), so there is never anything to wait for.
 */
static ssize_t read_datagram(struct gpuio *conn, int fd)
{
	struct sockaddr_nl sender;
	ssize_t size;

	do {
		socklen_t length = sizeof(sender);

		size = recv(fd, NULL, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
		if (size < 0)
			return -errno;
		if ((size_t)size >= conn->buffer_size) {
			free(conn->buffer);
			conn->buffer = malloc(size + DUMP_DATAGRAM);
			conn->buffer_size = conn->buffer ? size + DUMP_DATAGRAM : 0;
		}
		size = recvfrom(fd, conn->buffer, conn->buffer_size, MSG_DONTWAIT,
				(struct sockaddr *)&sender, &length);
		if (size < 0)
			return -errno;
	} while (sender.nl_pid);
	return conn->buffer ? size : -ENOMEM;
}

static int read_replies(struct gpuio_request *request, gpuio_reply_t *fn, void *arg)
{
	const struct nlmsghdr *sent = nlmsg_hdr(request->message), *message;
	bool single = !(sent->nlmsg_flags & (NLM_F_DUMP | NLM_F_ACK));
	struct gpuio *conn = request->conn;
	int err = 0;

	for (;;) {
		ssize_t left = read_datagram(conn, nl_socket_get_fd(request->sock));

		if (left < 0)
			return err ?: left;
		for (message = conn->buffer; NLMSG_OK(message, left);
		     message = NLMSG_NEXT(message, left)) {
			bool ours = message->nlmsg_seq == sent->nlmsg_seq;

			if (message->nlmsg_type == conn->family) {
				if (!err && fn && (ours || !message->nlmsg_seq))
					err = fn(message, arg);
				/* A dump must be read to its end, even after an error. */
				if (single && (ours || err))
					return err;
			} else if (ours) {
				return err ?: gpuio_parse_result(message, conn->error,
								 sizeof(conn->error));
			}
		}
	}
}

int gpuio_send(struct gpuio_request *request, gpuio_reply_t *fn, void *arg)
{
	struct gpuio *conn = request->conn;
	int err;

	if (!request->message)
		return gpuio_fail(conn, -ENOMEM, NULL);
	conn->error[0] = '\0';
	err = nl_send_auto(request->sock, request->message);
	err = err < 0 ? libnl_errno(err) : read_replies(request, fn, arg);
	nlmsg_free(request->message);
	if (!err || conn->error[0])
		return err;
	/* Generic netlink gives a bare ENOENT for a family that is gone. */
	if (err == -ENOENT && resolve_family() != conn->family)
		return gpuio_fail(conn, -ENOPKG, "the gpuio_acct module was unloaded");
	return gpuio_fail(conn, err, NULL);
}
