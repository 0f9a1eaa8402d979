// SPDX-License-Identifier: GPL-2.0
/* client-properties SEED ROUNDS: checks the client's pure logic on random input. */
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "collect/rows.h"
#include "common/layout.h"
#include "common/typed.h"
#include "properties.h"
#include "report/sum.h"
#include "report/verdict.h"

#define ROWS	24
#define BUCKETS	8
#define SAMPLES	200

/* Every magnitude is as likely, and so are the values next to a power of two. */
static uint64_t any_number(void)
{
	uint64_t bits = (uint64_t)random() << 33 ^ (uint64_t)random() << 2 ^ random();

	return below(4) ? bits >> below(64) : (1ULL << below(64)) - below(2);
}

static void any_text(char *text, size_t size)
{
	static const char *const pieces[] = {
		" ", "word", "\\", "\n", "\033[2J", "\xc2\x9b", "\xc3\xa9", "\xe6\x97\xa5",
		"\xe2\x80\xae", "\xed\xa0\x80", "\xc0\xaf", "\xf0\x9f\x98\x80", "\xf4\x90\x80\x80",
	};
	size_t length = 0;

	for (size_t end = below(size - 8); length < end;) {
		if (below(3))
			length = stpcpy(text + length, pieces[below(ARRAY_SIZE(pieces))]) - text;
		else
			text[length++] = 1 + below(255);
	}
	text[length] = '\0';
}

/* By the C library's reckoning. Fails on invalid UTF-8 and on control characters. */
static int columns_of(const char *text)
{
	wchar_t wide[2048];
	size_t count = mbstowcs(wide, text, ARRAY_SIZE(wide));
	int columns = 0;

	check(count < ARRAY_SIZE(wide));
	for (size_t i = 0; i < count; i++) {
		check(wide[i] >= 0x20 && (wide[i] < 0x7f || wide[i] >= 0xa0) && wide[i] != 0x202e);
		columns += wcwidth(wide[i]) < 0 ? 2 : wcwidth(wide[i]);
	}
	return columns;
}

static void escaping_is_safe_and_loses_nothing(void)
{
	char text[60], safe[4 * sizeof(text)], cut[sizeof(safe)], back[sizeof(text)];
	size_t size = 1 + below(sizeof(cut)), length = 0;
	int width = 1 + below(40);

	any_text(text, sizeof(text));
	columns_of(gpuio_escape(text, safe, sizeof(safe)));
	for (const char *at = safe; *at; at += *at == '\\' ? 4 : 1)
		back[length++] = *at == '\\' ? strtol((char []){ at[2], at[3], 0 }, NULL, 16) : *at;
	check(length == strlen(text) && !memcmp(back, text, length));

	columns_of(gpuio_escape(text, cut, size));
	check(strlen(cut) < size && !strncmp(cut, safe, strlen(cut)));
	check(columns_of(fitted(safe, width).s) == width);
}

static void paragraphs_fit_and_keep_their_words(void)
{
	char text[300], safe[4 * sizeof(text)], *lines;
	const char *expected = safe;
	size_t size;
	FILE *file = open_memstream(&lines, &size);

	any_text(text, sizeof(text));
	paragraph(file, below(12), "%s", gpuio_escape(text, safe, sizeof(safe)));
	fclose(file);
	for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n")) {
		bool one_path = strchr(line, '/') && !strchr(line + strspn(line, " "), ' ');

		check(columns_of(line) <= PAGE_WIDTH || one_path);
		for (; *line; line++) {
			expected += strspn(expected, " ");
			check(*line == ' ' || *line == *expected++);
		}
	}
	check(!expected[strspn(expected, " ")]);
	free(lines);
}

static void units_are_short_and_close(void)
{
	uint64_t value = any_number(), whole = any_number() | 1, part = value % whole + below(2);
	struct text bytes = human_bytes(value), share = human_percent(part, whole);
	char *unit;
	double shown = strtod(bytes.s, &unit);

	shown *= pow(1024, strcspn("BKMGTPE", (char []){ unit[1], 0 }));
	check(strlen(bytes.s) <= 8 && fabs(shown - value) <= 0.005 * value);
	check(strlen(human_count(value).s) <= 5 && strlen(human_time(value).s) <= 7);
	check(strlen(share.s) <= 5 && fabs(atof(share.s) - 100.0 * part / whole) <= 0.1);
	check((atof(share.s) == 100) == (part == whole) && (atof(share.s) == 0) == !part);
}

static void decimals_are_read_exactly(void)
{
	uint64_t value = any_number(), read;
	struct text text = text_of(" %" PRIu64 ".%04d%s\r\n", value / 10000, (int)(value % 10000),
				   below(2) ? "%" : "");

	check(parse_decimal(text.s, 4, "%", &read) && read == value);
	check(!parse_decimal(text.s, 0, "%", &read));
	check(!parse_decimal(text_of("-%" PRIu64, value).s, 0, "", &read));
	check(!parse_decimal(text_of("%" PRIu64 "x", value).s, 0, "", &read));
	check(parse_decimal(text_of("%" PRIu64, value).s, 1, "", &read) ==
	      (value <= UINT64_MAX / 10));
}

static int ascending(const void *a, const void *b)
{
	return (*(uint64_t *)a > *(uint64_t *)b) - (*(uint64_t *)a < *(uint64_t *)b);
}

static void a_percentile_lies_in_the_true_ones_bucket(void)
{
	uint64_t edge[BUCKETS] = { 0 }, counts[BUCKETS] = { 0 }, samples[SAMPLES], estimate, exact;
	struct gpuio_buckets edges = { BUCKETS, edge };
	int count = 1 + below(SAMPLES), percent = 1 + below(100);

	for (int i = 1; i < BUCKETS; i++)
		edge[i] = edge[i - 1] + 1 + below(1000);
	for (int i = 0; i < count; i++) {
		int bucket = BUCKETS - 1;

		samples[i] = below(edge[BUCKETS - 1] + 500);
		while (edge[bucket] > samples[i])
			bucket--;
		counts[bucket]++;
	}
	qsort(samples, count, sizeof(*samples), ascending);
	exact = samples[(count * percent + 99) / 100 - 1];
	estimate = gpuio_percentile(&edges, counts, percent);
	for (int i = 0; i < BUCKETS; i++)
		check((estimate >= edge[i]) == (exact >= edge[i]));
	check(gpuio_percentile(&edges, counts, percent - 1) <= estimate);
}

static void any_rows(struct gpuio_row *rows, uint64_t (*hist)[BUCKETS], struct gpuio_row *next)
{
	for (int i = 0; i < ROWS; i++) {
		rows[i] = (struct gpuio_row){
			.next = i + 1 < ROWS ? &rows[i + 1] : next,
			.path = below(5), .direction = below(2), .gpu = (int)below(3) - 1,
			.counters = { .ops = 1 + below(99), .bytes = below(1 << 30) * !!below(4) },
			.hist[GPUIO_HIST_SIZE] = { below(BUCKETS + 1), hist[i] },
		};
		for (int bucket = 0; bucket < BUCKETS; bucket++)
			hist[i][bucket] = below(100);
	}
}

static void check_same_totals(const struct gpuio_row *a, const struct gpuio_row *b,
			      const struct gpuio_filter *filter)
{
	uint64_t ours[GPUIO_MAX_BUCKETS], theirs[GPUIO_MAX_BUCKETS];

	check(gpuio_sum(a, filter).ops == gpuio_sum(b, filter).ops);
	check(gpuio_sum(a, filter).bytes == gpuio_sum(b, filter).bytes);
	gpuio_sum_hist(a, filter, GPUIO_HIST_SIZE, ours);
	gpuio_sum_hist(b, filter, GPUIO_HIST_SIZE, theirs);
	check(!memcmp(ours, theirs, sizeof(ours)));
}

static void a_change_is_what_was_added_and_groups_add_up(void)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;
	struct gpuio_row before[ROWS], added[ROWS], *groups;
	uint64_t hist[2][ROWS][BUCKETS];
	struct rows change;

	any_rows(before, hist[0], NULL);
	any_rows(added, hist[1], before);
	change = change_between((struct rows){ before }, (struct rows){ added });
	added[ROWS - 1].next = NULL;
	filter.path = below(5);
	filter.gpu = (int)below(4) - 2;
	check_same_totals(change.stats, added, &filter);
	change_free(change);

	groups = rows_group(added, filter, BY_PATH | BY_GPU);
	check_same_totals(groups, added, &filter);
	for (const struct gpuio_row *row = groups; row && row->next; row = row->next)
		check(row->counters.bytes >= row->next->counters.bytes &&
		      row->gpu != row->next->gpu);
	rows_free(groups);
}

static void put_bytes(struct json_object *report, const char *path, uint64_t bytes)
{
	struct json_object *json = put_object(report, path);
	uint64_t read = bytes * below(2);

	put_amounts(put_object(json, "read"), &(struct gpuio_counters){ .bytes = read });
	put_amounts(put_object(json, "write"), &(struct gpuio_counters){ .bytes = bytes - read });
}

enum { FAST, FALLBACK, BYPASS };

/* Adds what really moved to @truth, and says whether the report has all of it on its path. */
static struct json_object *any_report(uint64_t *truth, bool *certain)
{
	static const char *const paths[] = { "fastpath", "fallback", "bypass" };
	struct json_object *report = json_object_new_object();
	struct json_object *coverage = put_object(report, "coverage");
	uint64_t unclassified = below(3) ? 0 : any_number() >> 30;

	put_bytes(report, "unclassified", unclassified);
	truth[below(2)] += unclassified;
	*certain &= !unclassified;
	for (int i = FAST; i <= BYPASS; i++) {
		uint64_t seen = below(2) || !i ? any_number() >> 30 : 0;
		uint64_t hidden = any_number() >> 28;
		struct json_object *gap = put_object(coverage, paths[i]);
		enum extent state = below(5) ? COMPLETE : 1 + below(2);

		put_words(gap, "state", extent_names[state]);
		if (state != NOT_MEASURED)
			put_bytes(report, paths[i], seen);
		truth[i] += seen;
		if (state == COMPLETE)
			continue;
		put_words(gap, "cause", i == BYPASS ? "late-start" : "lost");
		if (state == PARTIAL && below(2))
			put_number(gap, "missed_bytes_max", hidden + below(100));
		truth[i] += hidden;
		*certain = false;
	}
	return report;
}

/* Whatever the unseen and the unclassified bytes were, a verdict must not be proved wrong. */
static void a_verdict_on_a_sum_holds_for_all_that_was_not_seen(void)
{
	struct requirement required = { below(1000001), !below(4) };
	struct json_object *sum = json_object_new_object(), *verdict;
	uint64_t truth[BYPASS + 1] = { 0 }, total;
	bool certain = true;

	for (int parts = 1 + below(3); parts--;) {
		struct json_object *part = any_report(truth, &certain);

		check(report_add(sum, part));
		json_object_put(part);
	}
	put_verdict(report_of(sum), required);
	verdict = member(sum, "verdict");
	total = truth[FAST] + truth[FALLBACK] + truth[BYPASS];
	if (has_text(verdict, "result", "unknown"))
		check(!certain);
	else if (has_text(verdict, "result", "no-io"))
		check(!total);
	else
		check(has_text(verdict, "result", "met") ==
		      (truth[FAST] * 1000000 >= total * required.millionths &&
		       !(required.no_fallback && truth[FALLBACK])));
	json_object_put(sum);
}

int main(int argc, char **argv)
{
	int round = 0;

	check(argc == 3 && setlocale(LC_CTYPE, "C.UTF-8"));
	srandom(atoi(argv[1]));
	for (; round < atoi(argv[2]); round++) {
		escaping_is_safe_and_loses_nothing();
		paragraphs_fit_and_keep_their_words();
		units_are_short_and_close();
		decimals_are_read_exactly();
		a_percentile_lies_in_the_true_ones_bucket();
		a_change_is_what_was_added_and_groups_add_up();
		a_verdict_on_a_sum_holds_for_all_that_was_not_seen();
	}
	printf("%d rounds\n", round);
	return 0;
}
