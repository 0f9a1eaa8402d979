// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "document.h"
#include "json_stream.h"
#include "restore.h"

#define MAX_MEMBERS	65536
#define MAX_OFFSET	(24 * 3600)

static void restore_edges(struct reader *reader, struct json_object *json, const char *key,
			  struct gpuio_buckets *edges)
{
	struct json_object *array = get_array(reader, json, key, GPUIO_MAX_BUCKETS);

	edges->count = length_of(array);
	if (!edges->count)
		reader_fault(reader, key, "is missing");
	edges->value = reader_alloc(reader, edges->count * sizeof(*edges->value));
	for (size_t i = 0; i < edges->count; i++)
		edges->value[i] = as_number(reader, json_object_array_get_idx(array, i), key,
					    MAX_FIGURE);
}

static void restore_sources(struct reader *reader, struct json_object *sources,
			    struct gpuio_source **tail)
{
	if (!sources)
		return;
	json_object_object_foreach(sources, name, json) {
		struct gpuio_source *source = reader_new(reader, struct gpuio_source);

		snprintf(source->name, sizeof(source->name), "%s", name);
		snprintf(source->detail, sizeof(source->detail), "%s",
			 get_text(reader, json, "detail") ?: "");
		source->state = get_name(reader, json, "state", GPUIO_NAMES_SOURCE_STATE);
		*tail = source;
		tail = &source->next;
	}
}

static void restore_losses(struct reader *reader, struct json_object *losses,
			   struct gpuio_loss **tail)
{
	if (!losses)
		return;
	json_object_object_foreach(losses, name, count) {
		struct gpuio_loss *loss = reader_new(reader, struct gpuio_loss);

		loss->kind = value_named(GPUIO_NAMES_LOSS_KIND, name);
		loss->count = as_number(reader, count, "losses", MAX_FIGURE);
		*tail = loss;
		tail = &loss->next;
	}
}

static struct gpuio_status *restore_status(struct reader *reader, struct json_object *json,
					   int level)
{
	struct gpuio_status *status = reader_new(reader, struct gpuio_status);

	status->load_id = strtoull(get_safe(reader, json, "load_id"), NULL, 16);
	status->time = get_figure(reader, json, "time_ns");
	status->load_time = get_figure(reader, json, member(json, "load_time_ns") ? "load_time_ns" :
				       "start_time_ns");
	if (status->load_time > status->time)
		reader_fault(reader, "time_ns", "is before the start");
	if (level >= 2) {
		restore_edges(reader, json, "size_edges", &status->edges[GPUIO_HIST_SIZE]);
		restore_edges(reader, json, "latency_edges_ns", &status->edges[GPUIO_HIST_LATENCY]);
	}
	restore_sources(reader, get_table(reader, json, "sources"), &status->sources);
	restore_losses(reader, get_table(reader, json, "losses"), &status->losses);
	for (int i = 0; i < COVERAGES; i++)
		*status_coverage(status, covered_path(i)) =
			restore_coverage(reader, member(json, "coverage_now") ?:
					 member(json, "coverage"), covered_path(i));
	return status;
}

static void add_gpu(struct reader *reader, struct view *view, struct json_object *json)
{
	struct gpu *gpu = &view->gpus[view->gpu_count];

	if (!member(json, "pci"))
		return;
	gpu->record = reader_new(reader, struct gpuio_record);
	gpu->record->gpu = get_gpu(reader, json, "name");
	gpu->record->gpu_flags = get_flag(json, "present") ? GPUIO_ACCT_GPU_FLAGS_PRESENT : 0;
	/* The printers trust these two. */
	gpuio_escape(get_text(reader, json, "pci"), gpu->record->pci, sizeof(gpu->record->pci));
	gpuio_escape(get_text(reader, json, "uuid") ?: "", gpu->uuid, sizeof(gpu->uuid));
	view->gpu_count++;
}

static void restore_gpu_names(struct reader *reader, struct json_object *json, struct view *view)
{
	struct json_object *entries = gpu_entries(reader, json) ?:
				      get_array(reader, json, "only_gpus", MAX_GPUS);

	view->gpus = reader_alloc(reader, (length_of(entries) + 1) * sizeof(*view->gpus));
	for (size_t i = 0; i < length_of(entries); i++)
		add_gpu(reader, view, json_object_array_get_idx(entries, i));
	add_gpu(reader, view, member(json, "gpu"));
}

static void restore_members(struct document *document, struct saved *saved)
{
	struct reader *reader = &document->reader;
	struct json_object *members =
		get_array(reader, document->json,
			  document->options.threads ? "threads" : "processes", MAX_MEMBERS);
	struct view *view = &document->view;

	view->member_count = length_of(members);
	saved->members = reader_alloc(reader, view->member_count * sizeof(*saved->members));
	for (size_t i = 0; i < view->member_count && !*reader->fault.s; i++) {
		saved->members[i] = restore_report(reader, view->status, document->options.level,
						   json_object_array_get_idx(members, i));
		if (saved->members[i].scope == GPUIO_WATCH)
			reader_fault(reader, "scope", "of a list's member is 'command'");
	}
}

static void restore_options(struct document *document)
{
	struct json_object *json = document->json;
	struct options *options = &document->options;
	struct reader *reader = &document->reader;
	struct json_object *command = get_array(reader, json, "command", SIZE_MAX);
	struct json_object *program = command ? json_object_array_get_idx(command, 0) : NULL;

	if (member(json, "processes"))
		options->mode = MODE_ALL;
	else if (scope_is_task(document->report.scope))
		options->mode = command ? MODE_LAUNCH : MODE_PROCESS;
	else
		options->mode = document->report.scope == GPUIO_CGROUP ? MODE_CGROUP : MODE_SYSTEM;
	options->operands = reader_alloc(reader, 2 * sizeof(*options->operands));
	if (document->report.scope == GPUIO_WATCH)
		options->operands[0] = as_text(reader, program, "command");
	options->storage = get_text(reader, member(json, "storage"), "path") ?: "";
	options->threads = member(json, "threads");
	options->children = get_flag(json, "children");
	options->files = member(json, "files");
}

static void restore_clock(struct document *document)
{
	struct reader *reader = &document->reader;
	struct json_object *offset = member(document->json, "utc_offset_s");
	uint64_t unix_ms = get_number(reader, document->json, "unix_time_ms",
				      INT64_MAX / NS_PER_MS);
	int seconds = json_object_get_int(offset);

	if (offset && (!json_object_is_type(offset, json_type_int) ||
		       seconds < -MAX_OFFSET || seconds > MAX_OFFSET))
		reader_fault(reader, "utc_offset_s", "is no offset of a time zone");
	document->utc_offset = seconds;
	document->view.epoch = unix_ms * NS_PER_MS + seconds * NS_PER_SEC -
			       document->view.status->time;
}

static void restore_view(struct document *document)
{
	struct reader *reader = &document->reader;
	struct saved *saved = (struct saved *)document->report.saved;
	struct json_object *json = document->json, *io = get_object(reader, json, "ordinary_io");
	struct view *view = &document->view;

	view->options = &document->options;
	view->saved = &document->report;
	view->gpu = document->report.gpu;
	view->children_bytes = get_figure_or(reader, json, "children_bytes", 0);
	view->elsewhere = dispatcher_named(get_text(reader, json, "ran_elsewhere") ?: "");
	view->has_io = io;
	for (size_t i = 0; io && i < IO_COUNTERS; i++)
		view->io[i] = get_figure(reader, io, io_names[i]);
	if (member(json, "unowned_bytes")) {
		struct gpuio_row **tail;

		view->unowned = reader_new(reader, struct gpuio_record);
		tail = &view->unowned->stats;
		append_row(reader, &tail, GPUIO_ACCT_PATH_UNCLASSIFIED, own_gpu(view->saved))
			->counters.bytes = get_figure(reader, json, "unowned_bytes");
	}
	saved->library = member(json, "library") ? get_safe(reader, json, "library") :
						   "the library";
	restore_clock(document);
	restore_gpu_names(reader, json, view);
	restore_members(document, saved);
}

static void restore_document(struct document *document)
{
	struct reader *reader = &document->reader;
	struct json_object *json = document->json, *verdict = get_object(reader, json, "verdict");
	const char *scope = get_safe(reader, json, "scope");

	document->lost = get_figure_or(reader, json, "lost", 0);
	if (!strcmp(scope, "lost")) {
		document->kind = DOCUMENT_LOST;
		document->lost = get_figure(reader, json, "lost");
		return;
	}
	document->options.level = get_number(reader, json, "level", 3) ?: 1;
	document->view.status = restore_status(reader, json, document->options.level);
	document->report = restore_report(reader, document->view.status, document->options.level,
					  json);
	document->kind = document->report.interval ? DOCUMENT_RATES :
			 member(json, "lost") ? DOCUMENT_ENDED : DOCUMENT_TOTALS;
	restore_options(document);
	restore_view(document);
	document->host = member(json, "host") ? get_safe(reader, json, "host") : NULL;
	if (verdict) {
		document->verdict = get_safe(reader, verdict, "detail");
		document->met = get_choice(reader, verdict, "result", outcome_names,
					   ARRAY_SIZE(outcome_names)) == OUTCOME_MET;
		document->options.required = (struct requirement){
			get_percent(reader, verdict, "required_percent"),
			get_flag(verdict, "no_fallback"),
		};
	}
}

void document_free(struct document *document)
{
	if (!document)
		return;
	json_object_put(document->json);
	reader_free(&document->reader);
	free(document);
}

struct recipient {
	document_fn *fn;
	void *arg;
};

static int take_value(struct json_object *json, const char *where, void *arg)
{
	struct document *document = must(calloc(1, sizeof(*document)));
	struct reader *reader = &document->reader;
	struct recipient *recipient = arg;
	int status;

	reader_init(reader);
	document->json = json;
	document->where = reader_copy(reader, where);
	if (get_figure(reader, json, "schema") != JSON_SCHEMA)
		reader_fault(reader, "schema", "is not one that this version reads");
	restore_document(document);
	if (!*reader->fault.s)
		return recipient->fn(document, recipient->arg);
	status = complain(STATUS_OTHER, "%s: cannot read this as a report: %s", where,
			  reader->fault.s);
	document_free(document);
	return status;
}

int documents_read(const char *path, document_fn *fn, void *arg)
{
	/* Each view's epoch includes the zone of its host. */
	setenv("TZ", "UTC0", true);
	return json_stream_read(path, take_value, &(struct recipient){ fn, arg });
}

bool same_subject(const struct document *a, const struct document *b)
{
	const struct gpuio_record *one = a->report.record, *other = b->report.record;

	return !strcmp(a->host ?: "", b->host ?: "") && one->load_id == other->load_id &&
	       a->report.scope == b->report.scope && a->report.gpu == b->report.gpu &&
	       a->report.storage == b->report.storage && one->pid == other->pid &&
	       one->tid == other->tid && one->start_time == other->start_time &&
	       (a->report.scope != GPUIO_CGROUP || one->cgroup_id == other->cgroup_id);
}
