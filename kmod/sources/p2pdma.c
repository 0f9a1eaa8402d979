// SPDX-License-Identifier: GPL-2.0
/*
 * Block I/O whose pages lie in a GPU's BAR.
 *
 * An op is a bio as it was submitted. Its pieces complete in any order, through
 * requests or without one, and each takes its bytes off the op. Only the
 * submission looks at pages: at completion they may be anything.
 */

#include <linux/blk-cgroup.h>
#include <linux/major.h>
#include <trace/events/block.h>

#include "acct/pending.h"
#include "base/compat.h"
#include "base/gpu.h"
#include "base/tracepoint.h"
#include "sources/source.h"

/* The end_io of a piece that was split off a bio. The kernel does not export it. */
static bio_end_io_t *chain_end_io __read_mostly;

static unsigned long id_of(const struct bio *bio)
{
	return gpuio_pending_id(GPUIO_ACCT_SOURCE_P2PDMA, bio);
}

static struct gpuio_key route_of(const struct bio *bio, unsigned int gpu)
{
	return gpuio_route(GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_SOURCE_P2PDMA,
			   op_is_write(bio_op(bio)), gpu,
			   &(struct gpuio_storage){ .device = gpuio_bio_device(bio) });
}

static bool is_unaligned(const struct bio *bio)
{
	return gpuio_unaligned(bio->bi_iter.bi_size | bio->bi_io_vec->bv_offset |
			       bio->bi_iter.bi_sector << SECTOR_SHIFT);
}

/* The source file took the request for host memory, since its buffer was not mapped yet. */
static noinline void end_doubt(struct gpuio_thread *thread)
{
	unsigned long id = xchg(&thread->io.doubtful_id, 0);
	struct gpuio_op *op = id ? gpuio_pending_take(id) : NULL;

	if (op)
		gpuio_op_cancel(op);
}

static noinline void add_file(struct gpuio_op *op, struct gpuio_thread *thread)
{
	if (!gpuio_source_is_active(GPUIO_ACCT_SOURCE_FILE))
		return;
	gpuio_op_set_file(op, thread->open.entry);
	if (unlikely(thread->io.doubtful))
		end_doubt(thread);
}

static __always_inline void file_op(struct gpuio_op *op, const struct bio *bio)
{
	struct gpuio_thread *thread = op->account->thread;

	/* The source file has just seen the call that makes this bio. */
	if (likely(thread) && READ_ONCE(thread->process->role.hooked))
		add_file(op, thread);
	op->size = bio->bi_iter.bi_size;
	op->left = op->size;
	op->error = 0;
	gpuio_pending_add(id_of(bio), op);
}

/* Only the bio still knows for whom a kernel worker submits it, as under io.max. */
static struct cgroup *cgroup_of(struct bio *bio)
{
	struct cgroup_subsys_state *css = bio_blkcg_css(bio);

	return css && css->cgroup->root == &cgrp_dfl_root ? css->cgroup : &cgrp_dfl_root.cgrp;
}

static noinline void track_any(struct bio *bio)
{
	u32 size = bio->bi_iter.bi_size;
	struct gpuio_key key;
	struct gpuio_op *op;

	rcu_read_lock();
	key = route_of(bio, gpuio_gpu_by_page(bio->bi_io_vec->bv_page));
	rcu_read_unlock();
	/* A drive's own buffer is P2P memory too. */
	if (key.gpu == GPUIO_GPU_UNKNOWN || !size)
		return;
	/* Kernels without the flag let such pages into a loop device, which may copy by CPU. */
	if (!FOLL_PCI_P2PDMA && gpuio_bio_disk(bio)->major == LOOP_MAJOR) {
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FASTPATH, GPUIO_ACCT_CAUSE_UNOBSERVABLE);
		return;
	}
	if (gpuio_current_is_owner())
		op = gpuio_op_begin(key, size, is_unaligned(bio));
	else
		op = gpuio_op_begin_unowned(cgroup_of(bio), key, size, is_unaligned(bio));
	if (op)
		file_op(op, bio);
}

/* Any page of ZONE_DEVICE may come here. One in a GPU's BAR is a P2PDMA page. */
static noinline notrace void track(struct bio *bio)
{
	struct gpuio_op *op = NULL;

	if (likely(in_task() && bio->bi_iter.bi_size)) {
		/* A task that submits a bio may sleep, so interrupts are on. */
		local_irq_disable();
		/* It fails for a kernel worker, which has no entry, and for memory of no GPU. */
		op = gpuio_op_try_begin(gpuio_thread_find(current),
					route_of(bio, gpuio_gpu_by_page(bio->bi_io_vec->bv_page)),
					GPUIO_ACCT_PATH_FASTPATH, op_is_write(bio_op(bio)));
		local_irq_enable();
	}
	if (unlikely(!op)) {
		track_any(bio);
		return;
	}
	op->unaligned = is_unaligned(bio);
	file_op(op, bio);
}

static bool moves_data(const struct bio *bio)
{
	return bio_op(bio) == REQ_OP_READ || bio_op(bio) == REQ_OP_WRITE ||
	       bio_op(bio) == REQ_OP_ZONE_APPEND;
}

/* One that borrows is md's or dm's copy of a bio that was counted, or it is AIS's. */
static bool has_device_pages(struct bio *bio)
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
		track(bio);
}

/* The bio that @bio was split from, which outlives its pieces; or @bio. */
static struct bio *whole_of(struct bio *bio)
{
	while (bio_flagged(bio, BIO_CLONED) && bio->bi_end_io == chain_end_io)
		bio = bio->bi_private;
	return bio;
}

static void advance(struct bio *whole, u64 bytes, blk_status_t status)
{
	unsigned int error = unlikely(status) ? -blk_status_to_errno(status) : 0;
	struct gpuio_op *op = gpuio_pending_advance(id_of(whole), bytes, error);

	if (!op)
		return;
	/* The submitter of a NOWAIT bio that would block tries again with a new one. */
	if (unlikely(op->error == EAGAIN))
		gpuio_op_cancel(op);
	else
		gpuio_op_end(op, op->error ? 0 : op->size, op->error);
}

static noinline void complete_bios(struct bio *bio, blk_status_t status, unsigned int bytes)
{
	unsigned int part;
	struct bio *whole;

	for (; bio && bytes; bio = bio->bi_next, bytes -= part) {
		part = min(bytes, bio->bi_iter.bi_size);
		whole = whole_of(bio);
		if (gpuio_pending_possible(id_of(whole)))
			advance(whole, part, status);
	}
}

/* The usual end: a bio that was neither split nor merged has succeeded. */
static noinline notrace void complete_bio(struct bio *bio, unsigned long *bucket,
					  unsigned int bytes)
{
	struct gpuio_op *op;
	unsigned long flags;

	bytes = min(bytes, bio->bi_iter.bi_size);
	local_irq_save(flags);
	op = gpuio_pending_try_finish(bucket, id_of(bio), bytes);
	if (unlikely(!op)) {
		local_irq_restore(flags);
		advance(bio, bytes, BLK_STS_OK);
		return;
	}
	gpuio_fast_succeed(op, op->size);
	local_irq_restore(flags);
}

/* A request may hold the bios of many tasks, and may complete in parts. */
static notrace void on_request_complete(void *data, struct request *rq, GPUIO_RQ_RESULT result,
					unsigned int bytes)
{
	struct bio *bio = rq->bio;
	unsigned long *bucket;

	if (!bio)
		return;
	if (likely(!bio->bi_next && !bio_flagged(bio, BIO_CLONED))) {
		bucket = gpuio_pending_bucket(id_of(bio));
		if (!READ_ONCE(*bucket))
			return;
		if (likely(!result)) {
			complete_bio(bio, bucket, bytes);
			return;
		}
	}
	complete_bios(bio, gpuio_rq_status(result), bytes);
}

/* For a bio that had no request: it failed early, or its device works on bios. */
static void on_bio_complete(void *data, struct request_queue *queue, struct bio *bio)
{
	struct bio *whole = whole_of(bio);

	if (!gpuio_pending_possible(id_of(whole)))
		return;
	/* NVMe multipath adds an event, on its head's queue, before the request's own. */
	if (queue != gpuio_bio_queue(bio))
		return;
	advance(whole, bio == whole ? U64_MAX : bio->bi_iter.bi_size, bio->bi_status);
}

/* Ends before beginnings, so that no op is left waiting. */
static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(block_rq_complete, on_request_complete),
	GPUIO_TRACEPOINT(block_bio_complete, on_bio_complete),
	GPUIO_TRACEPOINT(block_bio_queue, on_queue),
	{}
};

static void start(void)
{
	struct bio piece = {}, whole = {};
	int err;

	/*
	 * Only without such pages is zero a measurement. With them, a driver can map
	 * them for a program's direct I/O on any kernel, as NVIDIA's does on RHEL 9.
	 */
	if (!IS_ENABLED(CONFIG_PCI_P2PDMA)) {
		gpuio_source_report(GPUIO_ACCT_SOURCE_P2PDMA, GPUIO_ACCT_SOURCE_STATE_UNSUPPORTED,
				    "this kernel was built without CONFIG_PCI_P2PDMA");
		return;
	}

	bio_chain(&piece, &whole);
	chain_end_io = piece.bi_end_io;

	err = gpuio_tracepoints_attach(tracepoints);
	if (err)
		gpuio_source_report(GPUIO_ACCT_SOURCE_P2PDMA, GPUIO_ACCT_SOURCE_STATE_FAILED,
				    "cannot attach to the block tracepoints: %pe", ERR_PTR(err));
	else
		gpuio_source_report(GPUIO_ACCT_SOURCE_P2PDMA, GPUIO_ACCT_SOURCE_STATE_ACTIVE,
				    "watching the block layer");
}

static void stop(void)
{
	gpuio_tracepoints_detach(tracepoints);
	gpuio_pending_abandon(GPUIO_ACCT_SOURCE_P2PDMA, GPUIO_ACCT_CAUSE_SOURCE_OFF, NULL);
}

const struct gpuio_source gpuio_p2pdma_source = { start, stop };
