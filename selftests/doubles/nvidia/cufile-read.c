// SPDX-License-Identifier: GPL-2.0
/*
 * An ordinary cuFile program, linked against the real library: reads files into GPU memory.
 *
 *   -e NAME=VALUE  set a variable before the library starts, as os.environ does
 *   -c             force the compatibility mode by cuFileSetParameterBool()
 *   -f             read in a child that is forked after the library has started
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cuda.h"

#define CUFILE_PARAM_FORCE_COMPAT_MODE	2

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

/* Old releases lack the function. */
static void force_compat_mode(void)
{
	struct gpufile_error (*set)(int key, bool value);

	set = dlsym(RTLD_DEFAULT, "cuFileSetParameterBool");
	if (!set || set(CUFILE_PARAM_FORCE_COMPAT_MODE, true).err)
		errx(1, "cuFileSetParameterBool failed");
}

static void go_on_in_child(void)
{
	int status;

	if (fork() && wait(&status) > 0)
		exit(!!status);
}

int main(int argc, char **argv)
{
	void *context, *buffer;
	bool in_child = false;
	int error, option;
	ssize_t size;

	while ((option = getopt(argc, argv, "+e:cf")) > 0) {
		if (option == 'e')
			putenv(optarg);
		else if (option == 'c')
			force_compat_mode();
		else if (option == 'f')
			in_child = true;
		else
			return 2;
	}
	argc -= optind - 1;
	argv += optind - 1;
	if (argc < 3)
		errx(2, "usage: cufile-read [OPTION...] FILE BYTES_PER_CALL [GPU [FILE...]]");
	size = strtol(argv[2], NULL, 0);
	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, argc > 3 ? atoi(argv[3]) : 0) ||
	    cuCtxSetCurrent(context) || cuMemAlloc_v2(&buffer, size))
		errx(1, "no GPU memory; is nvidia-uvm loaded?");
	error = cuFileDriverOpen().err;
	if (error)
		errx(1, "cuFile error %d; see /tmp/cufile*.log", error);
	if (in_child)
		go_on_in_child();

	read_file(argv[1], buffer, size);
	for (int i = 4; i < argc; i++)
		read_file(argv[i], buffer, size);
	fflush(stdout);

	/* Stay until standard input ends, so that the process can be asked about. */
	while (getchar() != EOF)
		;
	return 0;
}
