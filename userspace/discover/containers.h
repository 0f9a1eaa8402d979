/* SPDX-License-Identifier: GPL-2.0 */
/* The names of containers and pods, from the files of their runtimes. No daemon is asked. */
#ifndef GPUIO_CONTAINERS_H
#define GPUIO_CONTAINERS_H

#include "identity.h"

/* Holds a link for each container, named after its ID, whose target is its name. */
#define ROSTER "/run/gpuio"

/* Fill in the names of an identity, as far as we may read them. Returns whether any was found. */
bool container_name(struct identity *identity);

#endif
