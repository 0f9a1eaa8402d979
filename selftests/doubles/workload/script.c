// SPDX-License-Identifier: GPL-2.0
#define _GNU_SOURCE
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "script.h"

#define MAX_WORDS	(2 * SCRIPT_ARGS)
#define MAX_TABLES	4
#define MAX_THREADS	2048
#define STACK_SIZE	(256 * 1024)

struct thread {
	pthread_t handle;
	pid_t id;
	char **words;
	char *answer;
	size_t length;
};

static const struct script_command *tables[MAX_TABLES];
static int nr_tables;
static char **program_argv;

static struct thread threads[MAX_THREADS];
static int nr_threads;
static sem_t started;

static __thread FILE *answer;

static void dispatch(char **words);

void script_answer(long value)
{
	fprintf(answer, " %ld", value);
}

bool script_is(const struct script_args *args, int index, const char *text)
{
	return args->word[index] && !strcmp(args->word[index], text);
}

static void *thread_main(void *data)
{
	struct thread *thread = data;

	answer = open_memstream(&thread->answer, &thread->length);
	thread->id = gettid();
	sem_post(&started);
	dispatch(thread->words);
	fclose(answer);
	return NULL;
}

static void spawn(const struct script_args *args)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (long i = 0; i < args->number[0] && nr_threads < MAX_THREADS; i++) {
		struct thread *thread = &threads[nr_threads++];

		*thread = (struct thread){ .words = args->word + 1 };
		if (pthread_create(&thread->handle, &attr, thread_main, thread))
			errx(1, "cannot start a thread");
		sem_wait(&started);
		script_answer(thread->id);
	}
}

static void join(const struct script_args *args)
{
	for (int i = 0; i < nr_threads; i++) {
		pthread_join(threads[i].handle, NULL);
		fputs(threads[i].answer ?: "", answer);
		free(threads[i].answer);
	}
	nr_threads = 0;
}

static void exit_thread(int signal)
{
	syscall(SYS_exit, 0);
}

static void abandon(const struct script_args *args)
{
	signal(SIGUSR1, exit_thread);
	for (int i = 0; i < nr_threads; i++)
		pthread_kill(threads[i].handle, SIGUSR1);
}

static void fork_child(const struct script_args *args)
{
	int done[2];
	pid_t child;
	char byte;

	if (pipe(done))
		err(1, "pipe");
	fflush(answer);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dispatch(args->word);
		fflush(answer);
		close(done[1]);
		for (;;)
			pause();
	}
	close(done[1]);
	if (child < 0 || read(done[0], &byte, 1))
		err(1, "fork");
	close(done[0]);
	script_answer(child);
}

static void repeat(const struct script_args *args)
{
	for (long i = 0; i < args->number[0]; i++)
		dispatch(args->word + 1);
}

static void timed(const struct script_args *args)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	dispatch(args->word);
	clock_gettime(CLOCK_MONOTONIC, &end);
	script_answer((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}

static void stay(const struct script_args *args)
{
	for (;;)
		pause();
}

static void exec_self(const struct script_args *args)
{
	execv("/proc/self/exe", program_argv);
	err(1, "exec");
}

/* Like an allow list written before x86-64 had uretprobe (335) and uprobe (336). */
static void confine(const struct script_args *args)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, __NR_rseq, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, __NR_pidfd_send_signal, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(code) / sizeof(*code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(1, "seccomp");
}

static const struct script_command *find(const struct script_command *command, const char *name)
{
	for (; command && command->name; command++)
		if (!strcmp(command->name, name))
			return command;
	return NULL;
}

static void dispatch(char **words)
{
	static const struct script_command common[] = {
		{ "spawn", spawn }, { "join", join }, { "abandon", abandon },
		{ "fork", fork_child }, { "repeat", repeat }, { "exec", exec_self },
		{ "seccomp", confine }, { "timed", timed }, { "pause", stay }, {}
	};
	const char *name = words[0] ?: "";
	const struct script_command *command = find(common, name);
	struct script_args args = { .word = words + 1 };

	for (int i = nr_tables; i-- && !command;)
		command = find(tables[i], name);
	if (!command)
		errx(2, "unknown command '%s'", name);
	for (int i = 0; i < SCRIPT_ARGS && args.word[i]; i++)
		args.number[i] = strtol(args.word[i], NULL, 0);
	command->run(&args);
}

/* The words are never freed: threads go on using them. */
static char **split(const char *line)
{
	char **words = calloc(MAX_WORDS + SCRIPT_ARGS, sizeof(*words));
	char *rest = strdup(line);

	if (!words || !rest)
		err(1, "split");
	for (int i = 0; i < MAX_WORDS; i++)
		words[i] = strtok_r(rest, "\n ", &rest);
	return words;
}

void script_offer(const struct script_command *commands)
{
	tables[nr_tables++] = commands;
}

void script_run(const struct script_command *commands, char **argv)
{
	char line[4096];

	script_offer(commands);
	program_argv = argv;
	answer = stdout;
	sem_init(&started, 0, 0);
	for (;;) {
		putchar('\n');
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return;
		dispatch(split(line));
	}
}
