// SPDX-License-Identifier: GPL-2.0
/* Reads the cgroup of -C, or all the cgroups of a job, a container or a pod as one. */
#include <errno.h>
#include <stdlib.h>

#include "common/cgroups.h"
#include "common/coverage.h"
#include "view.h"

int view_find_cgroup(struct view *view)
{
	const struct options *options = view->options;
	int result = -ENOENT;

	view->scope = GPUIO_CGROUP;
	if (options->naming == BY_CGROUP)
		result = gpuio_cgroup_find(view->conn, options->argument, &view->id);
	if (result == -ENOENT)
		result = target_find(&view->target, view->conn, options->naming, options->argument);
	if (result)
		return result < 0 ? view_fail(view, result) : result;
	if (view->target.count) {
		view->id = *view->target.ids;
		view->other_count = view->target.count - 1;
		view->others = must(calloc(view->target.count, sizeof(*view->others)));
	}
	return STATUS_FINE;
}

static void add_gap(struct gpuio_record *record, struct gpuio_gap gap)
{
	struct gpuio_gap **end = &record->gaps;

	while (*end)
		end = &(*end)->next;
	gap.next = NULL;
	*end = must(malloc(sizeof(gap)));
	**end = gap;
}

static void widen_coverage(struct gpuio_record *whole, const struct gpuio_record *part, int path)
{
	const struct gpuio_coverage *theirs = gpuio_coverage(part, path), *blind;
	struct gpuio_coverage *ours = record_coverage(whole, path);

	if (ours->state == theirs->state)
		return;
	blind = ours->state == GPUIO_ACCT_COVERAGE_STATE_NONE ? ours : theirs;
	if (blind->state == GPUIO_ACCT_COVERAGE_STATE_NONE)
		add_gap(whole, (struct gpuio_gap){
			NULL, path, blind->cause, UINT64_MAX, UINT64_MAX
		});
	if (ours->state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		*ours = *theirs;
	ours->state = GPUIO_ACCT_COVERAGE_STATE_PARTIAL;
}

static void widen(struct gpuio_record *whole, const struct gpuio_record *part)
{
	if (part->start_time < whole->start_time)
		whole->start_time = part->start_time;
	if (!part->end_time)
		whole->end_time = 0;
	whole->uid = whole->uid ?: part->uid;
	for (const struct gpuio_gap *gap = part->gaps; gap; gap = gap->next)
		add_gap(whole, *gap);
	for (int i = 0; i < COVERAGES; i++)
		widen_coverage(whole, part, covered_path(i));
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

struct subtree {
	struct view *view;
	uint64_t *ids;
	size_t count;
};

static void add_cgroup(__attribute__((unused)) const char *path, uint64_t id, void *arg)
{
	struct subtree *tree = arg;

	tree->ids = grown(tree->ids, tree->count, sizeof(*tree->ids));
	tree->ids[tree->count++] = id;
}

static int id_order(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static int take_resident(struct gpuio_record *process, void *arg)
{
	struct subtree *tree = arg;
	struct view *view = tree->view;

	if (!process->pid ||
	    !bsearch(&process->cgroup_id, tree->ids, tree->count, sizeof(*tree->ids), id_order))
		return 0;
	view->residents = grown(view->residents, view->resident_count, sizeof(*view->residents));
	view->residents[view->resident_count++] = process->pid;
	return 0;
}

int view_read_residents(struct view *view)
{
	const struct gpuio_record *top = view->whole.record;
	struct subtree tree = { view };
	int err;

	view->resident_count = 0;
	if (top->end_time || !(view->target.path || *top->cgroup_path))
		return 0;
	add_cgroup(NULL, view->id, &tree);
	cgroups_walk(view->target.path ?: view->options->argument, add_cgroup, &tree);
	qsort(tree.ids, tree.count, sizeof(*tree.ids), id_order);
	err = gpuio_dump(view->conn, GPUIO_PROCESS, 0, GPUIO_ACCT_WANT_NO_COUNTERS, take_resident,
			 &tree);
	free(tree.ids);
	return err;
}
