// SPDX-License-Identifier: GPL-2.0
#include "report/share.h"
#include "tally.h"

struct gpuio_filter tally_filter(const struct tally *tally, int path, int direction)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.path = path;
	filter.direction = direction;
	filter.gpu = tally->gpu;
	return filter;
}

struct gpuio_counters tally_sum(const struct tally *tally, int path, int direction)
{
	struct gpuio_filter filter = tally_filter(tally, path, direction);

	return gpuio_sum(tally_stats(tally, path), &filter);
}

struct gpuio_counters tally_sum_all(const struct tally *tally)
{
	struct gpuio_counters bypass = tally_sum(tally, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY);
	struct gpuio_counters sum = tally_sum(tally, GPUIO_ANY, GPUIO_ANY);

	gpuio_add(&sum, &bypass);
	return sum;
}

struct tally tally_of_gpu(const struct tally *tally, int gpu)
{
	struct tally part = *tally;

	part.gpu = gpu;
	return part;
}

bool tally_is_idle(const struct tally *tally)
{
	struct gpuio_counters sum = tally_sum(tally, GPUIO_ANY, GPUIO_ANY);

	return counters_are_idle(&sum);
}

uint64_t tally_failures(const struct tally *tally, int event)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.event = event;
	return gpuio_sum(tally->rows.events, &filter).errors;
}

uint64_t tally_refusals(const struct tally *tally)
{
	return tally_failures(tally, GPUIO_ACCT_EVENT_DRIVER_OPEN) +
	       tally_failures(tally, GPUIO_ACCT_EVENT_HANDLE_REGISTER);
}

struct gpuio_row *tally_routes(const struct tally *tally, int by)
{
	return rows_group(tally->rows.routes, tally_filter(tally, GPUIO_ANY, GPUIO_ANY), by);
}

bool tally_has_trouble(const struct tally *tally)
{
	struct gpuio_counters slow = tally_sum(tally, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY);

	return !counters_are_idle(&slow) || tally_sum_all(tally).errors ||
	       tally_refusals(tally) || tally_failures(tally, GPUIO_ACCT_EVENT_BUF_REGISTER);
}

bool tally_has_much_bypass(const struct tally *tally)
{
	uint64_t bypass = tally_sum(tally, GPUIO_ACCT_PATH_BYPASS, GPUIO_ANY).bytes;
	struct share share = { .bypass = bypass, .total = bypass };

	for (int path = 0; path < LIBRARY_PATHS; path++)
		share.total += tally_sum(tally, path, GPUIO_ANY).bytes;
	return share_has_much_bypass(share);
}
