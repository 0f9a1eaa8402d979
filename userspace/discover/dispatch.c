// SPDX-License-Identifier: GPL-2.0

#include <stdlib.h>

#include "dispatch.h"

/* In a larger function, an indirect jump is taken to be a switch. */
#define MAX_SHIM_SIZE	256
/* A shim calls for its table, which a callee of that one's callee fills. */
#define MAX_DEPTH	3
#define MAX_VISITS	16
#define TABLE_SIZE	(MAX_TARGETS * sizeof(uint64_t))

struct guess {
	struct code *code;
	struct targets *targets;
	unsigned int visits;
	bool any;
};

static bool function_at(const struct guess *guess, uint64_t address, struct extent *extent)
{
	return image_code_offset(guess->code->image, address, 1) &&
	       image_extent(guess->code->image, address, extent) && extent->start == address;
}

static void add_if_function(uint64_t address, void *arg)
{
	struct guess *guess = arg;
	struct targets *targets = guess->targets;
	struct extent extent;
	size_t i = 0;

	while (i < targets->count && targets->functions[i] != address)
		i++;
	if (i == targets->count) {
		if (i == MAX_TARGETS || !function_at(guess, address, &extent))
			return;
		targets->functions[targets->count++] = address;
	}
	guess->any = true;
}

/* Gather the functions whose addresses this code takes, or finds in a table. */
static void gather(struct guess *guess, const struct extent *extent, int depth)
{
	uint8_t *bytes = guess->visits++ < MAX_VISITS ? code_read(guess->code, extent) : NULL;
	struct instruction instruction = { .size = 1 };
	struct extent callee;

	for (size_t at = 0; bytes && instruction.size && at < extent->size;
	     at += instruction.size) {
		instruction = decode(guess->code->decoder, bytes + at, extent->size - at,
				     extent->start + at);
		if (instruction.reference) {
			add_if_function(instruction.reference, guess);
			image_pointers(guess->code->image, instruction.reference,
				       instruction.flow == FLOW_INDIRECT ? 1 : TABLE_SIZE,
				       add_if_function, guess);
		}
		if (instruction.target - extent->start >= extent->size && depth < MAX_DEPTH &&
		    function_at(guess, instruction.target, &callee))
			gather(guess, &callee, depth + 1);
	}
	free(bytes);
}

bool guess_targets(struct code *code, const struct exits *exits, struct targets *targets)
{
	struct guess guess = { .code = code, .targets = targets };

	for (size_t i = 0; i < exits->jumper_count; i++)
		if (exits->jumpers[i].size <= MAX_SHIM_SIZE)
			gather(&guess, &exits->jumpers[i], 0);
	return guess.any;
}
