/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets that watch or listen. Unless it says otherwise, all of this needs gpuio_lock. */
#ifndef GPUIO_SUBSCRIBER_H
#define GPUIO_SUBSCRIBER_H

#include <net/sock.h>

#include "query/watch.h"

/**
 * struct gpuio_subscriber - What the module keeps for a socket, until it is seen to be closed.
 * @node: In the table by @sk.
 * @sk: The socket, held.
 * @payer: Who pays for it.
 * @watch: Its watch, or NULL.
 * @watcher: Who added @watch.
 * @listening: In the list of listeners; empty if it is not one.
 * @listener: Who asked it to listen.
 * @want: What its notifications hold.
 * @lost: Notifications that it has missed.
 */
struct gpuio_subscriber {
	struct hlist_node node;
	struct sock *sk;
	unsigned int payer;
	struct gpuio_watch *watch;
	struct gpuio_viewer watcher;
	struct list_head listening;
	struct gpuio_viewer listener;
	u32 want;
	u64 lost;
};

/* Both return the state of a request's socket, or NULL. */
struct gpuio_subscriber *gpuio_subscriber_find(const struct sk_buff *request);
struct gpuio_subscriber *gpuio_subscriber_get(const struct sk_buff *request);

/* It takes gpuio_lock. Return: the watch, which lasts as long as the socket; or NULL, explained. */
struct gpuio_watch *gpuio_watch_of(const struct sk_buff *request, struct netlink_ext_ack *extack);

/* The next four need gpuio_reaper_lock too. */

/*
 * Start to send it notifications, or change their contents.
 * Return: 0, when it has taken @viewer over; or -EUSERS.
 */
int gpuio_subscriber_listen(struct gpuio_subscriber *subscriber, struct gpuio_viewer *viewer,
			    u32 want);

/* Whether anybody would get this notification. */
bool gpuio_subscribers_want(u8 command);

typedef int gpuio_read_fn(void *subject, struct gpuio_record *record);

/* Send a record to every listener whose namespace has @pid, or to all, without waiting for any. */
void gpuio_subscribers_notify(u8 command, struct pid *pid, gpuio_read_fn *read, void *subject);

/* Forget the sockets that were closed: now and then, and before a limit is applied. */
void gpuio_subscribers_sweep(void);

/* It takes both locks. */
void gpuio_subscribers_exit(void);

#endif /* GPUIO_SUBSCRIBER_H */
