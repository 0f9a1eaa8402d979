// SPDX-License-Identifier: GPL-2.0
/*
 * caller LIBRARY FILE COMMANDS ANSWERS: maps a library, and does no more until it is told to. The
 * last two are FIFOs, which outlive a checkpoint. It answers its PID, then a number for each of:
 *
 *   call       read 1000 bytes of FILE with hipFile; cuFile, which needs a GPU, gets no handle
 *   gpu        open the GPU (hipFile)
 *   huge       move the library's code to anonymous memory, as programs do for huge pages
 *   drop       discard the pages of that code
 *   unmap PATH write to a shared mapping of a file, and unmap it
 *   exit
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../workload/gpufile.h"

#define SIZE	1000

static void *library;
static ssize_t (*read_call)(void *handle, void *buffer, size_t size, off_t offset, off_t skip);
static char *code;
static size_t code_size;

static int find_code(struct dl_phdr_info *file, size_t size, void *data)
{
	for (int i = 0; i < file->dlpi_phnum; i++) {
		uintptr_t start = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;

		if (file->dlpi_phdr[i].p_type == PT_LOAD &&
		    (uintptr_t)read_call - start < file->dlpi_phdr[i].p_memsz) {
			code = (char *)(start - start % getpagesize());
			code_size = start % getpagesize() + file->dlpi_phdr[i].p_memsz;
		}
	}
	return 0;
}

static long call(const char *path)
{
	struct gpufile_error (*register_call)(void **handle, struct gpufile_descr *descr);
	static char buffer[SIZE];
	static void *handle;

	register_call = dlsym(library, "hipFileHandleRegister");
	if (register_call && !handle) {
		struct gpufile_descr descr = { .type = GPUFILE_FD, .fd = open(path, O_RDONLY) };

		register_call(&handle, &descr);
	}
	return read_call(handle, buffer, SIZE, 0, 0);
}

static long move_code(void)
{
	char *copy = mmap(NULL, code_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	madvise(copy, code_size, MADV_HUGEPAGE);
	memcpy(copy, code, code_size);
	return mprotect(copy, code_size, PROT_READ | PROT_EXEC) ||
	       mremap(copy, code_size, code_size, MREMAP_MAYMOVE | MREMAP_FIXED, code) != code;
}

static long unmap(const char *path)
{
	int fd = open(path, O_RDWR);
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED || close(fd))
		err(1, "%s", path);
	/* Unlike a fault on newer kernels, this holds the lock of the whole address space. */
	madvise(page, 1, MADV_POPULATE_WRITE);
	*page = 1;
	return munmap(page, 1);
}

static long obey(const char *line, const char *path)
{
	if (!strcmp(line, "call"))
		return call(path);
	if (!strcmp(line, "gpu"))
		return ((int (*)(unsigned int))dlsym(library, "hipInit"))(0);
	if (!strcmp(line, "huge"))
		return move_code();
	if (!strcmp(line, "drop"))
		return madvise(code, code_size, MADV_DONTNEED);
	if (!strncmp(line, "unmap ", strlen("unmap ")))
		return unmap(line + strlen("unmap "));
	exit(!!strcmp(line, "exit"));
}

int main(int argc, char **argv)
{
	char line[4096];
	FILE *commands;
	int answers;

	if (argc != 5)
		errx(2, "usage: caller LIBRARY FILE COMMANDS ANSWERS");
	library = dlopen(argv[1], RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	read_call = dlsym(library, "hipFileRead") ?: dlsym(library, "cuFileRead");
	dl_iterate_phdr(find_code, NULL);
	commands = fdopen(open(argv[3], O_RDWR), "r");
	answers = open(argv[4], O_RDWR);
	dprintf(answers, "%d\n", getpid());
	while (fscanf(commands, " %4095[^\n]", line) == 1)
		dprintf(answers, "%ld\n", obey(line, argv[2]));
	return 1;
}
