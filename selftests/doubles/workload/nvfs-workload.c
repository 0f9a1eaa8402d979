// SPDX-License-Identifier: GPL-2.0
/*
 * Drives nvidia-fs by its ioctls. Beside the commands in script.h and memory.h,
 * where IO is read|write sync|async FD SHADOW SIZE [OFFSET]:
 *
 *   open PATH [buffered]   answers the descriptor
 *   map ADDRESS SIZE BUS [SHADOW_SIZE]   registers GPU memory, naming the GPU on BUS;
 *                          answers the driver's result and the shadow buffer
 *   unmap SHADOW
 *   io IO                  answers the driver's result
 *   queue IO               adds an entry to the next batch
 *   submit                 answers the driver's result
 *   wait SHADOW            waits for an asynchronous I/O; answers its result
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/types.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "memory.h"

#define NVFS_READ	_IOW('t', 2, int)
#define NVFS_MAP	_IOW('t', 3, int)
#define NVFS_WRITE	_IOW('t', 4, int)
#define NVFS_BATCH	_IOW('t', 8, int)

#define BLOCK		4096
#define MAX_ENTRIES	256
#define MAX_SHADOWS	1024

#define FLAG_SYNC	0x01
#define FLAG_WRITE	0x10

struct nvfs_io {
	__u64 shadow, offset, size, fence_value;
	__s64 result;
	__u64 inode;
	__u32 generation, major, minor;
	__u32 buffer_offset[2], unused;
	__s32 fd;
	__u8 flags;
};

/* The driver always copies the largest of its requests, and puts every result in io.result. */
union nvfs_request {
	struct {
		__u64 size, pci, shadow, address, fence;
		__u32 blocks;
	} map;
	struct {
		__u64 id, count;
		struct nvfs_io *entries;
	} batch;
	struct nvfs_io io;
	char largest[256];
};

struct fence {
	__u64 value;
	__s64 result;
};

static struct shadow {
	void *address;
	size_t size;
	struct fence *fence;
} shadows[MAX_SHADOWS];
static int nr_shadows, nvfs;

static struct nvfs_io queued[MAX_ENTRIES];
static unsigned int nr_queued;

static void open_file(const struct script_args *args)
{
	int fd = open(args->word[0], O_RDWR | (script_is(args, 1, "buffered") ? 0 : O_DIRECT));

	if (fd < 0)
		err(1, "%s", args->word[0]);
	script_answer(fd);
}

static void map(const struct script_args *args)
{
	struct shadow *shadow = &shadows[nr_shadows];
	union nvfs_request request = {};

	if (nr_shadows == MAX_SHADOWS)
		errx(2, "too many shadow buffers");
	shadow->size = args->number[3] ?: args->number[1];
	shadow->address = mmap(NULL, shadow->size, PROT_READ | PROT_WRITE, MAP_SHARED, nvfs, 0);
	shadow->fence = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
	if (shadow->address == MAP_FAILED || shadow->fence == MAP_FAILED)
		err(1, "mmap");

	request.map.address = args->number[0];
	request.map.size = args->number[1];
	request.map.pci = args->number[2] << 8;
	request.map.shadow = (uintptr_t)shadow->address;
	request.map.fence = (uintptr_t)shadow->fence;
	request.map.blocks = shadow->size / BLOCK;
	script_answer(ioctl(nvfs, NVFS_MAP, &request) ? request.io.result : 0);
	script_answer(nr_shadows++);
}

static void unmap(const struct script_args *args)
{
	munmap(shadows[args->number[0]].address, shadows[args->number[0]].size);
}

static struct nvfs_io describe(const struct script_args *args)
{
	struct shadow *shadow = &shadows[args->number[3]];
	struct stat st;
	dev_t device;

	if (fstat(args->number[2], &st))
		err(1, "fstat");
	device = S_ISBLK(st.st_mode) ? st.st_rdev : st.st_dev;
	shadow->fence->value = 0;
	return (struct nvfs_io){
		.shadow = (uintptr_t)shadow->address,
		.size = args->number[4],
		.offset = args->number[5],
		.fence_value = 1,
		.inode = st.st_ino,
		.major = major(device),
		.minor = minor(device),
		.fd = args->number[2],
		.flags = (script_is(args, 0, "write") ? FLAG_WRITE : 0) |
			 (script_is(args, 1, "sync") ? FLAG_SYNC : 0),
	};
}

static void transfer(const struct script_args *args)
{
	union nvfs_request request = { .io = describe(args) };

	ioctl(nvfs, request.io.flags & FLAG_WRITE ? NVFS_WRITE : NVFS_READ, &request);
	script_answer(request.io.result);
}

static void queue_entry(const struct script_args *args)
{
	if (nr_queued == MAX_ENTRIES)
		errx(2, "too many entries");
	queued[nr_queued++] = describe(args);
}

static void submit_batch(const struct script_args *args)
{
	union nvfs_request request = { .batch = { 1, nr_queued, queued } };

	ioctl(nvfs, NVFS_BATCH, &request);
	script_answer(request.io.result);
	nr_queued = 0;
}

static void wait_fence(const struct script_args *args)
{
	struct fence *fence = shadows[args->number[0]].fence;

	while (!__atomic_load_n(&fence->value, __ATOMIC_ACQUIRE))
		usleep(1000);
	script_answer(fence->result);
}

int main(int argc, char **argv)
{
	static const struct script_command commands[] = {
		{ "open", open_file }, { "map", map }, { "unmap", unmap }, { "io", transfer },
		{ "queue", queue_entry }, { "submit", submit_batch }, { "wait", wait_fence },
		{}
	};

	nvfs = open("/dev/nvidia-fs0", O_RDWR | O_CLOEXEC);
	if (nvfs < 0)
		err(1, "/dev/nvidia-fs0");
	memory_init(NULL);
	script_run(commands, argv);
	return 0;
}
