// SPDX-License-Identifier: MIT
/* One node, rank, drive, GPU or file that goes on alone, at a rate well below that of all. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "bottlenecks.h"

/* Two parts that move at one rate are twice as fast together. */
#define SLOWDOWN	1.75

#define IF_DIFFERENT \
	"Check that its I/O takes the same path as the others', with as much in flight."

/* A slow drive makes its files slow too, so a later one has to explain clearly more. */
static const struct part {
	const char *list;
	const char *noun;
	const char *title;
	const char *if_larger;
	const char *if_slower;
} parts[] = {
	{ "time_by_node", "node", "One node holds the rest up",
	  "Spread the data evenly over the nodes.",
	  "Check that node's drives and network link, and what else runs on it." },
	{ "time_by_storage", "drive", "One drive holds the rest up",
	  "Spread the data evenly over the drives, or stripe it.",
	  "Move its files to the faster storage, or find what slows it down." },
	{ "time_by_rank", "rank", "One rank holds the rest up",
	  "Give each rank the same amount.",
	  "Check what differs for that rank: its files, its CPUs or its NUMA node." },
	{ "time_by_gpu", "GPU", "One GPU holds the rest up",
	  "Give each GPU the same amount.",
	  "Give it drives on its own PCIe switch; -l 3 shows the routes." },
	{ "time_by_file", "file", "One file holds the rest up",
	  "Split it, or read its parts in several threads.",
	  "Copy it anew, next to the others: it may be fragmented or on a slow server." },
};

/* For free(). */
static char *name_of(const struct part *part, struct json_object *entry)
{
	const char *host = get_text(entry, "host");
	const char *name = text_in(member(entry, "path") ?: member(entry, "name") ?:
				   member(entry, "storage") ?: member(entry, "device"));
	bool ranked = member(entry, "rank");

	if (!strcmp(part->list, "time_by_node"))
		return formatted("Node %s", host);
	if (strcmp(part->list, "time_by_rank"))
		return formatted("%s%s%s", *name ? name : "One without a name", *host ? " on " : "",
				 host);
	return formatted("%s %" PRIu64 " (%s)%s%s", ranked ? "Rank" : "Process",
			 get_number(entry, ranked ? "rank" : "pid"), get_text(entry, "comm"),
			 *host ? " on " : "", host);
}

/* Whether the parts were read alike, so that only they themselves can make one slower. */
static bool went_alike(const struct report *report, struct json_object *list)
{
	struct spent last = spent_of(entry_at(list, 0)), next = spent_of(entry_at(list, 1));
	double all = 0, most = 0;

	for_each(way, member(report->json, "time_by_path")) {
		all += spent_bytes(spent_of(way));
		most = MAX(most, spent_bytes(spent_of(way)));
	}
	return most >= 0.95 * all && last.latency * next.time >= next.latency * last.time / 2;
}

/* The time in which the longest of a list was alone, if that held the job up; or else 0. */
static double time_alone(const struct report *report, struct json_object *list,
			 const struct timing *timing)
{
	struct spent last = spent_of(entry_at(list, 0)), next = spent_of(entry_at(list, 1));
	double alone = last.time - next.time, rate = last.stored / MAX(last.time, 1);
	struct spent others = { };

	for (size_t i = 1; i < length_of(list); i++)
		spent_add(&others, spent_of(entry_at(list, i)));
	/* Settings, or an index that is read in small pieces, are no peers of the data. */
	if (!last.stored || others.stored < last.stored / 8 || last.time < 2 * next.time ||
	    spent_bytes(last) * others.ops < spent_bytes(others) * last.ops / 2)
		return 0;
	/* One after the other and in different ways, they are no peers either. */
	if (last.time + others.time - timing->all.time < next.time / 2 && !went_alike(report, list))
		return 0;
	return last.stored + others.stored - rate * alone >=
	       SLOWDOWN * rate * (timing->all.time - alone) ? MIN(alone, timing->all.time) : 0;
}

static struct finding describe(const struct report *report, const struct part *part, double alone)
{
	struct json_object *list = member(report->json, part->list);
	struct spent last = spent_of(entry_at(list, 0)), next = spent_of(entry_at(list, 1));
	char *name = name_of(part, entry_at(list, 0));
	/* Of the two factors of its time, which is further from its peer's. */
	bool larger = last.stored * last.stored * next.time >=
		      next.stored * next.stored * last.time;
	struct finding finding = {
		alone, part->title,
		formatted("%s took %s for %s. The next slowest %s took %s for %s.", name,
			  human_time(rounded(last.time)).s, human_bytes(spent_bytes(last)).s,
			  part->noun, human_time(rounded(next.time)).s,
			  human_bytes(spent_bytes(next)).s),
		formatted("%s", larger ? part->if_larger : went_alike(report, list) ?
			  part->if_slower : IF_DIFFERENT),
	};

	free(name);
	return finding;
}

struct finding find_straggler(const struct report *report, const struct timing *timing)
{
	const struct part *worst = NULL;
	double longest = 0;

	for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		struct json_object *list = member(report->json, part->list);
		double alone = length_of(list) > 1 ? time_alone(report, list, timing) : 0;

		if (alone > 1.25 * longest) {
			worst = part;
			longest = alone;
		}
	}
	return worst ? describe(report, worst, longest) : (struct finding){ };
}
