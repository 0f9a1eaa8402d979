/* SPDX-License-Identifier: GPL-2.0 */
/* The hook on every bio's submission. Two sources share it, to halve its cost. */
#ifndef GPUIO_BLOCK_H
#define GPUIO_BLOCK_H

#include <linux/blk_types.h>

enum gpuio_block_user {
	GPUIO_BLOCK_P2PDMA,
	GPUIO_BLOCK_BYPASS,
};

/* These two are for a source's start and stop. Leaving waits until no callback runs. */
int gpuio_block_join(enum gpuio_block_user user);
void gpuio_block_leave(enum gpuio_block_user user);

/* In p2pdma.c, for a bio whose pages are a device's; and in host_io.c, for any other. */
void gpuio_p2pdma_queued(struct bio *bio);
void gpuio_host_io_queued(struct bio *bio);

extern unsigned long gpuio_block_users;

static __always_inline bool gpuio_block_serves(enum gpuio_block_user user)
{
	return test_bit(user, &gpuio_block_users);
}

#endif /* GPUIO_BLOCK_H */
