// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory.h"

#define RUNTIME(cuda_name, hip_name, ...)			\
({								\
	const char *name = is_hip ? (hip_name) : (cuda_name);	\
								\
	check(name, CALL(runtime, int, name, __VA_ARGS__));	\
})
#define CUDA(name, ...)	check(#name, CALL(runtime, int, #name, __VA_ARGS__))

#define CUDA_POINTER_CONTEXT	1

static void *runtime;
static bool is_hip;

void *must_load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());
	return library;
}

void *must_find(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static void check(const char *what, int error)
{
	if (error)
		errx(1, "%s: error %d", what, error);
}

static void *cuda_context(int gpu)
{
	void *context;

	CUDA(cuDevicePrimaryCtxRetain, &context, gpu);
	return context;
}

static void select_gpu(int gpu)
{
	if (is_hip)
		check("hipSetDevice", CALL(runtime, int, "hipSetDevice", gpu));
	else
		CUDA(cuCtxSetCurrent, cuda_context(gpu));
}

static void memory_alloc(const struct script_args *args)
{
	size_t size = args->number[1];
	void *address;

	select_gpu(args->number[0]);
	if (script_is(args, 0, "host"))
		address = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
	else if (script_is(args, 0, "pinned"))
		RUNTIME("cuMemHostAlloc", "hipHostMalloc", &address, size, 0);
	else
		RUNTIME("cuMemAlloc_v2", "hipMalloc", &address, size);
	script_answer((long)address);
}

static void memory_free(const struct script_args *args)
{
	RUNTIME("cuMemFree_v2", "hipFree", args->number[0]);
}

static void memory_peer(const struct script_args *args)
{
	select_gpu(args->number[0]);
	CUDA(cuCtxEnablePeerAccess, cuda_context(args->number[1]), 0);
}

void *memory_stream(void *buffer)
{
	static __thread void *stream, *its_context;
	void *context;

	if (is_hip)
		return NULL;
	if (CALL(runtime, int, "cuPointerGetAttribute", &context, CUDA_POINTER_CONTEXT, buffer))
		context = cuda_context(0);
	CUDA(cuCtxSetCurrent, context);
	if (context != its_context)
		CUDA(cuStreamCreate, &stream, 0);
	its_context = context;
	return stream;
}

void memory_stream_call(void *stream, void (*function)(void *data), void *data)
{
	if (stream)
		CUDA(cuLaunchHostFunc, stream, function, data);
}

void memory_stream_wait(void *stream)
{
	if (stream)
		CUDA(cuStreamSynchronize, stream);
}

static void copy_file(const struct script_args *args, bool to_file)
{
	int fd = open(args->word[2], O_RDWR | O_CREAT, 0644);
	void *buffer = (void *)args->number[0], *file;
	size_t size = args->number[1];

	file = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED || (to_file && ftruncate(fd, size)))
		err(1, "%s", args->word[2]);
	RUNTIME("cuMemcpy", "hipMemcpy", to_file ? file : buffer, to_file ? buffer : file, size);
	munmap(file, size);
	close(fd);
}

static void memory_load(const struct script_args *args)
{
	copy_file(args, false);
}

static void memory_pread(const struct script_args *args)
{
	int fd = open(args->word[2], O_RDONLY);
	size_t size = args->number[1];
	void *staging = malloc(size);

	script_answer(pread(fd, staging, size, 0));
	RUNTIME("cuMemcpy", "hipMemcpy", (void *)args->number[0], staging, size);
	free(staging);
	close(fd);
}

static void memory_dump(const struct script_args *args)
{
	copy_file(args, true);
}

void memory_init(void *hip)
{
	static const struct script_command commands[] = {
		{ "alloc", memory_alloc }, { "free", memory_free }, { "peer", memory_peer },
		{ "load", memory_load }, { "dump", memory_dump },
		{ "pread", memory_pread }, {}
	};

	script_offer(commands);
	is_hip = hip;
	runtime = hip ?: must_load("libcuda.so.1");
	RUNTIME("cuInit", "hipInit", 0);
	select_gpu(0);
}
