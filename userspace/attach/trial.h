/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_TRIAL_H
#define GPUIO_TRIAL_H

/**
 * trial_objection() - try a return probe on a throw-away child under a seccomp filter
 *
 * Needs privilege and notes_init().
 *
 * Return: NULL if the child came through, or else why no probe may be placed.
 */
const char *trial_objection(void);

#endif
