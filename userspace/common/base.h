/* SPDX-License-Identifier: MIT */
/* Constants and small helpers that need no source file. */
#ifndef GPUIO_BASE_H
#define GPUIO_BASE_H

#include <err.h>
#include <gpuio.h>
#include <limits.h>
#include <stdlib.h>

#define PROGRAM		"gpuio-getstats"
#define NS_PER_MS	1000000ULL
#define NS_PER_SEC	1000000000ULL
#define NEVER		UINT64_MAX

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Room for any path after gpuio_escape(). */
#define SAFE_PATH	(4 * PATH_MAX + 1)
/* A user's text, safe to print until the end of the enclosing block. */
#define safe(text)	gpuio_escape(text, (char [SAFE_PATH]) { }, SAFE_PATH)

enum status {
	STATUS_FINE,
	STATUS_CHECK_FAILED,
	STATUS_USAGE,
	STATUS_NO_MODULE,
	STATUS_NOT_FOUND,
	STATUS_NOT_PERMITTED,
	STATUS_OTHER,
};

/* Exit if an allocation failed. */
static inline void *must(void *memory)
{
	if (!memory)
		errx(STATUS_OTHER, "out of memory");
	return memory;
}

/* Make room for one more in an array of @count, which doubles at each power of two. */
static inline void *grown(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : must(reallocarray(array, 2 * count + 1, size));
}

#endif
