// SPDX-License-Identifier: GPL-2.0
/*
 * The streams of the libcuda double. Each does its work in order, on a thread of
 * its own, as the real one calls host functions. A copy on an idle stream is done
 * at once. A process has one default stream, and no stream waits for another.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "cuda.h"

#define ERROR_NOT_READY		600
#define ERROR_NOT_SUPPORTED	801

/* NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD */
#define LAST_DEFAULT_STREAM	2

enum { WAIT_AT_LEAST, WAIT_EQUAL };

struct work {
	STAILQ_ENTRY(work) node;
	void (*run)(const struct work *work);
	void (*function)(void *data);
	void *to;
	const void *from;
	size_t size;
	uint32_t value;
	unsigned int flags;
};

/* Work stays in the queue while it runs. */
struct stream {
	STAILQ_HEAD(, work) queue;
	void *context;
	bool has_thread;
};

static struct stream default_stream = { .queue = STAILQ_HEAD_INITIALIZER(default_stream.queue) };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static struct stream *resolve(struct stream *stream)
{
	return (uintptr_t)stream <= LAST_DEFAULT_STREAM ? &default_stream : stream;
}

static void *serve(void *data)
{
	struct stream *stream = data;
	struct work *work;

	pthread_mutex_lock(&lock);
	for (;;) {
		while (!(work = STAILQ_FIRST(&stream->queue)))
			pthread_cond_wait(&changed, &lock);
		pthread_mutex_unlock(&lock);
		work->run(work);
		pthread_mutex_lock(&lock);
		STAILQ_REMOVE_HEAD(&stream->queue, node);
		free(work);
		pthread_cond_broadcast(&changed);
	}
	return NULL;
}

static int enqueue(struct stream *stream, struct work work)
{
	struct work *copy = malloc(sizeof(*copy));
	pthread_t thread;

	if (!copy)
		abort();
	*copy = work;
	stream = resolve(stream);
	pthread_mutex_lock(&lock);
	if (!stream->has_thread && pthread_create(&thread, NULL, serve, stream))
		abort();
	stream->has_thread = true;
	STAILQ_INSERT_TAIL(&stream->queue, copy, node);
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	return 0;
}

int cuStreamCreate(struct stream **created)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream)
		abort();
	STAILQ_INIT(&stream->queue);
	*created = stream;
	return cuCtxGetCurrent(&stream->context);
}

int cuStreamCreateWithPriority(struct stream **created)
{
	return cuStreamCreate(created);
}

int cuStreamGetCtx(struct stream *stream, void **context)
{
	*context = resolve(stream)->context;
	return *context ? 0 : cuCtxGetCurrent(context);
}

int cuStreamGetId(struct stream *stream, uint64_t *id)
{
	*id = (uintptr_t)resolve(stream);
	return 0;
}

int cuStreamIsCapturing(struct stream *stream, int *status)
{
	*status = 0;
	return 0;
}

int cuStreamQuery(struct stream *stream)
{
	bool idle;

	pthread_mutex_lock(&lock);
	idle = STAILQ_EMPTY(&resolve(stream)->queue);
	pthread_mutex_unlock(&lock);
	return idle ? 0 : ERROR_NOT_READY;
}

int cuStreamSynchronize(struct stream *stream)
{
	pthread_mutex_lock(&lock);
	while (!STAILQ_EMPTY(&resolve(stream)->queue))
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
	return 0;
}

static void run_function(const struct work *work)
{
	work->function(work->to);
}

int cuLaunchHostFunc(struct stream *stream, void (*function)(void *), void *data)
{
	return enqueue(stream, (struct work){ .run = run_function, .function = function,
					      .to = data });
}

static void run_copy(const struct work *work)
{
	cuMemcpy(work->to, work->from, work->size);
}

int cuMemcpyAsync(void *to, const void *from, size_t size, struct stream *stream)
{
	if (!cuStreamQuery(stream))
		return cuMemcpy(to, from, size);
	return enqueue(stream, (struct work){ .run = run_copy, .to = to, .from = from,
					      .size = size });
}

int cuMemcpyPeerAsync(void *to, void *to_context, const void *from, void *from_context, size_t size,
		      struct stream *stream)
{
	return cuMemcpyAsync(to, from, size, stream);
}

static void run_fill(const struct work *work)
{
	cuMemsetD8_v2(work->to, work->value, work->size);
}

int cuMemsetD8Async(void *to, unsigned char value, size_t size, struct stream *stream)
{
	if (!cuStreamQuery(stream))
		return cuMemsetD8_v2(to, value, size);
	return enqueue(stream, (struct work){ .run = run_fill, .to = to, .value = value,
					      .size = size });
}

static void run_store(const struct work *work)
{
	cuMemcpy(work->to, &work->value, sizeof(work->value));
}

int cuStreamWriteValue32(struct stream *stream, void *to, uint32_t value)
{
	return enqueue(stream, (struct work){ .run = run_store, .to = to, .value = value });
}

static void run_wait(const struct work *work)
{
	uint32_t now;

	for (;; usleep(1000)) {
		cuMemcpy(&now, work->from, sizeof(now));
		if (now == work->value ||
		    (work->flags == WAIT_AT_LEAST && (int32_t)(now - work->value) > 0))
			return;
	}
}

int cuStreamWaitValue32(struct stream *stream, const void *from, uint32_t value, unsigned int flags)
{
	if (flags > WAIT_EQUAL)
		return ERROR_NOT_SUPPORTED;
	return enqueue(stream, (struct work){ .run = run_wait, .from = from, .value = value,
					      .flags = flags });
}

ALIAS(cuMemcpyDtoDAsync_v2, cuMemcpyAsync);
ALIAS(cuMemcpyDtoHAsync_v2, cuMemcpyAsync);
ALIAS(cuMemcpyHtoDAsync_v2, cuMemcpyAsync);
ALIAS(cuStreamWaitValue32_v2, cuStreamWaitValue32);
ALIAS(cuStreamWriteValue32_v2, cuStreamWriteValue32);
