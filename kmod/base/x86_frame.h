/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where an x86-64 function keeps its return address, at some point of its code. Programs have
 * no frame pointers, and their unwind tables are not in memory. But the code that is about to
 * run is, and its way to the next return instruction says what it takes off the stack.
 */
#ifndef GPUIO_X86_FRAME_H
#define GPUIO_X86_FRAME_H

#include <linux/types.h>

/**
 * struct gpuio_frame - A function's frame. The offsets are from RSP, or with @from_bp from RBP.
 * @return_at: Of the return address.
 * @bp_at: Of the caller's RBP, with @saves_bp.
 * @from_bp: See above.
 * @saves_bp: Otherwise RBP is the caller's already.
 */
struct gpuio_frame {
	s16 return_at;
	s16 bp_at;
	bool from_bp;
	bool saves_bp;
};

/* No instruction is longer. */
#define GPUIO_X86_LONGEST	15

/* Copy GPUIO_X86_LONGEST bytes of code, or all that there are. Return: false if there is none. */
typedef bool gpuio_code_fn(u8 *to, unsigned long address);

/* Return: 0; -EFAULT if some code could not be read; or -ENOENT if no way leads to a return. */
int gpuio_frame_at(unsigned long address, gpuio_code_fn *read, struct gpuio_frame *frame);

#endif /* GPUIO_X86_FRAME_H */
