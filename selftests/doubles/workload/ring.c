// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ring.h"

/* It has room for one request. */
struct ring {
	int fd;
	struct io_uring_params params;
	char *queues;
	struct io_uring_sqe *request;
};

#define FIELD(ring, name)	((unsigned int *)((ring)->queues + (ring)->params.name))

static void *map_part(const struct ring *ring, off_t which)
{
	void *part = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, which);

	if (part == MAP_FAILED)
		err(1, "io_uring");
	return part;
}

static struct ring *get_ring(bool polled)
{
	static __thread struct ring rings[2];
	struct ring *ring = &rings[polled];

	if (!ring->queues) {
		ring->params.flags = polled ? IORING_SETUP_SQPOLL : 0;
		ring->params.sq_thread_idle = 1;
		ring->fd = syscall(SYS_io_uring_setup, 1, &ring->params);
		ring->queues = map_part(ring, IORING_OFF_SQ_RING);
		ring->request = map_part(ring, IORING_OFF_SQES);
	}
	return ring;
}

static long run_request(struct ring *ring)
{
	struct io_uring_cqe *results = (void *)FIELD(ring, cq_off.cqes);
	unsigned int head = *FIELD(ring, cq_off.head);
	long result;

	__atomic_add_fetch(FIELD(ring, sq_off.tail), 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(FIELD(ring, cq_off.tail), __ATOMIC_ACQUIRE) == head)
		if (syscall(SYS_io_uring_enter, ring->fd, 1, 1,
			    IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP, NULL, 0) < 0 &&
		    errno != EINTR)
			err(1, "io_uring_enter");
	result = results[head & *FIELD(ring, cq_off.ring_mask)].res;
	__atomic_store_n(FIELD(ring, cq_off.head), head + 1, __ATOMIC_RELEASE);
	return result;
}

long ring_transfer(const char *variant, const struct transfer *t)
{
	bool vector = !strcmp(variant, "-vector"), fixed = !strcmp(variant, "-fixed");
	struct ring *ring = get_ring(!strcmp(variant, "-poller"));
	long result;

	if (fixed &&
	    syscall(SYS_io_uring_register, ring->fd, IORING_REGISTER_BUFFERS, &t->whole, 1))
		err(1, "io_uring_register");
	*ring->request = (struct io_uring_sqe){
		.opcode = vector ? (t->write ? IORING_OP_WRITEV : IORING_OP_READV) :
			  fixed ? (t->write ? IORING_OP_WRITE_FIXED : IORING_OP_READ_FIXED) :
				  (t->write ? IORING_OP_WRITE : IORING_OP_READ),
		.flags = strcmp(variant, "-worker") ? 0 : IOSQE_ASYNC,
		.fd = t->fd,
		.off = t->offset,
		.addr = vector ? (uintptr_t)t->parts : (uintptr_t)t->whole.iov_base,
		.len = vector ? t->nr_parts : t->whole.iov_len,
	};
	result = run_request(ring);
	if (fixed)
		syscall(SYS_io_uring_register, ring->fd, IORING_UNREGISTER_BUFFERS, NULL, 0);
	return result;
}
