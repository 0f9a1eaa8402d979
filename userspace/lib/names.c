// SPDX-License-Identifier: MIT
/* Values and users' text, made fit to print. */
#include <stdio.h>
#include <string.h>

#include "parse.h"
#include "spec.h"

#define TABLE(...) { (const char *const [])__VA_ARGS__, ARRAY_SIZE(((const char *[])__VA_ARGS__)) }

static const struct {
	const char *const *names;
	int count;
} tables[] = {
	[GPUIO_NAMES_PATH] = TABLE(GPUIO_PATH_NAMES),
	[GPUIO_NAMES_SOURCE] = TABLE(GPUIO_SOURCE_NAMES),
	[GPUIO_NAMES_DIRECTION] = TABLE(GPUIO_DIRECTION_NAMES),
	[GPUIO_NAMES_SOURCE_STATE] = TABLE(GPUIO_SOURCE_STATE_NAMES),
	[GPUIO_NAMES_COVERAGE_STATE] = TABLE(GPUIO_COVERAGE_STATE_NAMES),
	[GPUIO_NAMES_CAUSE] = TABLE(GPUIO_CAUSE_NAMES),
	[GPUIO_NAMES_REASON] = TABLE(GPUIO_REASON_NAMES),
	[GPUIO_NAMES_EVENT] = TABLE(GPUIO_EVENT_NAMES),
	[GPUIO_NAMES_LOSS_KIND] = TABLE(GPUIO_LOSS_KIND_NAMES),
	[GPUIO_NAMES_API] = TABLE(GPUIO_API_NAMES),
	[GPUIO_NAMES_FUNCTION] = TABLE(GPUIO_FUNCTION_NAMES),
	[GPUIO_NAMES_VIA] = TABLE(GPUIO_VIA_NAMES),
	[GPUIO_NAMES_RELATION] = TABLE({
		"unknown", "same-switch", "same-root-complex", "same-socket", "across-sockets",
	}),
};

const char *gpuio_name(enum gpuio_names names, int value)
{
	static __thread char numbers[ARRAY_SIZE(tables)][sizeof("2147483647")];
	const char *name = NULL;

	if (value < 0 || names >= ARRAY_SIZE(tables))
		return "unknown";
	if (names == GPUIO_NAMES_ERRNO)
		name = value >= GPUIO_LIBRARY_ERRNO ? "library-error" : strerrorname_np(value);
	else if (value < tables[names].count)
		name = tables[names].names[value];
	if (name)
		return name;
	snprintf(numbers[names], sizeof(numbers[names]), "%d", value);
	return numbers[names];
}

/* The length of the character at @text, or 0 if it is invalid or could steer a terminal. */
static size_t printable(const unsigned char *text)
{
	static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & (0x7f >> length);

	if (*text < 0xc0 || *text > 0xf4)
		return *text >= ' ' && *text < 0x7f && *text != '\\';
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	/* Line separators, and controls that reverse the text around them. */
	if ((code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return 0;
	return length;
}

char *gpuio_escape(const char *text, char *safe, size_t size)
{
	const unsigned char *at = (const unsigned char *)text;
	size_t used = 0;

	while (*at) {
		size_t length = printable(at), needed = length ?: strlen("\\xNN");

		if (used + needed >= size)
			break;
		if (length)
			memcpy(safe + used, at, length);
		else
			snprintf(safe + used, size - used, "\\x%02x", *at);
		used += needed;
		at += length ?: 1;
	}
	safe[used] = '\0';
	return safe;
}
