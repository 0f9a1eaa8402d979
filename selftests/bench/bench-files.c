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
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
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

#define SAMPLE(statement) do {				\
	for (int i = 0; i < SAMPLES; i++) {		\
		long start = now();			\
							\
		statement;				\
		times[i] = now() - start;		\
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

static void answer_bytes(const struct script_args *args)
{
	script_answer(bytes);
}

int main(int argc, char **argv)
{
	static const struct script_command commands[] = {
		{ "reads", reads }, { "new-files", new_files }, { "faults", faults },
		{ "calls", calls }, { "bytes", answer_bytes }, {}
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
