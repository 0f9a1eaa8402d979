/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of the family's requests. */
#ifndef GPUIO_HANDLERS_H
#define GPUIO_HANDLERS_H

#include "netlink/message.h"

/* status.c */
int gpuio_status_doit(struct sk_buff *request, struct genl_info *info);

/* get.c */
int gpuio_get_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_watch_add_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_listen_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_cache_add_doit(struct sk_buff *request, struct genl_info *info);

/* dump.c */
int gpuio_dump_start(struct netlink_callback *cb);
int gpuio_dump(struct sk_buff *skb, struct netlink_callback *cb);
int gpuio_dump_done(struct netlink_callback *cb);

/* libraries.c */
int gpuio_library_add_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_del_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_get_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_skip_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_library_dump_start(struct netlink_callback *cb);
int gpuio_library_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* control.c */
int gpuio_gpu_set_doit(struct sk_buff *request, struct genl_info *info);
int gpuio_cgroup_set_doit(struct sk_buff *request, struct genl_info *info);

#endif /* GPUIO_HANDLERS_H */
