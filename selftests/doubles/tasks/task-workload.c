// SPDX-License-Identifier: GPL-2.0
/*
 * task-workload FILE [LIBHIPFILE]: processes and threads that do GPU I/O on
 * FILE, by peer-to-peer DMA or else through the library into host memory.
 *
 * Beside the commands in script.h, where a TALLY is successes, failures and bytes:
 *   read|write GPU SIZE [COUNT]       answers a TALLY
 *   submit read|write GPU SIZE COUNT  by AIO; answers how many the kernel took
 *   reap                              waits for all of them; answers a TALLY
 *   churn GPU OFFSET   copies blocks through the GPU until "stop"; answers a TALLY
 *                      and how many copies succeeded but differed
 *   crowd COUNT        starts threads that read a block and stay; answers a TALLY
 *   brood COUNT        forks children, one after another, that read a block and
 *                      exit; answers their IDs. With 0 it goes on until "stop"
 *   heir               forks a child that outlives this process, and that reads
 *                      a block and exits on SIGUSR1; answers its ID
 *   stop, undumpable, name HEX, exit STATUS
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workload/gpufile.h"
#include "../workload/memory.h"

#define BLOCK		4096
#define FIRST_GPU_BUS	3
#define MAX_QUEUED	64
#define STACK_SIZE	(64 * 1024)

struct tally {
	atomic_long ops, errors, bytes;
};

struct crowd {
	struct tally tally;
	void *buffer;
	sem_t done;
};

static int file;
static void *library, *handle;
static aio_context_t aio;
static long nr_queued;
static atomic_bool stopped;

/* Each command maps its own, since a child of fork() cannot use its parent's. */
static void *map_buffer(int gpu, size_t size)
{
	char path[64];
	void *buffer;
	int fd;

	if (library)
		return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/0000:%02x:00.0/p2pmem/allocate",
		 FIRST_GPU_BUS + gpu);
	fd = open(path, O_RDWR);
	/* Linux 6.12 offers a freed page before its count is reset, and then refuses to map it. */
	for (int tries = 0; tries < 1000; tries++, usleep(1000)) {
		buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (buffer != MAP_FAILED || errno != EINVAL)
			break;
	}
	close(fd);
	return buffer;
}

static void *must_map_buffer(int gpu, size_t size)
{
	void *buffer = map_buffer(gpu, size);

	if (buffer == MAP_FAILED)
		err(1, "memory of gpu%d", gpu);
	return buffer;
}

static bool note(struct tally *tally, ssize_t result)
{
	if (result < 0) {
		tally->errors++;
		return false;
	}
	tally->ops++;
	tally->bytes += result;
	return true;
}

static void answer_tally(const struct tally *tally)
{
	script_answer(tally->ops);
	script_answer(tally->errors);
	script_answer(tally->bytes);
}

static ssize_t transfer(bool write, void *buffer, size_t size, off_t offset)
{
	if (library)
		return CALL(library, ssize_t, write ? "hipFileWrite" : "hipFileRead", handle,
			    buffer, size, offset, 0L);
	return write ? pwrite(file, buffer, size, offset) : pread(file, buffer, size, offset);
}

static void transfer_many(const struct script_args *args)
{
	bool write = script_is(args, -1, "write");
	size_t size = args->number[1];
	void *buffer = must_map_buffer(args->number[0], size);
	struct tally tally = {};

	for (long left = args->number[2] ?: 1; left; left--)
		note(&tally, transfer(write, buffer, size, 0));
	munmap(buffer, size);
	answer_tally(&tally);
}

static void submit(const struct script_args *args)
{
	size_t size = args->number[2];
	void *buffer = must_map_buffer(args->number[1], size);
	struct iocb request = {
		.aio_lio_opcode = script_is(args, 0, "write") ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
		.aio_fildes = file,
		.aio_buf = (unsigned long)buffer,
		.aio_nbytes = size,
	}, *list = &request;
	long taken = 0;

	if (!aio && syscall(SYS_io_setup, MAX_QUEUED, &aio))
		err(1, "io_setup");
	while (taken < args->number[3] && syscall(SYS_io_submit, aio, 1, &list) == 1)
		taken++;
	nr_queued += taken;
	/* The requests have pinned its pages. */
	munmap(buffer, size);
	script_answer(taken);
}

static void reap(const struct script_args *args)
{
	struct tally tally = {};
	struct io_event event;

	for (; nr_queued; nr_queued--) {
		if (syscall(SYS_io_getevents, aio, 1, 1, &event, NULL) != 1)
			err(1, "io_getevents");
		note(&tally, event.res);
	}
	answer_tally(&tally);
}

/* The CPU never touches the GPU's memory, which may go away at any time. */
static bool copy_differs(struct tally *tally, void *buffer, off_t offset, long stamp)
{
	static __thread _Alignas(BLOCK) char sent[BLOCK], received[BLOCK];

	memset(sent, stamp, BLOCK);
	return pwrite(file, sent, BLOCK, offset) == BLOCK &&
	       note(tally, transfer(false, buffer, BLOCK, offset)) &&
	       note(tally, transfer(true, buffer, BLOCK, offset + BLOCK)) &&
	       pread(file, received, BLOCK, offset + BLOCK) == BLOCK &&
	       memcmp(sent, received, BLOCK);
}

static void churn(const struct script_args *args)
{
	struct tally tally = {};
	long wrong = 0;

	for (long stamp = 0; !stopped; stamp++) {
		void *buffer = map_buffer(args->number[0], BLOCK);

		if (buffer != MAP_FAILED) {
			wrong += copy_differs(&tally, buffer, args->number[1], stamp);
			munmap(buffer, BLOCK);
		}
		/* Leaves the emulated CPUs time for the fault. */
		usleep(2000);
	}
	answer_tally(&tally);
	script_answer(wrong);
}

static void *read_and_stay(void *data)
{
	struct crowd *crowd = data;

	note(&crowd->tally, transfer(false, crowd->buffer, BLOCK, 0));
	sem_post(&crowd->done);
	while (pause())
		;
	return NULL;
}

static void start_crowd(const struct script_args *args)
{
	struct crowd crowd = { .buffer = must_map_buffer(0, BLOCK) };
	pthread_attr_t attr;
	pthread_t thread;

	sem_init(&crowd.done, 0, 0);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (long i = 0; i < args->number[0]; i++) {
		if (pthread_create(&thread, &attr, read_and_stay, &crowd))
			errx(1, "cannot start a thread");
		sem_wait(&crowd.done);
	}
	answer_tally(&crowd.tally);
}

static void read_and_exit(void)
{
	_exit(transfer(false, must_map_buffer(0, BLOCK), BLOCK, 0) != BLOCK);
}

static void brood(const struct script_args *args)
{
	for (long i = 0; args->number[0] ? i < args->number[0] : !stopped; i++) {
		pid_t child = fork();
		int status;

		if (!child)
			read_and_exit();
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			errx(1, "a child failed");
		script_answer(child);
	}
}

static void heir(const struct script_args *args)
{
	sigset_t go;
	pid_t child;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	child = fork();
	if (!child) {
		close(STDOUT_FILENO);
		sigwaitinfo(&go, NULL);
		read_and_exit();
	}
	sigprocmask(SIG_UNBLOCK, &go, NULL);
	script_answer(child);
}

static void stop(const struct script_args *args)
{
	stopped = true;
}

static void make_undumpable(const struct script_args *args)
{
	prctl(PR_SET_DUMPABLE, 0);
}

static void set_name(const struct script_args *args)
{
	const char *hex = args->word[0];
	char name[16] = {};

	for (size_t i = 0; i < sizeof(name) - 1 && 2 * i < strlen(hex); i++)
		name[i] = strtol((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	prctl(PR_SET_NAME, name);
}

static void leave(const struct script_args *args)
{
	_exit(args->number[0]);
}

int main(int argc, char **argv)
{
	static const struct script_command commands[] = {
		{ "read", transfer_many }, { "write", transfer_many },
		{ "submit", submit }, { "reap", reap }, { "churn", churn },
		{ "crowd", start_crowd }, { "brood", brood }, { "heir", heir }, { "stop", stop },
		{ "undumpable", make_undumpable }, { "name", set_name }, { "exit", leave },
		{}
	};

	if (argc != 2 && argc != 3)
		errx(2, "usage: task-workload FILE [LIBHIPFILE]");
	file = open(argv[1], O_RDWR | O_DIRECT | O_CLOEXEC);
	if (file < 0)
		err(1, "%s", argv[1]);
	if (argc == 3) {
		struct gpufile_descr descr = { .type = GPUFILE_FD, .fd = file };

		library = must_load(argv[2]);
		if (CALL(library, struct gpufile_error, "hipFileHandleRegister", &handle,
			 &descr).err)
			errx(1, "hipFileHandleRegister failed");
	}
	script_run(commands, argv);
	return 0;
}
