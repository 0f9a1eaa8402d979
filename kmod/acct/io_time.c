// SPDX-License-Identifier: GPL-2.0

#include "acct/io_time.h"
#include "acct/lock.h"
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

static noinline struct gpuio_timeline *add_line(struct gpuio_io_time *time, dev_t device)
{
	struct gpuio_device_line *line;

	if (time->freed)
		return NULL;
	line = gpuio_alloc(sizeof(*line), time->payer, GPUIO_GFP_HOOK);
	if (!line) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return NULL;
	}
	if (device == GPUIO_ALL_STORAGE && time->lines)
		line->timeline = time->lines->timeline;
	line->device = device;
	line->next = time->lines;
	time->lines = line;
	time->nr_lines++;
	return &line->timeline;
}

/* Under the lock. Return: NULL for want of memory, which is recorded as a loss. */
static struct gpuio_timeline *get_timeline(struct gpuio_io_time *time, dev_t device)
{
	struct gpuio_device_line *line = find_line(time, device);

	if (!line && time->nr_lines > GPUIO_TIMED_DEVICES) {
		device = 0;
		line = find_line(time, device);
	}
	return likely(line) ? &line->timeline : add_line(time, device);
}

/**
 * struct targets - The timelines that take some time. Either may be NULL.
 * @own: That of its device.
 * @all: That of all storage, if it is another.
 */
struct targets {
	struct gpuio_timeline *own;
	struct gpuio_timeline *all;
};

/* Under the lock. The line for all storage parts from the first device's before another comes. */
static __always_inline struct targets get_targets(struct gpuio_io_time *time, dev_t device,
						  bool and_all)
{
	struct gpuio_timeline *all = NULL;

	if (!and_all || (time->lines && (time->lines->next || time->lines->device != device))) {
		all = get_timeline(time, GPUIO_ALL_STORAGE);
		if (!all)
			return (struct targets){};
	}
	return (struct targets){ get_timeline(time, device), and_all ? all : NULL };
}

bool gpuio_io_time_add(struct gpuio_io_time *time, dev_t device, bool and_all, u64 start, u64 end)
{
	struct targets to;
	bool contended;

	gpuio_lock_quickly(&time->lock);
	to = get_targets(time, device, and_all);
	if (to.all)
		gpuio_timeline_add(to.all, start, end);
	if (to.own)
		gpuio_timeline_add(to.own, start, end);
	contended = spin_is_contended(&time->lock);
	gpuio_unlock_quickly(&time->lock);
	return contended;
}

void gpuio_io_time_merge(struct gpuio_io_time *to, struct gpuio_io_time *from)
{
	struct gpuio_device_line *line;
	struct targets targets;
	unsigned long flags;

	spin_lock_irqsave(&from->lock, flags);
	spin_lock_nested(&to->lock, SINGLE_DEPTH_NESTING);
	for (line = from->lines; line; line = line->next) {
		targets = get_targets(to, line->device,
				      from->nr_lines == 1 && line->device != GPUIO_ALL_STORAGE);
		if (targets.all)
			gpuio_timeline_merge(targets.all, &line->timeline);
		if (targets.own)
			gpuio_timeline_merge(targets.own, &line->timeline);
	}
	spin_unlock(&to->lock);
	spin_unlock_irqrestore(&from->lock, flags);
}

static u64 total_of(const struct gpuio_io_time *time)
{
	const struct gpuio_device_line *line =
		time->nr_lines == 1 ? time->lines : find_line(time, GPUIO_ALL_STORAGE);

	return line ? gpuio_timeline_total(&line->timeline) : 0;
}

u64 gpuio_io_time_total(struct gpuio_io_time *time)
{
	u64 total;

	spin_lock_irq(&time->lock);
	total = total_of(time);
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
	*total = total_of(time);
	for (line = time->lines; line; line = line->next) {
		if (line->device != GPUIO_ALL_STORAGE) {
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
