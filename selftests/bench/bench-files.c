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
 *   cgroups               making a cgroup
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../doubles/workload/script.h"
#include "samples.h"

#define BLOCK		4096
#define AROUND		(16 * BLOCK)
#define SAMPLES		2000
#define MAX_FILES	500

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

static char *map_page(int protection)
{
	return (char *)check((long)mmap(NULL, BLOCK, protection, MAP_SHARED, first_file(), 0));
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

static void dirty_faults(const struct script_args *args)
{
	char *page = map_page(PROT_WRITE);

	SAMPLE_AND_UNDO(__atomic_store_n(page, 1, __ATOMIC_RELAXED),
			madvise(page, BLOCK, MADV_DONTNEED));
	munmap(page, BLOCK);
}

/* The kernel frees a cgroup later. Keep that out of other samples. */
static void cgroups(const struct script_args *args)
{
	const char *path = "/sys/fs/cgroup/bench";

	SAMPLE_AND_UNDO(check(mkdir(path, 0755)), (rmdir(path), usleep(30000)));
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
		{ "moves", moves }, { "dirty-faults", dirty_faults }, { "cgroups", cgroups }, {}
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
