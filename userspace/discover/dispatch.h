/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Guess which functions of a file an indirect jump can lead to, as in hipFile's
 * dispatch table. A wrong guess costs only a probe: the module takes a return for a
 * call's only if the stack pointer is the call's, and says so when none comes.
 */
#ifndef GPUIO_DISPATCH_H
#define GPUIO_DISPATCH_H

#include "exits.h"

#define MAX_TARGETS	64

struct targets {
	size_t count;
	uint64_t functions[MAX_TARGETS];
};

/* Add those that a function's jumpers may lead to. Returns whether they lead to any. */
bool guess_targets(struct code *code, const struct exits *exits, struct targets *targets);

#endif /* GPUIO_DISPATCH_H */
