// SPDX-License-Identifier: GPL-2.0
/*
 * bench-io DISK [MEMORY]: times 4 KiB direct reads into a mapping of the file MEMORY, or into
 * host memory. Beside the commands in script.h:
 *
 *   reads          answers the time of a read, and how many it made
 *   paced          the same, with a pause before each read that is not in its time
 *   alternate FILE [DISK]
 *                  the same, with every other read into a mapping of FILE, and from that DISK
 *   threads N      start N readers, each of which reads once and then waits
 *   processes N    the same, as processes
 *   turns          let each reader in turn time its reads; answers as "reads" does
 *   open-gpu       become a GPU program
 *   map FILE       map it as a library is mapped
 *   forks          answers the time to fork a child that exits at once, and to reap it
 *   brief thread|process|program
 *                  answers the mean life of 1000 tasks in a row: a thread that reads once, a child
 *                  that exits at once, or one that runs /tmp/true
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../doubles/workload/script.h"
#include "samples.h"

#define BLOCK		4096
#define BATCH		16
#define SAMPLES		400
#define PAUSE_US	200
#define BRIEF_TASKS	1000
#define MAX_READERS	10000
#define STACK_SIZE	(64 * 1024)

static struct {
	sem_t done;
	sem_t turn[MAX_READERS];
	long time[MAX_READERS];
} *shared;
static int nr_readers;
static int disk, odd_disk, memory = -1;

static int must_open(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

/* A child does not inherit a mapping of P2P memory, so every reader makes its own. */
static void *map_buffer(int fd)
{
	void *buffer = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE,
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (buffer == MAP_FAILED)
		err(1, "mmap");
	return buffer;
}

static long time_reads(void *even, void *odd, int count)
{
	long start = now();

	for (int i = 0; i < count; i++)
		if (pread(i % 2 ? odd_disk : disk, i % 2 ? odd : even, BLOCK, 0) != BLOCK)
			err(1, "read");
	return now() - start;
}

static void answer_batches(long *times, int count)
{
	script_answer((typical(times, count) + BATCH / 2) / BATCH);
	script_answer((long)count * BATCH);
}

static void sample_reads(void *even, void *odd)
{
	long times[SAMPLES];

	for (int i = 0; i < SAMPLES; i++)
		times[i] = time_reads(even, odd, BATCH);
	answer_batches(times, SAMPLES);
}

static void reads(const struct script_args *args)
{
	void *buffer = map_buffer(memory);

	sample_reads(buffer, buffer);
	munmap(buffer, BLOCK);
}

static void paced(const struct script_args *args)
{
	void *buffer = map_buffer(memory);
	long times[SAMPLES] = {};

	for (int i = 0; i < SAMPLES * BATCH; i++) {
		usleep(PAUSE_US);
		times[i / BATCH] += time_reads(buffer, buffer, 1);
	}
	answer_batches(times, SAMPLES);
	munmap(buffer, BLOCK);
}

static void alternate(const struct script_args *args)
{
	int other = must_open(args->word[0], O_RDWR);
	void *even = map_buffer(memory), *odd = map_buffer(other);

	if (args->word[1])
		odd_disk = must_open(args->word[1], O_RDONLY | O_DIRECT);
	sample_reads(even, odd);
	munmap(even, BLOCK);
	munmap(odd, BLOCK);
	close(other);
}

static void *reader(void *number)
{
	void *buffer = map_buffer(memory);

	time_reads(buffer, buffer, 1);
	while (!sem_post(&shared->done) && !sem_wait(&shared->turn[(long)number]))
		shared->time[(long)number] = time_reads(buffer, buffer, BATCH);
	err(1, "semaphore");
}

static void start_thread(long number)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	if (pthread_create(&thread, &attr, reader, (void *)number))
		errx(1, "cannot start a thread");
}

static pid_t must_fork(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	return child;
}

static void start_process(long number)
{
	if (must_fork())
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	reader((void *)number);
}

static void start_readers(const struct script_args *args)
{
	if (args->number[0] > MAX_READERS - nr_readers)
		errx(2, "at most %d readers", MAX_READERS);
	for (long i = 0; i < args->number[0]; i++, nr_readers++) {
		sem_init(&shared->turn[nr_readers], true, 0);
		(script_is(args, -1, "threads") ? start_thread : start_process)(nr_readers);
		sem_wait(&shared->done);
	}
}

static void turns(const struct script_args *args)
{
	for (int i = 0; i < nr_readers; i++) {
		sem_post(&shared->turn[i]);
		sem_wait(&shared->done);
	}
	answer_batches(shared->time, nr_readers);
}

static void forks(const struct script_args *args)
{
	long times[SAMPLES];

	for (int i = 0; i < SAMPLES; i++) {
		long start = now();

		if (!must_fork())
			_exit(0);
		wait(NULL);
		times[i] = now() - start;
		/* The kernel frees the task later. Keep that out of other samples. */
		usleep(50000);
	}
	script_answer(typical(times, SAMPLES));
}

static void *read_once(void *buffer)
{
	time_reads(buffer, buffer, 1);
	return NULL;
}

static void brief(const struct script_args *args)
{
	bool threads = script_is(args, 0, "thread"), programs = script_is(args, 0, "program");
	void *buffer = map_buffer(memory);
	long start = now();
	pthread_t thread;

	for (int i = 0; i < BRIEF_TASKS; i++) {
		if (threads) {
			if (pthread_create(&thread, NULL, read_once, buffer))
				errx(1, "cannot start a thread");
			pthread_join(thread, NULL);
		} else if (must_fork()) {
			wait(NULL);
		} else {
			_exit(programs && execl("/tmp/true", "true", NULL));
		}
	}
	script_answer((now() - start) / BRIEF_TASKS);
	munmap(buffer, BLOCK);
}

static void map_library(const struct script_args *args)
{
	int fd = must_open(args->word[0], O_RDONLY);
	off_t size = lseek(fd, 0, SEEK_END);

	if (mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "mmap");
}

static void open_gpu(const struct script_args *args)
{
	must_open("/dev/nvidia0", O_RDWR);
}

int main(int argc, char **argv)
{
	static const struct script_command commands[] = {
		{ "reads", reads }, { "alternate", alternate }, { "threads", start_readers },
		{ "processes", start_readers }, { "turns", turns }, { "forks", forks },
		{ "map", map_library }, { "open-gpu", open_gpu }, { "brief", brief },
		{ "paced", paced }, {}
	};

	if (argc < 2 || argc > 3)
		errx(2, "usage: bench-io DISK [MEMORY]");
	disk = must_open(argv[1], O_RDONLY | O_DIRECT);
	odd_disk = disk;
	if (argc == 3)
		memory = must_open(argv[2], O_RDWR);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
	sem_init(&shared->done, true, 0);
	script_run(commands, argv);
	return 0;
}
