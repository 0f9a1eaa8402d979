// SPDX-License-Identifier: GPL-2.0
/*
 * netlink-noise FAMILY_ID SEED COUNT: send damaged copies of good requests to
 * one generic netlink family, and print how many got each result.
 *
 * Each line of standard input is a good request in hex, from its generic
 * netlink header on. The outer header stays sound, because the kernel drops a
 * message without one before any family sees it. It is a failure if a request
 * gets no final answer or a reply is badly framed.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_REQUESTS	256
#define MAX_BODY	8192
#define MAX_ERRNO	4095
#define PER_SOCKET	200
#define PATIENCE_S	120

struct request {
	struct nlmsghdr header;
	unsigned char body[MAX_BODY];
	size_t length;
};

static struct request good[MAX_REQUESTS];
static size_t nr_good;

static size_t below(size_t limit)
{
	return random() % limit;
}

static uint32_t awkward_number(void)
{
	static const uint32_t edges[] = {
		0, 1, 2, 3, 4, 5, 8, 63, 64, 65, 255, 256, 0x7fff, 0x8000, 0xffff,
		INT32_MAX, 1U << 31, UINT32_MAX - 1, UINT32_MAX,
	};

	return below(4) ? edges[below(sizeof(edges) / sizeof(*edges))] : (uint32_t)random();
}

static void append(struct request *request, const void *data, size_t length)
{
	length = MIN(length, MAX_BODY - request->length);
	memcpy(request->body + request->length, data, length);
	request->length += length;
}

static void append_attribute(struct request *request)
{
	struct nlattr attr = { NLA_HDRLEN + (below(8) ? 4 * below(3) : below(5000)), below(48) };

	if (!below(4))
		attr.nla_type |= below(2) ? NLA_F_NESTED : NLA_F_NET_BYTEORDER;
	append(request, &attr, sizeof(attr));
	for (int at = NLA_HDRLEN; at < attr.nla_len; at += sizeof(uint32_t))
		append(request, &(uint32_t){ awkward_number() }, sizeof(uint32_t));
}

/* Leaves the framing sound, so that the request can get past the policy. */
static void change_value(struct request *request, uint32_t number)
{
	struct nlattr attr;

	for (size_t at = GENL_HDRLEN; at + NLA_HDRLEN + sizeof(number) <= request->length;
	     at += NLA_ALIGN(MAX(attr.nla_len, NLA_HDRLEN))) {
		memcpy(&attr, request->body + at, sizeof(attr));
		if (attr.nla_len > NLA_HDRLEN && below(2))
			memcpy(request->body + at + NLA_HDRLEN, &number, sizeof(number));
	}
}

static void damage(struct request *request)
{
	const struct request *other = &good[below(nr_good)];
	size_t at = below(request->length + 1) % (MAX_BODY - sizeof(uint32_t));
	uint32_t number = awkward_number();

	switch (below(16)) {
	case 0:
		request->body[at] ^= 1 << below(8);
		break;
	case 1:
		memcpy(request->body + (at & ~1), &number, sizeof(uint16_t));
		break;
	case 2:
		memcpy(request->body + (at & ~3), &number, sizeof(number));
		break;
	case 3:
		request->header.nlmsg_flags |= number;
		break;
	case 4:
		request->length = at;
		break;
	case 5:
		append_attribute(request);
		break;
	case 6:
		for (size_t copies = below(8) ? 1 : below(300); copies; copies--)
			append(request, other->body + GENL_HDRLEN, other->length - GENL_HDRLEN);
		break;
	case 7:
		request->body[0] = other->body[0];
		break;
	default:
		change_value(request, number);
	}
}

/* Returns the errno with which the kernel ended its answer. */
static int await_end(int fd, uint32_t sequence)
{
	static struct nlmsghdr buffer[1 << 16];

	for (;;) {
		struct nlmsghdr *reply = buffer;
		ssize_t left = recv(fd, buffer, sizeof(buffer), 0);

		if (left < 0)
			err(1, "request %u got no answer", sequence);
		for (; NLMSG_OK(reply, left); reply = NLMSG_NEXT(reply, left))
			if (reply->nlmsg_seq == sequence &&
			    (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE))
				return -*(int *)NLMSG_DATA(reply);
		if (left > 0)
			errx(1, "a reply to request %u is badly framed", sequence);
	}
}

static int connect_to_kernel(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), explain = below(2);
	struct timeval patience = { .tv_sec = PATIENCE_S };

	if (fd < 0 ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &explain, sizeof(explain)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		err(1, "socket");
	return fd;
}

static int send_one(int fd, int family, uint32_t sequence)
{
	struct request request = good[below(nr_good)];

	request.header = (struct nlmsghdr){
		.nlmsg_type = family,
		.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | (below(4) ? 0 : NLM_F_DUMP),
		.nlmsg_seq = sequence,
	};
	for (size_t times = below(2) ? 1 : 2 + below(3); times; times--)
		damage(&request);
	request.header.nlmsg_len = NLMSG_LENGTH(request.length);
	if (send(fd, &request, request.header.nlmsg_len, 0) < 0)
		err(1, "request %u", sequence);
	return await_end(fd, sequence);
}

static void read_good_requests(void)
{
	char line[2 * MAX_BODY];

	for (; nr_good < MAX_REQUESTS && fgets(line, sizeof(line), stdin); nr_good++) {
		struct request *request = &good[nr_good];

		for (char *hex = line; hex[0] && hex[1]; hex += 2)
			request->body[request->length++] =
				strtol((char[]){ hex[0], hex[1], 0 }, NULL, 16);
		if (request->length < GENL_HDRLEN)
			errx(2, "line %zu is no request", nr_good + 1);
	}
	if (!nr_good)
		errx(2, "no requests on standard input");
}

int main(int argc, char **argv)
{
	static long results[MAX_ERRNO + 1];
	int fd = -1;

	if (argc != 4)
		errx(2, "usage: netlink-noise FAMILY_ID SEED COUNT");
	read_good_requests();
	srandom(atoi(argv[2]));

	for (long i = 0; i < atol(argv[3]); i++) {
		int result;

		/* Closing a socket ends its watch and its listening. */
		if (i % PER_SOCKET == 0) {
			close(fd);
			fd = connect_to_kernel();
		}
		result = send_one(fd, atoi(argv[1]), i + 1);
		if (result < 0 || result > MAX_ERRNO)
			errx(1, "request %ld got the result %d", i + 1, result);
		results[result]++;
	}
	for (int result = 0; result <= MAX_ERRNO; result++)
		if (results[result])
			printf("%d %ld\n", result, results[result]);
	return 0;
}
