// SPDX-License-Identifier: GPL-2.0

#include "acct/fold.h"
#include "acct/gap.h"
#include "query/system_totals.h"

static void add_unknown_gpu(struct gpuio_record *record)
{
	const struct gpuio_stats *stats;
	const struct gpuio_row *row;
	unsigned int path;
	u64 since;

	/* Where the rows are not read, they may go on growing. */
	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		since = READ_ONCE(gpuio_unknown_gpu_since[path]);
		if (since && (record->want & GPUIO_ACCT_WANT_NO_COUNTERS))
			gpuio_gaps_span(&record->gaps, path, GPUIO_ACCT_CAUSE_UNKNOWN_GPU, since,
					GPUIO_ONGOING);
	}
	gpuio_for_each_row(row, &record->sum) {
		if (row->key.kind != GPUIO_ROW_STATS || row->key.gpu != GPUIO_GPU_UNKNOWN ||
		    !row->bytes)
			continue;
		stats = gpuio_stats_of(row);
		gpuio_gaps_span(&record->gaps, gpuio_covered_of(row->key.path),
				GPUIO_ACCT_CAUSE_UNKNOWN_GPU, stats->first_time, stats->last_time);
	}
}

void gpuio_system_read_gaps(struct gpuio_record *record)
{
	gpuio_gaps_clear(&record->gaps);
	gpuio_cgroup_common_gaps(&record->gaps, gpuio_load_time, NULL);
	if (record->gpu) {
		gpuio_gpu_gaps(record->gpu_number, &record->gaps);
		add_unknown_gpu(record);
	} else {
		gpuio_gaps_merge(&record->gaps, &gpuio_system_gaps);
	}
}

int gpuio_system_read(bool unowned, struct gpuio_record *record)
{
	u32 want = record->want;
	int err = 0;

	record->who.start_time = gpuio_load_time;
	if (unowned) {
		gpuio_cgroup_common_gaps(&record->gaps, gpuio_load_time, NULL);
		return gpuio_record_add_owner(record, &gpuio_unowned_past, &gpuio_unowned_accounts,
					      GPUIO_OWNER_PROCESS);
	}

	/* A GPU's coverage depends on these rows, whether or not they are sent. */
	if (record->gpu)
		record->want = want | GPUIO_ACCT_WANT_BYPASS;
	if (!(record->want & GPUIO_ACCT_WANT_NO_COUNTERS)) {
		err = gpuio_record_add_owner(record, &gpuio_system_past, &gpuio_accounts,
					     GPUIO_OWNER_SYSTEM);
		if (!err && record->want & GPUIO_ACCT_WANT_DETAILS)
			err = gpuio_registrations_sum_all(&record->sum);
		if (!err && !record->gpu)
			err = gpuio_record_add_time(record, &gpuio_root_cgroup->io_time);
	}
	record->want = want;
	gpuio_system_read_gaps(record);
	return err;
}
