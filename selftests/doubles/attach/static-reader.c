// SPDX-License-Identifier: GPL-2.0
/*
 * static-reader FILE: has the double of hipFile linked in, and speaks as script.h
 * describes. For each line "N" it reads 1000 bytes N times while a timer
 * interrupts it, raises SIGTRAP, and answers the bytes read, the calls that
 * changed errno, and the SIGTRAPs that it has caught.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "linked.h"

static int traps;

static void count_trap(int signal)
{
	__atomic_add_fetch(&traps, signal == SIGTRAP, __ATOMIC_RELAXED);
}

static void answer(void *handle, void *buffer, int calls)
{
	struct itimerval often = { { 0, 5000 }, { 0, 1000 } }, never = {};
	long bytes = 0, changed = 0;

	setitimer(ITIMER_REAL, &often, NULL);
	while (calls--) {
		errno = EDOM;
		bytes += hipFileRead(handle, buffer, 1000, 0, 0);
		changed += errno != EDOM;
	}
	setitimer(ITIMER_REAL, &never, NULL);
	raise(SIGTRAP);
	printf("%ld %ld %d", bytes, changed, __atomic_load_n(&traps, __ATOMIC_RELAXED));
}

int main(int argc, char **argv)
{
	struct gpufile_descr descr = { .type = GPUFILE_FD, .fd = open(argv[1], O_RDONLY) };
	void *handle, *buffer;
	int calls;

	signal(SIGTRAP, count_trap);
	signal(SIGALRM, count_trap);
	if (hipInit(0) || hipMalloc(&buffer, 4096) || hipFileHandleRegister(&handle, &descr).err)
		errx(1, "no GPU or no file");
	for (;;) {
		putchar('\n');
		fflush(stdout);
		if (scanf("%d", &calls) != 1)
			return 0;
		answer(handle, buffer, calls);
	}
}
