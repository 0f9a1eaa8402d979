/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file that anybody may have written, and may still be changing. Addresses are virtual. */
#ifndef GPUIO_IMAGE_H
#define GPUIO_IMAGE_H

#include <libelf.h>
#include <stdbool.h>

enum scan_result {
	SCAN_FOUND,
	SCAN_NOT_ELF,
	SCAN_FOREIGN,
	SCAN_NOT_LOADABLE,
	SCAN_TRUNCATED,
	SCAN_DAMAGED,
	SCAN_TOO_LARGE,
	SCAN_NO_SYMBOLS,
	SCAN_AMBIGUOUS,
	SCAN_NO_DECODER,
};

struct symbols {
	const Elf64_Sym *entries;
	size_t count;
	const char *names;
	size_t names_size;
};

/* The dynamic table outlives strip(1). Either may be empty. */
enum { DYNAMIC_SYMBOLS, ALL_SYMBOLS, SYMBOL_TABLES };

struct image {
	int fd;
	size_t size;
	int machine;
	bool fixed;	/* it is linked at a fixed address */
	Elf *elf;
	const Elf64_Phdr *segments;
	size_t segment_count;
	struct symbols tables[SYMBOL_TABLES];
};

/* The code of a function, or of a cold part of one, as its compiler has declared it. */
struct extent {
	uint64_t start;
	uint64_t size;
	bool has_landing_pads;
};

/* For one of the EM_* machines. Call image_close() whatever the result. */
enum scan_result image_open(struct image *image, int fd, size_t size, int machine);
void image_close(struct image *image);

bool symbol_is_function(const Elf64_Sym *symbol);

/* Where these bytes are in the file; 0 unless they are all in an executable segment. */
uint64_t image_code_offset(const struct image *image, uint64_t address, uint64_t size);

bool image_read(const struct image *image, uint64_t address, void *to, size_t size);

/* Find the extent that holds an address, in the unwind tables or else among the symbols. */
bool image_extent(const struct image *image, uint64_t address, struct extent *extent);

/* Call @fn with each address in the file that the loader stores within @size bytes of @from. */
void image_pointers(const struct image *image, uint64_t from, uint64_t size,
		    void (*fn)(uint64_t address, void *arg), void *arg);

#endif /* GPUIO_IMAGE_H */
