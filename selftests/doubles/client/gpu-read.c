// SPDX-License-Identifier: GPL-2.0
/* Reads a drive into peer-to-peer memory and exits. It starts much sooner than fio does. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	ssize_t size;
	void *buffer;
	int drive;

	if (argc != 4)
		errx(2, "usage: gpu-read P2PMEM_ALLOCATE DRIVE BYTES");
	size = atol(argv[3]);
	buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
	if (buffer == MAP_FAILED)
		err(1, "%s", argv[1]);
	drive = open(argv[2], O_RDONLY | O_DIRECT);
	if (drive < 0 || read(drive, buffer, size) != size)
		err(1, "%s", argv[2]);
	return 0;
}
