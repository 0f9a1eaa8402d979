// SPDX-License-Identifier: GPL-2.0
/*
 * loader [OPTION]... FILE...: a job that loads files well or badly. It prints how long that took.
 *
 *   --by WAY         read, direct (O_DIRECT), map, or cufile (NVIDIA's, into GPU 0)
 *   --size KIB       of each read
 *   --stride KIB     from one read to the next, if that is more
 *   --threads N      in each rank
 *   --ranks N        processes, which share the reads out evenly
 *   --uneven         the first rank makes five times as many as each other
 *   --everything     each rank makes them all
 *   --passes N       over the files, which leave the page cache after each as if they were large
 *   --random         turn read-ahead off
 *   --upload         copy what was read into host memory on to the GPU
 *   --register WHEN  give cuFile the buffers: once, or for each read
 *   --compute MS     go on for so long without I/O
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../workload/gpufile.h"

#define PAGE	4096

struct file {
	int fd;
	off_t size;
	const char *pages;
	void *handle;
};

struct piece {
	const struct file *file;
	off_t offset;
};

static const char *way = "read", *registering = "never";
static long size = 1024, stride, threads = 1, ranks = 1, passes = 1, compute;
static int uneven, everything, scattered, upload;

static struct piece *pieces;
static long piece_count, first, share, taken;
static void *context;
static ssize_t (*gpu_read)(void *handle, void *buffer, size_t size, off_t offset, off_t into);

static bool by(const char *name)
{
	return !strcmp(way, name);
}

static void *symbol(const char *name)
{
	void *found = dlsym(RTLD_DEFAULT, name);

	if (!found)
		errx(1, "no %s", name);
	return found;
}

/* Both libraries return a code in the low half of a register. */
#define call(name, ...) do { \
	int code = ((int (*)())symbol(name))(__VA_ARGS__); \
	if (code) \
		errx(1, "%s gave %d", name, code); \
} while (0)

static void start_gpu(void)
{
	if (!dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL))
		errx(1, "%s", dlerror());
	call("cuInit", 0);
	call("cuDevicePrimaryCtxRetain", &context, 0);
	call("cuCtxSetCurrent", context);
}

static void start_library(void)
{
	if (!dlopen("libcufile.so.0", RTLD_LAZY | RTLD_GLOBAL))
		errx(1, "%s", dlerror());
	call("cuFileDriverOpen");
	gpu_read = symbol("cuFileRead");
}

static void add_file(const char *path)
{
	struct file *file = calloc(1, sizeof(*file));
	struct gpufile_descr descr = { .type = GPUFILE_FD };

	file->fd = open(path, O_RDONLY | (by("direct") || by("cufile") ? O_DIRECT : 0));
	if (file->fd < 0)
		err(1, "%s", path);
	file->size = lseek(file->fd, 0, SEEK_END);
	descr.fd = file->fd;
	if (by("cufile"))
		call("cuFileHandleRegister", &file->handle, &descr);
	if (by("map"))
		file->pages = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->fd, 0);
	if (scattered && by("map"))
		madvise((void *)file->pages, file->size, MADV_RANDOM);
	else if (scattered)
		posix_fadvise(file->fd, 0, 0, POSIX_FADV_RANDOM);
	pieces = reallocarray(pieces, piece_count + file->size / stride + 1, sizeof(*pieces));
	for (off_t offset = 0; offset < file->size; offset += stride)
		pieces[piece_count++] = (struct piece){ file, offset };
}

static void load(const struct piece *piece, void *buffer)
{
	const struct file *file = piece->file;
	ssize_t length = file->size - piece->offset < size ? file->size - piece->offset : size;
	bool each = !strcmp(registering, "each");

	if (each)
		call("cuFileBufRegister", buffer, size, 0);
	if (by("map"))
		memcpy(buffer, file->pages + piece->offset, length);
	else if (by("cufile") ? gpu_read(file->handle, buffer, length, piece->offset, 0) != length :
				pread(file->fd, buffer, length, piece->offset) != length)
		err(1, "a read has failed");
	if (each)
		call("cuFileBufDeregister", buffer);
}

static void *work(void *buffer)
{
	void *on_gpu;

	if (context)
		call("cuCtxSetCurrent", context);
	if (upload)
		call("cuMemAlloc_v2", &on_gpu, size);
	for (long at; (at = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED)) < passes * share;) {
		const struct piece *piece = &pieces[first + at % share];

		load(piece, buffer);
		if (upload)
			call("cuMemcpy", on_gpu, buffer, size);
		if (passes > 1 && by("read"))
			posix_fadvise(piece->file->fd, piece->offset, size, POSIX_FADV_DONTNEED);
	}
	return NULL;
}

static void *new_buffer(void)
{
	void *buffer;

	if (!by("cufile"))
		return aligned_alloc(PAGE, size);
	call("cuMemAlloc_v2", &buffer, size);
	if (!strcmp(registering, "once"))
		call("cuFileBufRegister", buffer, size, 0);
	return buffer;
}

static long first_of(long rank)
{
	long extra = uneven ? 4 : 0;

	return rank ? piece_count * (rank + extra) / (ranks + extra) : 0;
}

static void run_rank(long rank, char **paths)
{
	pthread_t ids[threads];
	void *buffers[threads];

	if (by("cufile") || upload)
		start_gpu();
	if (by("cufile"))
		start_library();
	while (*paths)
		add_file(*paths++);
	first = everything ? 0 : first_of(rank);
	share = everything ? piece_count : first_of(rank + 1) - first;
	for (long i = 0; i < threads; i++)
		buffers[i] = new_buffer();
	for (long i = 0; i < threads; i++)
		if (pthread_create(&ids[i], NULL, work, buffers[i]))
			errx(1, "no thread");
	for (long i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	usleep(1000 * compute);
}

static void parse(int argc, char **argv)
{
	static const struct option options[] = {
		{ "size", 1, NULL, 0 }, { "stride", 1, NULL, 0 }, { "threads", 1, NULL, 0 },
		{ "ranks", 1, NULL, 0 }, { "passes", 1, NULL, 0 }, { "compute", 1, NULL, 0 },
		{ "by", 1, NULL, 'b' }, { "register", 1, NULL, 'r' }, { "uneven", 0, &uneven, 1 },
		{ "everything", 0, &everything, 1 }, { "random", 0, &scattered, 1 },
		{ "upload", 0, &upload, 1 }, { }
	};
	long *numbers[] = { &size, &stride, &threads, &ranks, &passes, &compute };

	for (int index, option; (option = getopt_long(argc, argv, "", options, &index)) >= 0;) {
		if (option == '?')
			exit(2);
		if (option)
			*(option == 'b' ? &way : &registering) = optarg;
		else if (options[index].has_arg)
			*numbers[index] = atol(optarg);
	}
	size *= 1024;
	stride = stride * 1024 > size ? stride * 1024 : size;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double start = now();
	int status;

	parse(argc, argv);
	for (long rank = 1; rank < ranks; rank++) {
		if (fork())
			continue;
		run_rank(rank, argv + optind);
		return 0;
	}
	run_rank(0, argv + optind);
	while (wait(&status) > 0)
		if (status)
			return 1;
	printf("loaded in %.3f s\n", now() - start);
	return 0;
}
