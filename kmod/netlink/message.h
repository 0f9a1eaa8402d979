/* SPDX-License-Identifier: GPL-2.0 */
/* What the handlers of requests share. */
#ifndef GPUIO_MESSAGE_H
#define GPUIO_MESSAGE_H

#include <net/genetlink.h>

#include "query/record.h"

/* family.c has it. */
extern struct genl_family gpuio_family;

/* What a dump's buffer must hold: a record's identity and one row. */
#define GPUIO_MIN_DUMP_SIZE	SZ_8K
#define GPUIO_MIN_FILE_DUMP_SIZE	SZ_16K

/* Set a request's error text, and give its errno. */
#define gpuio_refuse(extack, error, text) ({ NL_SET_ERR_MSG(extack, text); error; })

/* For attributes that may repeat. */
#define gpuio_for_each_attr(attr, info, left) \
	nlmsg_for_each_attr(attr, (info)->nlhdr, GENL_HDRLEN, left)

static inline u32 gpuio_u32_or_0(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

/* For a PID in the sender's namespace: the thread, or its thread group ID, held; or NULL. */
struct task_struct *gpuio_find_task(const struct nlattr *attr);
struct pid *gpuio_find_process(const struct nlattr *attr);

/* Give the error of a request about a process its text. Return: @err. */
int gpuio_explain(struct netlink_ext_ack *extack, int err);

/* Check that the sender may see everything, or change what is probed. Return: 0 or -EPERM. */
int gpuio_need_reader(const struct gpuio_viewer *viewer, struct netlink_ext_ack *extack);
int gpuio_need_admin(struct sk_buff *request, struct netlink_ext_ack *extack);

#endif /* GPUIO_MESSAGE_H */
