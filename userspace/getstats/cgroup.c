// SPDX-License-Identifier: GPL-2.0
/* Reads the cgroup of -C, or all the cgroups of a job, a container or a pod as one. */
#include <errno.h>
#include <stdlib.h>

#include "collect.h"

unsigned int view_want_user(const struct view *view)
{
	return view->status->features & GPUIO_ACCT_FEATURES_CGROUP_USERS ?
	       GPUIO_ACCT_WANT_CGROUP_USER : 0;
}

int view_find_cgroup(struct view *view)
{
	const struct options *options = view->options;
	int result = -ENOENT;

	view->scope = GPUIO_CGROUP;
	if (options->naming == BY_CGROUP)
		result = gpuio_cgroup_find(view->conn, options->argument, &view->id);
	if (result == -ENOENT)
		result = target_find(&view->target, view->conn, options,
				     view_want(view) & GPUIO_ACCT_WANT_CGROUP_USER);
	if (result)
		return result < 0 ? view_fail(view, result) : result;
	if (view->target.count) {
		view->id = *view->target.ids;
		view->other_count = view->target.count - 1;
		view->others = must(calloc(view->target.count, sizeof(*view->others)));
	}
	return STATUS_FINE;
}

static void widen(struct gpuio_record *whole, const struct gpuio_record *part)
{
	if (part->start_time < whole->start_time)
		whole->start_time = part->start_time;
	if (!part->end_time)
		whole->end_time = 0;
	whole->uid = whole->uid ?: part->uid;
	for (int path = 0; path <= GPUIO_ACCT_PATH_FALLBACK; path++) {
		struct gpuio_coverage *ours = &whole->coverage[path];
		const struct gpuio_coverage *theirs = &part->coverage[path];

		if (ours->state == theirs->state)
			continue;
		if (ours->state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
			*ours = *theirs;
		ours->state = GPUIO_ACCT_COVERAGE_STATE_PARTIAL;
	}
}

int view_read_others(struct view *view, struct gpuio_record *whole)
{
	for (size_t i = 0; i < view->other_count; i++) {
		struct gpuio_record **other = &view->others[i].record;

		/* What has ended is final, and may expire while we print rates. */
		if (!*other || !(*other)->end_time) {
			int err;

			gpuio_record_free(*other);
			*other = NULL;
			err = gpuio_get(view->conn, GPUIO_CGROUP, view->target.ids[i + 1],
					view_want(view), other);
			if (err)
				return err;
		}
		widen(whole, *other);
	}
	return 0;
}
