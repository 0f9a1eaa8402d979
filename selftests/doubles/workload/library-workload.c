// SPDX-License-Identifier: GPL-2.0
/*
 * Drives libcufile or libhipfile, loaded by dlopen(). Beside the commands in
 * script.h, memory.h and files.h, where IO is HANDLE BUFFER SIZE [OFFSET [BUFFER_OFFSET]]:
 *
 *   dlopen LIBRARY             for a program that was given "later" for its library, on CUDA
 *   descriptors N              open N more
 *   open PATH [buffered|append|user-space]   answers the error code and the handle
 *   clear-direct               take O_DIRECT from the file that was opened last
 *   close HANDLE
 *   register BUFFER SIZE       answers the error code, as all below do unless noted
 *   deregister BUFFER
 *   read IO, write IO          answers the result and, for -1, errno
 *   sweep PREFIX COUNT BUFFER SIZE   make, read and remove so many files; answers the bytes read
 *   depths COUNT FD IO         at so many depths of the stack, a read and then the program's own
 *                              pread of SIZE from FD; answers the bytes of each kind
 *   readv IO [SECOND], writev IO [SECOND]   as read, in two halves; SECOND is the second's buffer
 *   read-async IO, write-async IO   waits; answers the error code and the result
 *   read-later IO              the same, but the offset is 0 until the call has returned
 *   setup CAPACITY             answers the error code and the batch
 *   queue read|write COOKIE IO adds an entry to the next batch
 *   submit BATCH
 *   reap BATCH COUNT           answers cookie, status and result of COUNT events
 *   poll BATCH                 answers how many events are there at once
 *   cancel BATCH, destroy BATCH
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "files.h"
#include "gpufile.h"
#include "memory.h"

#define MAX_ENTRIES	256

#define API(type, name, ...)	CALL(library, type, prefixed(name), __VA_ARGS__)
#define ERROR_OF(name, ...)	API(struct gpufile_error, name, __VA_ARGS__).err

static void *library;
static const char *prefix;
static int last_fd = -1;

static struct gpufile_params queued[MAX_ENTRIES];
static unsigned int nr_queued;

static const char *prefixed(const char *name)
{
	static __thread char symbol[64];

	snprintf(symbol, sizeof(symbol), "%s%s", prefix, name);
	return symbol;
}

static void open_file(const struct script_args *args)
{
	struct gpufile_descr descr = { .type = GPUFILE_FD };
	void *handle = NULL;

	if (script_is(args, 1, "user-space"))
		descr.type = GPUFILE_USER_SPACE_FS;
	descr.fd = open(args->word[0], O_RDWR | (script_is(args, 1, "buffered") ? 0 : O_DIRECT) |
				       (script_is(args, 1, "append") ? O_APPEND : 0));
	last_fd = descr.fd;
	script_answer(ERROR_OF("HandleRegister", &handle, &descr));
	script_answer((long)handle);
}

static void clear_direct(const struct script_args *args)
{
	if (fcntl(last_fd, F_SETFL, fcntl(last_fd, F_GETFL) & ~O_DIRECT))
		err(1, "F_SETFL");
}

static void close_file(const struct script_args *args)
{
	API(void, "HandleDeregister", args->number[0]);
}

static void register_buffer(const struct script_args *args)
{
	script_answer(ERROR_OF("BufRegister", args->number[0], args->number[1], 0));
}

static void deregister_buffer(const struct script_args *args)
{
	script_answer(ERROR_OF("BufDeregister", args->number[0]));
}

static void answer_result(ssize_t result)
{
	int error = errno;

	script_answer(result);
	if (result == -1)
		script_answer(error);
}

static void transfer(const struct script_args *args)
{
	const char *name = script_is(args, -1, "read") ? "Read" : "Write";
	const long *n = args->number;

	answer_result(API(ssize_t, name, n[0], n[1], n[2], n[3], n[4]));
}

static void sweep(const struct script_args *args)
{
	const long *n = args->number;
	char path[PATH_MAX];
	long total = 0;
	void *handle;

	for (long i = 0; i < n[1]; i++) {
		struct gpufile_descr descr = { .type = GPUFILE_FD };

		snprintf(path, sizeof(path), "%s%ld", args->word[0], i);
		descr.fd = open(path, O_RDWR | O_CREAT, 0600);
		if (ftruncate(descr.fd, n[3]) || ERROR_OF("HandleRegister", &handle, &descr))
			err(1, "%s", path);
		total += API(ssize_t, "Read", handle, n[2], n[3], 0L, 0L);
		API(void, "HandleDeregister", handle);
		close(descr.fd);
		unlink(path);
	}
	script_answer(total);
}

/* The library's call has just left its return addresses where this one's frames will lie. */
static __attribute__((noipa)) ssize_t pread_below(size_t depth, int fd, void *to, size_t size)
{
	void *unwritten = alloca(depth);
	ssize_t done = pread(fd, to, size, 0);

	asm volatile("" : : "r"(unwritten) : "memory");
	return done;
}

static void read_at_depths(const struct script_args *args)
{
	ssize_t (*read)() = must_find(library, prefixed("Read"));
	const long *n = args->number;
	long theirs = 0, own = 0;
	void *host = malloc(n[4]);

	for (long i = 0; i < n[0]; i++) {
		theirs += read(n[2], n[3], n[4], 0L, 0L);
		own += pread_below(16 * i, n[1], host, n[4]);
	}
	free(host);
	script_answer(theirs);
	script_answer(own);
}

static void transfer_vector(const struct script_args *args)
{
	const char *name = script_is(args, -1, "readv") ? "Readv" : "Writev";
	const long *n = args->number;
	char *buffer = (char *)n[1] + n[4];
	struct iovec iov[] = {
		{ buffer, n[2] / 2 }, { (char *)n[5] ?: buffer + n[2] / 2, n[2] - n[2] / 2 }
	};

	answer_result(API(ssize_t, name, n[0], iov, 2L, n[3], 0));
}

static void pass_gate(void *gate)
{
	sem_wait(gate);
}

static void transfer_async(const struct script_args *args)
{
	const char *name = script_is(args, -1, "write-async") ? "WriteAsync" : "ReadAsync";
	bool later = script_is(args, -1, "read-later");
	const long *n = args->number;
	void *stream = memory_stream((void *)n[1]);
	long offset = later ? 0 : n[3];
	ssize_t result = SSIZE_MAX;
	sem_t gate;
	int error;

	sem_init(&gate, 0, 0);
	if (later)
		memory_stream_call(stream, pass_gate, &gate);
	error = ERROR_OF(name, n[0], n[1], &n[2], &offset, &n[4], &result, stream);
	offset = n[3];
	sem_post(&gate);
	memory_stream_wait(stream);
	/* The libraries' doubles take no notice of the stream. */
	while (!error && __atomic_load_n(&result, __ATOMIC_ACQUIRE) == SSIZE_MAX)
		usleep(1000);
	script_answer(error);
	script_answer(error ? 0 : result);
}

static void set_up_batch(const struct script_args *args)
{
	void *batch = NULL;

	script_answer(ERROR_OF("BatchIOSetUp", &batch, args->number[0]));
	script_answer((long)batch);
}

static void queue_entry(const struct script_args *args)
{
	const long *n = args->number;

	if (nr_queued == MAX_ENTRIES)
		errx(2, "too many entries");
	queued[nr_queued++] = (struct gpufile_params){
		.mode = GPUFILE_BATCH, .write = script_is(args, 0, "write"), .cookie = (void *)n[1],
		.handle = (void *)n[2], .buffer = (void *)n[3], .size = n[4], .offset = n[5],
		.buffer_offset = n[6],
	};
}

static void submit_batch(const struct script_args *args)
{
	script_answer(ERROR_OF("BatchIOSubmit", args->number[0], nr_queued, queued, 0));
	nr_queued = 0;
}

static void poll_batch(const struct script_args *args)
{
	struct timespec timeout = {};
	struct gpufile_event event;
	unsigned int count = 1;

	if (ERROR_OF("BatchIOGetStatus", args->number[0], 0, &count, &event, &timeout))
		errx(1, "BatchIOGetStatus failed");
	script_answer(count);
}

static void reap_batch(const struct script_args *args)
{
	struct gpufile_event events[MAX_ENTRIES];
	unsigned int count;

	for (long left = args->number[1]; left > 0; left -= count) {
		struct timespec timeout = { .tv_sec = 1 };

		count = left;
		if (ERROR_OF("BatchIOGetStatus", args->number[0], 1, &count, events, &timeout))
			errx(1, "BatchIOGetStatus failed");
		for (unsigned int i = 0; i < count; i++) {
			script_answer((long)events[i].cookie);
			script_answer(events[i].status);
			script_answer(events[i].result);
		}
	}
}

static void cancel_batch(const struct script_args *args)
{
	script_answer(ERROR_OF("BatchIOCancel", args->number[0]));
}

static void destroy_batch(const struct script_args *args)
{
	API(void, "BatchIODestroy", args->number[0]);
}

static void open_descriptors(const struct script_args *args)
{
	struct rlimit limit = { args->number[0] + 1024, args->number[0] + 1024 };

	setrlimit(RLIMIT_NOFILE, &limit);
	for (long i = 0; i < args->number[0]; i++)
		if (dup(STDERR_FILENO) < 0)
			err(1, "dup");
}

static void load_library(const char *path)
{
	library = must_load(path);
	prefix = dlsym(library, "hipFileRead") ? "hipFile" : "cuFile";
}

static void open_driver(void)
{
	int error = ERROR_OF("DriverOpen", 0);

	if (error)
		errx(1, "%sDriverOpen: error %d", prefix, error);
}

static void load_later(const struct script_args *args)
{
	load_library(args->word[0]);
	open_driver();
}

int main(int argc, char **argv)
{
	static const struct script_command commands[] = {
		{ "open", open_file }, { "clear-direct", clear_direct }, { "close", close_file },
		{ "register", register_buffer }, { "deregister", deregister_buffer },
		{ "read", transfer }, { "write", transfer }, { "sweep", sweep },
		{ "readv", transfer_vector }, { "writev", transfer_vector },
		{ "read-async", transfer_async }, { "write-async", transfer_async },
		{ "read-later", transfer_async },
		{ "setup", set_up_batch }, { "queue", queue_entry }, { "submit", submit_batch },
		{ "reap", reap_batch }, { "cancel", cancel_batch }, { "destroy", destroy_batch },
		{ "dlopen", load_later }, { "descriptors", open_descriptors },
		{ "depths", read_at_depths }, { "poll", poll_batch }, {}
	};

	if (argc != 2)
		errx(2, "usage: library-workload LIBRARY");
	if (strcmp(argv[1], "later"))
		load_library(argv[1]);
	memory_init(library && dlsym(library, "hipInit") ? library : NULL);
	if (library)
		open_driver();
	script_offer(file_commands);
	script_run(commands, argv);
	return 0;
}
