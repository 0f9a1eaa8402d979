// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "files.h"
#include "ring.h"

#define PARTS		3
#define ALIGNMENT	4096
#define PRESENT		63
#define PACE_STRIDE	(64 << 10)

static void open_file(const struct script_args *args)
{
	int flags = script_is(args, 1, "read-only") ? O_RDONLY :
		    script_is(args, 1, "write-only") ? O_WRONLY : O_RDWR;
	int fd = open(args->word[0], flags | (script_is(args, 1, "direct") ? O_DIRECT : 0));

	if (fd < 0)
		err(1, "%s", args->word[0]);
	script_answer(fd);
}

static void *must_map(size_t size, int protection, int flags, int fd, off_t offset)
{
	void *address = mmap(NULL, size, protection, flags, fd, offset);

	if (address == MAP_FAILED)
		err(1, "mmap");
	return address;
}

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static long by_aio(const struct transfer *t, bool vector)
{
	static __thread aio_context_t context;
	struct iocb request = {
		.aio_lio_opcode = vector ? (t->write ? IOCB_CMD_PWRITEV : IOCB_CMD_PREADV) :
					   (t->write ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD),
		.aio_fildes = t->fd,
		.aio_buf = vector ? (uintptr_t)t->parts : (uintptr_t)t->whole.iov_base,
		.aio_nbytes = vector ? t->nr_parts : t->whole.iov_len,
		.aio_offset = t->offset,
	}, *list = &request;
	struct io_event event;

	if (!context && syscall(SYS_io_setup, 1, &context))
		err(1, "io_setup");
	if (syscall(SYS_io_submit, context, 1, &list) != 1)
		return -errno;
	while (syscall(SYS_io_getevents, context, 1, 1, &event, NULL) != 1)
		if (errno != EINTR)
			err(1, "io_getevents");
	return event.res;
}

static long by_form(const char *form, const struct transfer *t)
{
	void *buffer = t->whole.iov_base;
	size_t size = t->whole.iov_len;

	if (!strncmp(form, "uring", 5))
		return ring_transfer(form + 5, t);
	if (!strncmp(form, "aio", 3))
		return by_aio(t, form[3]);
	if (!strcmp(form, "pread"))
		return or_errno(t->write ? pwrite(t->fd, buffer, size, t->offset) :
					   pread(t->fd, buffer, size, t->offset));
	if (!strcmp(form, "preadv"))
		return or_errno((t->write ? pwritev : preadv)(t->fd, t->parts, PARTS, t->offset));
	if (!strcmp(form, "preadv2") || !strcmp(form, "nowait"))
		return or_errno((t->write ? pwritev2 : preadv2)(t->fd, t->parts, PARTS, t->offset,
								*form == 'n' ? RWF_NOWAIT : 0));

	lseek(t->fd, t->offset, SEEK_SET);
	if (!strcmp(form, "vector"))
		return or_errno((t->write ? writev : readv)(t->fd, t->parts, PARTS));
	if (strcmp(form, "plain"))
		errx(2, "unknown form '%s'", form);
	return or_errno(t->write ? write(t->fd, buffer, size) : read(t->fd, buffer, size));
}

static void transfer_once(const struct script_args *args)
{
	size_t size = args->number[3], part = size / PARTS / ALIGNMENT * ALIGNMENT;
	char *own = must_map(size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
	char *buffer = (char *)args->number[5] ?: own;
	struct iovec parts[PARTS] = {
		{ buffer, part }, { buffer + part, part }, { buffer + 2 * part, size - 2 * part }
	};
	struct transfer transfer = {
		.write = script_is(args, 1, "write"), .fd = args->number[2],
		.offset = args->number[4], .whole = { buffer, size },
		.parts = parts, .nr_parts = PARTS,
	};

	script_answer(by_form(args->word[0], &transfer));
	munmap(own, size + 1);
}

static void map_shared(const struct script_args *args)
{
	script_answer((long)must_map(args->number[1], PROT_READ | PROT_WRITE, MAP_SHARED,
				     args->number[0], 0));
}

static long faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static long mapped_bytes(const char *start, size_t size)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	long page = getpagesize(), bytes = 0;
	uint64_t entry;

	for (uintptr_t at = (uintptr_t)start; at < (uintptr_t)start + size; at += page) {
		if (pread(pagemap, &entry, sizeof(entry), at / page * sizeof(entry)) < 0)
			err(1, "pagemap");
		bytes += (entry >> PRESENT) * page;
	}
	close(pagemap);
	return bytes;
}

static void touch(const struct script_args *args)
{
	bool write = script_is(args, 0, "write"), exec = script_is(args, 5, "exec");
	int sharing = exec || script_is(args, 5, "private") ? MAP_PRIVATE : MAP_SHARED;
	int protection = PROT_READ | (write ? PROT_WRITE : 0) | (exec ? PROT_EXEC : 0);
	size_t size = args->number[2];
	char *pages = must_map(size, protection, sharing, args->number[1], args->number[3]);
	long before, after;

	/* The first call may itself fault. */
	faults();
	before = faults();
	for (size_t at = 0; at < size; at += args->number[4]) {
		if (write)
			__atomic_store_n(pages + at, 1, __ATOMIC_RELAXED);
		else
			asm volatile("" : : "r"(__atomic_load_n(pages + at, __ATOMIC_RELAXED)));
	}
	after = faults();
	script_answer(mapped_bytes(pages, size));
	script_answer(after - before);
	if (!script_is(args, 5, "keep"))
		munmap(pages, size);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void read_paced(const struct script_args *args)
{
	static __thread char own[ALIGNMENT] __attribute__((aligned(ALIGNMENT)));
	static unsigned int reads;
	struct transfer transfer = {
		.fd = args->number[1], .whole = { (char *)args->number[4] ?: own, ALIGNMENT },
	};
	size_t size = lseek(transfer.fd, 0, SEEK_END);
	char *pages = must_map(size, PROT_READ, MAP_SHARED, transfer.fd, 0);
	unsigned int seed = gettid();
	long start, end;

	madvise(pages, size, MADV_RANDOM);
	for (int i = 0; i < args->number[2]; i++) {
		if (args->number[3])
			usleep(rand_r(&seed) % args->number[3]);
		transfer.offset = __atomic_fetch_add(&reads, 1, __ATOMIC_RELAXED) %
				  (size / PACE_STRIDE) * PACE_STRIDE;
		start = now();
		if (script_is(args, 0, "fault"))
			asm volatile("" : : "r"(__atomic_load_n(pages + transfer.offset,
								__ATOMIC_RELAXED)));
		else if (by_form(args->word[0], &transfer) != ALIGNMENT)
			errx(1, "a paced read has failed");
		end = now();
		script_answer(start);
		script_answer(end);
	}
	munmap(pages, size);
}

static void send_file(const struct script_args *args)
{
	off_t offset = 0;

	script_answer(or_errno(sendfile(args->number[2], args->number[0], &offset,
					args->number[1])));
}

const struct script_command file_commands[] = {
	{ "fd", open_file }, { "host", transfer_once }, { "map", map_shared }, { "touch", touch },
	{ "paced", read_paced }, { "send", send_file }, {}
};
