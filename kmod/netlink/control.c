// SPDX-License-Identifier: GPL-2.0
/* Requests about what is probed: libraries, the names of GPUs, and cgroups that opt out. */

#include <linux/file.h>
#include <linux/magic.h>

#include "../cgroup.h"
#include "../compat.h"
#include "../library/registry.h"
#include "family.h"

#define RECORD(name)	GPUIO_ACCT_A_RECORD_##name
#define LIBRARY(name)	GPUIO_ACCT_A_LIBRARY_##name

#define for_each_attr(attr, info, left) nlmsg_for_each_attr(attr, (info)->nlhdr, GENL_HDRLEN, left)

static int need_admin(struct sk_buff *request, struct genl_info *info)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	return gpuio_refuse(info->extack, -EPERM, "this needs CAP_SYS_ADMIN");
}

/* A path can name a user's project, so it is theirs to see. Root's libraries are public. */
static bool may_see_path(const struct gpuio_viewer *viewer, const struct gpuio_library *library)
{
	return viewer->sees_all || uid_eq(library->uid, viewer->uid) ||
	       uid_eq(library->uid, GLOBAL_ROOT_UID);
}

static int put_library(struct sk_buff *skb, const struct gpuio_viewer *viewer,
		       const struct gpuio_library *library)
{
	return nla_put_u32(skb, LIBRARY(ID), library->id) ||
	       nla_put_u32(skb, LIBRARY(API), library->api) ||
	       nla_put_u32(skb, LIBRARY(UID), from_kuid_munged(viewer->user_ns, library->uid)) ||
	       nla_put_u64_64bit(skb, LIBRARY(ATTACH_TIME), library->attach_time, LIBRARY(PAD)) ||
	       (library->path && may_see_path(viewer, library) &&
		nla_put_string(skb, LIBRARY(PATH), library->path)) ||
	       (mapping_mapped(library->inode->i_mapping) && nla_put_flag(skb, LIBRARY(MAPPED))) ?
	       -EMSGSIZE : 0;
}

static int reply_library(struct sk_buff *request, struct genl_info *info,
			 const struct gpuio_library *library, bool existing)
{
	struct sk_buff *reply = genlmsg_new(SZ_256 + strlen(library->path ?: ""), GFP_KERNEL);
	struct gpuio_viewer viewer;
	void *header;
	int err;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &gpuio_family, 0, info->genlhdr->cmd);
	gpuio_viewer_get(&viewer, request);
	err = put_library(reply, &viewer, library) ?:
	      existing ? nla_put_flag(reply, LIBRARY(EXISTING)) : 0;
	gpuio_viewer_put(&viewer);
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int check_file(struct file *file, struct netlink_ext_ack *extack)
{
	const struct super_block *top = file_inode(file)->i_sb;
	const struct super_block *real = d_real_inode(file->f_path.dentry)->i_sb;

	if (!S_ISREG(file_inode(file)->i_mode) || !(file->f_mode & FMODE_READ))
		return gpuio_refuse(extack, -EINVAL, "fd is not a regular file open for reading");
	/* User space cannot see this, and the user's server could stall every fork. */
	if (top != real && top->s_user_ns != &init_user_ns && real->s_magic == FUSE_SUPER_MAGIC)
		return gpuio_refuse(extack, -EREMOTE, "the file is in a user's overlay on FUSE");
	return 0;
}

static int parse_probe(struct nlattr *nest, struct file *file, struct gpuio_uprobe *probe,
		       struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[GPUIO_ACCT_A_PROBE_MAX + 1];
	loff_t position;
	u8 code[16];
	int err;

	err = nla_parse_nested(attrs, GPUIO_ACCT_A_PROBE_MAX, nest, gpuio_probe_policy, extack);
	if (err)
		return err;
	if (!attrs[GPUIO_ACCT_A_PROBE_FUNCTION] || !attrs[GPUIO_ACCT_A_PROBE_OFFSET])
		return gpuio_refuse(extack, -EINVAL, "a probe needs a function and an offset");
	probe->function = nla_get_u32(attrs[GPUIO_ACCT_A_PROBE_FUNCTION]);
	probe->offset = nla_get_u64(attrs[GPUIO_ACCT_A_PROBE_OFFSET]);
	if (probe->offset < 0 || probe->offset >= i_size_read(file_inode(file)))
		return gpuio_refuse(extack, -EINVAL, "a probe's offset is beyond the file");

	/* Placing a probe holds up every fork while it reads the page, so read it first. */
	position = probe->offset;
	if (kernel_read(file, code, sizeof(code), &position) <= 0)
		return gpuio_refuse(extack, -EIO, "cannot read the file at a probe's offset");
	return 0;
}

static int parse_library(struct genl_info *info, struct file *file, struct gpuio_library *library)
{
	struct nlattr *attr, **attrs = info->attrs;
	int left, err;

	if (!attrs[LIBRARY(API)] || !attrs[LIBRARY(PROBE)])
		return gpuio_refuse(info->extack, -EINVAL, "api or probe is missing");
	library->api = nla_get_u32(attrs[LIBRARY(API)]);

	library->uid = attrs[LIBRARY(UID)] ?
		       make_kuid(current_user_ns(), nla_get_u32(attrs[LIBRARY(UID)])) :
		       file_inode(file)->i_uid;
	if (attrs[LIBRARY(UID)] && !uid_valid(library->uid))
		return gpuio_refuse(info->extack, -EINVAL, "uid is not a user's");

	if (attrs[LIBRARY(PATH)]) {
		library->path = nla_strdup(attrs[LIBRARY(PATH)], GFP_KERNEL);
		if (!library->path)
			return -ENOMEM;
	}

	for_each_attr(attr, info, left) {
		if (nla_type(attr) != LIBRARY(PROBE))
			continue;
		if (library->nr_probes == GPUIO_MAX_PROBES)
			return gpuio_refuse(info->extack, -E2BIG, "more than 32 probes");
		err = parse_probe(attr, file, &library->probes[library->nr_probes++], info->extack);
		if (err)
			return err;
	}
	return 0;
}

/* Sets *@new to NULL if the registry takes it over. */
static int add_library(struct sk_buff *request, struct genl_info *info, struct file *file,
		       struct gpuio_library **new)
{
	struct nlattr *held_attr = info->attrs[LIBRARY(HELD)];
	struct gpuio_library *library;
	struct pid *held;
	int err;

	gpuio_libraries_prune();
	library = gpuio_library_find(file, (*new)->api);
	if (library)
		return reply_library(request, info, library, true);

	held = held_attr ? gpuio_find_process(held_attr) : NULL;
	err = gpuio_library_add(*new, file, held);
	put_pid(held);
	if (err == -ENOSPC)
		return gpuio_refuse(info->extack, err, "256 libraries are watched already");
	if (err)
		return gpuio_refuse(info->extack, err == -ENOTSUPP ? -EOPNOTSUPP : err,
				    "the kernel cannot place a probe in this file");
	swap(library, *new);
	return reply_library(request, info, library, false);
}

static struct file *get_named_file(struct genl_info *info)
{
	if (!info->attrs[LIBRARY(FD)])
		return ERR_PTR(gpuio_refuse(info->extack, -EINVAL, "fd is missing"));
	return fget_raw(nla_get_u32(info->attrs[LIBRARY(FD)])) ?:
	       ERR_PTR(gpuio_refuse(info->extack, -EBADF, "fd is not open"));
}

int gpuio_library_add_doit(struct sk_buff *request, struct genl_info *info)
{
	struct gpuio_library *library;
	struct file *file;
	int err;

	if (need_admin(request, info))
		return -EPERM;
	file = get_named_file(info);
	if (IS_ERR(file))
		return PTR_ERR(file);

	library = kzalloc(sizeof(*library), GFP_KERNEL);
	err = library ? check_file(file, info->extack) ?: parse_library(info, file, library) :
			-ENOMEM;
	if (!err) {
		mutex_lock(&gpuio_libraries_lock);
		err = add_library(request, info, file, &library);
		mutex_unlock(&gpuio_libraries_lock);
	}
	if (library)
		kfree(library->path);
	kfree(library);
	fput(file);
	return err;
}

int gpuio_library_del_doit(struct sk_buff *request, struct genl_info *info)
{
	struct gpuio_library *library;
	int err = 0;
	u32 id;

	if (need_admin(request, info))
		return -EPERM;
	if (!info->attrs[LIBRARY(ID)])
		return gpuio_refuse(info->extack, -EINVAL, "id is missing");
	id = nla_get_u32(info->attrs[LIBRARY(ID)]);

	mutex_lock(&gpuio_libraries_lock);
	library = gpuio_library_from(id);
	if (library && library->id == id)
		gpuio_library_remove(library);
	else
		err = gpuio_refuse(info->extack, -ENOENT, "no watched library has this id");
	mutex_unlock(&gpuio_libraries_lock);
	return err;
}

int gpuio_library_get_doit(struct sk_buff *request, struct genl_info *info)
{
	struct file *file = get_named_file(info);
	struct gpuio_library *library;
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);

	mutex_lock(&gpuio_libraries_lock);
	gpuio_libraries_prune();
	library = gpuio_library_find(file, -1);
	err = library ? reply_library(request, info, library, false) :
			gpuio_refuse(info->extack, -ENOENT, "this file is not watched");
	mutex_unlock(&gpuio_libraries_lock);
	fput(file);
	return err;
}

int gpuio_library_dump_start(struct netlink_callback *cb)
{
	if (gpuio_dump_attrs(cb)[LIBRARY(FD)])
		return gpuio_refuse(cb->extack, -EINVAL, "a dump takes no fd");
	cb->min_dump_alloc = GPUIO_MIN_DUMP_SIZE;
	return 0;
}

int gpuio_library_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct gpuio_library *library;
	struct gpuio_viewer viewer;
	void *header;

	gpuio_viewer_get(&viewer, cb->skb);
	mutex_lock(&gpuio_libraries_lock);
	gpuio_libraries_prune();
	while ((library = gpuio_library_from(cb->args[0]))) {
		header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				     &gpuio_family, NLM_F_MULTI, GPUIO_ACCT_CMD_LIBRARY_GET);
		if (!header || put_library(skb, &viewer, library)) {
			genlmsg_cancel(skb, header);
			break;
		}
		genlmsg_end(skb, header);
		cb->args[0] = library->id + 1;
	}
	mutex_unlock(&gpuio_libraries_lock);
	gpuio_viewer_put(&viewer);
	return library ? skb->len : 0;
}

int gpuio_gpu_set_doit(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr *attr, *gpu = info->attrs[RECORD(GPU)];
	struct gpuio_gpu_names names = {};
	int left;

	if (need_admin(request, info))
		return -EPERM;
	if (!gpu)
		return gpuio_refuse(info->extack, -EINVAL, "gpu is missing");
	if (!gpuio_gpu(nla_get_u32(gpu)))
		return gpuio_refuse(info->extack, -ENODEV, "no such GPU");

	for_each_attr(attr, info, left) {
		if (nla_type(attr) == RECORD(UUID))
			nla_memcpy(names.uuid, attr, sizeof(names.uuid));
		else if (nla_type(attr) == RECORD(NODE) && names.nr_nodes < GPUIO_MAX_GPU_NAMES)
			names.nodes[names.nr_nodes++] = new_decode_dev(nla_get_u32(attr));
		else if (nla_type(attr) == RECORD(KFD_ID) && names.nr_kfd_ids < GPUIO_MAX_GPU_NAMES)
			names.kfd_ids[names.nr_kfd_ids++] = nla_get_u32(attr);
		else if (nla_type(attr) != RECORD(GPU))
			return gpuio_refuse(info->extack, -E2BIG,
					    "a GPU takes at most 32 nodes and 32 KFD IDs");
	}
	gpuio_gpu_set_names(nla_get_u32(gpu), &names);
	return 0;
}

int gpuio_cgroup_set_doit(struct sk_buff *request, struct genl_info *info)
{
	struct nlattr *fd = info->attrs[RECORD(FD)], *opt_out = info->attrs[RECORD(OPT_OUT)];
	struct cgroup *cgrp;
	int err;

	if (need_admin(request, info))
		return -EPERM;
	if (!fd || !opt_out)
		return gpuio_refuse(info->extack, -EINVAL, "fd or opt-out is missing");

	cgrp = cgroup_get_from_fd(nla_get_u32(fd));
	if (IS_ERR(cgrp))
		return gpuio_refuse(info->extack, PTR_ERR(cgrp), "fd is not a cgroup v2 directory");
	err = gpuio_cgroup_opt_out(cgrp, nla_get_u8(opt_out));
	cgroup_put(cgrp);
	return gpuio_explain(info->extack, err);
}
