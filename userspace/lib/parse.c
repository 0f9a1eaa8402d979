// SPDX-License-Identifier: MIT
/*
 * Replies are walked once and stored through a table for each attribute set.
 * nla_parse() and an allocation for each row would cost more than the kernel
 * spends on a dump.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <linux/genetlink.h>

#include "parse.h"

#define MAX_ERRNO 4095

/* A number's kind is NUMBER plus its attribute's length, so that one comparison checks both. */
enum kind {
	SKIP,
	FLAG,
	TEXT,
	BUCKETS,
	SPECIAL,
	NUMBER,
	U32 = NUMBER + NLA_HDRLEN + sizeof(uint32_t),
	U64 = NUMBER + NLA_HDRLEN + sizeof(uint64_t),
};

struct field {
	uint16_t offset;
	uint16_t kind;
	uint32_t size;	/* of a TEXT */
};

struct span {
	const char *data;
	size_t size;
};

struct owned_record {
	struct gpuio_record public;
	struct gpuio_row **ends[3];	/* of stats, routes and events */
	struct owned_record **holder;	/* the parser's pointer, until the record is kept */
	char *path;
	bool more;
};

struct path_coverage {
	struct gpuio_coverage public;
	uint32_t path;
};

struct labelled_library {
	struct gpuio_library public;
	char path[PATH_MAX];
};

#define FIELD(kind, type, member)	{ offsetof(struct type, member), kind, 0 }
#define TEXT_FIELD(type, member, size)	{ offsetof(struct type, member), TEXT, size }
#define ANY(type)			((struct type *)0)

static const struct field coverage_fields[] = {
	[GPUIO_ACCT_A_COVERAGE_PATH] = FIELD(U32, path_coverage, path),
	[GPUIO_ACCT_A_COVERAGE_STATE] = FIELD(U32, path_coverage, public.state),
	[GPUIO_ACCT_A_COVERAGE_CAUSE] = FIELD(U32, path_coverage, public.cause),
	[GPUIO_ACCT_A_COVERAGE_SINCE] = FIELD(U64, path_coverage, public.since),
};

static const struct field row_fields[] = {
	[GPUIO_ACCT_A_ROW_PATH] = FIELD(U32, gpuio_row, path),
	[GPUIO_ACCT_A_ROW_SOURCE] = FIELD(U32, gpuio_row, source),
	[GPUIO_ACCT_A_ROW_DIRECTION] = FIELD(U32, gpuio_row, direction),
	[GPUIO_ACCT_A_ROW_EVENT] = FIELD(U32, gpuio_row, event),
	[GPUIO_ACCT_A_ROW_GPU] = FIELD(U32, gpuio_row, gpu),
	[GPUIO_ACCT_A_ROW_DEVICE] = FIELD(U32, gpuio_row, device),
	[GPUIO_ACCT_A_ROW_FILESYSTEM] =
		TEXT_FIELD(gpuio_row, filesystem, sizeof(ANY(gpuio_row)->filesystem)),
	[GPUIO_ACCT_A_ROW_REASON] = FIELD(U32, gpuio_row, reason),
	[GPUIO_ACCT_A_ROW_ERRNO] = FIELD(U32, gpuio_row, error),
	[GPUIO_ACCT_A_ROW_OPS] = FIELD(U64, gpuio_row, counters.ops),
	[GPUIO_ACCT_A_ROW_ERRORS] = FIELD(U64, gpuio_row, counters.errors),
	[GPUIO_ACCT_A_ROW_BYTES] = FIELD(U64, gpuio_row, counters.bytes),
	[GPUIO_ACCT_A_ROW_UNALIGNED] = FIELD(U64, gpuio_row, counters.unaligned),
	[GPUIO_ACCT_A_ROW_LATENCY_SUM] = FIELD(U64, gpuio_row, counters.latency_sum),
	[GPUIO_ACCT_A_ROW_LATENCY_MAX] = FIELD(U64, gpuio_row, counters.latency_max),
	[GPUIO_ACCT_A_ROW_FIRST_TIME] = FIELD(U64, gpuio_row, counters.first_time),
	[GPUIO_ACCT_A_ROW_LAST_TIME] = FIELD(U64, gpuio_row, counters.last_time),
	[GPUIO_ACCT_A_ROW_IN_FLIGHT] = FIELD(U64, gpuio_row, counters.in_flight),
	[GPUIO_ACCT_A_ROW_OLDEST_AGE] = FIELD(U64, gpuio_row, counters.oldest_age),
	[GPUIO_ACCT_A_ROW_SIZE_HIST] = FIELD(BUCKETS, gpuio_row, hist[GPUIO_HIST_SIZE]),
	[GPUIO_ACCT_A_ROW_LATENCY_HIST] = FIELD(BUCKETS, gpuio_row, hist[GPUIO_HIST_LATENCY]),
};

static const struct field record_fields[] = {
	[GPUIO_ACCT_A_RECORD_MORE] = FIELD(FLAG, owned_record, more),
	[GPUIO_ACCT_A_RECORD_LOAD_ID] = FIELD(U64, gpuio_record, load_id),
	[GPUIO_ACCT_A_RECORD_TIME] = FIELD(U64, gpuio_record, time),
	[GPUIO_ACCT_A_RECORD_PID] = FIELD(U32, gpuio_record, pid),
	[GPUIO_ACCT_A_RECORD_TID] = FIELD(U32, gpuio_record, tid),
	[GPUIO_ACCT_A_RECORD_START_TIME] = FIELD(U64, gpuio_record, start_time),
	[GPUIO_ACCT_A_RECORD_END_TIME] = FIELD(U64, gpuio_record, end_time),
	[GPUIO_ACCT_A_RECORD_UID] = FIELD(U32, gpuio_record, uid),
	[GPUIO_ACCT_A_RECORD_COMM] =
		TEXT_FIELD(gpuio_record, comm, sizeof(ANY(gpuio_record)->comm)),
	[GPUIO_ACCT_A_RECORD_EXIT_CODE] = FIELD(U32, gpuio_record, exit_code),
	[GPUIO_ACCT_A_RECORD_CGROUP_ID] = FIELD(U64, gpuio_record, cgroup_id),
	[GPUIO_ACCT_A_RECORD_CGROUP_PARENT_ID] = FIELD(U64, gpuio_record, cgroup_parent_id),
	[GPUIO_ACCT_A_RECORD_CGROUP_PATH] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_RECORD_GPU] = FIELD(U32, gpuio_record, gpu),
	[GPUIO_ACCT_A_RECORD_PCI] =
		TEXT_FIELD(gpuio_record, pci, sizeof(ANY(gpuio_record)->pci)),
	[GPUIO_ACCT_A_RECORD_PCI_VENDOR] = FIELD(U32, gpuio_record, pci_vendor),
	[GPUIO_ACCT_A_RECORD_PCI_DEVICE] = FIELD(U32, gpuio_record, pci_device),
	[GPUIO_ACCT_A_RECORD_GPU_FLAGS] = FIELD(U32, gpuio_record, gpu_flags),
	[GPUIO_ACCT_A_RECORD_LOST] = FIELD(U64, gpuio_record, lost),
	[GPUIO_ACCT_A_RECORD_MEMBERS] = FIELD(U32, gpuio_record, members),
	[GPUIO_ACCT_A_RECORD_COVERAGE] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_RECORD_STATS] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_RECORD_ROUTE] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_RECORD_EVENT] = { .kind = SPECIAL },
};

static const struct field source_fields[] = {
	[GPUIO_ACCT_A_SOURCE_ID] = FIELD(U32, gpuio_source, id),
	[GPUIO_ACCT_A_SOURCE_NAME] =
		TEXT_FIELD(gpuio_source, name, sizeof(ANY(gpuio_source)->name)),
	[GPUIO_ACCT_A_SOURCE_STATE] = FIELD(U32, gpuio_source, state),
	[GPUIO_ACCT_A_SOURCE_DETAIL] =
		TEXT_FIELD(gpuio_source, detail, sizeof(ANY(gpuio_source)->detail)),
	[GPUIO_ACCT_A_SOURCE_SINCE] = FIELD(U64, gpuio_source, since),
};

static const struct field loss_fields[] = {
	[GPUIO_ACCT_A_LOSS_KIND] = FIELD(U32, gpuio_loss, kind),
	[GPUIO_ACCT_A_LOSS_COUNT] = FIELD(U64, gpuio_loss, count),
};

static const struct field status_fields[] = {
	[GPUIO_ACCT_A_STATUS_LOAD_ID] = FIELD(U64, gpuio_status, load_id),
	[GPUIO_ACCT_A_STATUS_VERSION] =
		TEXT_FIELD(gpuio_status, version, sizeof(ANY(gpuio_status)->version)),
	[GPUIO_ACCT_A_STATUS_CLOCK] = FIELD(U32, gpuio_status, clock),
	[GPUIO_ACCT_A_STATUS_TIME] = FIELD(U64, gpuio_status, time),
	[GPUIO_ACCT_A_STATUS_LOAD_TIME] = FIELD(U64, gpuio_status, load_time),
	[GPUIO_ACCT_A_STATUS_SIZE_EDGES] = FIELD(BUCKETS, gpuio_status, edges[GPUIO_HIST_SIZE]),
	[GPUIO_ACCT_A_STATUS_LATENCY_EDGES] =
		FIELD(BUCKETS, gpuio_status, edges[GPUIO_HIST_LATENCY]),
	[GPUIO_ACCT_A_STATUS_SOURCE] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_STATUS_LOSS] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_STATUS_COVERAGE] = { .kind = SPECIAL },
	[GPUIO_ACCT_A_STATUS_MEMORY_USED] = FIELD(U64, gpuio_status, memory_used),
	[GPUIO_ACCT_A_STATUS_MEMORY_LIMIT] = FIELD(U64, gpuio_status, memory_limit),
};

static const struct field library_fields[] = {
	[GPUIO_ACCT_A_LIBRARY_ID] = FIELD(U32, gpuio_library, id),
	[GPUIO_ACCT_A_LIBRARY_API] = FIELD(U32, gpuio_library, api),
	[GPUIO_ACCT_A_LIBRARY_PATH] =
		TEXT_FIELD(labelled_library, path, sizeof(ANY(labelled_library)->path)),
	[GPUIO_ACCT_A_LIBRARY_UID] = FIELD(U32, gpuio_library, uid),
	[GPUIO_ACCT_A_LIBRARY_ATTACH_TIME] = FIELD(U64, gpuio_library, attach_time),
	[GPUIO_ACCT_A_LIBRARY_MAPPED] = FIELD(FLAG, gpuio_library, mapped),
	[GPUIO_ACCT_A_LIBRARY_EXISTING] = FIELD(FLAG, gpuio_library, existing),
};

static const struct gpuio_coverage not_measured = {
	.state = GPUIO_ACCT_COVERAGE_STATE_NONE,
	.cause = GPUIO_NONE,
};

static void store_text(char *text, size_t size, struct span value)
{
	size_t length = value.size < size ? value.size : size - 1;

	memcpy(text, value.data, length);
	text[length] = '\0';
}

static int store_buckets(struct gpuio_buckets *buckets, struct span value)
{
	size_t count = value.size / sizeof(uint64_t);

	if (value.size % sizeof(uint64_t) || count > GPUIO_MAX_BUCKETS || buckets->value)
		return -EBADMSG;
	if (!count)
		return 0;
	buckets->value = malloc(value.size);
	if (!buckets->value)
		return -ENOMEM;
	memcpy(buckets->value, value.data, value.size);
	buckets->count = count;
	return 0;
}

/* Store what is not a number of the right size. */
static int store_other(const struct field *field, char *member, struct span value)
{
	switch (field->kind) {
	case SKIP:
		return 0;
	case FLAG:
		*(bool *)member = true;
		return 0;
	case TEXT:
		store_text(member, field->size, value);
		return 0;
	case BUCKETS:
		return store_buckets((void *)member, value);
	default:
		return -EBADMSG;
	}
}

/*
 * Store attributes in @object up to the next SPECIAL one. Returns its type,
 * with its payload in @special; 0 at the end; or a negative errno.
 */
static __always_inline int store(struct span *attributes, const struct field *fields, size_t count,
				 void *object, struct span *special)
{
	const char *at = attributes->data;
	size_t left = attributes->size;

	while (left >= NLA_HDRLEN) {
		const struct nlattr *header = (const void *)at;
		size_t type = header->nla_type, length = header->nla_len;
		struct span value;
		int err;

		if (length > left)
			return -EBADMSG;
		if (type < count && fields[type].kind == NUMBER + length) {
			char *member = (char *)object + fields[type].offset;

			if (NUMBER + length == U64)
				memcpy(member, header + 1, sizeof(uint64_t));
			else
				memcpy(member, header + 1, sizeof(uint32_t));
			at += length;
			left -= length;
			continue;
		}
		if (length < NLA_HDRLEN)
			return -EBADMSG;
		value = (struct span){ at + NLA_HDRLEN, length - NLA_HDRLEN };
		length = NLA_ALIGN(length) < left ? NLA_ALIGN(length) : left;
		at += length;
		left -= length;
		type &= NLA_TYPE_MASK;
		if (type >= count)
			continue;
		if (fields[type].kind == SPECIAL) {
			*attributes = (struct span){ at, left };
			*special = value;
			return type;
		}
		err = store_other(&fields[type], (char *)object + fields[type].offset, value);
		if (err)
			return err;
	}
	return left ? -EBADMSG : 0;
}

/* Find the attributes of a message, after a family's header of @skip bytes. */
static int payload(const struct nlmsghdr *message, size_t skip, struct span *attributes)
{
	skip += NLMSG_HDRLEN;
	if (message->nlmsg_len < skip)
		return -EBADMSG;
	*attributes = (struct span){ (const char *)message + skip, message->nlmsg_len - skip };
	return 0;
}

static int parse_coverage(struct gpuio_coverage *coverage, struct span nest)
{
	struct path_coverage found = { not_measured, UINT32_MAX };
	int err = store(&nest, coverage_fields, ARRAY_SIZE(coverage_fields), &found, NULL);

	if (found.path <= GPUIO_ACCT_PATH_FALLBACK)
		coverage[found.path] = found.public;
	return err;
}

static int parse_row(struct gpuio_parser *parser, struct gpuio_row ***end, struct span nest)
{
	static const struct gpuio_row empty = {
		.path = GPUIO_NONE, .source = GPUIO_NONE, .direction = GPUIO_NONE,
		.gpu = GPUIO_NONE, .event = GPUIO_NONE, .reason = GPUIO_NONE,
	};
	struct gpuio_row *row = parser->spare ?: malloc(sizeof(*row));

	if (!row)
		return -ENOMEM;
	if (parser->spare)
		parser->spare = row->next;
	memcpy(row, &empty, sizeof(*row));
	**end = row;
	*end = &row->next;
	return store(&nest, row_fields, ARRAY_SIZE(row_fields), row, NULL);
}

static void free_buckets(struct gpuio_buckets both[2])
{
	free(both[GPUIO_HIST_SIZE].value);
	free(both[GPUIO_HIST_LATENCY].value);
}

static void spare_rows(struct gpuio_row *row, struct gpuio_row **spare)
{
	for (struct gpuio_row *next; row; row = next) {
		next = row->next;
		free_buckets(row->hist);
		row->next = *spare;
		*spare = row;
	}
}

static void free_spare(struct gpuio_row *row)
{
	for (struct gpuio_row *next; row; row = next) {
		next = row->next;
		free(row);
	}
}

static void empty_record(struct owned_record *record, struct gpuio_row **spare)
{
	spare_rows(record->public.stats, spare);
	spare_rows(record->public.routes, spare);
	spare_rows(record->public.events, spare);
	free(record->path);
}

static int begin_record(struct gpuio_parser *parser)
{
	static const struct owned_record empty = {
		.public = { .cgroup_path = "", .exit_code = GPUIO_NONE, .gpu = GPUIO_NONE },
	};
	struct owned_record *record = parser->record ?: malloc(sizeof(*record));

	if (!record)
		return -ENOMEM;
	if (parser->record)
		empty_record(record, &parser->spare);
	memcpy(record, &empty, sizeof(*record));
	record->public.coverage[GPUIO_ACCT_PATH_FASTPATH] = not_measured;
	record->public.coverage[GPUIO_ACCT_PATH_FALLBACK] = not_measured;
	record->ends[0] = &record->public.stats;
	record->ends[1] = &record->public.routes;
	record->ends[2] = &record->public.events;
	parser->record = record;
	return 0;
}

static int parse_record_part(struct gpuio_parser *parser, int type, struct span value)
{
	struct owned_record *record = parser->record;

	if (type == GPUIO_ACCT_A_RECORD_COVERAGE)
		return parse_coverage(record->public.coverage, value);
	if (type != GPUIO_ACCT_A_RECORD_CGROUP_PATH)
		return parse_row(parser, &record->ends[type - GPUIO_ACCT_A_RECORD_STATS], value);
	free(record->path);
	record->path = strndup(value.data, value.size);
	record->public.cgroup_path = record->path;
	return record->path ? 0 : -ENOMEM;
}

int gpuio_parse_record(struct gpuio_parser *parser, const struct nlmsghdr *message)
{
	struct span attributes, value = { };
	struct owned_record *record;
	int type, err;

	err = payload(message, GENL_HDRLEN, &attributes);
	if (!err && !parser->more)
		err = begin_record(parser);
	if (err)
		return err;

	record = parser->record;
	record->more = false;
	record->public.command = ((const struct genlmsghdr *)NLMSG_DATA(message))->cmd;
	while ((type = store(&attributes, record_fields, ARRAY_SIZE(record_fields), record,
			     &value))) {
		err = type < 0 ? type : parse_record_part(parser, type, value);
		if (err)
			return err;
	}
	parser->more = record->more;
	if (parser->more)
		return 0;

	record->holder = &parser->record;
	return parser->fn(&record->public, parser->arg);
}

struct gpuio_record *gpuio_record_keep(struct gpuio_record *record)
{
	struct owned_record *owned = (struct owned_record *)record;

	if (owned->holder)
		*owned->holder = NULL;
	owned->holder = NULL;
	return record;
}

void gpuio_record_free(struct gpuio_record *record)
{
	struct gpuio_row *spare = NULL;

	if (!record)
		return;
	empty_record((struct owned_record *)record, &spare);
	free_spare(spare);
	free(record);
}

int gpuio_parser_end(struct gpuio_parser *parser)
{
	gpuio_record_free((struct gpuio_record *)parser->record);
	free_spare(parser->spare);
	return parser->more ? -EBADMSG : 0;
}

static int parse_source(struct gpuio_source **end, struct span nest)
{
	while (*end)
		end = &(*end)->next;
	*end = calloc(1, sizeof(**end));
	return *end ? store(&nest, source_fields, ARRAY_SIZE(source_fields), *end, NULL) : -ENOMEM;
}

static int parse_loss(struct gpuio_loss **end, struct span nest)
{
	while (*end)
		end = &(*end)->next;
	*end = calloc(1, sizeof(**end));
	return *end ? store(&nest, loss_fields, ARRAY_SIZE(loss_fields), *end, NULL) : -ENOMEM;
}

int gpuio_parse_status(const struct nlmsghdr *message, struct gpuio_status **result)
{
	struct gpuio_status *status = calloc(1, sizeof(*status));
	struct span attributes, value = { };
	int type, err;

	if (!status)
		return -ENOMEM;
	status->coverage[GPUIO_ACCT_PATH_FASTPATH] = not_measured;
	status->coverage[GPUIO_ACCT_PATH_FALLBACK] = not_measured;
	err = payload(message, GENL_HDRLEN, &attributes);
	while (!err && (type = store(&attributes, status_fields, ARRAY_SIZE(status_fields), status,
				     &value))) {
		if (type == GPUIO_ACCT_A_STATUS_SOURCE)
			err = parse_source(&status->sources, value);
		else if (type == GPUIO_ACCT_A_STATUS_LOSS)
			err = parse_loss(&status->losses, value);
		else if (type == GPUIO_ACCT_A_STATUS_COVERAGE)
			err = parse_coverage(status->coverage, value);
		else
			err = type;
	}
	if (err)
		gpuio_status_free(status);
	else
		*result = status;
	return err;
}

void gpuio_status_free(struct gpuio_status *status)
{
	if (!status)
		return;
	for (struct gpuio_source *source = status->sources, *next; source; source = next) {
		next = source->next;
		free(source);
	}
	for (struct gpuio_loss *loss = status->losses, *next; loss; loss = next) {
		next = loss->next;
		free(loss);
	}
	free_buckets(status->edges);
	free(status);
}

int gpuio_parse_library(const struct nlmsghdr *message, gpuio_library_fn *fn, void *arg)
{
	struct labelled_library library = { .public = { .path = library.path, .uid = -1 } };
	struct span attributes;

	return payload(message, GENL_HDRLEN, &attributes) ?:
	       store(&attributes, library_fields, ARRAY_SIZE(library_fields), &library, NULL) ?:
	       fn(&library.public, arg);
}

int gpuio_parse_result(const struct nlmsghdr *message, char *text, size_t size)
{
	const struct field fields[] = { [NLMSGERR_ATTR_MSG] = { .size = size, .kind = TEXT } };
	size_t skip = message->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	struct span attributes;
	int result;

	*text = '\0';
	if (payload(message, skip, &attributes))
		return -EBADMSG;
	if (message->nlmsg_flags & NLM_F_ACK_TLVS)
		store(&attributes, fields, ARRAY_SIZE(fields), text, NULL);
	memcpy(&result, NLMSG_DATA(message), sizeof(result));
	return result > 0 || result < -MAX_ERRNO ? -EBADMSG : result;
}
