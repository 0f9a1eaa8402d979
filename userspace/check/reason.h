/* SPDX-License-Identifier: GPL-2.0 */
/* Which of several reasons for a fallback decides. */
#ifndef GPUIO_CHECK_REASON_H
#define GPUIO_CHECK_REASON_H

#include <gpuio.h>

#define REASON(name)	GPUIO_ACCT_REASON_##name

/* The lower decides. Among the reasons that the module records, this is its order too. */
int reason_rank(int reason);

bool is_unaligned(int reason);

#endif
