/* SPDX-License-Identifier: GPL-2.0 */
/* What the module and the tools both know of NVIDIA's PCI IDs. It is not installed. */
#ifndef GPUIO_GRACE_H
#define GPUIO_GRACE_H

/*
 * Whether it is the GPU of a Grace superchip, whose memory is the system's too. NVIDIA's open
 * driver calls these ranges self-hosted.
 */
static inline int gpuio_is_grace(unsigned int device)
{
	return (device >= 0x2340 && device <= 0x237f) ||	/* GH200 */
	       (device >= 0x2940 && device <= 0x297f) ||	/* GB200 */
	       (device >= 0x31c0 && device <= 0x31ff) ||	/* GB300 */
	       device == 0x31a1;
}

#endif /* GPUIO_GRACE_H */
