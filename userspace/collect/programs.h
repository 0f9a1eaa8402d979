/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps what was seen of programs while they ran, for a diagnosis after they have ended. */
#ifndef COLLECT_PROGRAMS_H
#define COLLECT_PROGRAMS_H

#include "check/diagnosis.h"

#define MAX_PROGRAMS 256

/**
 * struct programs - The programs that were examined last. It starts out as zeros.
 * @all: a ring
 * @count: how many have been added to it
 * @paid_up: when the time that examinations took has been earned, on the clock of now()
 */
struct programs {
	struct program {
		pid_t pid;
		uint64_t start_time;
		bool final;
		struct surroundings *surroundings;
	} all[MAX_PROGRAMS];
	size_t count;
	uint64_t paid_up;
};

/*
 * Examine the program of a record that has a setup. A @final look is taken only once.
 * Return: what is known of it, valid until the next call; or NULL.
 */
const struct surroundings *programs_examine(struct programs *programs,
					    const struct gpuio_record *record, bool final);
void programs_free(struct programs *programs);

#endif
