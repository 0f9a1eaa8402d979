// SPDX-License-Identifier: GPL-2.0

#include "acct/walk.h"

/* A walk in progress, under gpuio_lock. It is in the list while it pauses. */
struct list_walk {
	struct list_head node;
	struct list_head *list;
	enum gpuio_owner owner;
	struct gpuio_account *next;
	gpuio_visit_fn *visit;
	void *arg;
	int result;
};

static LIST_HEAD(walks);

static struct gpuio_account *after(const struct list_walk *walk, struct list_head *link)
{
	link = rcu_dereference_raw(list_next_rcu(link));
	return link == walk->list ? NULL : gpuio_account_of(link, walk->owner);
}

static void visit_ahead(struct list_walk *walk, struct gpuio_account *account)
{
	if (!walk->next || account->serial < walk->next->serial ||
	    gpuio_account_list(account, walk->owner) != walk->list)
		return;
	if (account == walk->next)
		walk->next = after(walk, &account->links[walk->owner]);
	walk->result = walk->result ?: walk->visit(account, walk->arg);
}

void gpuio_walks_before_fold(struct gpuio_account *account)
{
	struct list_walk *walk;

	list_for_each_entry(walk, &walks, node)
		visit_ahead(walk, account);
}

int gpuio_walk_list(struct list_head *list, enum gpuio_owner owner, gpuio_visit_fn *visit,
		    void *arg)
{
	struct list_walk walk;
	struct gpuio_account *account;

	walk.list = list;
	walk.owner = owner;
	walk.visit = visit;
	walk.arg = arg;
	walk.result = 0;

	for (walk.next = after(&walk, list); (account = walk.next) && !walk.result;) {
		walk.result = visit(account, arg);
		walk.next = after(&walk, &account->links[owner]);
		if (!walk.next)
			break;
		list_add(&walk.node, &walks);
		gpuio_pause(READ_ONCE(account->ledger.nr_rows));
		list_del(&walk.node);
	}
	return walk.result;
}
