// SPDX-License-Identifier: GPL-2.0

#include <linux/memremap.h>
#include <trace/events/block.h>

#include "acct/gap.h"
#include "base/compat.h"
#include "base/tracepoint.h"
#include "sources/block.h"

/* Written under the lock that starts and stops sources. */
unsigned long gpuio_block_users __read_mostly;

static __always_inline bool moves_data(const struct bio *bio)
{
	return bio_op(bio) == REQ_OP_READ || bio_op(bio) == REQ_OP_WRITE ||
	       bio_op(bio) == REQ_OP_ZONE_APPEND;
}

/* One that borrows is md's or dm's copy of a bio that was counted, or it is AIS's. */
static __always_inline bool has_device_pages(struct bio *bio)
{
	return !gpuio_bio_borrows_pages(bio) && bio->bi_vcnt &&
	       is_zone_device_page(bio->bi_io_vec->bv_page);
}

static notrace void on_queue(void *data, GPUIO_BIO_QUEUE_ARGS)
{
	/* Such a bio has no pages, and nothing says whose memory it has instead. */
	if (op_is_dmabuf(bio->bi_opf) && moves_data(bio))
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
	else if (unlikely(has_device_pages(bio)) && moves_data(bio))
		gpuio_p2pdma_queued(bio);
	else if (unlikely(gpuio_current_may_have_entry()) && moves_data(bio))
		gpuio_host_io_queued(bio);
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(block_bio_queue, on_queue),
	{}
};

int gpuio_block_join(enum gpuio_block_user user)
{
	int err = gpuio_block_users ? 0 : gpuio_tracepoints_attach(tracepoints);

	if (!err)
		set_bit(user, &gpuio_block_users);
	return err;
}

void gpuio_block_leave(enum gpuio_block_user user)
{
	clear_bit(user, &gpuio_block_users);
	if (gpuio_block_users)
		tracepoint_synchronize_unregister();
	else
		gpuio_tracepoints_detach(tracepoints);
}
