// SPDX-License-Identifier: GPL-2.0
/* An ordinary cuFile program, linked against the real library: reads files into GPU memory. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda.h"

static void read_file(const char *path, void *buffer, ssize_t size)
{
	struct gpufile_descr descr = { .type = GPUFILE_FD, .fd = open(path, O_RDONLY | O_DIRECT) };
	long calls = 0, total = 0;
	void *handle;
	ssize_t got;
	int error;

	if (descr.fd < 0)
		err(1, "%s", path);
	error = cuFileHandleRegister(&handle, &descr).err;
	if (error)
		errx(1, "%s: cuFile error %d; see /tmp/cufile*.log", path, error);

	for (off_t end = lseek(descr.fd, 0, SEEK_END); total < end; total += got, calls++) {
		got = cuFileRead(handle, buffer, size, total, 0);
		if (got <= 0)
			errx(1, "%s: cuFileRead returned %zd", path, got);
	}
	printf("%ld bytes in %ld cuFileRead calls\n", total, calls);
}

int main(int argc, char **argv)
{
	void *context, *buffer;
	ssize_t size;
	int error;

	if (argc < 3)
		errx(2, "usage: cufile-read FILE BYTES_PER_CALL [GPU [FILE...]]");
	size = strtol(argv[2], NULL, 0);
	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, argc > 3 ? atoi(argv[3]) : 0) ||
	    cuCtxSetCurrent(context) || cuMemAlloc_v2(&buffer, size))
		errx(1, "no GPU memory; is nvidia-uvm loaded?");
	error = cuFileDriverOpen().err;
	if (error)
		errx(1, "cuFile error %d; see /tmp/cufile*.log", error);

	read_file(argv[1], buffer, size);
	for (int i = 4; i < argc; i++)
		read_file(argv[i], buffer, size);
	fflush(stdout);

	/* Stay until standard input ends, so that the process can be asked about. */
	while (getchar() != EOF)
		;
	return 0;
}
