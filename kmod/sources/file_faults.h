/* SPDX-License-Identifier: GPL-2.0 */
/* Faults on mapped files, by the pages that they map. The hooks run with preemption off. */
#ifndef GPUIO_FILE_FAULTS_H
#define GPUIO_FILE_FAULTS_H

#include "base/kprobes.h"

void gpuio_hit_cache_fault(struct gpuio_regs *regs);
void gpuio_hit_set_ptes(struct gpuio_regs *regs);
void gpuio_hit_set_pmd(struct gpuio_regs *regs);
void gpuio_hit_dirty_page(struct gpuio_regs *regs);

#endif /* GPUIO_FILE_FAULTS_H */
