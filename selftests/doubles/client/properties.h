/* SPDX-License-Identifier: GPL-2.0 */
/* What the property tests share. */
#ifndef PROPERTIES_H
#define PROPERTIES_H

#include <err.h>
#include <stdlib.h>

#define check(condition) \
	((condition) ? (void)0 : errx(1, "line %d: not true: %s", __LINE__, #condition))

static inline unsigned int below(unsigned int limit)
{
	return random() % limit;
}

#endif
