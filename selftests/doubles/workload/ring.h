/* SPDX-License-Identifier: GPL-2.0 */
/* One transfer at a time through io_uring. */
#ifndef RING_H
#define RING_H

#include <stdbool.h>
#include <sys/uio.h>

struct transfer {
	bool write;
	int fd;
	off_t offset;
	struct iovec whole;
	const struct iovec *parts;	/* of the same memory */
	unsigned int nr_parts;
};

/**
 * ring_transfer() - submit a transfer and wait for it
 * @variant: "", "-vector", "-fixed" (a registered buffer), "-worker" or "-poller" (SQPOLL)
 * @t: the transfer
 *
 * Return: bytes moved, or a negated errno.
 */
long ring_transfer(const char *variant, const struct transfer *t);

#endif
