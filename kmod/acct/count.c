// SPDX-License-Identifier: GPL-2.0

#include "acct/count.h"

void (*gpuio_transfer_observer)(struct gpuio_thread *thread, const struct gpuio_op *op, u64 bytes,
				unsigned int error) __ro_after_init;

void gpuio_count_failure(struct gpuio_row *row, const struct gpuio_op *op, u64 now, u64 bytes,
			 unsigned int error)
{
	struct gpuio_key key = row->key;

	if (key.kind == GPUIO_ROW_ROUTE) {
		struct gpuio_row *by_errno;

		key.error = min_t(unsigned int, error, GPUIO_ERRNO_OTHER);
		by_errno = gpuio_ledger_get(&op->account->ledger, key, GPUIO_GFP_HOOK);
		if (by_errno)
			row = by_errno;
		else
			gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	}
	gpuio_add_failure(row, op->flight.start, now, bytes);
	gpuio_pmu_count(key.path, key.direction, key.gpu, bytes, 0, true);
}
