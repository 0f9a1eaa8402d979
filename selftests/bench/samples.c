// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <time.h>

#include "samples.h"

long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
	long a = *(const long *)left, b = *(const long *)right;

	return (a > b) - (a < b);
}

long typical(long *samples, int count)
{
	int kept = count - count / 10;
	long sum = 0;

	qsort(samples, count, sizeof(*samples), compare);
	for (int i = 0; i < kept; i++)
		sum += samples[i];
	return (sum + kept / 2) / kept;
}
