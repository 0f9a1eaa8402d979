// SPDX-License-Identifier: GPL-2.0
/* The processes or threads of a list, from one reading to the next. */
#include <errno.h>
#include <stdlib.h>

#include "view.h"

static void append_member(struct view *view, struct gpuio_record *record)
{
	view->members = grown(view->members, view->member_count, sizeof(*view->members));
	view->members[view->member_count++] = (struct sample){ record };
}

static int take_member(struct gpuio_record *record, void *view)
{
	append_member(view, gpuio_record_keep(record));
	return 0;
}

static int dump_members(struct view *view, bool *complete)
{
	unsigned int want = view_want(view);
	int err;

	*complete = !view->since;
	if (view->options->threads) {
		err = gpuio_dump(view->conn, GPUIO_THREAD, view->options->pid, want, take_member,
				 view);
		return err == -ESRCH ? 0 : err;
	}
	if (!view->rates)
		return gpuio_dump(view->conn, GPUIO_PROCESS, 0, want, take_member, view);

	/* This also gives the processes that came and went within the interval. */
	err = gpuio_dump_since(view->conn, &view->since, want, take_member, view);
	if (err != -ESTALE || *complete)
		return err;
	while (view->member_count)
		sample_free(&view->members[--view->member_count]);
	view->since = 0;
	return dump_members(view, complete);
}

static void sort_members(struct view *view)
{
	if (view->member_count)
		qsort(view->members, view->member_count, sizeof(*view->members), sample_order);
}

int view_read_members(struct view *view)
{
	size_t old_count = view->member_count, dumped, next = 0;
	struct sample *old = view->members;
	bool complete;
	int err;

	view->members = NULL;
	view->member_count = 0;
	err = dump_members(view, &complete);
	sort_members(view);
	dumped = view->member_count;

	for (size_t i = 0; i < dumped; i++) {
		struct sample *member = &view->members[i];
		bool known;

		while (next < old_count && sample_order(&old[next], member) < 0)
			next++;
		known = next < old_count && !sample_order(&old[next], member);
		sample_succeed(view, member, known ? &old[next++] : NULL);
	}
	/* What a dump of changes leaves out is idle, unless it has ended. */
	for (size_t i = 0; i < old_count; i++) {
		if (!complete && old[i].record && !old[i].record->end_time) {
			append_member(view, old[i].record);
			view->members[view->member_count - 1].part = old[i].part;
			old[i] = (struct sample){ .change = old[i].change };
		}
		sample_free(&old[i]);
	}
	free(old);
	sort_members(view);
	return err;
}
