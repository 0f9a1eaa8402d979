/* SPDX-License-Identifier: MIT */
/* Reading numbers as people type them. */
#ifndef GPUIO_TYPED_H
#define GPUIO_TYPED_H

#include <stdbool.h>
#include <stdint.h>

/**
 * parse_decimal() - Read a number such as "99.5%", with any space around it
 * @text: what was typed
 * @decimals: the places to keep; further ones are dropped, but 0 allows none
 * @unit: may follow the number
 * @value: receives the number times 10 to the @decimals
 *
 * Return: whether @text is such a number and it fits.
 */
bool parse_decimal(const char *text, int decimals, const char *unit, uint64_t *value);

/* Read "500ms", "2s", "1.5m" or "1h" as ns. A bare number is seconds. Returns whether it is one. */
bool parse_duration(const char *text, uint64_t *ns);

#endif
