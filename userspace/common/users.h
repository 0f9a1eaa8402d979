/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_USERS_H
#define GPUIO_USERS_H

#include <sys/types.h>

#include "format.h"

/* The name or else the number; escaped. */
struct text user_name(uid_t uid);

#endif
