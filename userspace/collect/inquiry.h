/* SPDX-License-Identifier: GPL-2.0 */
/* Which files fared badly, and why: the module's rows, put to the diagnosis and added up. */
#ifndef COLLECT_INQUIRY_H
#define COLLECT_INQUIRY_H

#include "files.h"
#include "programs.h"

/**
 * struct topic - What a cause explains: a reason, a refusal or, with neither, errors
 * @reason: for the fallback, or GPUIO_NONE
 * @event: the call that was refused, or GPUIO_NONE
 * @code: what that returned
 */
struct topic {
	int reason;
	int event;
	int code;
};

/**
 * struct cause - An obstacle, and all that it stood in the way of
 * @next: those that decided more come first
 * @topic: what it explains
 * @obstacle: its @next is of no meaning here
 * @held: all the I/O for which it held
 * @decided: the part for which no other came before it
 */
struct cause {
	struct cause *next;
	struct topic topic;
	struct obstacle *obstacle;
	struct gpuio_counters held;
	struct gpuio_counters decided;
};

/**
 * struct refusal - A call that the library refused, perhaps many times
 * @next: the next, in the order of the files
 * @topic: the call and its code
 * @file: the rest, if the call concerns none
 * @row: an event row of @file
 * @meaning: the code in words
 * @cause: the deciding one, or NULL
 */
struct refusal {
	struct refusal *next;
	struct topic topic;
	const struct file *file;
	const struct gpuio_row *row;
	const char *meaning;
	const struct cause *cause;
};

/**
 * struct inquiry - Into one report. It starts out as zeros.
 * @files: ranked, and with the reasons that the diagnosis found
 * @routes: the report's, likewise
 * @causes: a list
 * @refusals: a list
 * @made_good: refusals of files that the library served after all
 */
struct inquiry {
	struct files files;
	struct gpuio_row *routes;
	struct cause *causes;
	struct refusal *refusals;
	uint64_t made_good;
};

/* Gives a GPU's address, or "". */
typedef const char *(*gpu_address_t)(const void *arg, int gpu);

/* Diagnose @tally, which then has the inquiry's routes. */
void inquiry_conclude(struct inquiry *inquiry, struct tally *tally, struct programs *programs,
		      gpu_address_t address, const void *arg);

/* It is then as new. */
void inquiry_clear(struct inquiry *inquiry);

static inline struct topic topic_of_reason(int reason)
{
	return (struct topic){ reason, GPUIO_NONE };
}

/* The first cause of a topic in a list, or NULL. */
const struct cause *cause_of(const struct cause *causes, struct topic topic);

#endif
