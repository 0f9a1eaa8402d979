/* SPDX-License-Identifier: MIT */
/* A connection, and one request and its replies on it. */
#ifndef GPUIO_CONN_H
#define GPUIO_CONN_H

#include <netlink/genl/genl.h>

#include "parse.h"

/**
 * struct gpuio - A connection
 * @sock: for requests
 * @listener: for notifications, which could otherwise crowd out a reply; or NULL
 * @listen_want: what @listener asked for
 * @family: the ID that this load of the module has
 * @buffer: for one datagram
 * @buffer_size: grows as needed
 * @error: for gpuio_error()
 */
struct gpuio {
	struct nl_sock *sock;
	struct nl_sock *listener;
	unsigned int listen_want;
	int family;
	void *buffer;
	size_t buffer_size;
	char error[256];
};

typedef int gpuio_reply_t(const struct nlmsghdr *message, void *arg);

/**
 * struct gpuio_request - A request in the making. A failure shows when it is sent.
 * @conn: the connection
 * @sock: one of its sockets
 * @message: NULL after a failure
 */
struct gpuio_request {
	struct gpuio *conn;
	struct nl_sock *sock;
	struct nl_msg *message;
};

/* For nl_socket_free(). Returns 0 or a negative errno. */
int gpuio_socket(struct nl_sock **sock);

/**
 * gpuio_request() - Begin a request
 * @conn: the connection
 * @command: GPUIO_ACCT_CMD_*
 * @flags: NLM_F_DUMP, or NLM_F_ACK if there will be no other reply
 *
 * Return: the request, for gpuio_send().
 */
struct gpuio_request gpuio_request(struct gpuio *conn, int command, int flags);

void gpuio_put(struct gpuio_request *request, int type, const void *data, size_t size);

static inline void gpuio_put_u32(struct gpuio_request *request, int type, uint32_t value)
{
	gpuio_put(request, type, &value, sizeof(value));
}

/**
 * gpuio_send() - Send and free a request, and read all its replies
 * @request: the request
 * @fn: takes each reply, and each notification that comes before the last
 * @arg: for @fn
 *
 * Return: 0, -EAGAIN if the reply found no room in the socket, or another negative errno.
 */
int gpuio_send(struct gpuio_request *request, gpuio_reply_t *fn, void *arg);

/**
 * gpuio_fail() - Set the text of gpuio_error()
 * @conn: the connection
 * @err: a negative errno
 * @text: the cause, or NULL for the errno's usual words
 *
 * Return: @err.
 */
int gpuio_fail(struct gpuio *conn, int err, const char *text);

#endif
