/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_SECCOMP_H
#define GPUIO_SECCOMP_H

/*
 * Try a return probe on a throw-away child under a seccomp filter. Needs privilege
 * and cache_init(). Returns NULL if the child came through, or else why none may be placed.
 */
const char *seccomp_objection(void);

#endif
