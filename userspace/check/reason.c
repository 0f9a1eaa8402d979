// SPDX-License-Identifier: GPL-2.0
#include "common/tool.h"
#include "reason.h"

int reason_rank(int reason)
{
	static const int order[] = {
		REASON(HOST_BUFFER), REASON(REFUSED), REASON(BUFFERED), REASON(FORCED),
		REASON(NO_DRIVER), REASON(COMPAT_MODE), REASON(FILESYSTEM), REASON(DEVICE),
		REASON(P2PDMA_UNUSED), REASON(STORAGE_DRIVER), REASON(MOUNT_OPTIONS),
		REASON(UNALIGNED_OFFSET), REASON(UNALIGNED_SIZE), REASON(UNALIGNED_BUFFER),
		REASON(CONFIGURATION),
	};
	size_t rank = 0;

	while (rank < ARRAY_SIZE(order) && order[rank] != reason)
		rank++;
	return rank;
}

bool is_unaligned(int reason)
{
	return reason == REASON(UNALIGNED_OFFSET) || reason == REASON(UNALIGNED_SIZE) ||
	       reason == REASON(UNALIGNED_BUFFER);
}
