// SPDX-License-Identifier: GPL-2.0
/*
 * Decoding a whole library would take seconds. So its code is searched for the bytes
 * of such a call, and only the functions that have them are decoded.
 */
#include <stdlib.h>
#include <string.h>

#include "arm64.h"
#include "common/tool.h"
#include "slices.h"

/* libcufile has about 3 MiB of code, and six calls. */
#define MAX_CODE	(32 << 20)
#define MAX_CANDIDATES	24
#define MAX_ALIASES	24

#define X86_CALL	"\xe8"
#define X86_CALL_SLOT	"\xff\x15"
#define X86_JUMP_SLOT	"\xff\x25"
/* endbr64 and a bnd prefix may come before a stub's jump. */
#define MAX_STUB_LEAD	5

/* A slot that the loader fills with one of the functions, or a stub that jumps through it. */
struct target {
	uint64_t address;
	int function;
};

struct search {
	struct code *code;
	struct gpuio_probes *probes;
	struct extent segment;
	const uint8_t *bytes;
	struct target targets[MAX_ALIASES];
	size_t target_count;
	size_t candidates;
};

static void add_target(struct search *search, uint64_t address, int function)
{
	if (search->target_count < MAX_ALIASES)
		search->targets[search->target_count++] = (struct target){ address, function };
}

static void take_import(const char *name, uint64_t slot, void *search)
{
	if (!strcmp(name, "pread") || !strcmp(name, "pread64"))
		add_target(search, slot, GPUIO_ACCT_FUNCTION_PREAD);
	else if (!strcmp(name, "pwrite") || !strcmp(name, "pwrite64"))
		add_target(search, slot, GPUIO_ACCT_FUNCTION_PWRITE);
}

static const struct target *find_target(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->target_count; i++)
		if (search->targets[i].address == address)
			return &search->targets[i];
	return NULL;
}

/* What the four bytes at @at would refer to, as the end of an instruction; or NULL. */
static const struct target *target_at(const struct search *search, size_t at)
{
	int32_t distance;

	memcpy(&distance, search->bytes + at, sizeof(distance));
	return find_target(search, search->segment.start + at + sizeof(distance) + distance);
}

static void take_jump(struct search *search, size_t at, const struct target *slot)
{
	static const size_t leads[] = { 0, 1, MAX_STUB_LEAD - 1, MAX_STUB_LEAD };

	for (size_t i = 0; i < ARRAY_SIZE(leads); i++)
		if (stub_slot(search->code, search->segment.start + at - leads[i]) == slot->address)
			add_target(search, search->segment.start + at - leads[i], slot->function);
}

/* The kernel refuses some probes, as on most of x86's prefixes, and the whole library with them. */
static bool takes_probe(const struct search *search, size_t at)
{
	if (search->code->image->machine == EM_AARCH64)
		return arm64_takes_probe(search->bytes + at, search->segment.size - at);
	return !memchr("\x26\x2e\x36\x3e\x62\x66\xc4\xc5\xf0", search->bytes[at], 9);
}

static void take_call(struct search *search, size_t at, const struct target *target)
{
	const struct image *image = search->code->image;
	uint64_t address = search->segment.start + at;
	struct gpuio_probes *probes = search->probes;
	struct instruction call, next;

	if (probes->entry_count == GPUIO_MAX_ENTRIES || probes->exit_count == GPUIO_MAX_EXITS ||
	    !find_call(search->code, address, &call, &next) ||
	    at + call.size >= search->segment.size || next.flow == FLOW_TRAP ||
	    !takes_probe(search, at + call.size))
		return;
	probes->entries[probes->entry_count++] = (struct gpuio_entry){
		target->function, GPUIO_ACCT_ENDING_EXITS, image_code_offset(image, address, 1)
	};
	probes->exits[probes->exit_count++] = (struct gpuio_probe){
		target->function, image_code_offset(image, address + call.size, 1)
	};
}

/* Call @fn for each place where @opcode is followed by the distance to a target. */
static void each_use(struct search *search, const char *opcode,
		     void (*fn)(struct search *search, size_t at, const struct target *target))
{
	size_t length = strlen(opcode);
	const struct target *target;

	for (size_t at = 0; at + length + sizeof(int32_t) <= search->segment.size; at++) {
		if (search->bytes[at] != (uint8_t)*opcode ||
		    memcmp(search->bytes + at, opcode, length))
			continue;
		target = target_at(search, at + length);
		if (target && search->candidates++ < MAX_CANDIDATES)
			fn(search, at, target);
	}
}

static void search_x86(struct search *search)
{
	each_use(search, X86_JUMP_SLOT, take_jump);
	each_use(search, X86_CALL, take_call);
	each_use(search, X86_CALL_SLOT, take_call);
}

/* Only calls by way of a stub. With -fno-plt, a call names no more than a register. */
static void search_arm64(struct search *search)
{
	uint64_t start = search->segment.start, slot, callee;
	size_t first = -start % ARM64_INSTRUCTION_SIZE, size = search->segment.size;
	const struct target *target;

	for (size_t at = first; at < size; at += ARM64_INSTRUCTION_SIZE) {
		if (!arm64_stub(search->bytes + at, size - at, start + at, &slot))
			continue;
		target = find_target(search, slot);
		if (target)
			add_target(search, start + at, target->function);
	}
	for (size_t at = first; at < size; at += ARM64_INSTRUCTION_SIZE) {
		callee = arm64_call_target(search->bytes + at, size - at, start + at);
		target = callee ? find_target(search, callee) : NULL;
		if (target && search->candidates++ < MAX_CANDIDATES)
			take_call(search, at, target);
	}
}

void add_slices(struct code *code, struct gpuio_probes *probes)
{
	struct search search = { .code = code, .probes = probes };
	struct code whole = { code->image, .budget = MAX_CODE };
	const struct image *image = code->image;
	uint8_t *bytes;

	image_imports(image, take_import, &search);
	for (size_t i = 0; search.target_count && i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		/* The ELF header may be in it, and has no offset that counts as code. */
		search.segment = (struct extent){ .start = segment->p_vaddr + 1,
						  .size = segment->p_filesz - 1 };
		bytes = code_read(&whole, &search.segment);
		if (!bytes)
			continue;
		search.bytes = bytes;
		(image->machine == EM_X86_64 ? search_x86 : search_arm64)(&search);
		free(bytes);
	}
}
