// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "binding.h"
#include "report/nodes.h"
#include "report/runs.h"
#include "report/saved.h"
#include "report/verdict.h"

/**
 * struct reader - A file that is being read
 * @saved: its reports
 * @runs: what they add up to
 * @steps: give intervals as steps
 * @ended: no more reports come
 */
struct reader {
	struct saved *saved;
	struct runs runs;
	bool steps;
	bool ended;
};

static char *copy_of(const char *text)
{
	return must(strdup(text));
}

/* Frees @json. */
static char *finish(struct json_object *json)
{
	char *text = copy_of(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PLAIN));

	json_object_put(json);
	return text;
}

static void put_shared(struct json_object *json, const char *key, struct json_object *value)
{
	json_object_object_add(json, key, json_object_get(value));
}

struct reader *gpuio_python_open(int fd, bool steps)
{
	struct reader *reader = must(calloc(1, sizeof(*reader)));

	reader->saved = saved_open(fd);
	reader->steps = steps;
	return reader;
}

void gpuio_python_close(struct reader *reader)
{
	runs_free(&reader->runs);
	saved_close(reader->saved);
	free(reader);
}

static void end_file(struct reader *reader, struct json_object *event, const char *fault)
{
	reader->ended = true;
	runs_end(&reader->runs);
	if (*fault) {
		put_words(event, "fault", fault);
		put_number(event, "line", reader->saved->line);
	} else if (reader->saved->cut_off) {
		put_number(event, "cut_off", reader->saved->line);
	}
}

static struct json_object *step_of(const struct report *interval)
{
	struct json_object *step = json_object_new_object(), *moved = put_array(step, "moved");

	for (const char *const *key = KEYS("time_ns", "interval_ns", "io_time_ns"); *key; key++)
		put_shared(step, *key, member(interval->json, *key));
	for (int i = 0; i < BYTE_PATHS; i++) {
		uint64_t bytes = report_bytes(interval, byte_paths[i]);

		json_object_array_add(moved, member(interval->json, byte_paths[i]) ?
					     json_object_new_uint64(bytes) : NULL);
	}
	return step;
}

/* Totals give no event until their run is taken. */
static void read_report(struct reader *reader, struct json_object *event)
{
	struct json_object *report = saved_next(reader->saved);
	const struct run *run;

	if (!report) {
		end_file(reader, event, reader->saved->fault.s);
	} else if (has_text(report, "scope", "lost")) {
		put_shared(event, "lost", member(report, "lost"));
	} else {
		run = runs_add(&reader->runs, report, reader->saved->line);
		if (!run) {
			end_file(reader, event, RUNS_FAULT);
		} else if (get_number(report, "interval_ns")) {
			put_number(event, "run", run->number);
			json_object_object_add(event, "interval",
					       reader->steps ? step_of(report_of(report)) :
							       json_object_get(report));
		}
	}
	json_object_put(report);
}

char *gpuio_python_next(struct reader *reader)
{
	struct json_object *event = json_object_new_object();

	while (!json_object_object_length(event)) {
		struct run *run = runs_take(&reader->runs);

		if (run) {
			put_number(event, "run", run->number);
			put_number(event, "missing_ns", run->missing);
			put_shared(event, "report", run->report);
			run_free(run);
			continue;
		}
		if (reader->ended) {
			json_object_put(event);
			return NULL;
		}
		read_report(reader, event);
	}
	return finish(event);
}

/* NULL after a fault. Either way, @answer is what there is to free. */
static struct json_object *adopt(struct json_object *answer, const char *text)
{
	struct json_object *json = json_tokener_parse(text);
	struct text fault = report_adopt(json);

	if (!*fault.s && has_text(json, "scope", "lost"))
		fault = text_of("this is a count of lost records, and no report");
	json_object_object_add(answer, "report", json);
	if (!*fault.s)
		return json;
	put_words(answer, "fault", fault.s);
	return NULL;
}

static char *finish_without_report(struct json_object *answer)
{
	json_object_object_del(answer, "report");
	return finish(answer);
}

char *gpuio_python_adopt(const char *text)
{
	struct json_object *answer = json_object_new_object();

	return adopt(answer, text) ? finish(answer) : finish_without_report(answer);
}

char *gpuio_python_combine(const char *text)
{
	struct json_object *answer = json_object_new_object(), *parts = json_tokener_parse(text);
	struct text fault = { };

	for_each(part, parts)
		if (!*fault.s)
			fault = report_adopt(part);
	if (!*fault.s)
		json_object_object_add(answer, "report", nodes_sum(parts, &fault));
	if (*fault.s)
		put_words(answer, "fault", fault.s);
	json_object_put(parts);
	return finish(answer);
}

/* A saved verdict stands, though today's rules may differ. */
static void judge(const struct report *report, struct requirement required)
{
	struct requirement saved = report_requirement(report);

	if (!member(report->json, "verdict") || saved.millionths != required.millionths ||
	    saved.no_fallback != required.no_fallback)
		put_verdict(report, required);
}

char *gpuio_python_verdict(const char *text, const char *percent)
{
	struct json_object *answer = json_object_new_object(), *json = adopt(answer, text);
	struct requirement required = DEFAULT_REQUIREMENT;
	struct text fault = percent ? requirement_parse(percent, &required) : (struct text){ };

	if (*fault.s) {
		put_words(answer, "fault", fault.s);
	} else if (json) {
		judge(report_of(json), required);
		put_shared(answer, "verdict", member(json, "verdict"));
	}
	return finish_without_report(answer);
}

static void put_speed(struct json_object *answer, const struct report *report, const char *path,
		      double percentile)
{
	struct gpuio_counters sum = path ? report_counters(report, path, NULL) :
					   report_total(report, LIBRARY_PATHS, NULL);
	double rate = per_second(&sum, sum.bytes, report_span(report));
	struct histogram edges = { }, counts = { };

	histogram_add(&edges, member(report->json, "latency_edges_ns"));
	for (int i = 0; i < (path ? 1 : LIBRARY_PATHS); i++)
		for (int direction = 0; direction < DIRECTIONS; direction++)
			histogram_add(&counts,
				      member(member(member(report->json, path ?: byte_paths[i]),
						    directions[direction]), "latency_hist"));
	json_object_object_add(answer, "bytes_per_sec", rate ? json_object_new_double(rate) : NULL);
	put_known(answer, "latency_ns",
		  latency_percentile(&(struct gpuio_buckets){ edges.count, edges.value },
				     counts.value, &sum, percentile));
}

char *gpuio_python_speed(const char *text, const char *path, double percentile)
{
	struct json_object *answer = json_object_new_object(), *json = adopt(answer, text);

	if (json)
		put_speed(answer, report_of(json), path, percentile);
	return finish_without_report(answer);
}

char *gpuio_python_size(double bytes)
{
	return copy_of(human_bytes(bytes).s);
}

char *gpuio_python_duration(uint64_t ns)
{
	return copy_of(human_time(ns).s);
}

char *gpuio_python_percent(uint64_t part, uint64_t whole)
{
	return copy_of(human_percent(part, whole).s);
}

void gpuio_python_free(char *text)
{
	free(text);
}
