/* SPDX-License-Identifier: GPL-2.0 */
/* What an instruction of x86-64 or arm64 does to the flow of control, by Capstone. */
#ifndef GPUIO_DECODE_H
#define GPUIO_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_ON,		/* to the next instruction */
	FLOW_PADDING,		/* likewise, and it does nothing */
	FLOW_CALL,		/* to its target if that is known, and back */
	FLOW_BRANCH,		/* to its target, or on */
	FLOW_JUMP,		/* to its target */
	FLOW_INDIRECT,		/* to somewhere */
	FLOW_RETURN,
	FLOW_TRAP,		/* nowhere */
	FLOW_UNKNOWN,		/* no instruction, or a way out that takes no uprobe */
};

/**
 * struct instruction - a decoded one, or all of a linker's stub for arm64
 * @flow: where it leads
 * @size: in bytes
 * @target: see &enum flow; or 0
 * @reference: an address that it takes or reads, or 0
 */
struct instruction {
	enum flow flow;
	size_t size;
	uint64_t target;
	uint64_t reference;
};

struct decoder;

/* For EM_X86_64 or EM_AARCH64. In @fixed code any constant may be an address. NULL on failure. */
struct decoder *decoder_open(int machine, bool fixed);
void decoder_close(struct decoder *decoder);

struct instruction decode(struct decoder *decoder, const uint8_t *code, size_t size,
			  uint64_t address);

#endif /* GPUIO_DECODE_H */
