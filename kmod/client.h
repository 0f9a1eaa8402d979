/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets that watch or listen. All but gpuio_clients_exit() need gpuio_lock. */
#ifndef GPUIO_CLIENT_H
#define GPUIO_CLIENT_H

#include <net/sock.h>

#include "record.h"

/**
 * struct gpuio_client - What the module keeps for a socket, until it is seen to be closed.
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
struct gpuio_client {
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
struct gpuio_client *gpuio_client_find(const struct sk_buff *request);
struct gpuio_client *gpuio_client_get(const struct sk_buff *request);

/**
 * gpuio_client_listen() - Start to send a client notifications, or change their contents.
 * @client: Which.
 * @viewer: Who asks. The client takes it over.
 * @want: Which parts, as enum gpuio_acct_want.
 */
void gpuio_client_listen(struct gpuio_client *client, struct gpuio_viewer *viewer, u32 want);

/**
 * gpuio_clients_notify() - Send every listener a record, without waiting for any.
 * @command: The notification.
 * @pid: If not NULL, only to those whose PID namespace has this PID.
 * @read: Fills in one listener's record.
 * @subject: For @read.
 */
void gpuio_clients_notify(u8 command, struct pid *pid,
			  int (*read)(void *subject, struct gpuio_record *record), void *subject);

/* Forget the sockets that were closed. */
void gpuio_clients_sweep(void);
void gpuio_clients_exit(void);

#endif /* GPUIO_CLIENT_H */
