// SPDX-License-Identifier: GPL-2.0
/* client-properties SEED ROUNDS: checks the client's pure logic on random input. */
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "common/format.h"
#include "common/layout.h"
#include "common/typed.h"
#include "getstats/cli.h"
#include "getstats/share.h"
#include "properties.h"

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

/* Whatever the unseen and the unclassified bytes were, a verdict must not be proved wrong. */
static void a_verdict_holds_for_all_that_was_not_seen(void)
{
	enum { FAST, FALLBACK, BYPASS };
	struct requirement required = { below(1000001), !below(4) };
	struct gpuio_row rows[ROWS], bypass = { .path = GPUIO_ACCT_PATH_BYPASS + below(2) };
	struct gpuio_record record = { };
	struct report report = { .record = &record, .rows = { rows }, .gpu = GPUIO_ANY };
	uint64_t hist[ROWS][BUCKETS], truth[BYTE_COVERAGES] = { 0 }, total;
	struct gpuio_gap gaps[BYTE_COVERAGES];
	bool certain = true;
	enum outcome verdict;

	any_rows(rows, hist, NULL);
	for (int i = 0, classified = below(2), all_fast = !below(3); i < ROWS; i++) {
		if (rows[i].path == GPUIO_ACCT_PATH_UNCLASSIFIED ? classified : all_fast)
			rows[i].path = GPUIO_ACCT_PATH_FASTPATH;
		if (rows[i].path == GPUIO_ACCT_PATH_UNCLASSIFIED)
			certain = false;
		if (rows[i].path <= GPUIO_ACCT_PATH_UNCLASSIFIED)
			truth[rows[i].path < 2 ? rows[i].path : (int)below(2)] +=
				rows[i].counters.bytes;
	}
	bypass.counters.bytes = any_number() >> 30;
	truth[BYPASS] = bypass.counters.bytes;
	report.rows.bypass = &bypass;
	for (int i = 0; i < BYTE_COVERAGES; i++) {
		struct gpuio_coverage *coverage = record_coverage(&record, covered_path(i));
		uint64_t hidden = any_number() >> 28;

		if (below(3))
			continue;
		*coverage = (struct gpuio_coverage){
			1 + below(2), i == BYPASS ? GPUIO_ACCT_CAUSE_LATE_START :
						    below(GPUIO_ACCT_CAUSE_LATE_START)
		};
		gaps[i] = (struct gpuio_gap){
			record.gaps, covered_path(i), coverage->cause, 0,
			below(2) ? hidden + below(100) : UINT64_MAX
		};
		record.gaps = &gaps[i];
		truth[i] += hidden;
		certain = false;
	}
	verdict = report_verdict(&report, required);
	total = truth[FAST] + truth[FALLBACK] + truth[BYPASS];
	check(!certain || verdict != OUTCOME_UNKNOWN);
	if (verdict == OUTCOME_NO_IO)
		check(!total);
	else if (verdict != OUTCOME_UNKNOWN)
		check((verdict == OUTCOME_MET) ==
		      (truth[FAST] * 1000000 >= total * required.millionths &&
		       !(required.no_fallback && truth[FALLBACK])));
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
		a_verdict_holds_for_all_that_was_not_seen();
	}
	printf("%d rounds\n", round);
	return 0;
}
