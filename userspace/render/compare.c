// SPDX-License-Identifier: GPL-2.0
#include "advice.h"
#include "common/layout.h"
#include "common/tool.h"
#include "compare.h"
#include "compare_findings.h"
#include "names.h"
#include "report/share.h"
#include "report/sum.h"
#include "subject.h"
#include "table.h"

#define NOT_MEASURED_TEXT	"not measured"
#define NOT_SAVED		"not saved"

static const char *const titles[SIDES] = { "Before", "After" };

/**
 * struct figure - One side of a line
 * @value: unless @lack
 * @lack: why there is none, or NULL
 * @partial: some of it may have been missed
 */
struct figure {
	double value;
	const char *lack;
	bool partial;
};

/* What a line is about: a path, a reason or NULL; and a direction or NULL. */
struct topic {
	const char *which;
	const char *direction;
};

struct comparison {
	const struct report *sides;
	struct libscols_table *table;
};

typedef struct figure figure_fn(const struct report *side, struct topic topic);
typedef struct text unit_fn(double value);

static struct text as_time(double ns)
{
	return human_time(ns < 0x1p63 ? ns : 0x1p63);
}

static struct text change_text(double before, double after)
{
	if (before == after)
		return text_of("same");
	if (!before || !after)
		return text_of(after ? "new" : "gone");
	if (after >= 2 * before)
		return text_of("%.1f times", after / before);
	if (after < before / 100)
		return text_of("1/%.0f", before / after);
	return text_of("%+.1f%%", 100 * (after - before) / before);
}

/* It is left out if neither side has anything. */
static void add_line(const struct comparison *comparison, const char *label, figure_fn *fn,
		     struct topic topic, unit_fn *unit)
{
	struct text cells[SIDES], change = { };
	struct figure figures[SIDES];
	bool exact = true, news = false;

	for (int i = 0; i < SIDES; i++) {
		figures[i] = fn(&comparison->sides[i], topic);
		cells[i] = figures[i].lack ? text_of("%s", figures[i].lack) :
			   text_of("%s%s", figures[i].partial ? "~" : "", unit(figures[i].value).s);
		exact &= !figures[i].lack && !figures[i].partial;
		news |= figures[i].value || !strcmp(cells[i].s, NOT_SAVED);
	}
	if (exact)
		change = change_text(figures[BEFORE].value, figures[AFTER].value);
	if (news)
		table_row(comparison->table, label, cells[BEFORE].s, cells[AFTER].s, change.s);
}

static struct figure on_path(const struct report *side, const char *path, double value)
{
	enum extent state = report_coverage(side, path).state;
	const char *lack = strcmp(path, "bypass") ? NOT_MEASURED_TEXT : "not counted";

	return (struct figure){ value, state == NOT_MEASURED ? lack : NULL, state != COMPLETE };
}

static struct figure on_library_paths(const struct report *side, double value)
{
	struct figure fast = on_path(side, "fastpath", value);
	struct figure slow = on_path(side, "fallback", value);

	return (struct figure){ value, fast.lack ? slow.lack : NULL, fast.partial || slow.partial };
}

static struct figure bytes_of(const struct report *side, struct topic topic)
{
	if (topic.which)
		return on_path(side, topic.which,
			       report_counters(side, topic.which, topic.direction).bytes);
	return on_library_paths(side, report_total(side, BYTE_PATHS, topic.direction).bytes);
}

static struct figure errors_of(const struct report *side, struct topic topic)
{
	return on_library_paths(side, report_total(side, BYTE_PATHS, topic.direction).errors);
}

static struct figure speed_of(const struct report *side, struct topic topic)
{
	struct gpuio_counters sum = report_total(side, LIBRARY_PATHS, topic.direction);
	struct figure figure = on_library_paths(side,
						per_second(&sum, sum.bytes, report_span(side)));

	if (!figure.lack && !figure.value)
		figure.lack = sum.bytes ? NOT_SAVED : "-";
	return figure;
}

static struct figure latency_of(const struct report *side, struct topic topic)
{
	struct gpuio_counters sum = report_total(side, LIBRARY_PATHS, topic.direction);

	if (!sum.ops || !sum.latency_sum)
		return (struct figure){ .lack = sum.ops ? NOT_SAVED : "-" };
	return on_library_paths(side, (double)sum.latency_sum / sum.ops);
}

static struct figure p99_of(const struct report *side, struct topic topic)
{
	uint64_t ops = report_total(side, LIBRARY_PATHS, topic.direction).ops;
	uint64_t p99 = get_number(side->json, "latency_p99_ns");

	return p99 ? on_library_paths(side, p99) : (struct figure){ .lack = ops ? NOT_SAVED : "-" };
}

static struct figure refusals_of(const struct report *side, struct topic topic)
{
	return on_path(side, topic.which, report_refusals(side));
}

static struct figure reason_of(const struct report *side, struct topic topic)
{
	uint64_t bytes = 0;

	for_each(reason, member(side->json, "reasons"))
		if (has_text(reason, "reason", topic.which))
			bytes = get_number(reason, "bytes");
	return on_path(side, "fallback", bytes);
}

/* @topic names a key that a report has only if it has an I/O time. */
static struct figure timed(const struct report *side, struct topic topic)
{
	struct json_object *value = member(side->json, topic.which);

	if (!member(side->json, "io_time_ns") || !value)
		return (struct figure){ .lack = "-" };
	return (struct figure){ json_object_get_double(value) };
}

static struct figure cached_of(const struct report *side, struct topic topic)
{
	return on_path(side, "bypass", get_number(member(member(side->json, "bypass"),
							 topic.direction), "cached_bytes"));
}

static void add_times(const struct comparison *comparison)
{
	add_line(comparison, "Time", timed, (struct topic){ "elapsed_ns" }, as_time);
	add_line(comparison, "Waited for I/O", timed, (struct topic){ "io_time_ns" }, as_time);
	add_line(comparison, "  throughput", timed, (struct topic){ "io_bytes_per_sec" },
		 speed_text);
	add_line(comparison, "  in flight", timed, (struct topic){ "mean_in_flight" }, human_count);
	add_line(comparison, "Starting and registering", timed, (struct topic){ "setup_time_ns" },
		 as_time);
}

static void add_share(const struct comparison *comparison)
{
	struct text cells[SIDES], change = { };
	bool known = true, exact = true;
	double percent[SIDES];

	for (int i = 0; i < SIDES; i++) {
		struct share share = report_share(&comparison->sides[i]);

		if (share.unknown || !share.total)
			cells[i] = text_of(share.unknown ? "unknown" : "-");
		else
			cells[i] = text_of("%s%s", share_is_exact(share) ? "" : "~",
					   human_percent(share.fast, share.total).s);
		known &= share.total && !share.unknown;
		exact &= share_is_exact(share);
		percent[i] = share.total ? 100.0 * share.fast / share.total : 0;
	}
	if (known)
		change = percent[AFTER] == percent[BEFORE] ? text_of("same") :
			 text_of("%s%+.1f points", exact ? "" : "~",
				 percent[AFTER] - percent[BEFORE]);
	table_row(comparison->table, "Fastpath share", cells[BEFORE].s, cells[AFTER].s, change.s);
}

static void add_transfers(const struct comparison *comparison, const char *title,
			  const char *direction)
{
	struct topic all = { NULL, direction };

	add_line(comparison, title, bytes_of, all, human_bytes);
	for (int path = 0; path < BYTE_PATHS; path++)
		add_line(comparison, text_of("  %s", byte_paths[path]).s, bytes_of,
			 (struct topic){ byte_paths[path], direction }, human_bytes);
	add_line(comparison, "    from the page cache", cached_of, all, human_bytes);
	add_line(comparison, "  throughput", speed_of, all, speed_text);
	add_line(comparison, "  mean latency", latency_of, all, as_time);
}

static void add_reasons(const struct comparison *comparison)
{
	struct json_object *both = json_object_new_array(), *ranked;

	for (int i = 0; i < SIDES; i++)
		for_each(reason, member(comparison->sides[i].json, "reasons"))
			if (get_number(reason, "bytes"))
				json_object_array_add(both, json_object_get(reason));
	ranked = rows_grouped(both, KEYS("reason"), NULL, NULL);
	if (length_of(ranked)) {
		table_row(comparison->table, "");
		table_row(comparison->table, "Why it fell back");
	}
	for_each(reason, ranked)
		add_line(comparison, text_of("  %s", get_text(reason, "reason")).s, reason_of,
			 (struct topic){ get_text(reason, "reason") }, human_bytes);
	json_object_put(both);
	json_object_put(ranked);
}

static void print_figures(const struct report *sides)
{
	struct comparison comparison = {
		sides, table_new("lrrl", "", titles[BEFORE], titles[AFTER], "Change"),
	};
	struct topic all = { };

	add_share(&comparison);
	add_times(&comparison);
	add_transfers(&comparison, "Read", "read");
	add_transfers(&comparison, "Written", "write");
	add_line(&comparison, "p99 latency", p99_of, all, as_time);
	add_line(&comparison, "Errors", errors_of, all, human_count);
	add_line(&comparison, "Refused by the library", refusals_of, (struct topic){ "call" },
		 human_count);
	add_reasons(&comparison);
	table_end(comparison.table);
}

static void compare_advice(const struct report *sides)
{
	if (!length_of(member(sides[BEFORE].json, "advice")) &&
	    !length_of(member(sides[AFTER].json, "advice")))
		return;
	fputc('\n', out);
	for (int i = 0; i < SIDES; i++) {
		struct json_object *advice = member(sides[i].json, "advice");

		fprintf(out, "Advice %s:%s\n", i == BEFORE ? "before" : "after",
			!advice ? " unknown" : length_of(advice) ? "" : " change nothing");
		text_advice_briefly(&sides[i], 2);
	}
}

void text_comparison(const struct report *before, const struct report *after,
		     const char *const names[SIDES], bool all_files)
{
	const struct report sides[SIDES] = { *before, *after };

	for (int i = 0; i < SIDES; i++)
		paragraph(out, 2, "Fastpath share %s: %s", i == BEFORE ? "before" : "after",
			  get_text(sides[i].json, "headline"));
	print_figures(sides);
	compare_advice(sides);
	compare_causes(before, after);
	compare_files(before, after, all_files);
	for (int i = 0; i < SIDES; i++) {
		uint64_t interval = get_number(sides[i].json, "interval_ns");

		fprintf(out, "\n%s: %s\n", titles[i], safe(names[i]));
		text_origin(&sides[i]);
		text_subject(&sides[i]);
		if (interval)
			fprintf(out, "Intervals over %s; throughput counts their idle time too\n",
				human_time(interval).s);
	}
}
