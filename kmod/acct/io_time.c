// SPDX-License-Identifier: GPL-2.0

#include "acct/io_time.h"
#include "base/gpu.h"
#include "base/memory.h"

struct gpuio_device_line {
	struct gpuio_device_line *next;
	dev_t device;
	struct gpuio_timeline timeline;
};

void gpuio_io_time_init(struct gpuio_io_time *time, unsigned int payer)
{
	spin_lock_init(&time->lock);
	time->payer = payer;
}

void gpuio_io_time_free(struct gpuio_io_time *time)
{
	struct gpuio_device_line *line, *next;

	spin_lock_irq(&time->lock);
	line = time->lines;
	time->lines = NULL;
	time->freed = true;
	spin_unlock_irq(&time->lock);

	for (; line; line = next) {
		next = line->next;
		gpuio_free(line, sizeof(*line), time->payer);
	}
}

static struct gpuio_device_line *find_line(const struct gpuio_io_time *time, dev_t device)
{
	struct gpuio_device_line *line = time->lines;

	while (line && line->device != device)
		line = line->next;
	return line;
}

/* Under the lock. Return: NULL for want of memory, which is recorded as a loss. */
static struct gpuio_timeline *get_timeline(struct gpuio_io_time *time, dev_t device)
{
	struct gpuio_device_line *line = find_line(time, device);

	if (!line && time->nr_lines > GPUIO_TIMED_DEVICES && device != GPUIO_ALL_STORAGE) {
		device = 0;
		line = find_line(time, device);
	}
	if (likely(line))
		return &line->timeline;
	if (time->freed)
		return NULL;

	line = gpuio_alloc(sizeof(*line), time->payer, GPUIO_GFP_HOOK);
	if (!line) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return NULL;
	}
	line->device = device;
	line->next = time->lines;
	time->lines = line;
	time->nr_lines++;
	return &line->timeline;
}

static void add_to_line(struct gpuio_io_time *time, dev_t device, u64 start, u64 end)
{
	struct gpuio_timeline *timeline = get_timeline(time, device);

	if (timeline)
		gpuio_timeline_add(timeline, start, end);
}

bool gpuio_io_time_add(struct gpuio_io_time *time, dev_t device, bool and_all, u64 start, u64 end)
{
	bool contended;

	spin_lock(&time->lock);
	if (and_all)
		add_to_line(time, GPUIO_ALL_STORAGE, start, end);
	add_to_line(time, device, start, end);
	contended = spin_is_contended(&time->lock);
	spin_unlock(&time->lock);
	return contended;
}

void gpuio_io_time_merge(struct gpuio_io_time *to, struct gpuio_io_time *from)
{
	struct gpuio_timeline *timeline;
	struct gpuio_device_line *line;
	unsigned long flags;

	spin_lock_irqsave(&from->lock, flags);
	spin_lock_nested(&to->lock, SINGLE_DEPTH_NESTING);
	for (line = from->lines; line; line = line->next) {
		timeline = get_timeline(to, line->device);
		if (timeline)
			gpuio_timeline_merge(timeline, &line->timeline);
	}
	spin_unlock(&to->lock);
	spin_unlock_irqrestore(&from->lock, flags);
}

u64 gpuio_io_time_total(struct gpuio_io_time *time)
{
	struct gpuio_device_line *line;
	u64 total;

	spin_lock_irq(&time->lock);
	line = find_line(time, GPUIO_ALL_STORAGE);
	total = line ? gpuio_timeline_total(&line->timeline) : 0;
	spin_unlock_irq(&time->lock);
	return total;
}

int gpuio_io_time_read(struct gpuio_io_time *time, u64 *total, struct gpuio_ledger *sum)
{
	struct {
		dev_t device;
		u64 busy;
	} found[GPUIO_TIMED_DEVICES + 2];
	struct gpuio_key key = { .kind = GPUIO_ROW_TIME, .gpu = GPUIO_GPU_UNKNOWN };
	struct gpuio_device_line *line;
	unsigned int count = 0;
	struct gpuio_row *row;

	/* All at once, so that no device has more time than the whole. */
	spin_lock_irq(&time->lock);
	for (line = time->lines; line; line = line->next) {
		if (line->device == GPUIO_ALL_STORAGE) {
			*total = gpuio_timeline_total(&line->timeline);
		} else {
			found[count].device = line->device;
			found[count++].busy = gpuio_timeline_total(&line->timeline);
		}
	}
	spin_unlock_irq(&time->lock);

	while (count--) {
		key.device = found[count].device;
		row = gpuio_ledger_get(sum, key, GFP_KERNEL);
		if (!row)
			return -ENOMEM;
		row->latency_sum += found[count].busy;
	}
	return 0;
}
