// SPDX-License-Identifier: GPL-2.0
/*
 * A probe on a byte that is not the first of an instruction corrupts the program.
 * So decoding follows the flow of control from the entry, and never leaves what
 * the compiler has declared to be a function.
 *
 * Landing pads and the cases of a switch have no visible way in. Bytes that
 * nothing reaches are taken for such code only in a function that has an
 * indirect jump or landing pads. In any case, the instructions must fit together
 * without overlap, and none may address the function's bytes as data.
 */
#include <stdlib.h>

#include "arm64.h"
#include "exits.h"

/* Enough for endbr64 and a jump through memory. */
#define X86_STUB_SIZE	11

/* What is known of a byte. */
enum {
	BYTE_START	= 1,
	BYTE_INSIDE	= 2,
	BYTE_WANTED	= 4,	/* control comes to it */
	BYTE_DECODED	= BYTE_START | BYTE_INSIDE,
};

struct part {
	struct extent extent;
	uint8_t *bytes;
	uint8_t *marks;
	bool has_indirect_jump;
};

struct walk {
	struct code *code;
	struct exits *exits;
	struct part parts[MAX_PARTS];
	size_t part_count;
	/* Control has been found to come to a byte that is not decoded yet. */
	bool unfinished;
};

uint8_t *code_read(struct code *code, const struct extent *extent)
{
	uint8_t *bytes;

	if (extent->size > code->budget ||
	    !image_code_offset(code->image, extent->start, extent->size))
		return NULL;
	code->budget -= extent->size;
	bytes = malloc(extent->size);
	if (bytes && image_read(code->image, extent->start, bytes, extent->size))
		return bytes;
	free(bytes);
	return NULL;
}

static struct part *part_at(struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->part_count; i++)
		if (address - walk->parts[i].extent.start < walk->parts[i].extent.size)
			return &walk->parts[i];
	return NULL;
}

static struct part *add_part(struct walk *walk, const struct extent *extent)
{
	struct part *part = &walk->parts[walk->part_count];

	if (walk->part_count == MAX_PARTS)
		return NULL;
	for (size_t i = 0; i < walk->part_count; i++)
		if (walk->parts[i].extent.start - extent->start < extent->size ||
		    part_at(walk, extent->start))
			return NULL;
	walk->part_count++;
	*part = (struct part){ .extent = *extent, .bytes = code_read(walk->code, extent) };
	part->marks = part->bytes ? calloc(1, extent->size) : NULL;
	return part->marks ? part : NULL;
}

static void add_jumper(struct exits *exits, const struct extent *extent)
{
	exits->jumps = true;
	if (exits->jumper_count < MAX_PARTS)
		exits->jumpers[exits->jumper_count++] = *extent;
}

/* A linker's stub has no extent of its own. Returns what it jumps through, or 0. */
static uint64_t measure_stub(struct code *code, struct extent *stub)
{
	struct instruction instruction = { .flow = FLOW_PADDING };
	size_t size = code->image->machine == EM_X86_64 ? X86_STUB_SIZE : ARM64_MAX_STUB_SIZE;
	uint8_t bytes[ARM64_MAX_STUB_SIZE];

	if (!image_read(code->image, stub->start, bytes, size))
		return 0;
	for (stub->size = 0; instruction.flow == FLOW_PADDING; stub->size += instruction.size)
		instruction = decode(code->decoder, bytes + stub->size, size - stub->size,
				     stub->start + stub->size);
	return instruction.flow == FLOW_INDIRECT ? instruction.reference : 0;
}

/* For an erratum of the Cortex-A53, a linker moves a load or store out and jumps there and back. */
static bool find_veneer(struct walk *walk, uint64_t address, struct extent *extent)
{
	const size_t size = ARM64_INSTRUCTION_SIZE;
	uint8_t bytes[2 * ARM64_INSTRUCTION_SIZE];
	struct code *code = walk->code;
	struct instruction back;

	if (code->image->machine != EM_AARCH64 ||
	    !image_read(code->image, address, bytes, sizeof(bytes)) ||
	    decode(code->decoder, bytes, size, address).flow != FLOW_ON)
		return false;
	back = decode(code->decoder, bytes + size, size, address + size);
	*extent = (struct extent){ .start = address, .size = sizeof(bytes) };
	return back.flow == FLOW_JUMP && part_at(walk, back.target);
}

static bool go_to(struct walk *walk, uint64_t address)
{
	struct part *part = part_at(walk, address);
	struct extent extent = { .start = address };
	uint8_t *mark;

	if (!part && measure_stub(walk->code, &extent)) {
		add_jumper(walk->exits, &extent);
		return true;
	}
	if (!part && !image_extent(walk->code->image, address, &extent) &&
	    !find_veneer(walk, address, &extent)) {
		walk->exits->jumps = true;
		return true;
	}
	part = part ?: add_part(walk, &extent);
	if (!part)
		return false;
	mark = &part->marks[address - part->extent.start];
	walk->unfinished |= !(*mark & BYTE_START);
	*mark |= BYTE_WANTED;
	return !(*mark & BYTE_INSIDE);
}

static bool is_inside(const struct part *part, uint64_t address)
{
	return address > part->extent.start && address - part->extent.start < part->extent.size;
}

static bool follow(struct walk *walk, struct part *part, uint64_t address,
		   const struct instruction *instruction)
{
	uint64_t next = address + instruction->size;
	struct exits *exits = walk->exits;

	switch (instruction->flow) {
	case FLOW_ON:
		return go_to(walk, next);
	case FLOW_CALL:
		/* Only a retpoline calls into its own body, and it returns to somewhere else. */
		if (is_inside(part, instruction->target)) {
			exits->jumps = true;
			if (!go_to(walk, instruction->target))
				return false;
		}
		/* One that is last, but for padding, does not return. */
		return !is_inside(part, next) || go_to(walk, next);
	case FLOW_PADDING:
		return !is_inside(part, next) || go_to(walk, next);
	case FLOW_BRANCH:
		return go_to(walk, instruction->target) && go_to(walk, next);
	case FLOW_JUMP:
		return go_to(walk, instruction->target);
	case FLOW_INDIRECT:
		if (!part->has_indirect_jump)
			add_jumper(exits, &part->extent);
		part->has_indirect_jump = true;
		return true;
	case FLOW_RETURN:
		if (exits->return_count == MAX_RETURNS)
			return false;
		exits->returns[exits->return_count++] = address;
		return true;
	case FLOW_TRAP:
		return true;
	default:
		return false;
	}
}

static bool decode_at(struct walk *walk, struct part *part, size_t at)
{
	uint64_t address = part->extent.start + at;
	struct instruction instruction = decode(walk->code->decoder, part->bytes + at,
						part->extent.size - at, address);
	struct part *addressed = part_at(walk, instruction.reference);

	if (addressed && is_inside(addressed, instruction.reference))
		return false;
	part->marks[at] |= BYTE_START;
	for (size_t i = 1; i < instruction.size; i++) {
		if (part->marks[at + i])
			return false;
		part->marks[at + i] = BYTE_INSIDE;
	}
	return follow(walk, part, address, &instruction);
}

/* One pass over the bytes that control comes to or, with @hidden, over all that may be code. */
static bool sweep(struct walk *walk, bool hidden)
{
	for (struct part *part = walk->parts; part < walk->parts + walk->part_count; part++) {
		bool all = hidden && (part->has_indirect_jump || part->extent.has_landing_pads);

		if (part->extent.size / 16 > walk->code->budget)
			return false;
		walk->code->budget -= part->extent.size / 16;
		for (size_t at = 0; at < part->extent.size; at++)
			if (!(part->marks[at] & BYTE_DECODED) && (all || part->marks[at]) &&
			    !decode_at(walk, part, at))
				return false;
	}
	return true;
}

bool find_exits(struct code *code, uint64_t entry, struct exits *exits)
{
	struct walk walk = { .code = code, .exits = exits };
	struct extent extent;
	bool proven;

	*exits = (struct exits){};
	proven = image_extent(code->image, entry, &extent) && add_part(&walk, &extent) &&
		 go_to(&walk, entry);
	for (bool hidden = false; proven && (walk.unfinished || !hidden);) {
		hidden = !walk.unfinished;
		walk.unfinished = false;
		proven = sweep(&walk, hidden);
	}
	while (walk.part_count--) {
		free(walk.parts[walk.part_count].bytes);
		free(walk.parts[walk.part_count].marks);
	}
	return proven;
}
