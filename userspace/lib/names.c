// SPDX-License-Identifier: MIT
/* Values and users' text, made fit to print. */
#include <stdio.h>
#include <string.h>

#include "parse.h"

#define MAX_NAMES 24

/* In the order of the spec's enums. */
static const char *const tables[GPUIO_NAMES_ERRNO][MAX_NAMES] = {
	[GPUIO_NAMES_PATH] = {
		"fastpath", "fallback", "unclassified", "call", "batch",
	},
	[GPUIO_NAMES_SOURCE] = {
		"p2pdma", "ais", "nvfs", "library",
	},
	[GPUIO_NAMES_DIRECTION] = {
		"read", "write",
	},
	[GPUIO_NAMES_SOURCE_STATE] = {
		"active", "idle", "unsupported", "off", "failed",
	},
	[GPUIO_NAMES_COVERAGE_STATE] = {
		"complete", "partial", "none",
	},
	[GPUIO_NAMES_CAUSE] = {
		"no-library", "source-off", "source-failed", "opted-out", "late-start",
		"detached", "lost", "not-permitted", "deferred", "unobservable", "async",
		"interrupted", "overlap",
	},
	[GPUIO_NAMES_REASON] = {
		"host-buffer", "refused", "buffered", "no-driver", "filesystem", "device",
		"unaligned-offset", "unaligned-size", "unaligned-buffer", "undetermined",
	},
	[GPUIO_NAMES_EVENT] = {
		"handle-register", "handle-deregister", "buf-register", "buf-deregister",
		"batch-setup", "batch-submit", "batch-status", "batch-cancel", "batch-destroy",
		"batch-enqueue", "batch-fallback", "read-async", "write-async", "nvfs-map",
		"nvfs-unmap", "buf-registered", "nvfs-mapped",
	},
	[GPUIO_NAMES_LOSS_KIND] = {
		"ops", "bytes", "details", "probes", "completions", "unreadable", "records",
	},
	[GPUIO_NAMES_API] = {
		"cufile", "hipfile",
	},
	[GPUIO_NAMES_RELATION] = {
		"unknown", "same-switch", "same-root-complex", "same-socket", "across-sockets",
	},
};

const char *gpuio_name(enum gpuio_names names, int value)
{
	static __thread char numbers[GPUIO_NAMES_ERRNO + 1][sizeof("2147483647")];
	const char *name = NULL;

	if (value < 0 || names > GPUIO_NAMES_ERRNO)
		return "unknown";
	if (names == GPUIO_NAMES_ERRNO)
		name = value == GPUIO_LIBRARY_ERRNO ? "library-error" : strerrorname_np(value);
	else if (value < MAX_NAMES)
		name = tables[names][value];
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
