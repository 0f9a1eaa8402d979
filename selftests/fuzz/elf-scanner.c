// SPDX-License-Identifier: GPL-2.0
/* Whatever the bytes, the scanner must not fault, and may offer only code and real returns. */
#include <assert.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "discover/scan.h"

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

static bool is_return(const uint8_t *bytes, uint64_t offset)
{
	if (bytes[18] == EM_AARCH64)
		return bytes[offset + 3] == 0xd6 && bytes[offset + 2] == 0x5f;
	return bytes[offset] == 0xc3 || bytes[offset + 1] == 0xc3;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static int fd;
	struct scan scan;

	fd = fd ?: memfd_create("input", 0);
	if (ftruncate(fd, size) || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		__builtin_trap();
	/* The header's machine, so that both decoders are reached. */
	if (scan_file(fd, size, size > 18 && bytes[18] == EM_AARCH64 ? EM_AARCH64 : EM_X86_64,
		      &scan))
		return 0;
	for (struct gpuio_probes *api = scan.apis; api < scan.apis + SCAN_APIS; api++) {
		for (size_t i = 0; i < api->entry_count; i++)
			assert(is_code(bytes, size, api->entries[i].offset));
		for (size_t i = 0; i < api->exit_count; i++) {
			assert(is_code(bytes, size, api->exits[i].offset));
			assert(is_return(bytes, api->exits[i].offset));
			for (size_t j = 0; j < i; j++)
				assert(api->exits[j].offset != api->exits[i].offset);
		}
	}
	return 0;
}
