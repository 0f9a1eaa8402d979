// SPDX-License-Identifier: GPL-2.0
/* Capstone 6 calls arm64 by another name. */
#define CAPSTONE_AARCH64_COMPAT_HEADER

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "arm64.h"
#include "decode.h"

#define X86_RET		0xc3
#define X86_REP		0xf3
#define X86_BND		0xf2

#define SONAME_OF(major)	"libcapstone.so." #major
#define SONAME(major)		SONAME_OF(major)

/* To load Capstone takes as long as all the rest of a start, and few runs decode anything. */
static struct {
	typeof(cs_open) *cs_open;
	typeof(cs_close) *cs_close;
	typeof(cs_option) *cs_option;
	typeof(cs_malloc) *cs_malloc;
	typeof(cs_free) *cs_free;
	typeof(cs_disasm_iter) *cs_disasm_iter;
	typeof(cs_insn_group) *cs_insn_group;
} capstone;

#define BIND(library, name)	(capstone.name = dlsym(library, #name))

static bool load_capstone(void)
{
	void *library = dlopen(SONAME(CS_API_MAJOR), RTLD_NOW);

	return library && BIND(library, cs_open) && BIND(library, cs_close) &&
	       BIND(library, cs_option) && BIND(library, cs_malloc) && BIND(library, cs_free) &&
	       BIND(library, cs_disasm_iter) && BIND(library, cs_insn_group);
}

struct decoder {
	csh handle;
	cs_insn *insn;
	bool x86;
	bool fixed;
};

struct decoder *decoder_open(int machine, bool fixed)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));
	bool x86 = machine == EM_X86_64;

	if (!decoder || !load_capstone() ||
	    capstone.cs_open(x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, x86 ? CS_MODE_64 : CS_MODE_ARM,
			     &decoder->handle)) {
		free(decoder);
		return NULL;
	}
	capstone.cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->x86 = x86;
	decoder->fixed = fixed;
	decoder->insn = capstone.cs_malloc(decoder->handle);
	if (decoder->insn)
		return decoder;
	decoder_close(decoder);
	return NULL;
}

void decoder_close(struct decoder *decoder)
{
	if (decoder->insn)
		capstone.cs_free(decoder->insn, 1);
	capstone.cs_close(&decoder->handle);
	free(decoder);
}

static bool in_group(const struct decoder *decoder, unsigned int group)
{
	return capstone.cs_insn_group(decoder->handle, decoder->insn, group);
}

static bool is_plain_ret(const cs_insn *insn)
{
	return insn->bytes[insn->size - 1] == X86_RET &&
	       (insn->size == 1 ||
		(insn->size == 2 && (insn->bytes[0] == X86_REP || insn->bytes[0] == X86_BND)));
}

static enum flow read_x86(const struct decoder *decoder, struct instruction *instruction)
{
	const cs_insn *insn = decoder->insn;
	bool relative = in_group(decoder, CS_GRP_BRANCH_RELATIVE);

	for (int i = 0; i < insn->detail->x86.op_count; i++) {
		const cs_x86_op *operand = &insn->detail->x86.operands[i];

		if (operand->type == X86_OP_IMM && relative)
			instruction->target = operand->imm;
		else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			instruction->reference = insn->address + insn->size + operand->mem.disp;
		else if (decoder->fixed && !instruction->reference && operand->type != X86_OP_REG)
			instruction->reference = operand->type == X86_OP_IMM ? operand->imm :
									       operand->mem.disp;
	}

	switch (insn->id) {
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
		return FLOW_PADDING;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return relative ? FLOW_JUMP : FLOW_INDIRECT;
	case X86_INS_RET:
		return is_plain_ret(insn) ? FLOW_RETURN : FLOW_UNKNOWN;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		return FLOW_TRAP;
	}
	if (relative)
		return FLOW_BRANCH;
	return in_group(decoder, CS_GRP_JUMP) || in_group(decoder, CS_GRP_RET) ||
	       in_group(decoder, CS_GRP_IRET) || insn->id == X86_INS_LJMP ? FLOW_UNKNOWN : FLOW_ON;
}

static enum flow read_arm64(const struct decoder *decoder, const uint8_t *code, size_t size,
			    struct instruction *instruction)
{
	size_t stub = arm64_stub(code, size, decoder->insn->address, &instruction->reference);
	const cs_arm64 *detail = &decoder->insn->detail->arm64;
	const cs_arm64_op *last = &detail->operands[detail->op_count ? detail->op_count - 1 : 0];
	uint64_t label = detail->op_count && last->type == ARM64_OP_IMM ? last->imm : 0;
	const char *name = decoder->insn->mnemonic;

	if (stub) {
		instruction->size = stub;
		return FLOW_INDIRECT;
	}
	switch (decoder->insn->id) {
	case ARM64_INS_NOP:
		return FLOW_PADDING;
	case ARM64_INS_ADRP:
		instruction->reference = arm64_paged_address(code, size, decoder->insn->address);
		return FLOW_ON;
	case ARM64_INS_ADR:
		instruction->reference = arm64_is_switch_base(code, size) ? 0 : label;
		return FLOW_ON;
	case ARM64_INS_LDR:
	case ARM64_INS_LDRSW:
		/* With a third operand, the number is what a base register is advanced by. */
		instruction->reference = detail->op_count == 2 ? label : 0;
		return FLOW_ON;
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		instruction->target = label;
		return FLOW_CALL;
	case ARM64_INS_BR:
		return FLOW_INDIRECT;
	case ARM64_INS_RET:
		return FLOW_RETURN;
	case ARM64_INS_BRK:
		return FLOW_TRAP;
	}
	/* Such as retaa, which not every Capstone puts in a group. */
	if (!strncmp(name, "ret", 3) || !strncmp(name, "eret", 4) || !strncmp(name, "bra", 3))
		return FLOW_UNKNOWN;
	if (!in_group(decoder, CS_GRP_JUMP) && strncmp(name, "bc.", 3))
		return FLOW_ON;
	instruction->target = label;
	if (!label)
		return FLOW_UNKNOWN;
	return strcmp(name, "b") ? FLOW_BRANCH : FLOW_JUMP;
}

struct instruction decode(struct decoder *decoder, const uint8_t *code, size_t size,
			  uint64_t address)
{
	struct instruction instruction = { .flow = FLOW_UNKNOWN };
	const uint8_t *rest = code;
	size_t left = size;

	if ((!decoder->x86 && address % ARM64_INSTRUCTION_SIZE) ||
	    !capstone.cs_disasm_iter(decoder->handle, &rest, &left, &address, decoder->insn))
		return instruction;
	instruction.size = decoder->insn->size;
	instruction.flow = decoder->x86 ? read_x86(decoder, &instruction) :
					  read_arm64(decoder, code, size, &instruction);
	return instruction;
}
