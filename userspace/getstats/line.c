// SPDX-License-Identifier: GPL-2.0
/* A report in one line, for lists, --interval and --top. */
#include <time.h>

#include "check/diagnosis.h"
#include "common/layout.h"
#include "explain.h"
#include "print.h"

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

static double reason_key(const struct summary *summary)
{
	return summary->reason;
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
	static const char *const short_names[] = {
		[GPUIO_ACCT_REASON_P2PDMA_UNUSED] = "no nvidia-fs",
		[GPUIO_ACCT_REASON_MOUNT_OPTIONS] = "mount option",
		[GPUIO_ACCT_REASON_STORAGE_DRIVER] = "NVMe driver",
		[GPUIO_ACCT_REASON_CONFIGURATION] = "settings",
	};
	int reason = summary->reason;

	if (reason == GPUIO_NONE && summary->refused)
		return text_of("file refused");
	if (share_has_much_bypass(summary->share) &&
	    summary->share.bypass > summary->share.fallback)
		return text_of("bypass");
	if (reason == GPUIO_NONE)
		return text_of("-");
	if (is_unaligned(reason))
		return text_of("unaligned");
	if ((size_t)reason < ARRAY_SIZE(short_names) && short_names[reason])
		return text_of("%s", short_names[reason]);
	return text_of("%s", gpuio_name(GPUIO_NAMES_REASON, reason));
}

const struct column columns[] = {
	{ { "Read", "Read/s" }, 9, read_cell, read_key },
	{ { "Written", "Write/s" }, 9, write_cell, write_key },
	{ { "Ops", "Ops/s" }, 6, ops_cell, ops_key },
	{ { "Errs", "Err/s" }, 6, errors_cell, errors_key },
	{ { "Fast", "Fast" }, 6, share_cell, share_key },
	{ { "p99", "p99" }, 8, p99_cell, p99_key },
	{ { "Why not", "Why not" }, -13, reason_cell, reason_key },
};

static struct text with_cell(struct text line, const struct column *column, const char *cell)
{
	return text_of("%s %*s", line.s, column->width > 0 ? column->width - 1 : 0, cell);
}

struct text line_heading(const char *label, int width, bool rates)
{
	struct text line = fitted(label, width);

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		line = with_cell(line, &columns[i], columns[i].title[rates]);
	return line;
}

struct text line_of(const char *label, int width, const struct summary *summary)
{
	struct text line = fitted(label, width);

	if (!summary->measured)
		return text_of("%s not measured", line.s);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		line = with_cell(line, &columns[i], columns[i].cell(summary).s);
	return line;
}

struct text label_of_task(const struct gpuio_record *task)
{
	return text_of("%7d %s", task->tid ?: task->pid, escaped(task->comm).s);
}

struct text label_of_gpu(const struct view *view, int number)
{
	const struct gpu *gpu = view_gpu(view, number);

	if (!gpu)
		return text_of("%s%s", gpu_name(number).s, number < 0 ? " GPU" : "");
	return text_of("%s %s%s", gpu_name(number).s, gpu->record->pci,
		       gpu->record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT ? "" : " gone");
}

struct text time_of_day(const struct view *view, uint64_t time)
{
	time_t seconds = (view->epoch + time) / NS_PER_SEC;
	struct text text;

	strftime(text.s, sizeof(text.s), "%T", localtime(&seconds));
	return text;
}
