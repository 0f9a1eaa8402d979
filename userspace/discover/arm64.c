// SPDX-License-Identifier: GPL-2.0

#include <string.h>

#include "arm64.h"

#define BTI_C		0xd503245f
#define AUTIA1716	0xd503219f

/* How far a compiler's scheduling is taken to part instructions that belong together. */
#define MAX_DISTANCE	16

#define is_adrp(word)		(((word) & 0x9f000000) == 0x90000000)
#define is_add_number(word)	(((word) & 0xffc00000) == 0x91000000)
#define is_add_register(word)	(((word) & 0xff000000) == 0x8b000000)
#define is_load(word)		(((word) & 0xffc00000) == 0xf9400000)
#define is_br(word)		(((word) & 0xfffffc1f) == 0xd61f0000)

/* The instruction of this number. Beyond the end it is 0, which is none. */
static uint32_t word_at(const uint8_t *code, size_t size, size_t number)
{
	uint32_t word = 0;

	if (number < size / sizeof(word))
		memcpy(&word, code + number * sizeof(word), sizeof(word));
	return word;
}

static uint64_t field(uint32_t word, int lowest, int bits)
{
	return word >> lowest & ((1U << bits) - 1);
}

static uint64_t sign_extend(uint64_t value, int bits)
{
	return (value ^ 1ULL << (bits - 1)) - (1ULL << (bits - 1));
}

static unsigned int destination(uint32_t word)
{
	return field(word, 0, 5);
}

static unsigned int source(uint32_t word)
{
	return field(word, 5, 5);
}

uint64_t arm64_paged_address(const uint8_t *code, size_t size, uint64_t address)
{
	uint32_t adrp = word_at(code, size, 0);
	uint64_t pages = sign_extend(field(adrp, 5, 19) << 2 | field(adrp, 29, 2), 21);
	uint64_t page = ((address >> 12) + pages) << 12;

	for (size_t i = 1; is_adrp(adrp) && i <= MAX_DISTANCE; i++) {
		uint32_t word = word_at(code, size, i);

		if (source(word) == destination(adrp) && (is_add_number(word) || is_load(word)))
			return page + field(word, 10, 12) * (is_load(word) ? sizeof(uint64_t) : 1);
	}
	return 0;
}

size_t arm64_stub(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot)
{
	size_t first = word_at(code, size, 0) == BTI_C, lead = first * ARM64_INSTRUCTION_SIZE;
	size_t last = first + 3 + (word_at(code, size, first + 3) == AUTIA1716);
	uint32_t adrp = word_at(code, size, first), load = word_at(code, size, first + 1);
	uint32_t add = word_at(code, size, first + 2), jump = word_at(code, size, last);

	if (!is_adrp(adrp) || !is_load(load) || !is_add_number(add) || !is_br(jump) ||
	    source(load) != destination(adrp) || source(jump) != destination(load) ||
	    destination(add) == destination(load))
		return 0;
	*slot = arm64_paged_address(code + lead, size - lead, address + lead);
	return (last + 1) * ARM64_INSTRUCTION_SIZE;
}

/* GCC adds at once. Clang first loads the offset, from a table that is elsewhere. */
bool arm64_is_switch_base(const uint8_t *code, size_t size)
{
	unsigned int base = destination(word_at(code, size, 0));
	size_t at = is_add_register(word_at(code, size, 1)) ? 1 : 2;
	uint32_t add = word_at(code, size, at), jump = word_at(code, size, at + 1);

	return (at == 1 || source(word_at(code, size, 1)) != base) && is_add_register(add) &&
	       source(add) == base && is_br(jump) && source(jump) == destination(add);
}
