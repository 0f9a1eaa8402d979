/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. Documentation/netlink/specs/gpuio_acct.yaml describes it. */
#ifndef GPUIO_FAMILY_H
#define GPUIO_FAMILY_H

#include <net/genetlink.h>

#include "../record.h"

extern struct genl_family gpuio_family;
extern const struct nla_policy gpuio_probe_policy[GPUIO_ACCT_A_PROBE_MAX + 1];

/* Set a request's error text, and give its errno. */
#define gpuio_refuse(extack, error, text) ({ NL_SET_ERR_MSG(extack, text); error; })

/**
 * gpuio_put_record() - Append a message with a record, or with a part of one.
 * @skb: Where.
 * @record: What.
 * @portid: For the header.
 * @seq: For the header.
 * @command: For the header.
 * @resume: In a dump: the next row to send, which is advanced, to NULL after the last.
 *          NULL if the whole record is known to fit.
 *
 * Return: 0, or -EMSGSIZE with nothing appended.
 */
int gpuio_put_record(struct sk_buff *skb, const struct gpuio_record *record, u32 portid, u32 seq,
		     u8 command, const struct gpuio_row **resume);

/**
 * gpuio_record_message() - Make one message of a whole record. Sleeps.
 * @record: What.
 * @portid: For the header.
 * @seq: For the header.
 * @command: For the header.
 *
 * Return: The message, or NULL for want of memory.
 */
struct sk_buff *gpuio_record_message(const struct gpuio_record *record, u32 portid, u32 seq,
				     u8 command);

/**
 * gpuio_put_coverage() - Append a nest for each path's coverage.
 * @skb: Where.
 * @type: The nests' attribute.
 * @gaps: All that the scope has.
 * @start: When it began.
 *
 * Return: 0 or -EMSGSIZE.
 */
int gpuio_put_coverage(struct sk_buff *skb, int type, const struct gpuio_gaps *gaps, u64 start);

/* What a dump's buffer must hold: a record's identity and one row. */
#define GPUIO_MIN_DUMP_SIZE	SZ_8K

/* status.c */
int gpuio_status_doit(struct sk_buff *request, struct genl_info *info);

/* query.c */
int gpuio_get_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_watch_add_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_listen_doit(struct sk_buff *request, struct genl_info *info);

/* dump.c */
int gpuio_dump_start(struct netlink_callback *cb);
int gpuio_dump(struct sk_buff *skb, struct netlink_callback *cb);
int gpuio_dump_done(struct netlink_callback *cb);

/* control.c */
int gpuio_library_add_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_del_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_get_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_dump_start(struct netlink_callback *cb);
int gpuio_library_dump(struct sk_buff *skb, struct netlink_callback *cb);
int gpuio_gpu_set_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_cgroup_set_doit(struct sk_buff *request, struct genl_info *info);

/* For the handlers. */

static inline u32 gpuio_u32_or_0(const struct nlattr *attr)
{
	return attr ? nla_get_u32(attr) : 0;
}

/**
 * gpuio_find_process() - Look up the process of a thread that the sender names.
 * @attr: A PID in the sender's namespace.
 *
 * Return: Its thread group ID, held; or NULL.
 */
struct pid *gpuio_find_process(const struct nlattr *attr);

/**
 * gpuio_explain() - Give the error of a request about a process its text.
 * @extack: The request's.
 * @err: 0 or a negative errno.
 *
 * Return: @err.
 */
int gpuio_explain(struct netlink_ext_ack *extack, int err);

/**
 * gpuio_need_reader() - Check that the sender may see everything.
 * @viewer: The sender.
 * @extack: The request's.
 *
 * Return: 0 or -EPERM.
 */
int gpuio_need_reader(const struct gpuio_viewer *viewer, struct netlink_ext_ack *extack);

int gpuio_family_init(void);
void gpuio_family_exit(void);

#endif /* GPUIO_FAMILY_H */
