// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <sys/param.h>

#include "timing.h"

struct spent spent_of(struct json_object *entry)
{
	return (struct spent){
		get_number(entry, "io_time_ns"), get_number(entry, "latency_ns"),
		get_number(entry, "ops"), get_number(entry, "bytes"),
		get_number(entry, "cached_bytes"),
	};
}

void spent_add(struct spent *sum, struct spent part)
{
	sum->time += part.time;
	sum->latency += part.latency;
	sum->ops += part.ops;
	sum->stored += part.stored;
	sum->cached += part.cached;
}

/* A command's descendants may go on after its end. */
static uint64_t elapsed_of(const struct report *report)
{
	struct json_object *json = report->json;
	uint64_t start = MAX(get_number(json, "start_time_ns"),
			     json_object_get_uint64(inherited(report, "load_time_ns")));
	uint64_t end = get_number(json, "end_time_ns") ?:
		       json_object_get_uint64(inherited(report, "time_ns"));

	if (has_text(json, "scope", "job"))
		return get_number(json, "elapsed_ns");
	if (report_span(report))
		return report_span(report);
	if (has_text(json, "scope", "command"))
		end = MAX(end, report_total(report, BYTE_PATHS, NULL).last_time);
	return end > start ? end - start : 0;
}

/* Latencies come at the end of a transfer, so those in flight are missing from them. */
static double mean_in_flight(double latency, double time)
{
	return MAX(latency / time, 1);
}

static double time_in_events(struct json_object *events, const char *const *names)
{
	double time = 0;

	for (; events && *names; names++)
		time += get_number(member(events, *names), "latency_ns");
	return time;
}

/* Processes that transfer side by side are taken to start side by side. */
static void find_setup(const struct report *report, struct timing *timing)
{
	struct json_object *events = member(report->json, "events");
	double processes = MAX(get_number(member(events, "driver-open"), "ops"),
			       length_of(member(report->json, "time_by_rank")));
	double at_once = timing->all.time ? timing->all.latency / timing->all.time : 1;

	timing->starting = time_in_events(events, KEYS("driver-open"));
	timing->registering = time_in_events(events, KEYS("handle-register", "handle-deregister",
							  "buf-register", "buf-deregister")) ?:
			      time_in_events(events, KEYS("nvfs-map"));
	timing->setup = MIN((timing->starting + timing->registering) /
			    MAX(MIN(processes, at_once), 1), timing->elapsed - timing->all.time);
}

static const char *transfer_name(struct json_object *way)
{
	if (has_text(way, "via", "fault"))
		return "page fault";
	return has_text(way, "direction", "write") ? "write" : "read";
}

struct timing report_timing(const struct report *report)
{
	struct timing timing = { member(report->json, "io_time_ns"), elapsed_of(report) };
	double longest = 0, on_nodes = 0;

	if (!timing.known)
		return timing;
	timing.transfer = "transfer";
	for_each(way, member(report->json, "time_by_path")) {
		struct spent spent = spent_of(way);

		spent_add(&timing.all, spent);
		if (spent.latency > longest)
			timing.transfer = transfer_name(way);
		longest = MAX(longest, spent.latency);
	}
	for_each(node, member(report->json, "time_by_node"))
		on_nodes += get_number(node, "io_time_ns");
	timing.all.time = MIN(get_number(report->json, "io_time_ns"), timing.elapsed);
	if (timing.all.time)
		timing.in_flight = mean_in_flight(timing.all.latency, on_nodes ?: timing.all.time);
	find_setup(report, &timing);
	return timing;
}

struct text rate_text(double bytes, double ns)
{
	return text_of("%s/s", human_bytes(bytes * NS_PER_SEC / MAX(ns, 1)).s);
}

static struct text time_line(const struct report *report, const struct timing *timing, bool exact)
{
	struct json_object *json = report->json;
	const struct spent *all = &timing->all;
	struct text line;

	if (!all->time)
		return (struct text){ };
	line = text_of("%s %s%s of %s",
		       has_text(json, "scope", "system") ? "Busy with I/O" : "Waited for I/O",
		       exact ? "" : "at least ",
		       human_time(rounded(all->time)).s, human_time(timing->elapsed).s);
	if (!all->ops)
		return line;
	line = text_of("%s, at %s", line.s, rate_text(spent_bytes(*all), all->time).s);
	return text_of("%s, %s %s%s at a time%s", line.s,
		       timing->in_flight < ONE_IN_FLIGHT ? "one" :
		       text_of("%" PRIu64, rounded(timing->in_flight)).s,
		       timing->transfer, timing->in_flight < ONE_IN_FLIGHT ? "" : "s",
		       length_of(member(json, "time_by_node")) > 1 ? " on each node" : "");
}

/* Not by %f, since the program that we are part of may have set a locale. */
static void put_hundredths(struct json_object *json, const char *key, double value)
{
	uint64_t count = rounded(100 * value);
	struct text digits = text_of("%" PRIu64 ".%02u", count / 100, (unsigned int)(count % 100));

	json_object_object_add(json, key, json_object_new_double_s(count / 100.0, digits.s));
}

static void put_pace(struct json_object *json, struct spent spent, double in_flight,
		     uint64_t elapsed)
{
	if (elapsed && member(json, "io_time_ns"))
		put_hundredths(json, "io_time_percent", MIN(100 * spent.time / elapsed, 100));
	else
		put_null(json, "io_time_percent");
	if (spent.time) {
		put_rounded(json, "io_bytes_per_sec", spent_bytes(spent) * NS_PER_SEC / spent.time);
		put_hundredths(json, "mean_in_flight",
			       in_flight ?: mean_in_flight(spent.latency, spent.time));
	} else {
		put_null(json, "io_bytes_per_sec");
		put_null(json, "mean_in_flight");
	}
}

int longest_first(const void *left, const void *right)
{
	uint64_t a = get_number(*(struct json_object *const *)left, "io_time_ns");
	uint64_t b = get_number(*(struct json_object *const *)right, "io_time_ns");

	return (a < b) - (a > b);
}

static void time_lists(struct json_object *json, const struct timing *timing)
{
	for_each(way, member(json, "time_by_path"))
		put_rounded(way, "io_time_ns", timing->all.time * get_number(way, "latency_ns") /
					       MAX(timing->all.latency, 1));
	for_each(file, member(json, "time_by_file"))
		put_number(file, "reread_bytes",
			   reread_bytes(get_number(file, "storage_read_bytes"),
					get_number(file, "size_bytes"),
					get_number(file, "written_bytes")));
	for (const char *const *key = KEYS("time_by_path", "time_by_storage", "time_by_file",
					   "time_by_gpu", "time_by_rank", "time_by_node");
	     *key; key++) {
		struct json_object *list = member(json, *key);

		for_each(entry, list)
			put_pace(entry, spent_of(entry), 0, timing->elapsed);
		if (length_of(list) > 1)
			json_object_array_sort(list, longest_first);
	}
}

static void time_files(struct json_object *files, uint64_t elapsed)
{
	for_each(file, files) {
		struct gpuio_counters sum = report_total(report_of(file), BYTE_PATHS, NULL);
		struct spent spent = {
			get_number(file, "io_time_ns"), sum.latency_sum, sum.ops, sum.bytes
		};

		put_pace(file, spent, 0, elapsed);
	}
}

void put_timing(const struct report *report, const struct timing *timing, struct share share)
{
	struct json_object *json = report->json;
	double setup = timing->starting + timing->registering;

	put_number(json, "elapsed_ns", timing->elapsed);
	put_pace(json, timing->all, timing->in_flight, timing->elapsed);
	if (timing->known && (setup || report_measures(report, "call")))
		put_rounded(json, "setup_time_ns", setup);
	else
		put_null(json, "setup_time_ns");
	put_words(json, "time_line", time_line(report, timing, share_is_exact(share)).s);
	if (!timing->known)
		return;
	time_lists(json, timing);
	time_files(member(json, "files"), timing->elapsed);
	time_files(member(json, "worst_files"), timing->elapsed);
}
