/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A workload's buffers, from either vendor's runtime, and its commands for them:
 *   alloc GPU|host|pinned SIZE  answers the buffer's address
 *   free ADDRESS                for GPU memory
 *   peer GPU OWNER              let GPU map all of OWNER's memory (NVIDIA)
 *   load ADDRESS SIZE PATH      fill a buffer from a mapping of a file, without a library
 *   dump ADDRESS SIZE PATH      the reverse
 *   pread ADDRESS SIZE PATH     fill it by pread and a copy; answers the bytes
 */
#ifndef MEMORY_H
#define MEMORY_H

#include "script.h"

/* Calls a function of a library from dlopen(), whose result has the given type. */
#define CALL(library, type, name, ...)			\
({							\
	void *called = must_find(library, name);	\
							\
	((typeof(type) (*)())called)(__VA_ARGS__);	\
})

void *must_load(const char *path);
void *must_find(void *library, const char *name);

/**
 * memory_init() - choose the runtime, and offer the commands above
 * @hip: the library that holds HIP's calls, or NULL for CUDA
 */
void memory_init(void *hip);

/* This thread's stream on the GPU of @buffer. It is NULL with HIP, and the next two do nothing. */
void *memory_stream(void *buffer);
void memory_stream_call(void *stream, void (*function)(void *data), void *data);
void memory_stream_wait(void *stream);

#endif
