// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "bottlenecks.h"
#include "loaders.h"
#include "share.h"

#define KIB		1024
#define SMALL_TRANSFER	(64 * KIB)
#define SMALL_FILE	(256 * KIB)
#define SMALL_FAULT	(1024 * KIB)
/* Fewer small things are no pattern. */
#define MANY		32
/* Fewer transfers cannot be spread over threads. */
#define SEVERAL		4

#define for_each_way(way, report) for_each(way, member((report)->json, "time_by_path"))

#define BYTES(bytes)	human_bytes(bytes).s
#define COUNT(count)	human_count(count).s
#define TIME(ns)	human_time(rounded(ns)).s

__attribute__((format(printf, 3, 4)))
static struct finding found(double time, const char *title, const char *evidence, ...)
{
	struct finding finding = { time, title };
	va_list arguments;

	va_start(arguments, evidence);
	finding.evidence = vformatted(evidence, arguments);
	va_end(arguments);
	return finding;
}

__attribute__((format(printf, 2, 3)))
static struct finding with_remedy(struct finding finding, const char *remedy, ...)
{
	va_list arguments;

	va_start(arguments, remedy);
	finding.remedy = vformatted(remedy, arguments);
	va_end(arguments);
	return finding;
}

/* Of one way. No less than this was storage's, since the page cache is the faster of the two. */
static struct spent on_storage(struct json_object *way)
{
	struct spent spent = spent_of(way);
	double share = spent.stored / MAX(spent_bytes(spent), 1);

	return (struct spent){
		spent.time * share, spent.latency * share, spent.ops * share, spent.stored
	};
}

/* Of the ways whose @key is @value, or with NULL of all. */
static struct spent storage_time(const struct report *report, const char *key, const char *value)
{
	struct spent sum = { };

	for_each_way(way, report)
		if (!key || has_text(way, key, value))
			spent_add(&sum, on_storage(way));
	return sum;
}

/* Whether next to none of the job's I/O is missing from the report. */
static bool shows_all(const struct report *report)
{
	struct share share = report_share(report);
	struct json_object *json = report->json;

	return !share.unknown && !share.may_be_higher && !share_may_lack_much(share) &&
	       !member(json, "storage") && !member(json, "ran_elsewhere") &&
	       !member(json, "children_bytes") &&
	       !has_text(member(json, "needs_probes"), "for", "rdma");
}

struct finding find_not_io_bound(const struct report *report, const struct timing *timing)
{
	double busy = timing->all.time + timing->setup, unflushed = 0, files = 0;
	struct finding finding;

	if (busy >= timing->elapsed / 10.0 || !shows_all(report))
		return (struct finding){ };
	for_each_way(way, report) {
		unflushed += has_text(way, "direction", "write") ? spent_of(way).cached : 0;
		files += get_number(way, "files");
	}
	finding = found(timing->elapsed - busy, "I/O is a small part of the job",
			"I/O took %s of %s (%s), which is the most that faster reads and writes could save.",
			TIME(busy), TIME(timing->elapsed),
			human_percent(rounded(busy), timing->elapsed).s);
	return with_remedy(finding,
			   "Leave the storage as it is, and profile the rest of the job.%s",
			   unflushed < ODDS_AND_ENDS && files < MANY ? "" :
			   " That rest includes opening files and fsync(), which are not timed.");
}

struct finding find_reread(const struct report *report, const struct timing *timing)
{
	struct spent reads = storage_time(report, "direction", "read");
	double again = get_number(member(report->json, "file_totals"), "reread_bytes"), listed = 0;
	struct json_object *worst = NULL;
	char *example;
	struct finding finding;

	/* In a sum of reports, only the list tells of a file that each of them read once. */
	for_each(file, member(report->json, "time_by_file")) {
		listed += get_number(file, "reread_bytes");
		if (get_number(file, "reread_bytes") > get_number(worst, "reread_bytes"))
			worst = file;
	}
	again = MIN(MAX(again, listed), reads.stored);
	if (!again || !timing->all.time)
		return (struct finding){ };
	example = !worst ? NULL :
		  formatted(" %s has %s, and %s was read of it.", get_text(worst, "path"),
			    BYTES(get_number(worst, "size_bytes")),
			    BYTES(get_number(worst, "storage_read_bytes")));
	finding = found(reads.time * again / reads.stored, "The same data is read again",
			"%s of the %s that came from storage had come before.%s", BYTES(again),
			BYTES(reads.stored), example ?: "");
	finding = with_remedy(finding,
			      "Read it once and keep it. With several ranks, let each read its own part, or let one read and broadcast.%s",
			      loader_hint(report, READ_ONCE));
	free(example);
	return finding;
}

/* What one process read ahead, another may have found in the cache. */
static bool reads_far_ahead(struct json_object *way)
{
	return get_number(way, "fetched_bytes") >= 2 * spent_bytes(spent_of(way)) &&
	       get_number(way, "fetched_bytes") >= ODDS_AND_ENDS;
}

static struct finding find_read_ahead(const struct report *report)
{
	struct json_object *worst = NULL;
	double fetched = 0, used = 0, time = 0;
	struct finding finding;

	for_each_way(way, report)
		if (has_text(way, "path", "bypass") && has_text(way, "direction", "read")) {
			fetched += get_number(way, "fetched_bytes");
			used += spent_bytes(spent_of(way));
			time += reads_far_ahead(way) ? spent_of(way).time : 0;
			worst = worst ?: reads_far_ahead(way) ? way : NULL;
		}
	if (!worst || fetched < 2 * used)
		return (struct finding){ };
	finding = found(time * (1 - used / fetched), "Storage moves more than is used",
			"With read-ahead, storage moved %s for the %s that the job %s.",
			BYTES(fetched), BYTES(used), member(worst, "via") ? "mapped" : "read");
	return with_remedy(finding,
			   "Turn read-ahead off for scattered reads with %s, or store what is read together side by side.",
			   member(worst, "via") ? "madvise(MADV_RANDOM)" :
			   "posix_fadvise(POSIX_FADV_RANDOM)");
}

/* A library rounds a call's range out to whole blocks. */
static struct finding find_rounding(const struct report *report)
{
	double asked = report_counters(report, "call", "read").bytes +
		       report_counters(report, "batch", "read").bytes;
	struct spent moved = { };
	struct finding finding;

	for_each_way(way, report)
		if (!has_text(way, "path", "bypass") && has_text(way, "direction", "read"))
			spent_add(&moved, spent_of(way));
	if (!asked || moved.stored < 2 * asked ||
	    report_coverage(report, "call").state != COMPLETE ||
	    member(member(report->json, "events"), "read-async"))
		return (struct finding){ };
	finding = found(moved.time * (1 - asked / moved.stored), "Storage moves more than is used",
			"%s read %s for the %s that its calls returned.", report_library(report),
			BYTES(moved.stored), BYTES(asked));
	return with_remedy(finding,
			   "Ask for whole blocks: make offsets and sizes multiples of 4 KiB, and join reads that lie side by side.");
}

struct finding find_over_read(const struct report *report,
			      __attribute__((unused)) const struct timing *timing)
{
	struct finding finding = find_read_ahead(report);

	return finding.evidence ? finding : find_rounding(report);
}

enum smallness { NOT_SMALL, SMALL_FILES, SMALL_FAULTS, SMALL_TRANSFERS };

/* To read more at once is no help to a job that has no use for what is read ahead. */
static enum smallness smallness_of(struct json_object *way)
{
	struct spent spent = spent_of(way);
	double files = get_number(way, "files"), bytes = spent_bytes(spent);

	if (spent.ops < MANY || reads_far_ahead(way))
		return NOT_SMALL;
	if (files >= MANY && bytes / files < SMALL_FILE)
		return SMALL_FILES;
	if (has_text(way, "via", "fault"))
		return bytes / spent.ops < SMALL_FAULT ? SMALL_FAULTS : NOT_SMALL;
	return bytes / spent.ops < SMALL_TRANSFER ? SMALL_TRANSFERS : NOT_SMALL;
}

/* The words are on the way that took longest. */
struct finding find_small_io(const struct report *report,
			     __attribute__((unused)) const struct timing *timing)
{
	struct json_object *worst = NULL;
	double time = 0, bytes, files;
	const char *verb;
	struct spent spent;
	struct finding finding;

	for_each_way(way, report) {
		time += smallness_of(way) ? spent_of(way).time : 0;
		worst = worst ?: smallness_of(way) ? way : NULL;
	}
	if (!worst)
		return (struct finding){ };
	spent = spent_of(worst);
	bytes = spent_bytes(spent);
	files = get_number(worst, "files");
	verb = has_text(worst, "direction", "write") ? "write" : "read";
	if (smallness_of(worst) == SMALL_FILES) {
		finding = found(time, "Many small files",
				"%s files moved %s each, in %s %ss that took %s each.",
				COUNT(files), BYTES(bytes / files), COUNT(spent.ops), verb,
				TIME(spent.latency / spent.ops));
		return with_remedy(finding,
				   "Pack them into a few large files, such as tar shards, and %s those 1 MiB or more at a time.",
				   verb);
	}
	if (smallness_of(worst) == SMALL_FAULTS) {
		finding = found(time, "A mapping is used fault by fault",
				"%s page faults mapped %s each, and took %s each.",
				COUNT(spent.ops), BYTES(bytes / spent.ops),
				TIME(spent.latency / spent.ops));
		return with_remedy(finding,
				   "Use %s() on 1 MiB or more at a time instead of the mapping, with O_DIRECT if the data is used once.%s",
				   verb, *verb == 'r' ? loader_hint(report, NO_FAULTS) : "");
	}
	finding = found(time, *verb == 'r' ? "Small reads" : "Small writes",
			"%s %ss moved %s each, and took %s each.", COUNT(spent.ops), verb,
			BYTES(bytes / spent.ops), TIME(spent.latency / spent.ops));
	return with_remedy(finding,
			   "Join those that lie side by side, and %s 1 MiB or more at a time.",
			   verb);
}

struct finding find_one_at_a_time(const struct report *report, const struct timing *timing)
{
	struct spent stored = storage_time(report, NULL, NULL);
	struct finding finding;

	if (timing->in_flight >= ONE_IN_FLIGHT || rounded(stored.ops) < SEVERAL)
		return (struct finding){ };
	finding = found(stored.time, "One transfer at a time",
			"%s %ss went to storage and took %s each, with %.1f in flight on average.",
			COUNT(rounded(stored.ops)), timing->transfer,
			TIME(stored.latency / stored.ops), timing->in_flight);
	return with_remedy(finding,
			   "Keep 8 or more in flight, with threads or asynchronous I/O: NVMe drives and file servers serve many at once.%s",
			   loader_hint(report, MORE_IN_FLIGHT));
}

struct finding find_unregistered_buffer(const struct report *report,
					__attribute__((unused)) const struct timing *timing)
{
	struct spent bounced = storage_time(report, "via", "bounce-buffer");
	struct finding finding;

	if (!bounced.time)
		return (struct finding){ };
	finding = found(bounced.time, "The fastpath goes through bounce buffers",
			"%s of the fastpath's %s went through cuFile's own GPU buffers, %s at a time, and needed another copy.",
			BYTES(bounced.stored), BYTES(report_bytes(report, "fastpath")),
			BYTES(bounced.stored / MAX(bounced.ops, 1)));
	return with_remedy(finding,
			   "Register buffers that are used again with cuFileBufRegister(), and pass the registered address. Offsets and sizes must be multiples of 4 KiB.");
}

struct finding find_slow_start(const struct report *report, const struct timing *timing)
{
	struct json_object *events = member(report->json, "events");
	bool start = timing->starting >= timing->registering;
	uint64_t files = get_number(member(events, "handle-register"), "ops");
	uint64_t buffers = get_number(member(events, "buf-register") ?: member(events, "nvfs-map"),
				      "ops");
	struct finding finding;

	if (timing->setup <= timing->all.time)
		return (struct finding){ };
	finding = found(timing->setup, "Setting up takes longer than the transfers",
			"Starting %s took %s, and registering %s file%s and %s buffer%s took %s. The transfers took %s.",
			report_library(report), TIME(timing->starting), COUNT(files), plural(files),
			COUNT(buffers), plural(buffers), TIME(timing->registering),
			TIME(timing->all.time));
	if (!start)
		return with_remedy(finding, "Register each file and buffer once, and reuse them.");
	return with_remedy(finding,
			   "Start the library once, in a process that lives on. For this little data, plain reads do without it.");
}

/* Host memory is where the program wanted those bytes. */
static double fallback_time(const struct report *report)
{
	struct spent fallback = storage_time(report, "path", "fallback");
	double wanted = 0;

	for_each(reason, member(report->json, "reasons"))
		if (has_text(reason, "reason", "host-buffer"))
			wanted += get_number(reason, "bytes");
	return fallback.time * (1 - MIN(wanted / MAX(fallback.stored, 1), 1));
}

static void word_fallback(const struct report *report, struct finding *finding)
{
	struct json_object *reason = NULL;

	for_each(each, member(report->json, "reasons"))
		reason = reason ?: has_text(each, "reason", "host-buffer") ? NULL : each;
	finding->evidence = formatted("%s copied %s through host memory (%s).%s%s",
				      report_library(report),
				      BYTES(report_bytes(report, "fallback")),
				      get_text(reason, "reason"),
				      member(reason, "cause") ? " " : "",
				      get_text(reason, "cause"));
	finding->remedy = formatted("%s", member(reason, "remedy") ? get_text(reason, "remedy") :
				    "Run " PROGRAM " --check on the files.");
}

static void word_bypass(const struct report *report, double bytes, struct finding *finding)
{
	struct json_object *prospect = member(report->json, "could_take_fastpath");
	bool could = get_flag(prospect, "answer");
	char *answer = formatted(" %s %s take the fastpath.%s%s", get_text(prospect, "path"),
				 could ? "could" : "could not", could ? "" : " ",
				 get_text(prospect, "finding"));

	finding->evidence = formatted("Storage moved %s without %s.%s", BYTES(bytes),
				      report_library(report), prospect ? answer : "");
	*finding = with_remedy(*finding,
			       "%s%sIf the data is for a GPU, move it with %s.%s",
			       prospect ? get_text(prospect, "remedy") :
			       "Run " PROGRAM " --check on the files.",
			       !prospect || member(prospect, "remedy") ? " " : "",
			       report_library(report), loader_hint(report, USE_LIBRARY));
	free(answer);
}

struct finding find_slow_path(const struct report *report,
			      __attribute__((unused)) const struct timing *timing)
{
	struct spent bypass = storage_time(report, "path", "bypass");
	double fallback = fallback_time(report);
	struct finding finding = { fallback + bypass.time, "The data goes through host memory" };
	char *change;

	if (fallback > bypass.time)
		word_fallback(report, &finding);
	else if (bypass.time)
		word_bypass(report, bypass.stored, &finding);
	else
		return finding;
	change = finding.remedy;
	finding = with_remedy(finding,
			      "%s That saves a copy, which gains little where storage is the limit or the data is small.",
			      change);
	free(change);
	return finding;
}
