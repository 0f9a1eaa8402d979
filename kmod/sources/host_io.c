// SPDX-License-Identifier: GPL-2.0
/*
 * What storage moves between files and host memory for a process that has a GPU open. Direct
 * I/O shows as bios. Buffered I/O and faults show as new pages in the cache, on any filesystem.
 * Both are counted when they begin.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/memremap.h>
#include <linux/module.h>
#include <trace/events/filemap.h>

#include "base/compat.h"
#include "base/tracepoint.h"
#include "library/bypass.h"
#include "sources/block.h"
#include "sources/cache_reads.h"
#include "sources/gpu_users.h"
#include "sources/source.h"

u64 gpuio_bypass_since;

/* nvidia-fs's shadow pages have no mapping, and the cache's are mapped only for writeback. */
static bool is_programs_memory(struct page *page)
{
	struct gpuio_folio *folio = gpuio_page_folio(page);

	return !is_zone_device_page(page) && READ_ONCE(folio->mapping) &&
	       gpuio_folio_mapped(folio) && !gpuio_folio_test_writeback(folio);
}

void gpuio_host_io_queued(struct bio *bio)
{
	bool write = op_is_write(bio_op(bio));
	struct gpuio_thread *thread;

	/* With a list, this is a stacked driver that passes a bio on. */
	if (!gpuio_block_serves(GPUIO_BLOCK_BYPASS) || current->bio_list || !bio->bi_iter.bi_size ||
	    bio->bi_opf & (REQ_META | REQ_SWAP) || !is_programs_memory(bio_page(bio)))
		return;
	rcu_read_lock();
	thread = gpuio_bypassing_thread(write);
	if (thread)
		gpuio_bypass_add(thread, &(struct gpuio_bypass){
			.path = GPUIO_ACCT_PATH_BYPASS,
			.write = write,
			.storage.device = gpuio_bio_device(bio),
			.bytes = bio->bi_iter.bi_size,
		});
	rcu_read_unlock();
}

static noinline void count_new_folio(struct gpuio_folio *folio)
{
	struct inode *inode = folio->mapping->host;
	loff_t start = (loff_t)folio->index << PAGE_SHIFT;
	struct gpuio_bypass io = { .path = GPUIO_ACCT_PATH_BYPASS, .buffered = true };
	struct gpuio_thread *thread;
	struct hlist_node *alias;

	if (!inode)
		return;
	io.write = gpuio_inode_is_write_locked_by_current(inode);
	io.bytes = gpuio_folio_size(folio);
	if (!io.write)
		io.bytes = clamp_t(loff_t, PAGE_ALIGN(i_size_read(inode)) - start, 0, io.bytes);

	rcu_read_lock();
	alias = READ_ONCE(inode->i_dentry.first);
	if (io.bytes && gpuio_holds_data(inode, alias ? gpuio_dentry_of_alias(alias) : NULL)) {
		thread = gpuio_bypassing_thread(io.write);
		io.storage = gpuio_storage_of_inode(inode);
		if (thread)
			gpuio_bypass_add(thread, &io);
	}
	rcu_read_unlock();
}

static void on_add_to_cache(void *data, struct gpuio_folio *folio)
{
	if (unlikely(gpuio_current_may_have_entry()))
		count_new_folio(folio);
}

static struct gpuio_tracepoint tracepoints[] = {
	GPUIO_TRACEPOINT(mm_filemap_add_to_page_cache, on_add_to_cache),
	{}
};

static void start(void)
{
	if (!gpuio_gpu_users_start() || gpuio_tracepoints_attach(tracepoints) ||
	    gpuio_block_join(GPUIO_BLOCK_BYPASS)) {
		pr_notice("I/O that bypasses the libraries is not counted: a hook cannot be placed\n");
		return;
	}
	WRITE_ONCE(gpuio_bypass_since,
		   THIS_MODULE->state == MODULE_STATE_COMING ? gpuio_load_time : gpuio_now());
	gpuio_cache_reads_allow(true);
}

static void stop(void)
{
	gpuio_cache_reads_allow(false);
	WRITE_ONCE(gpuio_bypass_since, 0);
	gpuio_block_leave(GPUIO_BLOCK_BYPASS);
	gpuio_tracepoints_detach(tracepoints);
	gpuio_gpu_users_stop();
}

const struct gpuio_source gpuio_bypass_source = { start, stop };
