// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "collect.h"
#include "probes.h"
#include "saved.h"

int view_fail(const struct view *view, int err)
{
	const struct options *options = view->options;
	const char *task = options->mode == MODE_THREAD ? "thread" : "process";
	const char *why = view->conn ? gpuio_error(view->conn) : gpuio_strerror(err);

	if (err == -ENOPKG)
		return complain(STATUS_NO_MODULE, "%s; run: sudo modprobe gpuio_acct", why);
	if (err == -ESRCH && options->pid)
		return complain(STATUS_NOT_FOUND, "no %s %d; --all lists those with GPU I/O", task,
				options->pid);
	if (err != -EPERM && err != -EACCES)
		return complain(STATUS_OTHER, "%s", why);
	if (options->naming != BY_CGROUP)
		return complain(STATUS_NOT_PERMITTED, "'%s' is not yours alone; " PRIVILEGE,
				options->argument);
	if (options->pid)
		return complain(STATUS_NOT_PERMITTED, "not permitted to see %s %d; " PRIVILEGE,
				task, options->pid);
	return complain(STATUS_NOT_PERMITTED, "not permitted to %s; " PRIVILEGE,
			options->mode == MODE_CGROUP ? "read cgroups" :
			options->mode == MODE_LISTEN ? "listen for exits" : "read the counters");
}

unsigned int view_want(const struct view *view)
{
	return GPUIO_ACCT_WANT_DETAILS | GPUIO_ACCT_WANT_HISTOGRAMS | GPUIO_ACCT_WANT_BYPASS |
	       (view->options->naming == BY_CGROUP ? 0 : GPUIO_ACCT_WANT_CGROUP_USER);
}

const struct gpu *view_gpu(const struct view *view, int number)
{
	for (size_t i = 0; i < view->gpu_count; i++)
		if (view->gpus[i].record->gpu == number)
			return &view->gpus[i];
	return NULL;
}

static int take_gpu(struct gpuio_record *record, void *arg)
{
	struct view *view = arg;
	struct gpu *gpu = (struct gpu *)view_gpu(view, record->gpu);

	if (!gpu) {
		view->gpus = must(reallocarray(view->gpus, view->gpu_count + 1, sizeof(*gpu)));
		gpu = memset(&view->gpus[view->gpu_count++], 0, sizeof(*gpu));
		gpuio_gpu_uuid(record->pci, gpu->uuid, NULL);
	}
	gpuio_record_free(gpu->record);
	gpu->record = gpuio_record_keep(record);
	return 0;
}

int view_update_machine(struct view *view)
{
	struct gpuio_status *status;
	struct timespec now;
	int err = gpuio_status_get(view->conn, &status);

	if (err)
		return view_fail(view, err);
	clock_gettime(CLOCK_REALTIME, &now);
	view->epoch = now.tv_sec * NS_PER_SEC + now.tv_nsec - status->time;
	gpuio_status_free(view->status);
	view->status = status;
	err = gpuio_dump(view->conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS, take_gpu, view);
	return err ? view_fail(view, err) : STATUS_FINE;
}

static void sample_free(struct sample *sample)
{
	gpuio_record_free(sample->record);
	change_free(sample->part);
	change_free(sample->change);
	*sample = (struct sample){ };
}

static bool has_parts(const struct view *view)
{
	return view->storage || view->chosen.numbers || view->other_count || view->system;
}

static struct rows part_of(const struct view *view, const struct gpuio_record *record)
{
	struct rows sum = { }, part;

	rows_gather(&sum, rows_of(record), view->chosen);
	for (size_t i = 0; i < view->other_count; i++)
		rows_gather(&sum, rows_of(view->others[i].record), view->chosen);
	if (view->system && record->gpu >= 0)
		rows_gather_unassigned(&sum, rows_of(view->system));
	if (!view->storage)
		return sum;
	part = rows_on_storage(sum, view->storage);
	change_free(sum);
	return part;
}

static struct rows totals_of(const struct view *view, const struct sample *sample)
{
	return has_parts(view) ? sample->part : rows_of(sample->record);
}

/* Give @sample its change since @earlier, which may be NULL and is freed. */
static void succeed(const struct view *view, struct sample *sample, struct sample *earlier)
{
	struct rows before = { };

	if (has_parts(view))
		sample->part = part_of(view, sample->record);
	if (earlier && earlier->record)
		before = totals_of(view, earlier);
	if (view->rates)
		sample->change = change_between(before, totals_of(view, sample));
	if (earlier)
		sample_free(earlier);
}

static int by_identity(const void *left, const void *right)
{
	const struct gpuio_record *a = ((const struct sample *)left)->record;
	const struct gpuio_record *b = ((const struct sample *)right)->record;

	if (a->pid != b->pid)
		return a->pid - b->pid;
	if (a->tid != b->tid)
		return a->tid - b->tid;
	return (a->start_time > b->start_time) - (a->start_time < b->start_time);
}

static void append_member(struct view *view, struct gpuio_record *record)
{
	size_t count = view->member_count++;

	/* Doubles at each power of two. */
	if (!(count & (count - 1)))
		view->members = must(reallocarray(view->members, 2 * count + 1,
						  sizeof(*view->members)));
	view->members[count] = (struct sample){ record };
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
		qsort(view->members, view->member_count, sizeof(*view->members), by_identity);
}

static int update_members(struct view *view)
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

		while (next < old_count && by_identity(&old[next], member) < 0)
			next++;
		succeed(view, member,
			next < old_count && !by_identity(&old[next], member) ? &old[next++] : NULL);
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

static int read_system(struct view *view)
{
	gpuio_record_free(view->system);
	view->system = NULL;
	if (view->scope != GPUIO_GPU)
		return 0;
	return gpuio_get(view->conn, GPUIO_SYSTEM, 0, view_want(view), &view->system);
}

static int read_counters(struct view *view)
{
	enum mode mode = view->options->mode;
	struct sample sample = { };
	int err = gpuio_get(view->conn, view->scope, view->id, view_want(view), &sample.record) ?:
		  view_read_others(view, sample.record) ?: read_system(view);

	if (err) {
		sample_free(&sample);
		return view_fail(view, err);
	}
	if (view->whole.record) {
		if (view->scope == GPUIO_THREAD && by_identity(&sample, &view->whole)) {
			sample_free(&sample);
			return view_fail(view, -ESRCH);
		}
		view->interval = sample.record->time - view->whole.record->time;
	}
	view->read_before = view->read_at;
	view->read_at = view->status->time;
	succeed(view, &sample, &view->whole);
	view->whole = sample;

	if (mode == MODE_ALL || mode == MODE_TOP || view->options->threads)
		err = update_members(view);
	else if (mode == MODE_SYSTEM && !view->rates && !view->chosen.numbers)
		err = gpuio_get(view->conn, GPUIO_UNOWNED, 0, 0, &view->unowned);
	view_heed_children(view);
	return err ? view_fail(view, err) : STATUS_FINE;
}

int view_update(struct view *view)
{
	return view_update_machine(view) ?: read_counters(view);
}

static int find_scope(struct view *view, pid_t child)
{
	const struct options *options = view->options;
	int err = 0;

	view->id = options->pid;
	if (options->children)
		return view_watch_children(view);
	if (options->mode == MODE_CGROUP)
		return view_find_cgroup(view);
	if (child || (options->mode == MODE_PROCESS && (options->wait || view->rates))) {
		view->scope = GPUIO_WATCH;
		err = child ? gpuio_watch_job(view->conn, child, &view->job) :
			      gpuio_watch(view->conn, options->pid, false);
	} else if (options->pid) {
		view->scope = options->mode == MODE_THREAD ? GPUIO_THREAD : GPUIO_PROCESS;
	} else if (view->gpu >= 0) {
		view->scope = GPUIO_GPU;
		view->id = view->gpu;
	}
	return err ? view_fail(view, err) : STATUS_FINE;
}

int view_open(struct view *view, const struct options *options, pid_t child)
{
	int status, err;

	*view = (struct view){
		.options = options,
		.scope = GPUIO_SYSTEM,
		.rates = options->interval || options->mode == MODE_TOP,
		.io_fd = -1,
		.jobs = must(calloc(1, sizeof(*view->jobs))),
		.starts = -1,
	};
	err = gpuio_open(&view->conn);
	if (err)
		return view_fail(view, err);
	status = view_find_storage(view) ?: view_update_machine(view) ?: view_find_gpus(view) ?:
		 find_scope(view, child) ?: read_counters(view);
	if (!status)
		view_inspect_task(view);
	return status;
}

int view_progress(struct view *view, bool *ended, unsigned int *running)
{
	struct gpuio_record *record;
	int err = gpuio_get(view->conn, GPUIO_WATCH, 0, GPUIO_ACCT_WANT_NO_COUNTERS, &record);

	if (err)
		return view_fail(view, err);
	*ended = record->end_time;
	*running = record->members;
	gpuio_record_free(record);
	return STATUS_FINE;
}

void view_close(struct view *view)
{
	for (size_t i = 0; i < view->gpu_count; i++)
		gpuio_record_free(view->gpus[i].record);
	for (size_t i = 0; i < view->member_count; i++)
		sample_free(&view->members[i]);
	for (size_t i = 0; i < view->other_count; i++)
		sample_free(&view->others[i]);
	free(view->others);
	target_free(&view->target);
	free(view->gpus);
	free(view->members);
	jobs_free(view->jobs);
	free(view->jobs);
	sample_free(&view->whole);
	gpuio_record_free(view->system);
	gpuio_record_free(view->unowned);
	gpuio_status_free(view->status);
	gpuio_close(view->conn);
	if (view->io_fd >= 0)
		close(view->io_fd);
}

struct gpuio_coverage view_present_coverage(const struct view *view, int path)
{
	const struct gpuio_coverage *machine = status_coverage(view->status, path);

	if (view->saved || machine->state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		return *machine;
	return gpuio_coverage_since(view->whole.record, path, view->read_at);
}

static struct report report_on(const struct view *view, const struct sample *sample,
			       enum gpuio_scope scope, bool change)
{
	return (struct report){
		.scope = scope,
		.record = sample->record,
		.rows = change ? sample->change : totals_of(view, sample),
		.gpu = view->gpu,
		.interval = change ? view->interval : 0,
		.from = change ? view->read_before : 0,
		.storage = view->storage,
		.gpus = view->chosen,
	};
}

/* Only a launched tree is shown as a watch; that of -p is still one process. */
static enum gpuio_scope shown_scope(const struct view *view)
{
	return view->options->mode == MODE_PROCESS ? GPUIO_PROCESS : view->scope;
}

struct report view_totals(const struct view *view)
{
	return report_on(view, &view->whole, shown_scope(view), false);
}

struct report view_change(const struct view *view)
{
	return view->saved ? *view->saved : report_on(view, &view->whole, shown_scope(view), true);
}

struct report view_member(const struct view *view, size_t index)
{
	if (view->saved)
		return view->saved->saved->members[index];
	return report_on(view, &view->members[index],
			 view->options->threads ? GPUIO_THREAD : GPUIO_PROCESS, view->rates);
}

bool view_next_gpu(const struct view *view, const struct report *report, size_t *cursor,
		   struct report *part)
{
	if (report->saved) {
		if (*cursor == report->saved->gpu_count)
			return false;
		*part = report->saved->gpus[(*cursor)++];
		return true;
	}
	while (*cursor < view->gpu_count) {
		const struct gpuio_record *gpu = view->gpus[(*cursor)++].record;

		*part = report_of_gpu(report, gpu->gpu);
		/* It has only the gaps that touched this GPU. */
		if (report->scope == GPUIO_SYSTEM)
			part->record = gpu;
		if (report->gpu == GPUIO_ANY ? gpu_set_has(report->gpus, part->gpu) :
					       report->gpu == part->gpu)
			return true;
	}
	*part = report_of_gpu(report, GPUIO_NONE);
	if ((*cursor)++ != view->gpu_count || report->gpu >= 0)
		return false;
	return report->gpu == GPUIO_NONE || report->gpus.unknown || !report_is_idle(part) ||
	       report_sum(part, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).bytes;
}
