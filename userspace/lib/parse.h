/* SPDX-License-Identifier: MIT */
/*
 * The reply parser. It uses no socket and trusts nothing in a message but
 * nlmsg_len, which the caller has checked against its buffer. Attributes that
 * it does not know are skipped; one of the wrong size gives -EBADMSG.
 */
#ifndef GPUIO_PARSE_H
#define GPUIO_PARSE_H

#include <linux/netlink.h>

#include "gpuio.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/**
 * struct gpuio_parser - Turns messages into records. Zero it first.
 * @fn: takes each finished record
 * @arg: for @fn
 * @record: in the making; its memory serves the next one too, unless @fn keeps it
 * @spare: rows of earlier records
 * @spare_gaps: their gaps
 * @more: @record continues in the next message
 */
struct gpuio_parser {
	gpuio_record_fn *fn;
	void *arg;
	struct owned_record *record;
	struct gpuio_row *spare;
	struct gpuio_gap *spare_gaps;
	bool more;
};

/**
 * gpuio_parse_record() - Parse a message of the record attribute set
 * @parser: the state between messages
 * @message: the message
 *
 * Return: 0 or a negative errno, after which only gpuio_parser_end() may follow.
 */
int gpuio_parse_record(struct gpuio_parser *parser, const struct nlmsghdr *message);

/**
 * gpuio_parser_end() - Free what a parser holds
 * @parser: the parser
 *
 * Return: 0, or -EBADMSG if a record was left unfinished.
 */
int gpuio_parser_end(struct gpuio_parser *parser);

/* For gpuio_status_free(). Returns 0 or a negative errno. */
int gpuio_parse_status(const struct nlmsghdr *message, struct gpuio_status **status);

/* Returns what @fn returned, or a negative errno. */
int gpuio_parse_library(const struct nlmsghdr *message, gpuio_library_fn *fn, void *arg);

/**
 * gpuio_parse_result() - Parse NLMSG_ERROR or NLMSG_DONE
 * @message: the message, from a socket with NETLINK_CAP_ACK
 * @text: receives the kernel's explanation, or ""
 * @size: of @text
 *
 * Return: the request's result, 0 or a negative errno.
 */
int gpuio_parse_result(const struct nlmsghdr *message, char *text, size_t size);

#endif
