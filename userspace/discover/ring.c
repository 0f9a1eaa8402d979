// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "cache.h"
#include "ring.h"

/* About a thousand records. */
#define DATA_BYTES	(128 << 10)

struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[PATH_MAX + 8];
};

int ring_cpus(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	return sysconf(_SC_NPROCESSORS_CONF);
}

int ring_open(struct ring *ring, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.mmap = 1,
		.mmap2 = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	void *memory;
	int err;

	ring->page = NULL;
	ring->fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (ring->fd < 0)
		return -errno;
	memory = mmap(NULL, getpagesize() + DATA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
		      ring->fd, 0);
	if (memory != MAP_FAILED) {
		ring->page = memory;
		return 0;
	}
	err = -errno;
	close(ring->fd);
	ring->fd = -1;
	return err;
}

void ring_close(struct ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, getpagesize() + DATA_BYTES);
	close(ring->fd);
	*ring = (struct ring){ .fd = -1 };
}

static void copy_out(const struct ring *ring, void *to, size_t size)
{
	const char *data = (char *)ring->page + ring->page->data_offset;
	size_t at = ring->page->data_tail % DATA_BYTES;
	size_t first = size < DATA_BYTES - at ? size : DATA_BYTES - at;

	memcpy(to, data + at, first);
	memcpy((char *)to + first, data, size - first);
}

int ring_next(struct ring *ring, struct lead *lead)
{
	struct perf_event_mmap_page *page = ring->page;
	struct mmap2_record record;

	while (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) != page->data_tail) {
		dev_t device;
		bool named;

		copy_out(ring, &record.header, sizeof(record.header));
		if (record.header.size <= sizeof(record))
			copy_out(ring, &record, record.header.size);
		else
			record.header.type = PERF_RECORD_LOST;
		__atomic_store_n(&page->data_tail, page->data_tail + record.header.size,
				 __ATOMIC_RELEASE);
		if (record.header.type == PERF_RECORD_LOST)
			return -EOVERFLOW;
		if (record.header.type != PERF_RECORD_MMAP2 || !record.inode || !record.pid)
			continue;

		if (ring->on_mapping)
			ring->on_mapping(record.pid);
		device = makedev(record.major, record.minor);
		named = has_library_name(record.path);
		if (!named && cache_has(FACT_DULL_MAPPING, device, record.inode))
			continue;
		*lead = (struct lead){ named ? LEAD_NAMED : LEAD_UNNAMED, .pid = record.pid };
		return 0;
	}
	return -EAGAIN;
}
