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
#include "spec.h"

#define MAX_ERRNO 4095

/* A number's kind is its attribute's length, so that one comparison checks both. */
enum kind {
	SKIP,
	FLAG,
	TEXT,
	STRING,
	BUCKETS,
	SPECIAL,
	U32 = NLA_HDRLEN + sizeof(uint32_t),
	U64 = NLA_HDRLEN + sizeof(uint64_t),
};

struct field {
	uint16_t offset;
	uint16_t kind;
	uint32_t size;
};

struct span {
	const char *data;
	size_t size;
};

struct owned_record {
	struct gpuio_record public;
	struct gpuio_row **ends[6];	/* of its lists of rows */
	struct owned_record **holder;	/* the parser's pointer, until the record is kept */
	char *path;
	bool more;
	struct gpuio_file file;		/* these two are set only if @public points at them */
	struct gpuio_setup setup;
};

struct path_coverage {
	struct gpuio_coverage public;
	uint32_t path;
};

struct labelled_library {
	struct gpuio_library public;
	char path[PATH_MAX];
};

#define FIELD(kind, type, member) \
	{ offsetof(struct type, member), kind, sizeof(((struct type *)0)->member) }

static const struct field coverage_fields[] = GPUIO_COVERAGE_FIELDS;
static const struct field row_fields[] = GPUIO_ROW_FIELDS;
static const struct field record_fields[] = GPUIO_RECORD_FIELDS;
static const struct field source_fields[] = GPUIO_SOURCE_FIELDS;
static const struct field loss_fields[] = GPUIO_LOSS_FIELDS;
static const struct field status_fields[] = GPUIO_STATUS_FIELDS;
static const struct field library_fields[] = GPUIO_LIBRARY_FIELDS;
static const struct field file_fields[] = GPUIO_FILE_FIELDS;
static const struct field setup_fields[] = GPUIO_SETUP_FIELDS;
static const struct field gap_fields[] = GPUIO_GAP_FIELDS;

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

static int store_string(char **string, struct span value)
{
	free(*string);
	*string = strndup(value.data, value.size);
	return *string ? 0 : -ENOMEM;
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
	case STRING:
		return store_string((void *)member, value);
	case BUCKETS:
		return store_buckets((void *)member, value);
	default:
		return -EBADMSG;
	}
}

/* Store a run of numbers, which is most of a record. Returns where it ends. */
static __always_inline const char *store_numbers(const char *at, const char *end,
						 const struct field *fields, size_t count,
						 char *object)
{
	/* A message's header comes before any attribute, so these are within it. */
	const char *last_u32 = end - U32, *last_u64 = end - U64;

	while (at <= last_u32) {
		const struct nlattr *header = (const void *)at;
		size_t type = header->nla_type;

		if (type >= count || fields[type].kind != header->nla_len)
			break;
		if (header->nla_len == U32) {
			memcpy(object + fields[type].offset, header + 1, sizeof(uint32_t));
			at += U32;
		} else if (header->nla_len == U64 && at <= last_u64) {
			memcpy(object + fields[type].offset, header + 1, sizeof(uint64_t));
			at += U64;
		} else {
			break;
		}
	}
	return at;
}

/*
 * Store attributes in @object up to the next SPECIAL one. Returns its type,
 * with its payload in @special; 0 at the end; or a negative errno.
 */
static __always_inline int store(struct span *attributes, const struct field *fields, size_t count,
				 void *object, struct span *special)
{
	const char *at = attributes->data, *end = at + attributes->size;

	while (end - (at = store_numbers(at, end, fields, count, object)) >= NLA_HDRLEN) {
		const struct nlattr *header = (const void *)at;
		size_t type = header->nla_type, length = header->nla_len, left = end - at;
		struct span value;
		int err;

		if (length > left || length < NLA_HDRLEN)
			return -EBADMSG;
		value = (struct span){ at + NLA_HDRLEN, length - NLA_HDRLEN };
		at += NLA_ALIGN(length) < left ? NLA_ALIGN(length) : left;
		type &= NLA_TYPE_MASK;
		if (type >= count)
			continue;
		if (fields[type].kind == SPECIAL) {
			*attributes = (struct span){ at, end - at };
			*special = value;
			return type;
		}
		err = store_other(&fields[type], (char *)object + fields[type].offset, value);
		if (err)
			return err;
	}
	return at < end ? -EBADMSG : 0;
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

/* A record and a status each have the first two in an array, and the others apart. */
static __always_inline int parse_coverage(struct gpuio_coverage *first, struct gpuio_coverage *call,
					  struct gpuio_coverage *bypass, struct span nest)
{
	struct path_coverage found = { not_measured, UINT32_MAX };
	int err = store(&nest, coverage_fields, ARRAY_SIZE(coverage_fields), &found, NULL);

	if (found.path <= GPUIO_ACCT_PATH_FALLBACK)
		first[found.path] = found.public;
	else if (found.path == GPUIO_ACCT_PATH_CALL)
		*call = found.public;
	else if (found.path == GPUIO_ACCT_PATH_BYPASS)
		*bypass = found.public;
	return err;
}

static int parse_gap(struct gpuio_parser *parser, struct span nest)
{
	struct gpuio_gap *gap = parser->spare_gaps ?: malloc(sizeof(*gap));
	struct gpuio_gap **end = &parser->record->public.gaps;

	if (!gap)
		return -ENOMEM;
	if (parser->spare_gaps)
		parser->spare_gaps = gap->next;
	*gap = (struct gpuio_gap){ NULL, GPUIO_NONE, GPUIO_NONE, UINT64_MAX, UINT64_MAX };
	while (*end)
		end = &(*end)->next;
	*end = gap;
	return store(&nest, gap_fields, ARRAY_SIZE(gap_fields), gap, NULL);
}

static void spare_gaps(struct gpuio_parser *parser)
{
	struct gpuio_gap **gaps = &parser->record->public.gaps, *gap;

	while ((gap = *gaps)) {
		*gaps = gap->next;
		gap->next = parser->spare_gaps;
		parser->spare_gaps = gap;
	}
}

static void free_gaps(struct gpuio_gap *gap)
{
	for (struct gpuio_gap *next; gap; gap = next) {
		next = gap->next;
		free(gap);
	}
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
	spare_rows(record->public.bypass, spare);
	spare_rows(record->public.bypass_stats, spare);
	spare_rows(record->public.storage_times, spare);
	free(record->path);
	if (record->public.file) {
		free((char *)record->file.path);
		free((char *)record->file.mount);
		free((char *)record->file.options);
	}
	if (record->public.setup) {
		free((char *)record->setup.environment);
		free((char *)record->setup.directory);
	}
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
	memcpy(record, &empty, offsetof(struct owned_record, file));
	record->public.coverage[GPUIO_ACCT_PATH_FASTPATH] = not_measured;
	record->public.coverage[GPUIO_ACCT_PATH_FALLBACK] = not_measured;
	record->public.call_coverage = not_measured;
	record->public.bypass_coverage = not_measured;
	record->ends[0] = &record->public.stats;
	record->ends[1] = &record->public.routes;
	record->ends[2] = &record->public.events;
	record->ends[3] = &record->public.bypass;
	record->ends[4] = &record->public.bypass_stats;
	record->ends[5] = &record->public.storage_times;
	parser->record = record;
	return 0;
}

static int parse_file(struct owned_record *record, struct span nest)
{
	if (!record->public.file)
		record->public.file = memset(&record->file, 0, sizeof(record->file));
	return store(&nest, file_fields, ARRAY_SIZE(file_fields), &record->file, NULL);
}

static int parse_setup(struct owned_record *record, struct span nest)
{
	if (!record->public.setup)
		record->public.setup = memset(&record->setup, 0, sizeof(record->setup));
	return store(&nest, setup_fields, ARRAY_SIZE(setup_fields), &record->setup, NULL);
}

static int parse_record_part(struct gpuio_parser *parser, int type, struct span value)
{
	struct owned_record *record = parser->record;
	int err;

	switch (type) {
	case GPUIO_ACCT_A_RECORD_COVERAGE:
		return parse_coverage(record->public.coverage, &record->public.call_coverage,
				      &record->public.bypass_coverage, value);
	case GPUIO_ACCT_A_RECORD_GAP:
		return parse_gap(parser, value);
	case GPUIO_ACCT_A_RECORD_FILE:
		return parse_file(record, value);
	case GPUIO_ACCT_A_RECORD_SETUP:
		return parse_setup(record, value);
	case GPUIO_ACCT_A_RECORD_BYPASS:
		return parse_row(parser, &record->ends[3], value);
	case GPUIO_ACCT_A_RECORD_BYPASS_STATS:
		return parse_row(parser, &record->ends[4], value);
	case GPUIO_ACCT_A_RECORD_STORAGE_TIME:
		return parse_row(parser, &record->ends[5], value);
	case GPUIO_ACCT_A_RECORD_CGROUP_PATH:
		err = store_string(&record->path, value);
		record->public.cgroup_path = record->path;
		return err;
	default:
		return parse_row(parser, &record->ends[type - GPUIO_ACCT_A_RECORD_STATS], value);
	}
}

int gpuio_parse_record(struct gpuio_parser *parser, const struct nlmsghdr *message)
{
	struct span attributes, value = { };
	struct owned_record *record;
	int type, err;

	/* Even a message that continues a record has all of them. */
	if (parser->record)
		spare_gaps(parser);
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
	free_gaps(record->gaps);
	free(record);
}

int gpuio_parser_end(struct gpuio_parser *parser)
{
	gpuio_record_free((struct gpuio_record *)parser->record);
	free_spare(parser->spare);
	free_gaps(parser->spare_gaps);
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
	status->call_coverage = not_measured;
	status->bypass_coverage = not_measured;
	err = payload(message, GENL_HDRLEN, &attributes);
	while (!err && (type = store(&attributes, status_fields, ARRAY_SIZE(status_fields), status,
				     &value))) {
		if (type == GPUIO_ACCT_A_STATUS_SOURCE)
			err = parse_source(&status->sources, value);
		else if (type == GPUIO_ACCT_A_STATUS_LOSS)
			err = parse_loss(&status->losses, value);
		else if (type == GPUIO_ACCT_A_STATUS_COVERAGE)
			err = parse_coverage(status->coverage, &status->call_coverage,
					     &status->bypass_coverage, value);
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
