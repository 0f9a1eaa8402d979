/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the kernel allows P2PDMA between a GPU and a drive, as far as their places tell. */
#ifndef GPUIO_ROUTE_H
#define GPUIO_ROUTE_H

#include "volume.h"

#define PCI_DEVICE	"/sys/bus/pci/devices/%s"

/* Each is worse than the one before. */
enum route {
	ROUTE_FINE,
	/* They share a switch, but ACS sends peers' requests past it. Only root can tell. */
	ROUTE_REDIRECTED,
	ROUTE_DOUBTFUL,
	ROUTE_REFUSED,
};

enum route route_between(const char *pci, const struct layer *drive);

#endif
