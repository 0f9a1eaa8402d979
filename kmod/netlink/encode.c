// SPDX-License-Identifier: GPL-2.0

#include "base/storage.h"
#include "netlink/encode.h"

#define RECORD(name)	GPUIO_ACCT_A_RECORD_##name
#define ROW(name)	GPUIO_ACCT_A_ROW_##name
#define FILE(name)	GPUIO_ACCT_A_FILE_##name
#define SETUP(name)	GPUIO_ACCT_A_SETUP_##name

#define COVERAGES_SIZE	(GPUIO_COVERED_PATHS * (NLA_HDRLEN + GPUIO_COVERAGE_SIZE))
#define IDENTITY_SIZE	(NLMSG_HDRLEN + GENL_HDRLEN + GPUIO_RECORD_SIZE + COVERAGES_SIZE)
#define GAP_SIZE	(NLA_HDRLEN + GPUIO_GAP_SIZE)
#define HISTOGRAMS_SIZE	(sizeof(u64) * (GPUIO_SIZE_BUCKETS + GPUIO_LATENCY_BUCKETS))

/*
 * A dump spends most of its time on these, and nla_put() takes several calls for
 * each. The caller has made sure of the room. Every set has its padding as type 1.
 */
static __always_inline void *reserve(struct sk_buff *skb, int type, int size)
{
	struct nlattr *attr = __skb_put(skb, NLA_HDRLEN + size);

	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + size;
	return nla_data(attr);
}

static __always_inline void put_u32(struct sk_buff *skb, int type, u32 value)
{
	*(u32 *)reserve(skb, type, sizeof(value)) = value;
}

static __always_inline void put_u64(struct sk_buff *skb, int type, u64 value)
{
	nla_align_64bit(skb, RECORD(PAD));
	memcpy(reserve(skb, type, sizeof(value)), &value, sizeof(value));
}

static __always_inline void put_nonzero(struct sk_buff *skb, int type, u64 value)
{
	if (value)
		put_u64(skb, type, value);
}

static __always_inline struct nlattr *start_nest(struct sk_buff *skb, int type)
{
	return reserve(skb, type | NLA_F_NESTED, 0) - NLA_HDRLEN;
}

static void put_histogram(struct sk_buff *skb, int type, const u64 *buckets, unsigned int count)
{
	while (count && !buckets[count - 1])
		count--;
	if (count)
		__nla_put_64bit(skb, type, count * sizeof(*buckets), buckets, ROW(PAD));
}

int gpuio_put_coverage(struct sk_buff *skb, int type, const struct gpuio_gaps *gaps, u64 start)
{
	struct gpuio_coverage coverage;
	struct nlattr *nest;
	unsigned int path;

	if (skb_tailroom(skb) < COVERAGES_SIZE)
		return -EMSGSIZE;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		coverage = gpuio_gaps_judge(gaps, path, start);
		nest = start_nest(skb, type);
		put_u32(skb, GPUIO_ACCT_A_COVERAGE_PATH, path);
		put_u32(skb, GPUIO_ACCT_A_COVERAGE_STATE, coverage.state);
		if (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
			put_u32(skb, GPUIO_ACCT_A_COVERAGE_CAUSE, coverage.cause);
		put_u64(skb, GPUIO_ACCT_A_COVERAGE_SINCE, coverage.since);
		nla_nest_end(skb, nest);
	}
	return 0;
}

static void put_gap(struct sk_buff *skb, const struct gpuio_gaps *gaps, unsigned int path,
		    unsigned int cause)
{
	struct gpuio_gap gap = gpuio_gaps_get(gaps, path, cause);
	struct nlattr *nest = start_nest(skb, RECORD(GAP));

	put_u32(skb, GPUIO_ACCT_A_GAP_PATH, path);
	put_u32(skb, GPUIO_ACCT_A_GAP_CAUSE, cause);
	if (gap.until != GPUIO_ONGOING)
		put_u64(skb, GPUIO_ACCT_A_GAP_UNTIL, gap.until);
	if (gap.bounded)
		put_u64(skb, GPUIO_ACCT_A_GAP_BYTES_MAX, gap.bytes);
	nla_nest_end(skb, nest);
}

static void put_gaps(struct sk_buff *skb, const struct gpuio_gaps *gaps)
{
	unsigned long causes;
	unsigned int path;
	const u8 *cause;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		causes = gpuio_gaps_causes(gaps, path);
		for (cause = gpuio_cause_priority; causes; cause++) {
			if (__test_and_clear_bit(*cause, &causes))
				put_gap(skb, gaps, path, *cause);
		}
	}
}

static void put_gpu(struct sk_buff *skb, const struct gpuio_record *record)
{
	const struct gpuio_gpu *gpu = record->gpu;

	put_u32(skb, RECORD(GPU), record->gpu_number);
	nla_put_string(skb, RECORD(PCI), gpu->pci);
	put_u32(skb, RECORD(PCI_VENDOR), gpu->vendor);
	put_u32(skb, RECORD(PCI_DEVICE), gpu->device);
	put_u32(skb, RECORD(GPU_FLAGS), gpuio_gpu_flags(record->gpu_number));
	if (memchr_inv(gpu->names.uuid, 0, GPUIO_UUID_SIZE))
		nla_put(skb, RECORD(UUID), GPUIO_UUID_SIZE, gpu->names.uuid);
}

static void put_task(struct sk_buff *skb, const struct gpuio_record *record)
{
	const struct gpuio_task_info *who = &record->who;

	put_u32(skb, RECORD(PID), record->pid);
	if (record->tid)
		put_u32(skb, RECORD(TID), record->tid);
	put_u32(skb, RECORD(UID), from_kuid_munged(record->viewer->user_ns, who->uid));
	nla_put_string(skb, RECORD(COMM), who->comm);
	if (who->end_time)
		put_u32(skb, RECORD(EXIT_CODE), who->exit_code);
}

static void put_text(struct sk_buff *skb, int type, const char *text)
{
	if (*text)
		nla_put_string(skb, type, text);
}

static void put_file(struct sk_buff *skb, const struct gpuio_record *record)
{
	const struct gpuio_file_name *name = &record->file->name;
	struct nlattr *nest = start_nest(skb, RECORD(FILE));

	if (!*name->path) {
		put_u32(skb, FILE(FLAGS), GPUIO_ACCT_FILE_FLAGS_REST);
		nla_nest_end(skb, nest);
		return;
	}
	if (gpuio_may_inspect(record->viewer, record->setup)) {
		put_text(skb, FILE(PATH), name->path);
		put_text(skb, FILE(MOUNT), name->mount);
		put_text(skb, FILE(OPTIONS), name->options);
		put_u64(skb, FILE(INODE), name->inode);
	} else {
		put_u32(skb, FILE(FLAGS), GPUIO_ACCT_FILE_FLAGS_HIDDEN);
	}
	put_u32(skb, FILE(DEVICE), new_encode_dev(name->device));
	if (name->filesystem)
		nla_put_string(skb, FILE(FILESYSTEM), gpuio_filesystem_name(name->filesystem));
	put_u32(skb, FILE(MODE), name->mode);
	put_u32(skb, FILE(OPEN_FLAGS), name->open_flags);
	nla_nest_end(skb, nest);
}

static void put_setup(struct sk_buff *skb, const struct gpuio_record *record)
{
	const struct gpuio_viewer *viewer = record->viewer;
	struct nlattr *nest = start_nest(skb, RECORD(SETUP));
	const struct gpuio_setup *setup = record->setup;
	u32 flags = READ_ONCE(setup->flags);

	if (gpuio_may_inspect(viewer, setup)) {
		nla_put_string(skb, SETUP(ENVIRONMENT), setup->environment);
		put_text(skb, SETUP(DIRECTORY), setup->directory);
	} else {
		flags |= GPUIO_ACCT_SETUP_FLAGS_HIDDEN;
	}
	if (!memcmp(&setup->mounts, &viewer->mounts, sizeof(setup->mounts)))
		flags |= GPUIO_ACCT_SETUP_FLAGS_SAME_MOUNTS;
	put_u32(skb, SETUP(FLAGS), flags);
	put_u32(skb, SETUP(API), READ_ONCE(setup->api));
	put_u32(skb, SETUP(INNER_PID), setup->inner_pid);
	put_u32(skb, SETUP(GID), from_kgid_munged(viewer->user_ns, setup->who.group));
	nla_nest_end(skb, nest);
}

static size_t identity_size(const struct gpuio_record *record)
{
	size_t size = IDENTITY_SIZE + (record->cgroup_path ? strlen(record->cgroup_path) : 0);
	const struct gpuio_setup *setup = record->setup;
	unsigned int path;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++)
		size += hweight_long(gpuio_gaps_causes(&record->gaps, path)) * GAP_SIZE;
	if (record->file)
		size += GPUIO_FILE_SIZE + gpuio_file_text_size(&record->file->name);
	if (setup)
		size += GPUIO_SETUP_SIZE + strlen(setup->environment) + strlen(setup->directory);
	return size;
}

static void put_identity(struct sk_buff *skb, const struct gpuio_record *record, u8 command)
{
	const struct gpuio_task_info *who = &record->who;

	put_u64(skb, RECORD(LOAD_ID), gpuio_load_id);
	put_u64(skb, RECORD(TIME), record->time);
	put_u64(skb, RECORD(START_TIME), who->start_time);
	put_nonzero(skb, RECORD(END_TIME), who->end_time);
	put_nonzero(skb, RECORD(CGROUP_ID), who->cgroup_id);
	put_nonzero(skb, RECORD(CGROUP_PARENT_ID), record->cgroup_parent_id);
	if (record->cgroup_path)
		nla_put_string(skb, RECORD(CGROUP_PATH), record->cgroup_path);
	if (record->is_task)
		put_task(skb, record);
	if (record->has_user)
		put_u32(skb, RECORD(UID), from_kuid_munged(record->viewer->user_ns, who->uid));
	if (record->gpu)
		put_gpu(skb, record);
	if (command == GPUIO_ACCT_CMD_WATCH_GET)
		put_u32(skb, RECORD(MEMBERS), record->members);
	if (command == GPUIO_ACCT_CMD_EXIT_NTF || command == GPUIO_ACCT_CMD_CGROUP_NTF)
		put_u64(skb, RECORD(LOST), record->lost);
	if (record->file)
		put_file(skb, record);
	if (record->setup)
		put_setup(skb, record);
	if (record->file || record->setup)
		return;
	gpuio_put_coverage(skb, RECORD(COVERAGE), &record->gaps, who->start_time);
	put_gaps(skb, &record->gaps);
}

#define PUT_COUNTER(value, attribute)	put_nonzero(skb, attribute, value)

static void put_stats(struct sk_buff *skb, const struct gpuio_record *record,
		      const struct gpuio_stats *stats)
{
	GPUIO_STATS_EACH(stats, PUT_COUNTER);
	if (stats->in_flight) {
		put_u64(skb, ROW(IN_FLIGHT), stats->in_flight);
		put_u64(skb, ROW(OLDEST_AGE), record->time - stats->oldest);
	}
	if (record->want & GPUIO_ACCT_WANT_HISTOGRAMS) {
		put_histogram(skb, ROW(SIZE_HIST), stats->size_hist, GPUIO_SIZE_BUCKETS);
		put_histogram(skb, ROW(LATENCY_HIST), stats->latency_hist, GPUIO_LATENCY_BUCKETS);
	}
}

static void put_route(struct sk_buff *skb, const struct gpuio_key *key)
{
	if (key->device)
		put_u32(skb, ROW(DEVICE), new_encode_dev(key->device));
	if (key->filesystem)
		nla_put_string(skb, ROW(FILESYSTEM), gpuio_filesystem_name(key->filesystem));
	if (key->path == GPUIO_ACCT_PATH_FALLBACK || key->reason)
		put_u32(skb, ROW(REASON), key->reason);
	if (key->error && key->error != GPUIO_ERRNO_UNKNOWN)
		put_u32(skb, ROW(ERRNO), key->error);
}

static void put_row(struct sk_buff *skb, const struct gpuio_record *record,
		    const struct gpuio_row *row)
{
	static const u16 types[] = {
		[GPUIO_ROW_ROUTE] = RECORD(ROUTE),
		[GPUIO_ROW_STATS] = RECORD(STATS),
		[GPUIO_ROW_EVENT] = RECORD(EVENT),
		[GPUIO_ROW_BYPASS] = RECORD(BYPASS),
	};
	struct gpuio_key key = row->key;
	struct nlattr *nest = start_nest(skb, types[key.kind]);

	if (key.kind == GPUIO_ROW_EVENT) {
		put_u32(skb, ROW(EVENT), key.event);
		if (key.error)
			put_u32(skb, ROW(ERRNO), key.error);
	} else {
		put_u32(skb, ROW(PATH), key.path);
		if (key.kind != GPUIO_ROW_BYPASS)
			put_u32(skb, ROW(SOURCE), key.source);
		put_u32(skb, ROW(DIRECTION), key.direction);
	}
	if (key.gpu != GPUIO_GPU_UNKNOWN)
		put_u32(skb, ROW(GPU), key.gpu);
	put_nonzero(skb, ROW(OPS), row->ops);
	put_nonzero(skb, ROW(ERRORS), row->errors);
	put_nonzero(skb, ROW(BYTES), row->bytes);

	if (key.kind == GPUIO_ROW_ROUTE || key.kind == GPUIO_ROW_BYPASS)
		put_route(skb, &row->key);
	else
		put_nonzero(skb, ROW(LATENCY_SUM), row->latency_sum);
	if (key.kind == GPUIO_ROW_STATS)
		put_stats(skb, record, gpuio_stats_of(row));
	nla_nest_end(skb, nest);
}

/* Return: 0 if the row is not sent. */
static size_t row_size(const struct gpuio_record *record, const struct gpuio_row *row)
{
	if (gpuio_row_is_empty(row) || (record->gpu && row->key.gpu != record->gpu_number))
		return 0;
	if (row->key.kind == GPUIO_ROW_STATS && record->want & GPUIO_ACCT_WANT_HISTOGRAMS)
		return NLA_HDRLEN + GPUIO_ROW_SIZE + HISTOGRAMS_SIZE;
	return NLA_HDRLEN + GPUIO_ROW_SIZE;
}

int gpuio_put_record(struct sk_buff *skb, const struct gpuio_record *record, u32 portid, u32 seq,
		     u8 command, const struct gpuio_row **resume)
{
	const struct gpuio_row *row = resume ? *resume : record->sum.newest;
	bool alone = !skb->len;
	void *header;
	size_t size;

	if (skb_tailroom(skb) < identity_size(record))
		return -EMSGSIZE;
	header = genlmsg_put(skb, portid, seq, &gpuio_family, resume ? NLM_F_MULTI : 0, command);
	put_identity(skb, record, command);

	for (; row; row = row->next) {
		size = row_size(record, row);
		if (!size)
			continue;
		if (skb_tailroom(skb) < size + NLA_HDRLEN)
			break;
		put_row(skb, record, row);
	}

	/* A record is cut only if it is too much for a buffer of its own. */
	if (row && (!resume || !alone)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	if (row)
		reserve(skb, RECORD(MORE), 0);
	if (resume)
		*resume = row;
	genlmsg_end(skb, header);
	return 0;
}

struct sk_buff *gpuio_record_message(const struct gpuio_record *record, u32 portid, u32 seq,
				     u8 command)
{
	size_t size = identity_size(record);
	const struct gpuio_row *row;
	struct sk_buff *skb;

	gpuio_for_each_row(row, &record->sum)
		size += row_size(record, row);

	skb = genlmsg_new(size, GFP_KERNEL | __GFP_NOWARN);
	if (skb && WARN_ON_ONCE(gpuio_put_record(skb, record, portid, seq, command, NULL))) {
		nlmsg_free(skb);
		return NULL;
	}
	return skb;
}
