// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "judge.h"
#include "nodes.h"
#include "runs.h"
#include "sum.h"
#include "timing.h"

#define MAX_RANKS	65536

/* What is true of one report only, or is added up here. */
static const char *const *const own =
	KEYS("host", "load_id", "load_time_ns", "pid", "tid", "rank", "cgroup", "cgroup_id",
	     "container", "pod", "exit_code", "signal", "end_time_ns", "interval_ns", "gpus",
	     "gpu_totals", "sources", "losses", "unowned_bytes", "ordinary_io", "coverage_now",
	     "verdict", "lost", "io_time_ns", "time_by_storage", "time_by_file", "time_by_gpu",
	     "time_by_rank");

bool filesystem_is_shared(const char *type)
{
	return is_one_of(type, KEYS("nfs", "nfs4", "lustre", "gpfs", "wekafs", "beegfs", "scatefs",
				    "ceph", "cifs", "smb3", "panfs"));
}

/**
 * struct job - A sum that is being made
 * @json: so far
 * @index: the entries of its lists, and the reports that it has had, by what tells them apart
 * @fits: no figure has passed its limit
 */
struct job {
	struct json_object *json;
	struct json_object *index;
	bool fits;
};

/* It is empty if it is new. */
static struct json_object *entry_for(struct job *job, const char *list, const char *host,
				     const char *name)
{
	char *key = formatted("%s\n%s\n%s", list, host, name);
	struct json_object *entry = member(job->index, key);

	if (!entry) {
		entry = push_object(member(job->json, list) ?: put_array(job->json, list));
		json_object_object_add(job->index, key, json_object_get(entry));
	}
	free(key);
	return entry;
}

/* The reports ran side by side, so of their times the longest stands. */
static void add_entry(struct job *job, const char *list, const char *host, const char *name,
		      struct json_object *part)
{
	struct json_object *sum = entry_for(job, list, host, name);
	uint64_t time = MAX(get_number(sum, "io_time_ns"), get_number(part, "io_time_ns"));

	job->fits &= report_add(sum, part);
	if (member(sum, "io_time_ns"))
		put_number(sum, "io_time_ns", time);
	put_words(sum, "host", host);
}

/* The report as an entry of such a list, for json_object_put(). */
static struct json_object *as_entry(struct json_object *json)
{
	struct json_object *entry = json_object_new_object();
	struct timing timing = report_timing(report_of(json));
	struct gpuio_counters sum = report_total(report_of(json), BYTE_PATHS, NULL);

	json_object_object_add(entry, "io_time_ns", json_object_get(member(json, "io_time_ns")));
	put_rounded(entry, "ops", sum.ops);
	put_rounded(entry, "bytes", sum.bytes - timing.all.cached);
	put_rounded(entry, "cached_bytes", timing.all.cached);
	put_rounded(entry, "latency_ns", timing.all.latency);
	return entry;
}

static void add_ranks(struct job *job, struct json_object *json, struct json_object *whole)
{
	const char *host = get_text(json, "host");
	struct json_object *ranks = member(json, "time_by_rank");

	/* The processes below a rank are its workers. */
	if (member(json, "rank") || !ranks) {
		for (const char *const *key = KEYS("pid", "comm", "rank"); *key; key++)
			json_object_object_add(whole, *key, json_object_get(member(json, *key)));
		if (member(json, "pid"))
			add_entry(job, "time_by_rank", host,
				  text_of("%" PRIu64 " %" PRIu64, get_number(json, "rank"),
					  get_number(json, "pid")).s, whole);
		return;
	}
	for_each(rank, ranks)
		add_entry(job, "time_by_rank", host,
			  text_of("%" PRIu64, get_number(rank, "pid")).s, rank);
}

static void add_times(struct job *job, struct json_object *json)
{
	const char *host = get_text(json, "host");
	struct json_object *node = entry_for(job, "time_by_node", host, "");
	struct json_object *whole = as_entry(json);

	add_entry(job, "time_by_node", host, "", whole);
	put_number(node, "reports", get_number(node, "reports") + 1);
	put_number(node, "elapsed_ns",
		   MAX(get_number(node, "elapsed_ns"), get_number(json, "elapsed_ns")));
	add_ranks(job, json, whole);
	json_object_put(whole);
	for_each(storage, member(json, "time_by_storage"))
		add_entry(job, "time_by_storage", host, get_text(storage, "device"), storage);
	for_each(gpu, member(json, "time_by_gpu"))
		add_entry(job, "time_by_gpu", host, get_text(gpu, "name"), gpu);
	for_each(file, member(json, "time_by_file"))
		add_entry(job, "time_by_file",
			  filesystem_is_shared(get_text(file, "filesystem")) ? "" : host,
			  get_text(file, "path"), file);
}

static void add_figures(struct job *job, struct json_object *json)
{
	struct json_object *common = json_object_new_object();

	json_object_object_foreach(json, key, value)
		if (!is_one_of(key, own))
			json_object_object_add(common, key, json_object_get(value));
	job->fits &= report_add(job->json, common);
	json_object_put(common);
}

static struct text misfit(struct job *job, struct json_object *json)
{
	const char *ours = get_text(member(job->json, "job"), "id");
	const char *theirs = get_text(member(json, "job"), "id");
	char *subject = report_subject(json);
	bool again = member(job->index, subject);

	put_flag(job->index, subject, true);
	free(subject);
	if (is_one_of(get_text(json, "scope"), KEYS("job", "lost", "system", "gpu", "thread")))
		return text_of("one has the scope \"%s\", and is not on a part of a job",
			       get_text(json, "scope"));
	if (again)
		return text_of("a report from %s is there twice",
			       member(json, "host") ? get_text(json, "host") : "one node");
	if (*ours && *theirs && strcmp(ours, theirs))
		return text_of("they are of different jobs, %s and %s", ours, theirs);
	/* A cgroup's report repeats those of its processes. */
	if (member(job->json, "scope") && !has_text(job->json, "scope", get_text(json, "scope")))
		return text_of("one is on a %s, and another on a %s", get_text(job->json, "scope"),
			       get_text(json, "scope"));
	if (member(job->json, "level") &&
	    get_number(job->json, "level") != get_number(json, "level"))
		return text_of("they were saved at different levels");
	return (struct text){ };
}

static void keep_longest(struct json_object *json, const char *key, size_t count)
{
	struct json_object *list = member(json, key);

	if (length_of(list) > 1)
		json_object_array_sort(list, longest_first);
	if (length_of(list) > count)
		json_object_array_del_idx(list, count, length_of(list) - count);
}

static void conclude(struct json_object *json, bool timed)
{
	struct json_object *slowest;
	uint64_t elapsed = 0;

	keep_longest(json, "time_by_node", MAX_RANKS);
	keep_longest(json, "time_by_rank", MAX_RANKS);
	keep_longest(json, "time_by_storage", MAX_ROWS);
	keep_longest(json, "time_by_gpu", MAX_ROWS);
	keep_longest(json, "time_by_file", BUSIEST_FILES);
	slowest = entry_at(member(json, "time_by_node"), 0);
	for_each(node, member(json, "time_by_node")) {
		if (!timed && get_number(node, "elapsed_ns") > elapsed)
			slowest = node;
		elapsed = MAX(elapsed, get_number(node, "elapsed_ns"));
	}
	put_words(json, "scope", "job");
	put_words(json, "slowest_node", get_text(slowest, "host"));
	put_number(json, "elapsed_ns", elapsed);
	json_object_object_add(json, "io_time_ns",
			       timed ? json_object_get(member(slowest, "io_time_ns")) : NULL);
	if (member(json, "job")) {
		json_object_object_del(member(json, "job"), "node");
		json_object_object_del(member(json, "job"), "step");
	}
	report_conclude_sum(json);
	report_judge(report_of(json));
}

struct json_object *nodes_sum(struct json_object *reports, struct text *fault)
{
	struct job job = { json_object_new_object(), json_object_new_object(), true };
	bool timed = true;

	*fault = text_of("%s", length_of(reports) ? "" : "there is none");
	for_each(json, reports) {
		*fault = misfit(&job, json);
		if (*fault->s)
			break;
		add_figures(&job, json);
		add_times(&job, json);
		timed &= !!member(json, "io_time_ns");
	}
	if (!job.fits && !*fault->s)
		*fault = text_of("they are too much to count, or have more than %d files",
				 MAX_ROWS);
	json_object_put(job.index);
	if (*fault->s) {
		json_object_put(job.json);
		return NULL;
	}
	conclude(job.json, timed);
	return job.json;
}
