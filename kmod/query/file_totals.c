// SPDX-License-Identifier: GPL-2.0

#include "query/file_totals.h"

int gpuio_process_add_files(struct gpuio_process *process, struct gpuio_files **sum,
			    unsigned int payer)
{
	struct gpuio_files *files = process ? READ_ONCE(process->files) : NULL;
	int err;

	if (!files)
		return 0;
	if (!gpuio_files_get(sum, payer, GFP_KERNEL))
		return -ENOMEM;
	process->readers++;
	err = gpuio_files_merge(*sum, files);
	process->readers--;
	return err;
}

/* Without a setup, the record has no subject but its file. */
static void describe(const struct gpuio_setup *setup, struct gpuio_record *record)
{
	record->setup = setup;
	record->is_task = setup;
	record->who = setup ? setup->who : (struct gpuio_task_info){};
	record->pid = setup ? pid_nr_ns(setup->pid, record->viewer->pid_ns) : 0;
}

/* Without rows, it is of interest if a library has it, or if its first transfer takes time. */
static bool is_wanted(const struct gpuio_file *file, u32 want)
{
	const struct gpuio_row *row;

	gpuio_for_each_row(row, &file->ledger) {
		if (want & GPUIO_ACCT_WANT_BYPASS || row->key.kind != GPUIO_ROW_BYPASS)
			return true;
	}
	if (!file->ledger.nr_rows && file->io_time && want & GPUIO_ACCT_WANT_TIME)
		return true;
	return !*file->name.path || READ_ONCE(file->registered);
}

int gpuio_file_read(const struct gpuio_file *file, struct gpuio_record *record)
{
	if (!is_wanted(file, record->want))
		return -ESRCH;
	record->file = file;
	if (gpuio_record_wants_time(record))
		record->io_time = gpuio_file_io_time(file);
	describe(file->setup, record);
	return gpuio_record_add(record, &file->ledger);
}

int gpuio_setup_read(const struct gpuio_setup *setup, struct gpuio_record *record)
{
	describe(setup, record);
	return gpuio_may_see(record->viewer, &setup->who) ? 0 : -EPERM;
}
