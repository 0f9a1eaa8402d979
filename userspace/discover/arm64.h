/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What takes arm64 several instructions, which Capstone decodes only one by one.
 * Each function looks at the @size bytes of @code, which is at @address.
 */
#ifndef GPUIO_ARM64_H
#define GPUIO_ARM64_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARM64_INSTRUCTION_SIZE	4
#define ARM64_MAX_STUB_SIZE	(6 * ARM64_INSTRUCTION_SIZE)

/* If a linker's stub begins here, returns its size and sets the @slot that it jumps through. */
size_t arm64_stub(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot);

/* The address that an adrp and the first use of its register make together, or 0. */
uint64_t arm64_paged_address(const uint8_t *code, size_t size, uint64_t address);

/* Whether this adr takes the base to which a switch adds a case's offset, and then jumps. */
bool arm64_is_switch_base(const uint8_t *code, size_t size);

#endif /* GPUIO_ARM64_H */
