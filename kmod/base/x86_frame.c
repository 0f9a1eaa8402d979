// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "base/x86_frame.h"

#define MAX_STEPS	256
#define MAX_FORKS	8
#define MAX_JUMPS	16

#define RSP		4
#define RBP		5
#define RIP		16
#define ESCAPE		0x100
#define ENDBR64		"\xf3\x0f\x1e\xfa"

/*
 * What follows each opcode: m a ModRM byte; b and d an immediate of one byte and of four; B
 * and D ModRM and such an immediate. p is a prefix, and x is not decoded.
 */
static const char one_byte[16][17] = {
	"mmmmbdxxmmmmbdxx", "mmmmbdxxmmmmbdxx", "mmmmbdpxmmmmbdpx", "mmmmbdpxmmmmbdpx",
	"pppppppppppppppp", "................", "xxxmppppdDbBxxxx", "bbbbbbbbbbbbbbbb",
	"BDxBmmmmmmmmmmmx", "..........x.xx..", "xxxx....bd......", "bbbbbbbbdddddddd",
	"BBx.xxBDx.xxxxxx", "mmmmxxx.mmmmmmmm", "xxxbxxxxddxbxxxx", "pxppx.mm..xx..mm",
};

static const char escaped[16][17] = {
	"xmxxx.xxxxxxxmxx", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", "x.xxxxxxxxxxxxxx",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.xxxxmmmm",
	"dddddddddddddddd", "mmmmmmmmmmmmmmmm", "xx.mBmxxxxxmBmmm", "mmxmxxmmmxBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmx",
};

#define FORM(table, opcode)	((table)[(opcode) / 16][(opcode) % 16])

/**
 * struct instruction - As much of one as moves RSP or RBP.
 * @opcode: With ESCAPE if 0x0f came before.
 * @length: In bytes.
 * @reg: The register in its opcode or ModRM byte, or the rest of its opcode.
 * @base: Its other operand's register, or that which a plain address adds to; or -1.
 * @memory: That operand is an address.
 * @displacement: Of the address.
 * @immediate: Or a jump's distance.
 */
struct instruction {
	unsigned int opcode;
	unsigned int length;
	int reg;
	int base;
	bool memory;
	s32 displacement;
	s32 immediate;
};

static s32 take_number(const u8 **code, unsigned int size)
{
	s32 value = 0;

	memcpy(&value, *code, min(size, 4U));
	*code += size;
	return size == 1 ? (s8)value : value;
}

static void take_operands(const u8 **code, u8 rex, struct instruction *insn)
{
	u8 modrm = *(*code)++, mode = modrm >> 6, base = modrm & 7;
	bool indexed = false, absolute;

	insn->reg = (modrm >> 3 & 7) | (rex & 4) << 1;
	insn->memory = mode != 3;
	if (insn->memory && base == RSP) {
		indexed = ((**code >> 3 & 7) | (rex & 2) << 2) != RSP;
		base = *(*code)++ & 7;
	}
	absolute = !mode && base == RBP;
	insn->base = indexed || absolute ? -1 : base | (rex & 1) << 3;
	if ((modrm & 0xc7) == RBP)
		insn->base = RIP;
	insn->displacement = take_number(code, mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

/* @start has room for any prefixes and operands. Return: false if it is not understood. */
static bool decode(const u8 *start, struct instruction *insn)
{
	unsigned int full = 4, size = 0;
	const u8 *code = start;
	u8 rex = 0;
	char form;

	for (; FORM(one_byte, *code) == 'p' && code - start < GPUIO_X86_LONGEST; code++) {
		rex = (*code & 0xf0) == 0x40 ? *code : 0;
		if (*code == 0x66)
			full = 2;
	}
	if (rex & 8)
		full = 4;
	*insn = (struct instruction){ .opcode = *code++, .base = -1 };
	form = FORM(one_byte, insn->opcode);
	/* The short VEX prefix stands for 0x0f. */
	if (insn->opcode == 0x0f || insn->opcode == 0xc5) {
		code += insn->opcode == 0xc5;
		form = FORM(escaped, *code);
		insn->opcode = ESCAPE | *code++;
	}
	insn->reg = (insn->opcode & 7) | (rex & 1) << 3;
	if (form == 'm' || form == 'B' || form == 'D')
		take_operands(&code, rex, insn);
	if (form == 'b' || form == 'B' || (insn->opcode == 0xf6 && !insn->reg))
		size = 1;
	else if (form == 'd' || form == 'D' || (insn->opcode == 0xf7 && !insn->reg))
		size = (insn->opcode & ~7) == 0xb8 && rex & 8 ? 8 : full;
	insn->immediate = take_number(&code, size);
	insn->length = code - start;
	return form != 'x' && form != 'p' && insn->length <= GPUIO_X86_LONGEST;
}

/* A place in the code, and the stack there. */
struct way {
	unsigned long address;
	s32 offset;
	struct gpuio_frame frame;
};

enum step { GO_ON, CALLED, FORK, JUMP, RETURN, DEAD_END };

/* What lies below the first RSP was pushed since. */
static void restore_bp(struct way *way, s32 offset)
{
	if (way->frame.saves_bp || (offset < 0 && !way->frame.from_bp))
		return;
	way->frame.saves_bp = true;
	way->frame.bp_at = offset;
}

static enum step point_at_bp(struct way *way, s32 offset)
{
	way->frame.from_bp = true;
	way->offset = offset;
	return way->frame.saves_bp ? DEAD_END : GO_ON;
}

static enum step move(struct way *way, int to, int from)
{
	if (to == RSP)
		return from == RBP ? point_at_bp(way, 0) : DEAD_END;
	/* Another function begins. */
	return to == RBP && from == RSP ? DEAD_END : GO_ON;
}

static enum step load(struct way *way, const struct instruction *insn)
{
	if (!insn->memory)
		return move(way, insn->reg, insn->base);
	if (insn->reg == RBP && insn->base == RSP)
		restore_bp(way, way->offset + insn->displacement);
	return insn->reg == RSP ? DEAD_END : GO_ON;
}

static enum step step(struct way *way, const struct instruction *insn)
{
	switch (insn->opcode) {
	case 0x50 ... 0x57:	/* push */
	case 0x68:
	case 0x6a:
		way->offset -= 8;
		return GO_ON;
	case 0xc9:		/* leave */
		if (point_at_bp(way, 0) == DEAD_END)
			return DEAD_END;
		fallthrough;
	case 0x58 ... 0x5f:	/* pop */
		if (insn->opcode == 0xc9 || insn->reg == RBP)
			restore_bp(way, way->offset);
		way->offset += 8;
		return GO_ON;
	case 0x81:		/* add, sub and others, of a constant */
	case 0x83:
		if (insn->memory || insn->base != RSP)
			return GO_ON;
		way->offset += insn->reg ? -insn->immediate : insn->immediate;
		return !insn->reg || insn->reg == 5 ? GO_ON : DEAD_END;
	case 0x01:		/* add and sub, of a register */
	case 0x29:
		return !insn->memory && insn->base == RSP ? DEAD_END : GO_ON;
	case 0x89:		/* mov */
		return insn->memory ? GO_ON : move(way, insn->base, insn->reg);
	case 0x8b:
		return load(way, insn);
	case 0x8d:		/* lea */
		if (insn->reg != RSP)
			return GO_ON;
		if (insn->base == RBP)
			return point_at_bp(way, insn->displacement);
		way->offset += insn->displacement;
		return insn->base == RSP ? GO_ON : DEAD_END;
	case 0x70 ... 0x7f:
	case ESCAPE + 0x80 ... ESCAPE + 0x8f:
		return FORK;
	case 0xe9:
	case 0xeb:
		return JUMP;
	case 0xe8:
		return CALLED;
	case 0xc3:
		return RETURN;
	case 0xff:
		if (insn->reg == 6)
			way->offset -= 8;
		/* A jump through the GOT is a tail call. Any other may be a switch. */
		if (insn->reg == 4)
			return insn->base == RIP ? RETURN : DEAD_END;
		return insn->reg == 2 ? CALLED : GO_ON;
	default:
		return GO_ON;
	}
}

static bool is_padding(const struct instruction *insn)
{
	return (insn->opcode == 0x90 && insn->length > 1) || insn->opcode == (ESCAPE | 0x1f);
}

/* Another function may begin here, after a tail call or after a call that never returns. */
static enum step take(struct way *way, const u8 *code, enum step last, bool has_forks,
		      struct instruction *insn)
{
	bool is_entry = !memcmp(code, ENDBR64, 4);

	if (!decode(code, insn) ||
	    (last == CALLED && (is_entry || (has_forks && is_padding(insn)))))
		return DEAD_END;
	way->address += insn->length;
	return last == JUMP && is_entry ? RETURN : step(way, insn);
}

/* Return: false if the jump has been taken before, as in a loop. */
static bool note_jump(unsigned long *jumps, unsigned long address)
{
	unsigned int i;

	for (i = 0; i < MAX_JUMPS && jumps[i] != address; i++) {
		if (!jumps[i]) {
			jumps[i] = address;
			return true;
		}
	}
	return false;
}

/* Conditional jumps are tried only if going straight on leads nowhere. */
int gpuio_frame_at(unsigned long address, gpuio_code_fn *read, struct gpuio_frame *frame)
{
	struct way forks[MAX_FORKS], way = { address };
	unsigned long jumps[MAX_JUMPS] = {};
	u8 code[2 * GPUIO_X86_LONGEST + 2] = {};
	unsigned int steps, nr_forks = 0;
	enum step last = GO_ON;
	struct instruction insn;
	int err = -ENOENT;

	for (steps = 0; steps < MAX_STEPS; steps++) {
		if (read(code, way.address)) {
			last = take(&way, code, last, nr_forks, &insn);
		} else {
			err = -EFAULT;
			last = DEAD_END;
		}

		if (last == RETURN && way.offset >= 0 && way.offset <= S16_MAX) {
			*frame = way.frame;
			frame->return_at = way.offset;
			return 0;
		}
		if (last == FORK && nr_forks < MAX_FORKS) {
			forks[nr_forks] = way;
			forks[nr_forks++].address += insn.immediate;
		} else if (last == JUMP && note_jump(jumps, way.address)) {
			way.address += insn.immediate;
		} else if (last >= JUMP) {
			if (!nr_forks)
				break;
			way = forks[--nr_forks];
			last = GO_ON;
		}
	}
	return err;
}
