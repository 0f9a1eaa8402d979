/* SPDX-License-Identifier: GPL-2.0 */
/* Notices which processes map a library or use a GPU, and gives them their roles. All sleeps. */
#ifndef GPUIO_PROGRAMS_H
#define GPUIO_PROGRAMS_H

#include "base/kprobes.h"

/*
 * For each source that needs this, under the lock that starts and stops them.
 * Return: the hook without which nothing is noticed, or NULL. Either way it must be undone.
 */
const struct gpuio_kprobe *gpuio_programs_follow(void);
void gpuio_programs_unfollow(void);

/* Look again at what processes have open, since a GPU has got its names. */
void gpuio_programs_find_gpus(void);

#endif /* GPUIO_PROGRAMS_H */
