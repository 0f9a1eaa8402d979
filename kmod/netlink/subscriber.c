// SPDX-License-Identifier: GPL-2.0

#include <linux/hashtable.h>

#include "netlink/encode.h"
#include "netlink/subscriber.h"

static DEFINE_HASHTABLE(subscribers, 8);
static LIST_HEAD(listeners);

/* Each listener adds to the cost of every start, and anybody may listen for those. */
#define MAX_UNPRIVILEGED	64
static u8 nr_unprivileged[GPUIO_NR_PAYERS];

struct gpuio_subscriber *gpuio_subscriber_find(const struct sk_buff *request)
{
	const struct sock *sk = NETLINK_CB(request).sk;
	struct gpuio_subscriber *subscriber;

	hash_for_each_possible(subscribers, subscriber, node, (unsigned long)sk) {
		if (subscriber->sk == sk)
			return subscriber;
	}
	return NULL;
}

struct gpuio_subscriber *gpuio_subscriber_get(const struct sk_buff *request)
{
	struct gpuio_subscriber *subscriber = gpuio_subscriber_find(request);
	unsigned int payer = gpuio_payer(current_cred());

	if (subscriber)
		return subscriber;
	subscriber = gpuio_alloc(sizeof(*subscriber), payer, GFP_KERNEL);
	if (!subscriber)
		return NULL;
	subscriber->sk = NETLINK_CB(request).sk;
	sock_hold(subscriber->sk);
	subscriber->payer = payer;
	INIT_LIST_HEAD(&subscriber->listening);
	hash_add(subscribers, &subscriber->node, (unsigned long)subscriber->sk);
	return subscriber;
}

struct gpuio_watch *gpuio_watch_of(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	struct gpuio_subscriber *subscriber;
	struct gpuio_watch *watch;

	mutex_lock(&gpuio_lock);
	subscriber = gpuio_subscriber_find(request);
	watch = subscriber ? subscriber->watch : NULL;
	mutex_unlock(&gpuio_lock);
	if (!watch)
		NL_SET_ERR_MSG(extack, "this socket has no watch");
	return watch;
}

static void stop_listening(struct gpuio_subscriber *subscriber)
{
	if (list_empty(&subscriber->listening))
		return;
	list_del_init(&subscriber->listening);
	nr_unprivileged[subscriber->payer] -= !subscriber->listener.sees_all;
	gpuio_viewer_put(&subscriber->listener);
}

int gpuio_subscriber_listen(struct gpuio_subscriber *subscriber, struct gpuio_viewer *viewer,
			    u32 want)
{
	stop_listening(subscriber);
	if (!viewer->sees_all && nr_unprivileged[subscriber->payer] == MAX_UNPRIVILEGED)
		return -EUSERS;
	nr_unprivileged[subscriber->payer] += !viewer->sees_all;
	subscriber->listener = *viewer;
	subscriber->want = want;
	list_add_tail(&subscriber->listening, &listeners);
	return 0;
}

static bool wants(const struct gpuio_subscriber *subscriber, u8 command)
{
	if (command == GPUIO_ACCT_CMD_START_NTF)
		return subscriber->want & GPUIO_ACCT_WANT_STARTS;
	if (command == GPUIO_ACCT_CMD_FILE_NTF)
		return subscriber->want & GPUIO_ACCT_WANT_FILES;
	return subscriber->want != GPUIO_ACCT_WANT_STARTS;
}

bool gpuio_subscribers_want(u8 command)
{
	struct gpuio_subscriber *subscriber;

	list_for_each_entry(subscriber, &listeners, listening) {
		if (wants(subscriber, command))
			return true;
	}
	return false;
}

/*
 * A unicast goes to a port ID, which another user can bind the moment that the
 * listener closes its socket. This goes to the socket itself.
 */
static int deliver(struct gpuio_subscriber *subscriber, u8 command, struct gpuio_record *record)
{
	struct sk_buff *skb;
	int err;

	record->time = gpuio_now();
	skb = gpuio_record_message(record, 0, 0, command);
	if (!skb)
		return -ENOMEM;
	/* The size was an upper bound, and the socket's buffer is charged for all of it. */
	if (!skb_is_nonlinear(skb) && skb_tailroom(skb) > skb->len)
		pskb_expand_head(skb, 0, -skb_tailroom(skb), GFP_KERNEL | __GFP_NOWARN);
	err = sock_queue_rcv_skb(subscriber->sk, skb);
	if (err)
		kfree_skb(skb);
	return err;
}

void gpuio_subscribers_notify(u8 command, struct pid *pid, gpuio_read_fn *read, void *subject)
{
	bool end = command == GPUIO_ACCT_CMD_EXIT_NTF || command == GPUIO_ACCT_CMD_CGROUP_NTF;
	struct gpuio_subscriber *subscriber;
	struct gpuio_record record;
	int err;

	list_for_each_entry(subscriber, &listeners, listening) {
		if (!wants(subscriber, command) || sock_flag(subscriber->sk, SOCK_DEAD) ||
		    (pid && !pid_nr_ns(pid, subscriber->listener.pid_ns)))
			continue;
		gpuio_record_init(&record, &subscriber->listener, subscriber->want);
		record.lost = subscriber->lost;
		err = read(subject, &record);
		/* An end without rows has only bypass rows, which this listener does not want. */
		if (!err && (!end || record.sum.nr_rows ||
			     record.want & GPUIO_ACCT_WANT_NO_COUNTERS))
			err = deliver(subscriber, command, &record);
		/* Files and starts only add detail, and the loss count is of ends. */
		if (err && err != -ESRCH && end) {
			subscriber->lost++;
			gpuio_lose(GPUIO_ACCT_LOSS_KIND_RECORDS, 1);
		}
		gpuio_pause(record.sum.nr_rows);
		gpuio_record_free(&record);
	}
}

static void free_subscriber(struct gpuio_subscriber *subscriber)
{
	stop_listening(subscriber);
	hash_del(&subscriber->node);
	if (subscriber->watch) {
		gpuio_watch_free(subscriber->watch);
		gpuio_viewer_put(&subscriber->watcher);
	}
	sock_put(subscriber->sk);
	gpuio_free(subscriber, sizeof(*subscriber), subscriber->payer);
}

void gpuio_subscribers_sweep(void)
{
	struct gpuio_subscriber *subscriber;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(subscribers, bucket, next, subscriber, node) {
		if (sock_flag(subscriber->sk, SOCK_DEAD))
			free_subscriber(subscriber);
		gpuio_pause(0);
	}
}

void gpuio_subscribers_exit(void)
{
	struct gpuio_subscriber *subscriber;
	struct hlist_node *next;
	unsigned int bucket;

	mutex_lock(&gpuio_reaper_lock);
	mutex_lock(&gpuio_lock);
	hash_for_each_safe(subscribers, bucket, next, subscriber, node)
		free_subscriber(subscriber);
	mutex_unlock(&gpuio_lock);
	mutex_unlock(&gpuio_reaper_lock);
}
