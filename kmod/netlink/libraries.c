// SPDX-License-Identifier: GPL-2.0
/* Requests about libraries. */

#include <linux/file.h>
#include <linux/magic.h>

#include "acct/role.h"
#include "base/compat.h"
#include "netlink/handlers.h"
#include "sources/code_names.h"
#include "sources/library.h"

#define LIBRARY(name)	GPUIO_ACCT_A_LIBRARY_##name
#define PROBE(name)	GPUIO_ACCT_A_PROBE_##name

/* One function parses both. */
static_assert(PROBE(FUNCTION) == (int)GPUIO_ACCT_A_EXIT_FUNCTION &&
	      PROBE(OFFSET) == (int)GPUIO_ACCT_A_EXIT_OFFSET);

/* A path can name a user's project. Whoever may inspect any process finds it in /proc. */
static bool may_see_path(const struct gpuio_viewer *viewer, const struct gpuio_library *library)
{
	return library->public || viewer->inspects_all || uid_eq(library->uid, viewer->uid);
}

/* Return: a bit for each function that has this ending. */
static u32 functions_with(const struct gpuio_library *library, enum gpuio_acct_ending ending)
{
	const struct gpuio_uprobe *probe = library->uprobes.probes;
	unsigned int count = library->uprobes.count;
	u32 functions = 0;

	for (; count--; probe++) {
		if (!probe->is_exit && probe->site.ending == ending)
			functions |= BIT(probe->site.function);
	}
	return functions;
}

static int put_library(struct sk_buff *skb, const struct gpuio_viewer *viewer,
		       const struct gpuio_library *library)
{
	u32 unwatched = functions_with(library, GPUIO_ACCT_ENDING_UNKNOWN) &
			~BIT(GPUIO_ACCT_FUNCTION_OTHER_IO);

	return nla_put_u32(skb, LIBRARY(ID), library->id) ||
	       nla_put_u32(skb, LIBRARY(API), library->api) ||
	       nla_put_u32(skb, LIBRARY(UID), from_kuid_munged(viewer->user_ns, library->uid)) ||
	       nla_put_u64_64bit(skb, LIBRARY(ATTACH_TIME), library->attach_time, LIBRARY(PAD)) ||
	       (library->path && may_see_path(viewer, library) &&
		nla_put_string(skb, LIBRARY(PATH), library->path)) ||
	       (gpuio_library_is_mapped(library) && nla_put_flag(skb, LIBRARY(MAPPED))) ||
	       (library->uprobes.job &&
		nla_put_u64_64bit(skb, LIBRARY(JOB), library->uprobes.job, LIBRARY(PAD))) ||
	       (unwatched && nla_put_u32(skb, LIBRARY(UNWATCHED), unwatched)) ? -EMSGSIZE : 0;
}

static int reply_library(struct sk_buff *request, struct genl_info *info,
			 const struct gpuio_library *library, bool existing)
{
	struct sk_buff *reply = genlmsg_new(GPUIO_LIBRARY_SIZE, GFP_KERNEL);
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

static int parse_probe(struct nlattr *nest, struct file *file, struct gpuio_library *library,
		       struct netlink_ext_ack *extack)
{
	struct gpuio_uprobe *probe = &library->uprobes.probes[library->uprobes.count++];
	struct nlattr *attrs[GPUIO_ACCT_A_PROBE_MAX + 1];
	loff_t position;
	u8 code[16];
	int api, err;

	/* The request's policy has checked the attributes. */
	err = nla_parse_nested(attrs, GPUIO_ACCT_A_PROBE_MAX, nest, NULL, extack);
	if (err)
		return err;
	probe->is_exit = nla_type(nest) == LIBRARY(EXIT);
	if (!attrs[PROBE(OFFSET)] || (!attrs[PROBE(FUNCTION)] && !probe->is_exit))
		return gpuio_refuse(extack, -EINVAL, "a probe needs a function and an offset");
	if (!probe->is_exit &&
	    gpuio_u32_or_0(attrs[PROBE(ENDING)]) == GPUIO_ACCT_ENDING_RETURN_PROBE)
		return gpuio_refuse(extack, -EOPNOTSUPP,
				    "a probe needs an ending: return probes break programs");
	api = gpuio_library_api(file);
	probe->site = (struct gpuio_site){
		.library = library,
		.api = library->api,
		.function = attrs[PROBE(FUNCTION)] ? nla_get_u32(attrs[PROBE(FUNCTION)]) :
						     GPUIO_ANY_FUNCTION,
		.ending = gpuio_u32_or_0(attrs[PROBE(ENDING)]),
		.unnamed = api < 0,
	};
	probe->offset = nla_get_u64(attrs[PROBE(OFFSET)]);
	if (probe->offset < 0 || probe->offset >= i_size_read(file_inode(file)))
		return gpuio_refuse(extack, -EINVAL, "a probe's offset is beyond the file");

	/* Placing a probe holds up every fork while it reads the page, so read it first. */
	position = probe->offset;
	if (kernel_read(file, code, sizeof(code), &position) <= 0)
		return gpuio_refuse(extack, -EIO, "cannot read the file at a probe's offset");
	memcpy(probe->code, code, sizeof(probe->code));
	return 0;
}

static int parse_probes(struct genl_info *info, int type, struct file *file,
			struct gpuio_library *library)
{
	struct nlattr *attr;
	int left, err = 0;

	gpuio_for_each_attr(attr, info, left) {
		if (!err && nla_type(attr) == type)
			err = parse_probe(attr, file, library, info->extack);
	}
	return err;
}

static int parse_library(struct genl_info *info, struct file *file, struct gpuio_library *library)
{
	struct nlattr **attrs = info->attrs;

	library->api = nla_get_u32(attrs[LIBRARY(API)]);
	library->uid = attrs[LIBRARY(UID)] ?
		       make_kuid(current_user_ns(), nla_get_u32(attrs[LIBRARY(UID)])) :
		       file_inode(file)->i_uid;
	if (attrs[LIBRARY(UID)] && !uid_valid(library->uid))
		return gpuio_refuse(info->extack, -EINVAL, "uid is not a user's");

	if (attrs[LIBRARY(JOB)]) {
		library->uprobes.job = min_t(u64, nla_get_u64(attrs[LIBRARY(JOB)]), U32_MAX);
		if (!gpuio_job_is_live(library->uprobes.job))
			return gpuio_refuse(info->extack, -ESRCH, "no watch has this job");
	}
	library->public = nla_get_flag(attrs[LIBRARY(PUBLIC)]);
	if (attrs[LIBRARY(PATH)]) {
		library->path = nla_strdup(attrs[LIBRARY(PATH)], GFP_KERNEL);
		if (!library->path)
			return -ENOMEM;
	}
	return parse_probes(info, LIBRARY(EXIT), file, library) ?:
	       parse_probes(info, LIBRARY(PROBE), file, library);
}

static unsigned int count_attrs(struct genl_info *info, int type)
{
	unsigned int count = 0;
	struct nlattr *attr;
	int left;

	gpuio_for_each_attr(attr, info, left)
		count += nla_type(attr) == type;
	return count;
}

static struct gpuio_library *read_library(struct genl_info *info, struct file *file)
{
	unsigned int probes = count_attrs(info, LIBRARY(PROBE));
	unsigned int exits = count_attrs(info, LIBRARY(EXIT));
	struct gpuio_library *library;
	int err = check_file(file, info->extack);

	if (!err && (!info->attrs[LIBRARY(API)] || !probes))
		err = gpuio_refuse(info->extack, -EINVAL, "api or probe is missing");
	if (!err && (probes > GPUIO_MAX_PROBES || exits > GPUIO_MAX_EXITS))
		err = gpuio_refuse(info->extack, -E2BIG, "more than 32 probes or 256 exits");
	if (err)
		return ERR_PTR(err);

	library = gpuio_library_new(probes + exits);
	if (!library)
		return ERR_PTR(-ENOMEM);
	err = parse_library(info, file, library);
	if (!err)
		return library;
	gpuio_library_free(library);
	return ERR_PTR(err);
}

/* Takes @new over. */
static int add_library(struct sk_buff *request, struct genl_info *info, struct file *file,
		       struct gpuio_library *new)
{
	struct gpuio_library *library;
	int err;

	gpuio_libraries_prune();
	library = gpuio_library_find(file, new->api, new->uprobes.job);
	if (library) {
		gpuio_library_free(new);
		return reply_library(request, info, library, true);
	}

	err = gpuio_library_add(new, file);
	if (err == -EBUSY)
		return gpuio_refuse(info->extack, err, "a process that maps this file is stuck");
	if (err == -ENOSPC)
		return gpuio_refuse(info->extack, err, "256 libraries are watched already");
	if (err)
		return gpuio_refuse(info->extack, err == -ENOTSUPP ? -EOPNOTSUPP : err,
				    "the kernel cannot place a probe in this file");
	return reply_library(request, info, new, false);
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

	if (gpuio_need_admin(request, info->extack))
		return -EPERM;
	file = get_named_file(info);
	if (IS_ERR(file))
		return PTR_ERR(file);

	library = read_library(info, file);
	err = PTR_ERR_OR_ZERO(library);
	if (!err) {
		mutex_lock(&gpuio_libraries_lock);
		err = add_library(request, info, file, library);
		mutex_unlock(&gpuio_libraries_lock);
	}
	fput(file);
	return err;
}

int gpuio_library_del_doit(struct sk_buff *request, struct genl_info *info)
{
	struct gpuio_library *library;
	int err = 0;
	u32 id;

	if (gpuio_need_admin(request, info->extack))
		return -EPERM;
	if (!info->attrs[LIBRARY(ID)])
		return gpuio_refuse(info->extack, -EINVAL, "id is missing");
	id = nla_get_u32(info->attrs[LIBRARY(ID)]);

	mutex_lock(&gpuio_libraries_lock);
	library = gpuio_library_from(id);
	if (!library || library->id != id)
		err = gpuio_refuse(info->extack, -ENOENT, "no watched library has this id");
	else if (!gpuio_library_drop(library))
		err = gpuio_refuse(info->extack, -EINPROGRESS,
				   "a process that maps it is stuck, and its probes will go later");
	mutex_unlock(&gpuio_libraries_lock);
	if (!err)
		gpuio_libraries_flush();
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
	library = gpuio_library_find(file, -1, 0);
	err = library ? reply_library(request, info, library, false) :
			gpuio_refuse(info->extack, -ENOENT, "this file is not watched");
	mutex_unlock(&gpuio_libraries_lock);
	fput(file);
	return err;
}

static void note_skipped(struct task_struct *task, struct file *file)
{
	const struct inode *inode = d_real_inode(file->f_path.dentry);

	rcu_read_lock();
	if (gpuio_mapping_note(task, inode) && gpuio_library_api(file) < 0)
		gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY);
	rcu_read_unlock();
}

int gpuio_library_skip_doit(struct sk_buff *request, struct genl_info *info)
{
	struct task_struct *task;
	struct file *file;

	if (gpuio_need_admin(request, info->extack))
		return -EPERM;
	if (!info->attrs[LIBRARY(PID)])
		return gpuio_refuse(info->extack, -EINVAL, "pid is missing");
	file = get_named_file(info);
	if (IS_ERR(file))
		return PTR_ERR(file);

	task = gpuio_find_task(info->attrs[LIBRARY(PID)]);
	if (task) {
		note_skipped(task, file);
		put_task_struct(task);
	}
	fput(file);
	return gpuio_explain(info->extack, task ? 0 : -ESRCH);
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
