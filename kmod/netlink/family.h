/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. Documentation/netlink/specs/gpuio_acct.yaml describes it. */
#ifndef GPUIO_FAMILY_H
#define GPUIO_FAMILY_H

int gpuio_family_init(void);
void gpuio_family_exit(void);

#endif /* GPUIO_FAMILY_H */
