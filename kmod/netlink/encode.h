/* SPDX-License-Identifier: GPL-2.0 */
/* A record as attributes. */
#ifndef GPUIO_ENCODE_H
#define GPUIO_ENCODE_H

#include "netlink/message.h"

/**
 * gpuio_put_record() - Append a dump's message with a record, or with a part of one.
 * @skb: Where.
 * @record: What.
 * @portid: For the header.
 * @seq: For the header.
 * @command: For the header.
 * @resume: The next row to send, which is advanced, to NULL after the last.
 *
 * Return: 0, or -EMSGSIZE with nothing appended.
 */
int gpuio_put_record(struct sk_buff *skb, const struct gpuio_record *record, u32 portid, u32 seq,
		     u8 command, const struct gpuio_row **resume);

/* Make one message of a whole record. Sleeps. Return: NULL for want of memory. */
struct sk_buff *gpuio_record_message(const struct gpuio_record *record, u32 portid, u32 seq,
				     u8 command);

/* Append a nest of @type for each path of a scope that began at @start. Return: 0 or -EMSGSIZE. */
int gpuio_put_coverage(struct sk_buff *skb, int type, const struct gpuio_gaps *gaps, u64 start);

#endif /* GPUIO_ENCODE_H */
