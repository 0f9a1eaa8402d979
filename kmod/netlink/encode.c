// SPDX-License-Identifier: GPL-2.0

#include <linux/compat.h>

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
 * each. They write at @at, beyond the buffer's tail, and return where they ended.
 * The caller has made sure of the room, and ends with commit().
 */
static void *put_header(void *at, int type, int size)
{
	*(struct nlattr *)at = (struct nlattr){ .nla_len = NLA_HDRLEN + size, .nla_type = type };
	return at + NLA_HDRLEN;
}

static void *put_bytes(void *at, int type, const void *data, int size)
{
	/* The last word holds the padding. */
	*(u32 *)(at + NLA_ALIGN(size)) = 0;
	return memcpy(put_header(at, type, size), data, size) + NLA_ALIGN(size);
}

static void *put_u32(void *at, int type, u32 value)
{
	*(u32 *)put_header(at, type, sizeof(value)) = value;
	return at + NLA_HDRLEN + sizeof(value);
}

/* As with nla_put_64bit(), there is no padding on our architectures. */
static_assert(IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS));

static void *put_u64(void *at, int type, u64 value)
{
	memcpy(put_header(at, type, sizeof(value)), &value, sizeof(value));
	return at + NLA_HDRLEN + sizeof(value);
}

static void *put_nonzero(void *at, int type, u64 value)
{
	return value ? put_u64(at, type, value) : at;
}

static void *put_string(void *at, int type, const char *text)
{
	return put_bytes(at, type, text, strlen(text) + 1);
}

/* Make a nest of what has been written from @nest + NLA_HDRLEN up to @at. */
static void *end_nest(void *nest, int type, void *at)
{
	put_header(nest, type | NLA_F_NESTED, at - nest - NLA_HDRLEN);
	return at;
}

static void commit(struct sk_buff *skb, void *at)
{
	__skb_put(skb, at - (void *)skb_tail_pointer(skb));
}

static void *put_histogram(void *at, int type, const u64 *buckets, unsigned int count)
{
	while (count && !buckets[count - 1])
		count--;
	return count ? put_bytes(at, type, buckets, count * sizeof(*buckets)) : at;
}

static void *put_coverage(void *nest, int type, const struct gpuio_gaps *gaps, u64 start)
{
	struct gpuio_coverage coverage;
	unsigned int path;
	void *at;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		coverage = gpuio_gaps_judge(gaps, path, start);
		at = put_u32(nest + NLA_HDRLEN, GPUIO_ACCT_A_COVERAGE_PATH, gpuio_path_of(path));
		at = put_u32(at, GPUIO_ACCT_A_COVERAGE_STATE, coverage.state);
		if (coverage.state != GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
			at = put_u32(at, GPUIO_ACCT_A_COVERAGE_CAUSE, coverage.cause);
		at = put_u64(at, GPUIO_ACCT_A_COVERAGE_SINCE, coverage.since);
		nest = end_nest(nest, type, at);
	}
	return nest;
}

int gpuio_put_coverage(struct sk_buff *skb, int type, const struct gpuio_gaps *gaps, u64 start)
{
	if (skb_tailroom(skb) < COVERAGES_SIZE)
		return -EMSGSIZE;
	commit(skb, put_coverage(skb_tail_pointer(skb), type, gaps, start));
	return 0;
}

static void *put_gap(void *nest, const struct gpuio_gaps *gaps, unsigned int path,
		     unsigned int cause)
{
	struct gpuio_gap gap = gpuio_gaps_get(gaps, path, cause);
	void *at = nest + NLA_HDRLEN;

	at = put_u32(at, GPUIO_ACCT_A_GAP_PATH, gpuio_path_of(path));
	at = put_u32(at, GPUIO_ACCT_A_GAP_CAUSE, cause);
	if (gap.until != GPUIO_ONGOING)
		at = put_u64(at, GPUIO_ACCT_A_GAP_UNTIL, gap.until);
	if (gap.bounded)
		at = put_u64(at, GPUIO_ACCT_A_GAP_BYTES_MAX, gap.bytes);
	return end_nest(nest, RECORD(GAP), at);
}

static void *put_gaps(void *at, const struct gpuio_gaps *gaps)
{
	unsigned long causes;
	unsigned int path;
	const u8 *cause;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++) {
		causes = gpuio_gaps_causes(gaps, path);
		for (cause = gpuio_cause_priority; causes; cause++) {
			if (__test_and_clear_bit(*cause, &causes))
				at = put_gap(at, gaps, path, *cause);
		}
	}
	return at;
}

static void *put_gpu(void *at, const struct gpuio_record *record)
{
	const struct gpuio_gpu *gpu = record->gpu;

	at = put_u32(at, RECORD(GPU), record->gpu_number);
	at = put_string(at, RECORD(PCI), gpu->pci);
	at = put_u32(at, RECORD(PCI_VENDOR), gpu->vendor);
	at = put_u32(at, RECORD(PCI_DEVICE), gpu->device);
	at = put_u32(at, RECORD(GPU_FLAGS), gpuio_gpu_flags(record->gpu_number));
	if (memchr_inv(gpu->names.uuid, 0, GPUIO_UUID_SIZE))
		at = put_bytes(at, RECORD(UUID), gpu->names.uuid, GPUIO_UUID_SIZE);
	return at;
}

/* The first namespace maps every ID to itself, but would search its map all the same. */
static void *put_uid(void *at, const struct gpuio_record *record)
{
	struct user_namespace *ns = record->viewer->user_ns;
	kuid_t uid = record->who.uid;

	if (ns == &init_user_ns && uid_valid(uid))
		return put_u32(at, RECORD(UID), __kuid_val(uid));
	return put_u32(at, RECORD(UID), from_kuid_munged(ns, uid));
}

static void *put_task(void *at, const struct gpuio_record *record)
{
	const struct gpuio_task_info *who = &record->who;

	at = put_u32(at, RECORD(PID), record->pid);
	if (record->tid)
		at = put_u32(at, RECORD(TID), record->tid);
	at = put_uid(at, record);
	at = put_string(at, RECORD(COMM), who->comm);
	if (who->end_time)
		at = put_u32(at, RECORD(EXIT_CODE), who->exit_code);
	return at;
}

static void *put_text(void *at, int type, const char *text)
{
	return *text ? put_string(at, type, text) : at;
}

static void *put_file(void *nest, const struct gpuio_record *record)
{
	const struct gpuio_file_name *name = &record->file->name;
	void *at = nest + NLA_HDRLEN;

	if (!*name->path) {
		at = put_u32(at, FILE(FLAGS), GPUIO_ACCT_FILE_FLAGS_REST);
		return end_nest(nest, RECORD(FILE), at);
	}
	if (gpuio_may_inspect(record->viewer, record->setup)) {
		at = put_text(at, FILE(PATH), name->path);
		at = put_text(at, FILE(MOUNT), name->mount);
		at = put_text(at, FILE(OPTIONS), name->options);
		at = put_u64(at, FILE(INODE), name->inode);
	} else {
		at = put_u32(at, FILE(FLAGS), GPUIO_ACCT_FILE_FLAGS_HIDDEN);
	}
	at = put_u32(at, FILE(DEVICE), new_encode_dev(name->device));
	if (name->filesystem)
		at = put_string(at, FILE(FILESYSTEM), gpuio_filesystem_name(name->filesystem));
	at = put_u32(at, FILE(MODE), name->mode);
	at = put_u32(at, FILE(OPEN_FLAGS), name->open_flags);
	at = put_u64(at, FILE(SIZE), record->file->size);
	return end_nest(nest, RECORD(FILE), at);
}

static void *put_setup(void *nest, const struct gpuio_record *record)
{
	const struct gpuio_viewer *viewer = record->viewer;
	const struct gpuio_setup *setup = record->setup;
	u32 flags = READ_ONCE(setup->flags);
	void *at = nest + NLA_HDRLEN;

	if (gpuio_may_inspect(viewer, setup)) {
		at = put_string(at, SETUP(ENVIRONMENT), setup->environment);
		at = put_text(at, SETUP(DIRECTORY), setup->directory);
	} else {
		flags |= GPUIO_ACCT_SETUP_FLAGS_HIDDEN;
	}
	if (!memcmp(&setup->mounts, &viewer->mounts, sizeof(setup->mounts)))
		flags |= GPUIO_ACCT_SETUP_FLAGS_SAME_MOUNTS;
	at = put_u32(at, SETUP(FLAGS), flags);
	at = put_u32(at, SETUP(API), READ_ONCE(setup->api));
	at = put_u32(at, SETUP(INNER_PID), setup->inner_pid);
	at = put_u32(at, SETUP(GID), from_kgid_munged(viewer->user_ns, setup->who.group));
	return end_nest(nest, RECORD(SETUP), at);
}

static size_t identity_size(const struct gpuio_record *record)
{
	size_t size = IDENTITY_SIZE + (record->cgroup_path ? strlen(record->cgroup_path) : 0);
	const struct gpuio_setup *setup = record->setup;
	unsigned int path;

	for (path = 0; path < GPUIO_COVERED_PATHS; path++)
		size += hweight_long(gpuio_gaps_causes(&record->gaps, path)) * GAP_SIZE;
	if (record->file)
		size += GPUIO_FILE_SIZE + record->file->text_size;
	if (setup)
		size += GPUIO_SETUP_SIZE + strlen(setup->environment) + strlen(setup->directory);
	return size;
}

static void *put_identity(void *at, const struct gpuio_record *record, u8 command)
{
	const struct gpuio_task_info *who = &record->who;

	at = put_u64(at, RECORD(LOAD_ID), gpuio_load_id);
	at = put_u64(at, RECORD(TIME), record->time);
	at = put_u64(at, RECORD(START_TIME), who->start_time);
	at = put_nonzero(at, RECORD(END_TIME), who->end_time);
	at = put_nonzero(at, RECORD(CGROUP_ID), who->cgroup_id);
	at = put_nonzero(at, RECORD(CGROUP_PARENT_ID), record->cgroup_parent_id);
	if (record->cgroup_path)
		at = put_string(at, RECORD(CGROUP_PATH), record->cgroup_path);
	if (record->is_task)
		at = put_task(at, record);
	if (record->has_user)
		at = put_uid(at, record);
	if (record->gpu)
		at = put_gpu(at, record);
	if (command == GPUIO_ACCT_CMD_WATCH_GET && !record->is_member)
		at = put_u32(at, RECORD(MEMBERS), record->members);
	at = put_nonzero(at, RECORD(JOB), record->job);
	at = put_nonzero(at, RECORD(IO_TIME), record->io_time);
	if (command == GPUIO_ACCT_CMD_EXIT_NTF || command == GPUIO_ACCT_CMD_CGROUP_NTF)
		at = put_u64(at, RECORD(LOST), record->lost);
	if (record->file)
		at = put_file(at, record);
	if (record->setup && record->setup->of_library)
		at = put_setup(at, record);
	if (record->file || record->setup || record->is_member)
		return at;
	at = put_coverage(at, RECORD(COVERAGE), &record->gaps, who->start_time);
	return put_gaps(at, &record->gaps);
}

#define PUT_COUNTER(value, attribute)	(at = put_nonzero(at, attribute, value))

static void *put_stats(void *at, const struct gpuio_record *record, const struct gpuio_stats *stats)
{
	GPUIO_STATS_EACH(stats, PUT_COUNTER);
	if (stats->in_flight) {
		at = put_u64(at, ROW(IN_FLIGHT), stats->in_flight);
		at = put_u64(at, ROW(OLDEST_AGE), record->time - stats->oldest);
	}
	if (record->want & GPUIO_ACCT_WANT_HISTOGRAMS) {
		at = put_histogram(at, ROW(SIZE_HIST), stats->size_hist, GPUIO_SIZE_BUCKETS);
		at = put_histogram(at, ROW(LATENCY_HIST), stats->latency_hist,
				   GPUIO_LATENCY_BUCKETS);
	}
	return at;
}

static void *put_route(void *at, const struct gpuio_key *key)
{
	if (key->device)
		at = put_u32(at, ROW(DEVICE), new_encode_dev(key->device));
	if (key->filesystem)
		at = put_string(at, ROW(FILESYSTEM), gpuio_filesystem_name(key->filesystem));
	if (key->path == GPUIO_ACCT_PATH_FALLBACK)
		at = put_u32(at, ROW(REASON), key->reason);
	else if (key->via)
		at = put_u32(at, ROW(VIA), key->via);
	if (key->error && key->error != GPUIO_ERRNO_UNKNOWN)
		at = put_u32(at, ROW(ERRNO), key->error);
	return at;
}

/* A route on the path bypass is sent as two rows, of which the second has the cached bytes. */
static void *put_bypass(void *nest, const struct gpuio_row *row, enum gpuio_acct_path path)
{
	const struct gpuio_small_row *small = gpuio_small_row(row);
	u64 cached = small->cached;
	void *at = nest + NLA_HDRLEN;

	at = put_u32(at, ROW(PATH), path);
	at = put_u32(at, ROW(DIRECTION), row->key.direction);
	if (row->key.gpu != GPUIO_GPU_UNKNOWN)
		at = put_u32(at, ROW(GPU), row->key.gpu);
	if (path == GPUIO_ACCT_PATH_BYPASS) {
		at = put_nonzero(at, ROW(OPS), row->ops);
		at = put_nonzero(at, ROW(ERRORS), row->errors);
		at = put_nonzero(at, ROW(LATENCY_SUM), row->latency_sum);
		at = put_nonzero(at, ROW(FILES), small->files);
		if (row->key.direction == GPUIO_ACCT_DIRECTION_READ)
			at = put_nonzero(at, ROW(FETCHED), small->fetched);
	}
	at = put_nonzero(at, ROW(BYTES),
			 path == GPUIO_ACCT_PATH_BYPASS ? row->bytes - cached : cached);
	return end_nest(nest, RECORD(BYPASS), put_route(at, &row->key));
}

static void *put_time(void *nest, const struct gpuio_row *row)
{
	void *at = put_u64(nest + NLA_HDRLEN, ROW(IO_TIME), row->latency_sum);

	return end_nest(nest, RECORD(STORAGE_TIME), put_route(at, &row->key));
}

static void *put_row(void *nest, const struct gpuio_record *record, const struct gpuio_row *row)
{
	static const u16 types[] = {
		[GPUIO_ROW_ROUTE] = RECORD(ROUTE),
		[GPUIO_ROW_STATS] = RECORD(STATS),
		[GPUIO_ROW_EVENT] = RECORD(EVENT),
	};
	struct gpuio_key key = row->key;
	void *at = nest + NLA_HDRLEN;

	if (key.kind == GPUIO_ROW_TIME)
		return put_time(nest, row);
	if (gpuio_key_is_bypass(key) && key.kind != GPUIO_ROW_STATS) {
		at = put_bypass(nest, row, GPUIO_ACCT_PATH_BYPASS);
		if (gpuio_small_row(row)->cached)
			at = put_bypass(at, row, GPUIO_ACCT_PATH_CACHE);
		return at;
	}
	if (key.kind == GPUIO_ROW_EVENT) {
		at = put_u32(at, ROW(EVENT), key.event);
		if (key.error)
			at = put_u32(at, ROW(ERRNO), key.error);
	} else {
		at = put_u32(at, ROW(PATH), key.path);
		at = put_u32(at, ROW(SOURCE), key.source);
		at = put_u32(at, ROW(DIRECTION), key.direction);
	}
	if (key.gpu != GPUIO_GPU_UNKNOWN)
		at = put_u32(at, ROW(GPU), key.gpu);
	at = put_nonzero(at, ROW(OPS), row->ops);
	at = put_nonzero(at, ROW(ERRORS), row->errors);
	at = put_nonzero(at, ROW(BYTES), row->bytes);
	at = put_nonzero(at, ROW(LATENCY_SUM), row->latency_sum);

	if (key.kind == GPUIO_ROW_ROUTE) {
		at = put_nonzero(at, ROW(FILES), gpuio_small_row(row)->files);
		at = put_route(at, &row->key);
	}
	if (key.kind == GPUIO_ROW_STATS)
		at = put_stats(at, record, gpuio_stats_of(row));
	if (gpuio_key_is_bypass(key))
		return end_nest(nest, RECORD(BYPASS_STATS), at);
	return end_nest(nest, types[key.kind], at);
}

/* Return: 0 if the row is not sent. */
static size_t row_size(const struct gpuio_record *record, const struct gpuio_row *row)
{
	if (gpuio_row_is_empty(row) ||
	    (record->gpu &&
	     (row->key.gpu != record->gpu_number || !gpuio_row_is_wanted(row, record->want))))
		return 0;
	if (row->key.kind == GPUIO_ROW_STATS && record->want & GPUIO_ACCT_WANT_HISTOGRAMS)
		return NLA_HDRLEN + GPUIO_ROW_SIZE + HISTOGRAMS_SIZE;
	return NLA_HDRLEN + GPUIO_ROW_SIZE;
}

/* Return: the first row from @row on that has not fitted, or NULL. */
static const struct gpuio_row *put_rows(struct sk_buff *skb, const struct gpuio_record *record,
					const struct gpuio_row *row)
{
	size_t size;

	for (; row; row = row->next) {
		size = row_size(record, row);
		if (!size)
			continue;
		if (skb_tailroom(skb) < size + NLA_HDRLEN)
			break;
		commit(skb, put_row(skb_tail_pointer(skb), record, row));
	}
	return row;
}

int gpuio_put_record(struct sk_buff *skb, const struct gpuio_record *record, u32 portid, u32 seq,
		     u8 command, const struct gpuio_row **resume)
{
	const struct gpuio_row *row = *resume;
	bool alone = !skb->len;
	void *header;

	if (skb_tailroom(skb) < identity_size(record))
		return -EMSGSIZE;
	header = genlmsg_put(skb, portid, seq, &gpuio_family, NLM_F_MULTI, command);
	commit(skb, put_identity(skb_tail_pointer(skb), record, command));
	row = put_rows(skb, record, row);

	/* A record is cut only if it is too much for a buffer of its own. */
	if (row && !alone) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	if (row)
		nla_put_flag(skb, RECORD(MORE));
	*resume = row;
	genlmsg_end(skb, header);
	return 0;
}

/* The rest of a large message goes into a chain of pages, which a fragmented host still has. */
static bool chain_rows(struct sk_buff *head, const struct gpuio_record *record,
		       const struct gpuio_row *row)
{
	struct sk_buff **link = &skb_shinfo(head)->frag_list, *piece;

	for (; row; link = &piece->next) {
		piece = alloc_skb(NLMSG_GOODSIZE, GFP_KERNEL);
		if (!piece)
			return false;
		row = put_rows(piece, record, row);
		*link = piece;
		head->len += piece->len;
		head->data_len += piece->len;
		head->truesize += piece->truesize;
	}
	return true;
}

struct sk_buff *gpuio_record_message(const struct gpuio_record *record, u32 portid, u32 seq,
				     u8 command)
{
	size_t identity = identity_size(record), size = identity;
	const struct gpuio_row *row;
	struct sk_buff *skb;

	gpuio_for_each_row(row, &record->sum)
		size += row_size(record, row);
	/* Netlink takes a chain for a 32-bit program's own version of the message. */
	if (!in_compat_syscall())
		size = min(size, max_t(size_t, identity, GENLMSG_DEFAULT_SIZE));
	skb = genlmsg_new(size, GFP_KERNEL | __GFP_NOWARN);
	if (!skb)
		return NULL;

	genlmsg_put(skb, portid, seq, &gpuio_family, 0, command);
	commit(skb, put_identity(skb_tail_pointer(skb), record, command));
	if (!chain_rows(skb, record, put_rows(skb, record, record->sum.newest))) {
		nlmsg_free(skb);
		return NULL;
	}
	nlmsg_hdr(skb)->nlmsg_len = skb->len;
	return skb;
}
