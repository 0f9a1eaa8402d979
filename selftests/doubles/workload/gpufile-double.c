// SPDX-License-Identifier: GPL-2.0
/*
 * The entry points of a cuFile or hipFile double; VENDOR is their prefix.
 * Batch entries and stream-ordered calls run on other threads, as in hipFile.
 *
 * With DOUBLE_OVERSTATES in the environment, results claim far too many bytes.
 * With DOUBLE_RDMA, transfers succeed without a system call, as by RDMA in user space.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpufile-double.h"

#define PASTE(a, b)	a##b
#define JOIN(a, b)	PASTE(a, b)
#define API(name)	JOIN(VENDOR, name)
#define STATUS(code)	((struct gpufile_error){ .err = (code) })

#define MAX_BATCH	128

struct job {
	struct gpufile_params params;
	struct batch *batch;
};

struct batch {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned int capacity, running, finished;
	struct gpufile_event events[MAX_BATCH];
};

struct stream_call {
	struct gpufile_params params;
	ssize_t *result;
};

static void *registered_buffers;
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;

ssize_t gpufile_transfer(int fd, bool write, void *memory, size_t size, off_t offset)
{
	ssize_t done = write ? pwrite(fd, memory, size, offset) : pread(fd, memory, size, offset);

	return done < 0 ? -errno : done;
}

ssize_t gpufile_result(ssize_t result)
{
	if (result >= 0 || result <= -GPUFILE_INVALID_VALUE)
		return result;
	errno = -result;
	return -1;
}

static ssize_t run(void *handle, bool write, char *buffer, size_t size, off_t offset, off_t skip)
{
	struct gpufile_io io = { handle, write, buffer + skip, size, offset };

	if (!handle)
		return -GPUFILE_HANDLE_NOT_REGISTERED;
	if (offset < 0 || skip < 0)
		return -GPUFILE_INVALID_VALUE;
	if (getenv("DOUBLE_RDMA"))
		return size;
	return gpufile_run(&io) * (getenv("DOUBLE_OVERSTATES") ? 1000000 : 1);
}

static ssize_t run_params(const struct gpufile_params *p)
{
	return run(p->handle, p->write, p->buffer, p->size, p->offset, p->buffer_offset);
}

static void run_detached(void *(*function)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, data))
		abort();
	pthread_detach(thread);
}

static void *must_allocate(size_t size)
{
	return calloc(1, size) ?: (abort(), NULL);
}

EXPORT struct gpufile_error API(DriverOpen)(void)
{
	return STATUS(0);
}

EXPORT struct gpufile_error API(HandleRegister)(void **handle, struct gpufile_descr *descr)
{
	int flags = fcntl(descr->fd, F_GETFL);
	struct gpufile *file;
	char path[32];

	if ((descr->type != GPUFILE_FD && descr->type != GPUFILE_USER_SPACE_FS) || flags < 0)
		return STATUS(GPUFILE_INVALID_VALUE);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", descr->fd);
	file = must_allocate(sizeof(*file));
	/* hipFile goes on using a program's direct file, whatever becomes of its flags. */
	file->direct_fd = flags & O_DIRECT ? fcntl(descr->fd, F_DUPFD_CLOEXEC, 0) :
					     open(path, flags | O_DIRECT | O_CLOEXEC);
	file->buffered_fd = open(path, (flags & ~O_DIRECT) | O_CLOEXEC);
	*handle = file;
	return STATUS(0);
}

EXPORT void API(HandleDeregister)(void *handle)
{
	struct gpufile *file = handle;

	close(file->direct_fd);
	close(file->buffered_fd);
	free(file);
}

static int compare_addresses(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

EXPORT struct gpufile_error API(BufRegister)(const void *buffer, size_t size, int flags)
{
	bool known;

	pthread_mutex_lock(&buffers_lock);
	known = tfind(buffer, &registered_buffers, compare_addresses);
	tsearch(buffer, &registered_buffers, compare_addresses);
	pthread_mutex_unlock(&buffers_lock);
	return STATUS(known ? GPUFILE_ALREADY_REGISTERED : 0);
}

EXPORT struct gpufile_error API(BufDeregister)(const void *buffer)
{
	bool known;

	pthread_mutex_lock(&buffers_lock);
	known = tdelete(buffer, &registered_buffers, compare_addresses);
	pthread_mutex_unlock(&buffers_lock);
	return STATUS(known ? 0 : GPUFILE_NOT_REGISTERED);
}

EXPORT ssize_t API(Read)(void *handle, void *buffer, size_t size, off_t offset, off_t skip)
{
	return gpufile_result(run(handle, false, buffer, size, offset, skip));
}

EXPORT ssize_t API(Write)(void *handle, void *buffer, size_t size, off_t offset, off_t skip)
{
	return gpufile_result(run(handle, true, buffer, size, offset, skip));
}

EXPORT struct gpufile_error API(BatchIOSetUp)(struct batch **batch, unsigned int capacity)
{
	if (!capacity || capacity > MAX_BATCH)
		return STATUS(GPUFILE_INVALID_VALUE);
	*batch = must_allocate(sizeof(**batch));
	pthread_mutex_init(&(*batch)->lock, NULL);
	pthread_cond_init(&(*batch)->changed, NULL);
	(*batch)->capacity = capacity;
	return STATUS(0);
}

/* Some revisions of hipFile run a batch entry through the public calls. */
static ssize_t run_entry_params(const struct gpufile_params *p)
{
	ssize_t result;

	if (!getenv("DOUBLE_BATCH_REENTERS"))
		return run_params(p);
	result = (p->write ? API(Write) : API(Read))(p->handle, p->buffer, p->size, p->offset,
						     p->buffer_offset);
	return result == -1 ? -errno : result;
}

static void *run_entry(void *data)
{
	struct job *entry = data;
	struct batch *batch = entry->batch;
	ssize_t result = run_entry_params(&entry->params);

	pthread_mutex_lock(&batch->lock);
	batch->events[batch->finished++] = (struct gpufile_event){
		entry->params.cookie, result < 0 ? GPUFILE_FAILED : GPUFILE_COMPLETE, result
	};
	batch->running--;
	pthread_cond_broadcast(&batch->changed);
	pthread_mutex_unlock(&batch->lock);
	free(entry);
	return NULL;
}

EXPORT struct gpufile_error API(BatchIOSubmit)(struct batch *batch, unsigned int count,
					       struct gpufile_params *params, unsigned int flags)
{
	bool fits;

	pthread_mutex_lock(&batch->lock);
	fits = count <= batch->capacity - batch->running - batch->finished;
	for (unsigned int i = 0; fits && i < count; i++, batch->running++) {
		struct job *entry = must_allocate(sizeof(*entry));

		*entry = (struct job){ params[i], batch };
		run_detached(run_entry, entry);
	}
	pthread_mutex_unlock(&batch->lock);
	return STATUS(fits ? 0 : GPUFILE_INVALID_VALUE);
}

/* Hands out the newest events first and ignores the timeout. */
EXPORT struct gpufile_error API(BatchIOGetStatus)(struct batch *batch, unsigned int min,
						  unsigned int *count, struct gpufile_event *events)
{
	unsigned int room = *count;

	pthread_mutex_lock(&batch->lock);
	while (batch->running && batch->finished < min)
		pthread_cond_wait(&batch->changed, &batch->lock);
	for (*count = 0; *count < room && batch->finished; ++*count)
		events[*count] = batch->events[--batch->finished];
	pthread_mutex_unlock(&batch->lock);
	return STATUS(0);
}

/* Every entry starts at once, so none is left to cancel. */
EXPORT struct gpufile_error API(BatchIOCancel)(struct batch *batch)
{
	return STATUS(batch ? 0 : GPUFILE_INVALID_VALUE);
}

EXPORT void API(BatchIODestroy)(struct batch *batch)
{
	pthread_mutex_lock(&batch->lock);
	while (batch->running)
		pthread_cond_wait(&batch->changed, &batch->lock);
	pthread_mutex_unlock(&batch->lock);
	free(batch);
}

static void *run_stream_call(void *data)
{
	struct stream_call *call = data;

	__atomic_store_n(call->result, run_params(&call->params), __ATOMIC_RELEASE);
	free(call);
	return NULL;
}

static struct gpufile_error enqueue(struct gpufile_params params, ssize_t *result)
{
	struct stream_call *call = must_allocate(sizeof(*call));

	*call = (struct stream_call){ params, result };
	run_detached(run_stream_call, call);
	return STATUS(0);
}

EXPORT struct gpufile_error API(ReadAsync)(void *handle, void *buffer, size_t *size, off_t *offset,
					   off_t *skip, ssize_t *result)
{
	struct gpufile_params params = { 0, buffer, *offset, *skip, *size, handle, false, NULL };

	return enqueue(params, result);
}

EXPORT struct gpufile_error API(WriteAsync)(void *handle, void *buffer, size_t *size, off_t *offset,
					    off_t *skip, ssize_t *result)
{
	struct gpufile_params params = { 0, buffer, *offset, *skip, *size, handle, true, NULL };

	return enqueue(params, result);
}
