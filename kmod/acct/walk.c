// SPDX-License-Identifier: GPL-2.0

#include "acct/walk.h"

struct list_walk {
	struct gpuio_walk walk;
	struct list_head *list;
	enum gpuio_owner owner;
	struct gpuio_account *next;
	gpuio_visit_fn *visit;
	void *arg;
	int result;
};

static LIST_HEAD(walks);

void gpuio_walk_begin(struct gpuio_walk *walk)
{
	lockdep_assert_held(&gpuio_lock);
	list_add(&walk->node, &walks);
}

void gpuio_walk_end(struct gpuio_walk *walk)
{
	list_del(&walk->node);
}

void gpuio_walks_before_fold(struct gpuio_account *account)
{
	struct gpuio_walk *walk;

	list_for_each_entry(walk, &walks, node)
		walk->before_fold(walk, account);
}

static struct gpuio_account *after(const struct list_walk *walk, struct list_head *link)
{
	link = rcu_dereference_raw(list_next_rcu(link));
	return link == walk->list ? NULL : gpuio_account_of(link, walk->owner);
}

static void visit_ahead(struct gpuio_walk *self, struct gpuio_account *account)
{
	struct list_walk *walk = container_of(self, struct list_walk, walk);

	if (!walk->next || account->serial < walk->next->serial ||
	    gpuio_account_list(account, walk->owner) != walk->list)
		return;
	if (account == walk->next)
		walk->next = after(walk, &account->links[walk->owner]);
	walk->result = walk->result ?: walk->visit(account, walk->arg);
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
	walk.walk.before_fold = visit_ahead;

	for (walk.next = after(&walk, list); (account = walk.next) && !walk.result;) {
		walk.result = visit(account, arg);
		walk.next = after(&walk, &account->links[owner]);
		if (!walk.next)
			break;
		gpuio_walk_begin(&walk.walk);
		gpuio_pause(READ_ONCE(account->ledger.nr_rows));
		gpuio_walk_end(&walk.walk);
	}
	return walk.result;
}
