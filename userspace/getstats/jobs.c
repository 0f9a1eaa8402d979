// SPDX-License-Identifier: GPL-2.0
#include "check/surroundings.h"
#include "common/tool.h"
#include "jobs.h"

/* A job's files may be slow to read. After a first allowance, they get a tenth of our time. */
#define ALLOWANCE	(10 * NS_PER_SEC)
#define TIME_SHARE	10

static struct job_entry *entry_of(struct jobs *jobs, const struct gpuio_record *record)
{
	struct job_entry *entry;

	for (entry = jobs->all; entry < jobs->all + MAX_JOBS; entry++)
		if (entry->pid == record->pid && entry->start_time == record->start_time)
			return entry;
	entry = &jobs->all[jobs->count++ % MAX_JOBS];
	if (entry->surroundings)
		surroundings_free(entry->surroundings);
	*entry = (struct job_entry){ record->pid, record->start_time };
	return entry;
}

const struct surroundings *jobs_examine(struct jobs *jobs, const struct gpuio_record *record,
					bool final)
{
	uint64_t start = now();
	struct job_entry *entry;

	if (!record->setup)
		return NULL;
	entry = entry_of(jobs, record);
	if (jobs->paid_up < start)
		jobs->paid_up = start;
	if (entry->final || jobs->paid_up - start > TIME_SHARE * ALLOWANCE)
		return entry->surroundings;
	entry->surroundings = surroundings_examine(entry->surroundings, record);
	entry->final = final;
	jobs->paid_up += TIME_SHARE * (now() - start);
	return entry->surroundings;
}

void jobs_free(struct jobs *jobs)
{
	for (size_t i = 0; i < MAX_JOBS; i++)
		if (jobs->all[i].surroundings)
			surroundings_free(jobs->all[i].surroundings);
}
