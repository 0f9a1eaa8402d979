/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SAMPLES_H
#define SAMPLES_H

/**
 * now() - read the monotonic clock
 *
 * Return: nanoseconds, which are instructions in the counting machine.
 */
long now(void);

/**
 * typical() - average samples without their top tenth, which holds the timer's interrupts
 * @samples: are sorted
 * @count: how many
 *
 * Return: the mean of the rest.
 */
long typical(long *samples, int count);

#endif
