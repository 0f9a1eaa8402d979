// SPDX-License-Identifier: GPL-2.0
/* An ordinary cuFile program, linked against the real library: reads a file into GPU memory. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cuda.h"

int main(int argc, char **argv)
{
	struct gpufile_descr descr = { .type = GPUFILE_FD };
	void *context, *buffer, *handle;
	long calls = 0, total = 0;
	ssize_t size, got;
	int error;

	if (argc < 3 || argc > 4)
		errx(2, "usage: cufile-read FILE BYTES_PER_CALL [GPU]");
	size = strtol(argv[2], NULL, 0);
	descr.fd = open(argv[1], O_RDONLY | O_DIRECT);
	if (descr.fd < 0)
		err(1, "%s", argv[1]);
	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, argc > 3 ? atoi(argv[3]) : 0) ||
	    cuCtxSetCurrent(context) || cuMemAlloc_v2(&buffer, size))
		errx(1, "no GPU memory; is nvidia-uvm loaded?");
	error = cuFileDriverOpen().err ?: cuFileHandleRegister(&handle, &descr).err;
	if (error)
		errx(1, "cuFile error %d; see /tmp/cufile*.log", error);

	for (off_t end = lseek(descr.fd, 0, SEEK_END); total < end; total += got, calls++) {
		got = cuFileRead(handle, buffer, size, total, 0);
		if (got <= 0)
			errx(1, "cuFileRead returned %zd", got);
	}
	printf("%ld bytes in %ld cuFileRead calls\n", total, calls);
	fflush(stdout);

	/* Stay until standard input ends, so that the process can be asked about. */
	while (getchar() != EOF)
		;
	return 0;
}
