/* SPDX-License-Identifier: GPL-2.0 */
/* Find a function's return instructions. Addresses are virtual. */
#ifndef GPUIO_EXITS_H
#define GPUIO_EXITS_H

#include "decode.h"
#include "image.h"

#define MAX_RETURNS	64
#define MAX_PARTS	32

/**
 * struct code - the code of a file
 * @image: the file
 * @decoder: for its machine
 * @budget: bytes that may still be read, which bounds what a hostile file costs
 */
struct code {
	const struct image *image;
	struct decoder *decoder;
	size_t budget;
};

/**
 * struct exits - how a function ends
 * @jumps: it may also leave by a jump to somewhere
 * @return_count: how many of @returns
 * @returns: each is the first byte of a return instruction
 * @jumper_count: how many of @jumpers
 * @jumpers: the parts of it that have an indirect jump, and the linker's stubs that it jumps to
 */
struct exits {
	bool jumps;
	size_t return_count;
	uint64_t returns[MAX_RETURNS];
	size_t jumper_count;
	struct extent jumpers[MAX_PARTS];
};

/* Returns the bytes, to be freed; or NULL if they are not all code, or too many. */
uint8_t *code_read(struct code *code, const struct extent *extent);

/* Follows cold parts and tail calls. Returns false if anything is doubtful. */
bool find_exits(struct code *code, uint64_t entry, struct exits *exits);

#endif /* GPUIO_EXITS_H */
