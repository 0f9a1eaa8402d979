// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/coverage.h"
#include "probes.h"
#include "view.h"

#define PCI_VENDOR_AMD	0x1002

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
	       GPUIO_ACCT_WANT_TIME |
	       (view->options->naming == BY_CGROUP ? 0 : GPUIO_ACCT_WANT_CGROUP_USER);
}

const struct gpu *view_gpu(const struct view *view, int number)
{
	for (size_t i = 0; i < view->gpu_count; i++)
		if (view->gpus[i].record->gpu == number)
			return &view->gpus[i];
	return NULL;
}

const char *view_library(const struct view *view)
{
	for (size_t i = 0; i < view->gpu_count; i++)
		if (view->gpus[i].record->pci_vendor != PCI_VENDOR_AMD)
			return "cuFile";
	return view->gpu_count ? "hipFile" : "cuFile";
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

void sample_free(struct sample *sample)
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

static struct rows chosen_rows(const struct view *view, const struct gpuio_record *record)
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

void sample_succeed(const struct view *view, struct sample *sample, struct sample *earlier)
{
	struct rows before = { };

	if (has_parts(view))
		sample->part = chosen_rows(view, sample->record);
	if (earlier && earlier->record)
		before = totals_of(view, earlier);
	if (view->rates)
		sample->change = change_between(before, totals_of(view, sample));
	if (earlier)
		sample_free(earlier);
}

int sample_order(const void *left, const void *right)
{
	const struct gpuio_record *a = ((const struct sample *)left)->record;
	const struct gpuio_record *b = ((const struct sample *)right)->record;

	if (a->pid != b->pid)
		return a->pid - b->pid;
	if (a->tid != b->tid)
		return a->tid - b->tid;
	return (a->start_time > b->start_time) - (a->start_time < b->start_time);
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
		if (view->scope == GPUIO_THREAD && sample_order(&sample, &view->whole)) {
			sample_free(&sample);
			return view_fail(view, -ESRCH);
		}
		view->interval = sample.record->time - view->whole.record->time;
	}
	view->read_before = view->read_at;
	view->read_at = view->status->time;
	sample_succeed(view, &sample, &view->whole);
	view->whole = sample;

	if (mode == MODE_ALL || mode == MODE_TOP || view->options->threads)
		err = view_read_members(view);
	else if (mode == MODE_CGROUP && (!view->rates || view->options->block))
		err = view_read_residents(view);
	else if (mode == MODE_SYSTEM && !view->rates && !view->chosen.numbers)
		err = gpuio_get(view->conn, GPUIO_UNOWNED, 0, 0, &view->unowned);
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
	if (options->mode == MODE_CGROUP)
		return view_find_cgroup(view);
	if (options->children) {
		view->scope = GPUIO_WATCH;
		err = gpuio_watch_descendants(view->conn, options->pid);
	} else if (child || (options->mode == MODE_PROCESS &&
			     (options->wait || options->block || view->rates))) {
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

static int begin_block(struct view *view)
{
	struct tally first = view_totals(view);

	view->block = (struct block){
		.rows = change_between((struct rows){ }, first.rows),
		.time = first.record->time,
		.from = view->read_at,
	};
	return view_read_files(view, &first, &view->block.files);
}

int view_open(struct view *view, const struct options *options, pid_t child)
{
	int status, err;

	*view = (struct view){
		.options = options,
		.scope = GPUIO_SYSTEM,
		.rates = options->interval || options->mode == MODE_TOP,
		.io_fd = -1,
		.programs = must(calloc(1, sizeof(*view->programs))),
		.repeats = json_object_new_object(),
		.starts = -1,
	};
	err = gpuio_open(&view->conn);
	if (err)
		return view_fail(view, err);
	status = view_find_storage(view) ?: view_update_machine(view) ?: view_find_gpus(view) ?:
		 find_scope(view, child);
	/* A new watch ends a gap, which must lie before a block or a first interval. */
	if (!status && view->scope == GPUIO_WATCH && (options->block || view->rates))
		status = view_update_machine(view);
	status = status ?: read_counters(view);
	if (!status && options->block)
		return begin_block(view);
	if (!status)
		view_inspect_task(view);
	return status;
}

int view_note_launch(struct view *view)
{
	int status = view_update_machine(view);

	view->launched = view->status->time;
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
	free(view->residents);
	target_free(&view->target);
	free(view->gpus);
	free(view->members);
	programs_free(view->programs);
	free(view->programs);
	json_object_put(view->repeats);
	change_free(view->block.rows);
	files_free(&view->block.files);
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

	if (machine->state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		return *machine;
	return gpuio_coverage_since(view->whole.record, path, view->read_at);
}

static struct tally tally_on(const struct view *view, const struct sample *sample,
			     enum gpuio_scope scope, bool change)
{
	return (struct tally){
		.scope = scope,
		.record = sample->record,
		.rows = change ? sample->change : totals_of(view, sample),
		.gpu = view->gpu,
		.span = change ? view->interval : 0,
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

struct tally view_totals(const struct view *view)
{
	return tally_on(view, &view->whole, shown_scope(view), false);
}

struct tally view_change(const struct view *view)
{
	return tally_on(view, &view->whole, shown_scope(view), true);
}

struct tally view_member(const struct view *view, size_t index)
{
	return tally_on(view, &view->members[index],
			view->options->threads ? GPUIO_THREAD : GPUIO_PROCESS, view->rates);
}

bool view_next_gpu(const struct view *view, const struct tally *tally, size_t *cursor,
		   struct tally *part)
{
	while (*cursor < view->gpu_count) {
		const struct gpuio_record *gpu = view->gpus[(*cursor)++].record;

		*part = tally_of_gpu(tally, gpu->gpu);
		/* It has only the gaps that touched this GPU. */
		if (tally->scope == GPUIO_SYSTEM)
			part->record = gpu;
		if (tally->gpu == GPUIO_ANY ? gpu_set_has(tally->gpus, part->gpu) :
					       tally->gpu == part->gpu)
			return true;
	}
	*part = tally_of_gpu(tally, GPUIO_NONE);
	if ((*cursor)++ != view->gpu_count || tally->gpu >= 0)
		return false;
	return tally->gpu == GPUIO_NONE || tally->gpus.unknown || !tally_is_idle(part) ||
	       tally_sum(part, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).bytes;
}
