// SPDX-License-Identifier: GPL-2.0

#include "query/members.h"

void gpuio_members_init(struct gpuio_members *members, unsigned int payer)
{
	*members = (struct gpuio_members){ LIST_HEAD_INIT(members->list), 0, payer };
}

static void drop(struct gpuio_members *members, struct gpuio_member_totals *copy)
{
	list_del(&copy->node);
	members->count--;
	put_pid(copy->pid);
	gpuio_ledger_free(&copy->sum);
	gpuio_free(copy, sizeof(*copy), members->payer);
}

int gpuio_members_offer(struct gpuio_members *members, const struct gpuio_member_totals *totals)
{
	struct gpuio_member_totals *copy, *before;

	list_for_each_entry_reverse(before, &members->list, node) {
		if (before->io_time >= totals->io_time)
			break;
	}
	if (!totals->sum.nr_rows ||
	    (members->count == GPUIO_MEMBERS_KEPT && list_is_last(&before->node, &members->list)))
		return 0;

	copy = gpuio_alloc(sizeof(*copy), members->payer, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	copy->pid = get_pid(totals->pid);
	copy->who = totals->who;
	copy->io_time = totals->io_time;
	copy->sum = GPUIO_LEDGER(members->payer);
	list_add(&copy->node, &before->node);
	members->count++;
	if (gpuio_ledger_merge(&copy->sum, &totals->sum, GPUIO_WANT_ALL)) {
		drop(members, copy);
		return -ENOMEM;
	}
	if (members->count > GPUIO_MEMBERS_KEPT)
		drop(members, list_last_entry(&members->list, struct gpuio_member_totals, node));
	return 0;
}

int gpuio_members_take(struct gpuio_members *members, struct gpuio_record *record)
{
	struct gpuio_member_totals *copy = list_first_entry_or_null(&members->list, typeof(*copy),
								    node);
	int err;

	if (!copy)
		return -ENOENT;
	record->is_task = true;
	record->is_member = true;
	record->who = copy->who;
	record->pid = pid_nr_ns(copy->pid, record->viewer->pid_ns);
	if (gpuio_record_wants_time(record))
		record->io_time = copy->io_time;
	err = gpuio_record_add(record, &copy->sum);
	if (!err)
		drop(members, copy);
	return err;
}

void gpuio_members_free(struct gpuio_members *members)
{
	struct gpuio_member_totals *copy, *next;

	list_for_each_entry_safe(copy, next, &members->list, node)
		drop(members, copy);
}
