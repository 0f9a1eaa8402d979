// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "advice.h"
#include "bottlenecks.h"

/* Unless the level is 2 or more. */
#define MAIN_PIECES	3
/* With fewer transfers than this, and only ODDS_AND_ENDS of bytes, a job moved next to nothing. */
#define FEW_OPS		64

/* Of two that concern the same time the earlier comes first, as changes to a loader gain most. */
static const struct {
	const char *kind;
	rule_fn *find;
} rules[] = {
	{ "not-io-bound", find_not_io_bound },
	{ "reread", find_reread },
	{ "over-read", find_over_read },
	{ "small-io", find_small_io },
	{ "one-at-a-time", find_one_at_a_time },
	{ "unregistered-buffer", find_unregistered_buffer },
	{ "slow-start", find_slow_start },
	{ "straggler", find_straggler },
	{ "fix-fastpath", find_slow_path },
};

/* A second is worth knowing of even in a long job, such as a server's that loads only once. */
static double least_time(const struct timing *timing)
{
	double of_io = (timing->all.time + timing->setup) / 5;
	double of_job = MIN(timing->elapsed / 10, NS_PER_SEC);

	return MAX(MAX(of_io, of_job), 20 * NS_PER_MS);
}

static void put_piece(struct json_object *json, const char *kind, const struct finding *finding)
{
	put_words(json, "kind", kind);
	put_rounded(json, "time_ns", finding->time);
	put_words(json, "title", finding->title);
	put_words(json, "evidence", finding->evidence);
	put_words(json, "remedy", finding->remedy);
}

void put_advice(const struct report *report, const struct timing *timing)
{
	size_t most = report_level(report) > 1 ? ARRAY_SIZE(rules) : MAIN_PIECES;
	struct finding findings[ARRAY_SIZE(rules)];
	struct json_object *list;

	if (!timing->known || has_text(report->json, "scope", "system")) {
		put_null(report->json, "advice");
		return;
	}
	list = put_array(report->json, "advice");
	if (spent_bytes(timing->all) < ODDS_AND_ENDS && timing->all.ops < FEW_OPS)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		findings[i] = rules[i].find(report, timing);
	while (length_of(list) < most) {
		size_t best = 0;

		for (size_t i = 1; i < ARRAY_SIZE(rules); i++)
			if (rounded(findings[i].time) > rounded(findings[best].time))
				best = i;
		if (findings[best].time < least_time(timing))
			break;
		put_piece(push_object(list), rules[best].kind, &findings[best]);
		findings[best].time = 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		free(findings[i].evidence);
		free(findings[i].remedy);
	}
}
