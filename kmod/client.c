// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>

#include "client.h"
#include "netlink/family.h"
#include "watch.h"

static DEFINE_HASHTABLE(clients, 8);
static LIST_HEAD(listeners);

struct gpuio_client *gpuio_client_find(const struct sk_buff *request)
{
	struct gpuio_client *client;

	hash_for_each_possible(clients, client, node, (unsigned long)NETLINK_CB(request).sk) {
		if (client->sk == NETLINK_CB(request).sk)
			return client;
	}
	return NULL;
}

struct gpuio_client *gpuio_client_get(const struct sk_buff *request)
{
	struct gpuio_client *client = gpuio_client_find(request);
	unsigned int payer = gpuio_payer(current_cred());

	if (client)
		return client;
	client = gpuio_alloc(sizeof(*client), payer, GFP_KERNEL);
	if (!client)
		return NULL;
	client->sk = NETLINK_CB(request).sk;
	sock_hold(client->sk);
	client->payer = payer;
	INIT_LIST_HEAD(&client->listening);
	hash_add(clients, &client->node, (unsigned long)client->sk);
	return client;
}

static void stop_listening(struct gpuio_client *client)
{
	if (list_empty(&client->listening))
		return;
	list_del_init(&client->listening);
	gpuio_viewer_put(&client->listener);
}

void gpuio_client_listen(struct gpuio_client *client, struct gpuio_viewer *viewer, u32 want)
{
	stop_listening(client);
	client->listener = *viewer;
	client->want = want;
	list_add_tail(&client->listening, &listeners);
}

/*
 * A unicast goes to a port ID, which another user can bind the moment that the
 * listener closes its socket. This goes to the socket itself.
 */
static int deliver(struct gpuio_client *client, u8 command, struct gpuio_record *record)
{
	struct sk_buff *skb;
	int err;

	record->time = gpuio_now();
	skb = gpuio_record_message(record, 0, 0, command);
	if (!skb)
		return -ENOMEM;
	/* The size was an upper bound, and the socket's buffer is charged for all of it. */
	if (skb_tailroom(skb) > skb->len)
		pskb_expand_head(skb, 0, -skb_tailroom(skb), GFP_KERNEL | __GFP_NOWARN);
	err = sock_queue_rcv_skb(client->sk, skb);
	if (err)
		kfree_skb(skb);
	return err;
}

void gpuio_clients_notify(u8 command, struct pid *pid,
			  int (*read)(void *subject, struct gpuio_record *record), void *subject)
{
	struct gpuio_client *client;
	struct gpuio_record record;

	list_for_each_entry(client, &listeners, listening) {
		if (sock_flag(client->sk, SOCK_DEAD) ||
		    (pid && !pid_nr_ns(pid, client->listener.pid_ns)))
			continue;
		gpuio_record_init(&record, &client->listener, client->want);
		record.lost = client->lost;
		if (read(subject, &record) || deliver(client, command, &record)) {
			client->lost++;
			gpuio_lose(GPUIO_ACCT_LOSS_KIND_RECORDS, 1);
		}
		gpuio_record_free(&record);
	}
}

static void free_client(struct gpuio_client *client)
{
	stop_listening(client);
	if (client->watch) {
		gpuio_watch_free(client->watch);
		gpuio_viewer_put(&client->watcher);
	}
	hash_del(&client->node);
	sock_put(client->sk);
	gpuio_free(client, sizeof(*client), client->payer);
}

void gpuio_clients_sweep(void)
{
	struct gpuio_client *client;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(clients, bucket, next, client, node) {
		if (sock_flag(client->sk, SOCK_DEAD))
			free_client(client);
	}
}

void gpuio_clients_exit(void)
{
	struct gpuio_client *client;
	struct hlist_node *next;
	unsigned int bucket;

	mutex_lock(&gpuio_lock);
	hash_for_each_safe(clients, bucket, next, client, node)
		free_client(client);
	mutex_unlock(&gpuio_lock);
}
