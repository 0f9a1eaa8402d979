// SPDX-License-Identifier: GPL-2.0
/*
 * bench-files FOLDER [LIBRARY]: times cached file I/O. FOLDER has files named 0 to 2499
 * and "large". With LIBRARY it is a GPU program, which has /dev/nvidia0 open and maps that file.
 * Beside the commands in script.h, each of these answers the time of one operation:
 *
 *   reads N    a pread of 4 KiB, from N files by turns
 *   new-files  opening a file for the first time, reading 4 KiB and closing it
 *   faults     a fault that maps 64 KiB of a file
 *   calls      a system call that does no I/O
 *   bytes      answers instead what all of those have read
 *
 * These need only a file "0" of 1 MiB, and are not in those bytes:
 *
 *   writes                a pwrite of 4 KiB
 *   vectors read|write    a preadv or pwritev of 4 KiB
 *   devices               opening /dev/null
 *   maps data|code        mapping a page of the file
 *   moves                 moving that mapping
 *   dirty-faults          the first write to a page of a shared mapping
 *   private-faults        the same in a private mapping, which copies the page
 *   cgroups               making a cgroup
 *   migrations            moving itself to another cgroup
 *   threads               starting a thread that does nothing, and joining it
 *   advice                a madvise() of a page
 *   traces                a ptrace() that finds no tracee
 *   direct DEVICE         a direct read of 4 KiB
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../doubles/workload/script.h"
#include "samples.h"

#define BLOCK		4096
#define AROUND		(16 * BLOCK)
#define SAMPLES		2000
#define MAX_FILES	500
#define CGROUPS		"/sys/fs/cgroup"

static char buffer[AROUND] __attribute__((aligned(BLOCK)));
static long times[SAMPLES], bytes;

static int open_file(long number)
{
	char name[24];
	int fd;

	snprintf(name, sizeof(name), "%ld", number);
	fd = open(name, O_RDONLY);
	if (fd < 0)
		err(1, "%s", name);
	return fd;
}

static void read_block(int fd)
{
	if (pread(fd, buffer, BLOCK, 0) != BLOCK)
		err(1, "read");
	bytes += BLOCK;
}

#define SAMPLE(statement)	SAMPLE_AND_UNDO(statement, (void)0)
#define SAMPLE_AND_UNDO(statement, undo) do {		\
	for (int i = 0; i < SAMPLES; i++) {		\
		long start = now();			\
							\
		statement;				\
		times[i] = now() - start;		\
		undo;					\
	}						\
	script_answer(typical(times, SAMPLES));		\
} while (0)

static void reads(const struct script_args *args)
{
	long count = args->number[0];
	int fds[MAX_FILES];

	if (count < 1 || count > MAX_FILES)
		errx(2, "from 1 to %d files", MAX_FILES);
	for (int i = 0; i < count; i++) {
		fds[i] = open_file(i);
		read_block(fds[i]);
	}
	SAMPLE(read_block(fds[i % count]));
	while (count--)
		close(fds[count]);
}

static void read_whole(long number)
{
	int fd = open_file(number);

	read_block(fd);
	close(fd);
}

static void new_files(const struct script_args *args)
{
	SAMPLE(read_whole(MAX_FILES + i));
}

static void faults(const struct script_args *args)
{
	int fd = open("large", O_RDONLY);
	char *map = mmap(NULL, (size_t)SAMPLES * AROUND, PROT_READ, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		err(1, "large");
	SAMPLE(__atomic_load_n(map + (size_t)i * AROUND, __ATOMIC_RELAXED));
	bytes += (long)SAMPLES * AROUND;
	munmap(map, (size_t)SAMPLES * AROUND);
	close(fd);
}

static void calls(const struct script_args *args)
{
	SAMPLE(getppid());
}

static long check(long result)
{
	if (result == -1)
		err(1, "an operation has failed");
	return result;
}

static int first_file(void)
{
	static int fd;

	fd = fd ?: check(open("0", O_RDWR));
	return fd;
}

static char *map_page_as(int protection, int flags)
{
	return (char *)check((long)mmap(NULL, BLOCK, protection, flags, first_file(), 0));
}

static char *map_page(int protection)
{
	return map_page_as(protection, MAP_SHARED);
}

static void writes(const struct script_args *args)
{
	SAMPLE(check(pwrite(first_file(), buffer, BLOCK, 0)));
}

static void vectors(const struct script_args *args)
{
	typeof(preadv) *transfer = script_is(args, 0, "read") ? preadv : pwritev;
	struct iovec part = { buffer, BLOCK };

	SAMPLE(check(transfer(first_file(), &part, 1, 0)));
}

static void devices(const struct script_args *args)
{
	int fd;

	SAMPLE_AND_UNDO(fd = check(open("/dev/null", O_RDONLY)), close(fd));
}

static void maps(const struct script_args *args)
{
	int protection = script_is(args, 0, "code") ? PROT_READ | PROT_EXEC : PROT_READ;
	char *page;

	SAMPLE_AND_UNDO(page = map_page(protection), munmap(page, BLOCK));
}

static void moves(const struct script_args *args)
{
	void *places[] = { map_page(PROT_READ), map_page(PROT_READ) };

	SAMPLE(check((long)mremap(places[i % 2], BLOCK, BLOCK, MREMAP_MAYMOVE | MREMAP_FIXED,
				  places[1 - i % 2])));
	munmap(places[0], BLOCK);
}

static void write_faults(const struct script_args *args)
{
	char *page = map_page_as(PROT_WRITE,
				 script_is(args, -1, "dirty-faults") ? MAP_SHARED : MAP_PRIVATE);

	SAMPLE_AND_UNDO(__atomic_store_n(page, 1, __ATOMIC_RELAXED),
			madvise(page, BLOCK, MADV_DONTNEED));
	munmap(page, BLOCK);
}

/* The kernel frees a cgroup later. Keep that out of other samples. */
static void cgroups(const struct script_args *args)
{
	const char *path = CGROUPS "/bench";

	SAMPLE_AND_UNDO(check(mkdir(path, 0755)), (rmdir(path), usleep(30000)));
}

/* The last move is back to the root. */
static void migrations(const struct script_args *args)
{
	int places[2];

	check(mkdir(CGROUPS "/bench", 0755));
	places[0] = check(open(CGROUPS "/bench/cgroup.procs", O_WRONLY));
	places[1] = check(open(CGROUPS "/cgroup.procs", O_WRONLY));
	SAMPLE(check(write(places[i % 2], "0", 1)));
	close(places[0]);
	close(places[1]);
	check(rmdir(CGROUPS "/bench"));
}

static void *do_nothing(void *unused)
{
	return NULL;
}

static void run_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

/* As with cgroups. */
static void threads(const struct script_args *args)
{
	SAMPLE_AND_UNDO(run_thread(), usleep(30000));
}

static void advice(const struct script_args *args)
{
	SAMPLE(check(madvise(buffer, BLOCK, MADV_NORMAL)));
}

static void traces(const struct script_args *args)
{
	SAMPLE(ptrace(PTRACE_CONT, 0, NULL, NULL));
}

static void direct(const struct script_args *args)
{
	int fd = check(open(args->word[0], O_RDONLY | O_DIRECT));

	SAMPLE(check(pread(fd, buffer, BLOCK, 0)));
	close(fd);
}

static void answer_bytes(const struct script_args *args)
{
	script_answer(bytes);
}

int main(int argc, char **argv)
{
	static const struct script_command commands[] = {
		{ "reads", reads }, { "new-files", new_files }, { "faults", faults },
		{ "calls", calls }, { "bytes", answer_bytes }, { "writes", writes },
		{ "vectors", vectors }, { "devices", devices }, { "maps", maps },
		{ "moves", moves }, { "dirty-faults", write_faults }, { "cgroups", cgroups },
		{ "private-faults", write_faults }, { "migrations", migrations },
		{ "threads", threads }, { "advice", advice }, { "traces", traces },
		{ "direct", direct }, {}
	};

	if (argc < 2 || argc > 3)
		errx(2, "usage: bench-files FOLDER [LIBRARY]");
	if (argc == 3 && (open("/dev/nvidia0", O_RDWR) < 0 || !dlopen(argv[2], RTLD_NOW)))
		errx(1, "cannot open the GPU, or load %s", argv[2]);
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	script_run(commands, argv);
	return 0;
}
