// SPDX-License-Identifier: GPL-2.0
#include "check/surroundings.h"
#include "common/tool.h"
#include "programs.h"

/* A job's files may be slow to read. After a first allowance, they get a tenth of our time. */
#define ALLOWANCE	(10 * NS_PER_SEC)
#define TIME_SHARE	10

static struct program *entry_of(struct programs *programs, const struct gpuio_record *record)
{
	struct program *entry;

	for (entry = programs->all; entry < programs->all + MAX_PROGRAMS; entry++)
		if (entry->pid == record->pid && entry->start_time == record->start_time)
			return entry;
	entry = &programs->all[programs->count++ % MAX_PROGRAMS];
	if (entry->surroundings)
		surroundings_free(entry->surroundings);
	*entry = (struct program){ record->pid, record->start_time };
	return entry;
}

const struct surroundings *programs_examine(struct programs *programs,
					    const struct gpuio_record *record, bool final)
{
	uint64_t start = now();
	struct program *entry;

	if (!record->setup)
		return NULL;
	entry = entry_of(programs, record);
	if (programs->paid_up < start)
		programs->paid_up = start;
	if (entry->final || programs->paid_up - start > TIME_SHARE * ALLOWANCE)
		return entry->surroundings;
	entry->surroundings = surroundings_examine(entry->surroundings, record);
	entry->final = final;
	programs->paid_up += TIME_SHARE * (now() - start);
	return entry->surroundings;
}

void programs_free(struct programs *programs)
{
	for (size_t i = 0; i < MAX_PROGRAMS; i++)
		if (programs->all[i].surroundings)
			surroundings_free(programs->all[i].surroundings);
}
