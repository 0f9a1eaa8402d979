/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The follower publishes the names of containers in ROSTER, if that directory exists. The exporter
 * may not read the runtimes' files, and a runtime forgets a container as soon as it is removed.
 * Like the runtimes, it keeps the names from ordinary users.
 */
#ifndef GPUIO_ROSTER_H
#define GPUIO_ROSTER_H

#include <stdbool.h>
#include <sys/types.h>

bool roster_is_wanted(void);

void roster_add_all(void);

/* Add the container that a process is in. */
void roster_add(pid_t pid);

#endif
