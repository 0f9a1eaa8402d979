// SPDX-License-Identifier: GPL-2.0
#include "common/layout.h"
#include "line.h"

struct summary summary_of(const struct report *report)
{
	uint64_t interval = json_object_get_uint64(inherited(report, "interval_ns"));
	struct json_object *waited = member(report->json, "io_time_percent");
	struct summary summary = {
		.share = report_share(report),
		.p99 = get_number(report->json, "latency_p99_ns"),
		.reason = get_text(entry_at(member(report->json, "reasons"), 0), "reason"),
		.advice = get_text(entry_at(member(report->json, "advice"), 0), "kind"),
		.waited = waited ? json_object_get_double(waited) : -1,
		.seconds = interval ? (double)interval / NS_PER_SEC : 1,
		.measured = report_measures(report, "fastpath") ||
			    report_measures(report, "fallback"),
		.refused = report_refusals(report),
	};

	for (int direction = 0; direction < DIRECTIONS; direction++) {
		summary.sum[direction] = report_total(report, BYTE_PATHS, directions[direction]);
		gpuio_add(&summary.both, &summary.sum[direction]);
	}
	return summary;
}

static double read_key(const struct summary *summary)
{
	return summary->sum[GPUIO_ACCT_DIRECTION_READ].bytes / summary->seconds;
}

static double write_key(const struct summary *summary)
{
	return summary->sum[GPUIO_ACCT_DIRECTION_WRITE].bytes / summary->seconds;
}

static double ops_key(const struct summary *summary)
{
	return summary->both.ops / summary->seconds;
}

static double errors_key(const struct summary *summary)
{
	return summary->both.errors / summary->seconds;
}

static double share_key(const struct summary *summary)
{
	const struct share *share = &summary->share;

	if (!share->total || share->unknown)
		return -1;
	return (double)share->fast / share->total;
}

static double p99_key(const struct summary *summary)
{
	return summary->p99;
}

static double wait_key(const struct summary *summary)
{
	return summary->waited;
}

static struct text read_cell(const struct summary *summary)
{
	return human_bytes(summary->sum[GPUIO_ACCT_DIRECTION_READ].bytes / summary->seconds);
}

static struct text write_cell(const struct summary *summary)
{
	return human_bytes(summary->sum[GPUIO_ACCT_DIRECTION_WRITE].bytes / summary->seconds);
}

static struct text ops_cell(const struct summary *summary)
{
	return human_count(ops_key(summary));
}

static struct text errors_cell(const struct summary *summary)
{
	return human_count(errors_key(summary));
}

static struct text share_cell(const struct summary *summary)
{
	const struct share *share = &summary->share;

	if (share_key(summary) < 0)
		return text_of(share->total ? "?" : "-");
	if (share_is_exact(*share))
		return human_percent(share->fast, share->total);
	return text_of("~%d%%", (int)(100 * share_key(summary)));
}

static struct text p99_cell(const struct summary *summary)
{
	return summary->p99 ? human_time(summary->p99) : text_of("-");
}

static struct text reason_cell(const struct summary *summary)
{
	/* The names that are too long for the column. */
	static const char *const short_names[][2] = {
		{ "p2pdma-unused", "no nvidia-fs" }, { "mount-options", "mount option" },
		{ "storage-driver", "NVMe driver" }, { "configuration", "settings" },
		{ "unaligned-offset", "unaligned" }, { "unaligned-size", "unaligned" },
		{ "unaligned-buffer", "unaligned" }, { "", "-" },
	};

	if (!*summary->reason && summary->refused)
		return text_of("file refused");
	if (share_has_much_bypass(summary->share) &&
	    summary->share.bypass > summary->share.fallback)
		return text_of("bypass");
	for (size_t i = 0; i < ARRAY_SIZE(short_names); i++)
		if (!strcmp(summary->reason, short_names[i][0]))
			return text_of("%s", short_names[i][1]);
	return text_of("%s", summary->reason);
}

static struct text wait_cell(const struct summary *summary)
{
	return summary->waited < 0 ? text_of("-") : text_of("%.0f%%", summary->waited);
}

static struct text advice_cell(const struct summary *summary)
{
	return text_of("%s", *summary->advice ? summary->advice : "-");
}

const struct column columns[] = {
	{ { "Read", "Read/s" }, 9, read_cell, read_key },
	{ { "Written", "Write/s" }, 9, write_cell, write_key },
	{ { "Ops", "Ops/s" }, 6, ops_cell, ops_key },
	{ { "Errs", "Err/s" }, 6, errors_cell, errors_key },
	{ { "Fast", "Fast" }, 6, share_cell, share_key },
	{ { "p99", "p99" }, 8, p99_cell, p99_key },
	{ { "Why not", "Why not" }, -13, reason_cell },
	{ { "Wait", "Wait" }, 5, wait_cell, wait_key },
	{ { "Advice", "Advice" }, -20, advice_cell },
};

static struct text with_cell(struct text line, int index, int count, const char *cell)
{
	int width = columns[index].width;

	return text_of("%s %*s", line.s, width > 0 ? width - 1 : index + 1 < count ? width + 1 : 0,
		       cell);
}

struct text line_heading(const char *label, int width, bool rates, int count)
{
	struct text line = fitted(label, width);

	for (int i = 0; i < count; i++)
		line = with_cell(line, i, count, columns[i].title[rates]);
	return line;
}

struct text line_of(const char *label, int width, const struct summary *summary, int count)
{
	struct text line = fitted(label, width);

	if (!summary->measured)
		return text_of("%s not measured", line.s);
	for (int i = 0; i < count; i++)
		line = with_cell(line, i, count, columns[i].cell(summary).s);
	return line;
}
