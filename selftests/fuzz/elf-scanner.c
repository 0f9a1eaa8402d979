// SPDX-License-Identifier: GPL-2.0
/* Whatever the bytes, the scanner must not fault, and must offer no offset outside the code. */
#include <assert.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool is_code(const uint8_t *bytes, size_t size, uint64_t offset)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	memcpy(&header, bytes, sizeof(header));
	for (size_t i = 0; i < header.e_phnum; i++) {
		memcpy(&segment, bytes + header.e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset - segment.p_offset < segment.p_filesz)
			return offset < size;
	}
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static int fd;
	struct scan scan;

	fd = fd ?: memfd_create("input", 0);
	if (ftruncate(fd, size) || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		__builtin_trap();
	if (scan_file(fd, size, &scan) != SCAN_FOUND)
		return 0;
	for (int api = 0; api < SCAN_APIS; api++) {
		for (size_t i = 0; i < scan.count[api]; i++) {
			assert(is_code(bytes, size, scan.probes[api][i].offset));
			for (size_t j = 0; j < i; j++)
				assert(scan.probes[api][j].offset != scan.probes[api][i].offset);
		}
	}
	return 0;
}
