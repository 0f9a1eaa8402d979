// SPDX-License-Identifier: GPL-2.0
/* NVIDIA documents few of the limits. These were found by trying, as test_settings.py does. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "keys.h"
#include "mount_table.h"

#define ANY_SIZE	(INT64_MAX >> 9)

#define DIRECT_SIZE	"properties.max_direct_io_size_kb"
#define BUFFER_SIZE	"properties.per_buffer_cache_size_kb"
#define SLAB_SIZES	"properties.posix_pool_slab_size_kb"
#define SLAB_COUNTS	"properties.posix_pool_slab_count"
#define DEFAULT_SLABS	3

enum kind {
	FLAG,
	NUMBER,
	TEXT,
	HEX,
	TABLE,
};

/**
 * struct key - A key, or one in each of several sections
 * @sections: commas separate them
 * @name: in the section
 * @kind: of its value
 * @min: of a number
 * @max: likewise
 * @step: a number must be a multiple of this, unless it is 0
 * @words: all that text may be, with commas between; or NULL
 * @is_list: it takes a list of such values
 * @off_at_zero: 0 is taken besides the range
 * @has_paths: its entries, or a table's names, must exist
 */
struct key {
	const char *sections;
	const char *name;
	enum kind kind;
	int64_t min;
	int64_t max;
	int64_t step;
	const char *words;
	bool is_list;
	bool off_at_zero;
	bool has_paths;
};

#define NETWORK	"fs.nfs,fs.lustre,fs.beegfs,fs.scatefs,fs.gpfs"

static const struct key keys[] = {
	{ "logging", "dir", TEXT },
	{ "logging", "level", TEXT },
	{ "profile", "cufile_stats", NUMBER, 0, UINT32_MAX },
	{ "execution", "max_io_queue_depth", NUMBER, 1, 256 },
	{ "execution", "max_io_threads", NUMBER, 0, 128 },
	{ "execution", "max_request_parallelism", NUMBER, 0, 8 },
	{ "execution", "min_io_threshold_size_kb", NUMBER, 4, UINT32_MAX },
	{ "execution", "parallel_io", FLAG },
	{ "properties", "allow_compat_mode", FLAG },
	{ "properties", "allow_system_memory", FLAG },
	{ "properties", "force_compat_mode", FLAG },
	{ "properties", "force_odirect_mode", FLAG },
	{ "properties", "gds_rdma_write_support", FLAG },
	{ "properties", "io_batchsize", NUMBER, 1, 256 },
	{ "properties", "io_priority", TEXT },
	{ "properties", "max_batch_io_timeout_msecs", NUMBER, 1, 1000 },
	{ "properties", "max_device_cache_size_kb", NUMBER, 0, ANY_SIZE, 4 },
	{ "properties", "max_device_pinned_mem_size_kb", NUMBER, 64, ANY_SIZE, 4,
	  .off_at_zero = true },
	{ "properties", "max_direct_io_size_kb", NUMBER, 64, 16384, 64 },
	{ "properties", "per_buffer_cache_size_kb", NUMBER, 64, 16384, 64 },
	{ "properties", "poll_mode_max_size_kb", NUMBER, 4, ANY_SIZE, 4 },
	{ "properties", "posix_pool_slab_count", NUMBER, 0, UINT32_MAX, .is_list = true },
	{ "properties", "posix_pool_slab_size_kb", NUMBER, 4, UINT32_MAX, 4, .is_list = true },
	{ "properties", "prefer_iouring", FLAG },
	{ "properties", "rdma_access_mask", HEX },
	{ "properties", "rdma_dc_key", HEX },
	{ "properties", "rdma_dynamic_routing", FLAG },
	{ "properties", "rdma_dynamic_routing_order", TEXT,
	  .words = "GPU_MEM_NVLINKS,GPU_MEM,SYS_MEM,P2P", .is_list = true },
	{ "properties", "rdma_load_balancing_policy", TEXT },
	{ "properties", "rdma_peer_type", TEXT, .words = "dmabuf,nvidia_peermem" },
	{ "properties", "rdma_service_level", NUMBER, 0, 15 },
	{ "properties", "rdma_topN_ranks", NUMBER, INT32_MIN, INT32_MAX },
	{ "properties", "use_poll_mode", FLAG },
	{ "properties,block.nvme,block.nvmeof,block.raid,fs.virtiofs," NETWORK, "use_pci_p2pdma",
	  FLAG },
	{ "properties,fs.weka," NETWORK, "rdma_dev_addr_list", TEXT, .is_list = true },
	{ "fs.weka," NETWORK, "mount_table", TABLE, .has_paths = true },
	{ "fs.lustre,fs.beegfs,fs.scatefs", "posix_gds_min_kb", NUMBER, 0, 1024 },
	{ "fs.generic", "posix_unaligned_writes", FLAG },
	{ "fs.gpfs", "gds_async_support", FLAG },
	{ "fs.gpfs", "gds_write_support", FLAG },
	{ "fs.weka", "rdma_write_support", FLAG },
	{ "denylist", "devices", TEXT, .is_list = true, .has_paths = true },
	{ "denylist", "drivers", TEXT, .is_list = true },
	{ "denylist", "filesystems", TEXT, .is_list = true },
	{ "denylist", "mounts", TEXT, .is_list = true, .has_paths = true },
	{ "miscellaneous", "api_check_aggressive", FLAG },
	{ "miscellaneous", "enable_static_routing", FLAG },
	{ "miscellaneous", "rcu_library_used", TEXT },
	{ "miscellaneous", "skip_topology_detection", FLAG },
	{ "miscellaneous", "static_routing_filepath", TEXT },
	{ "miscellaneous", "stream_memops_bypass", FLAG },
};

/* cuFile takes a flag for 0 or 1, and drops a fraction. */
static bool is_in_range(const struct key *key, struct json_object *value)
{
	int64_t number = json_object_get_int64(value);

	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double) &&
	    !json_object_is_type(value, json_type_boolean))
		return false;
	return (!number && key->off_at_zero) ||
	       (number >= key->min && number <= key->max && !(number % (key->step ?: 1)));
}

static bool is_hex(const char *text)
{
	char *end;

	return !*text || (strtoull(text, &end, 16) <= UINT32_MAX && end > text);
}

static bool is_valid(const struct key *key, struct json_object *value)
{
	const char *text = json_object_is_type(value, json_type_string) ?
			   json_object_get_string(value) : NULL;

	switch (key->kind) {
	case FLAG:
		return json_object_is_type(value, json_type_boolean);
	case NUMBER:
		return is_in_range(key, value);
	case TEXT:
		return text && (!key->words || has_option(key->words, text));
	case HEX:
		return text && is_hex(text);
	default:
		return json_object_is_type(value, json_type_object);
	}
}

static bool all_are_valid(const struct key *key, struct json_object *value)
{
	if (!key->is_list)
		return is_valid(key, value);
	for (size_t i = 0; i < list_length(value); i++)
		if (!is_valid(key, json_object_array_get_idx(value, i)))
			return false;
	return json_object_is_type(value, json_type_array);
}

static struct text describe(const struct key *key)
{
	struct text what = key->step ? text_of("a multiple of %" PRId64, key->step) :
				       text_of("a number");

	switch (key->kind) {
	case FLAG:
		return text_of("true or false, without quotes");
	case NUMBER:
		if (key->max == ANY_SIZE)
			return text_of("%s from %" PRId64 " on, without quotes", what.s, key->min);
		return text_of("%s from %" PRId64 " to %" PRId64 ", without quotes", what.s,
			       key->min, key->max);
	case TEXT:
		return key->words ? text_of("one of %s", key->words) : text_of("text in quotes");
	case HEX:
		return text_of("a hexadecimal number of 32 bits, in quotes");
	default:
		return text_of("an object in braces");
	}
}

/* The key's full name in the next of its @sections, which is NULL after the last. */
static struct text next_name(const struct key *key, const char **sections)
{
	const char *start = *sections, *end = strchrnul(start, ',');

	*sections = *end ? end + 1 : NULL;
	return text_of("%.*s.%s", (int)(end - start), start, key->name);
}

/* cuFile aborts the program at a section that is no object. */
static struct text section_fault(struct json_object *settings, struct text name)
{
	for (char *dot; (dot = strrchr(name.s, '.'));) {
		struct json_object *section;

		*dot = '\0';
		section = settings_get(settings, name.s);
		if (section && !json_object_is_type(section, json_type_object))
			return text_of("%s must be an object in braces", name.s);
	}
	return (struct text){ };
}

static struct text pair_fault(struct json_object *settings)
{
	size_t sizes = list_length(settings_get(settings, SLAB_SIZES)) ?: DEFAULT_SLABS;
	size_t counts = list_length(settings_get(settings, SLAB_COUNTS)) ?: DEFAULT_SLABS;
	/* NVIDIA's own cufile.json has more, but this is what holds without the key. */
	int64_t direct = settings_number(settings, DIRECT_SIZE, 1024);
	int64_t buffer = settings_number(settings, BUFFER_SIZE, 1024);

	if (direct < buffer)
		return text_of(DIRECT_SIZE " must be set to at least " BUFFER_SIZE
			       ", which is %" PRId64, buffer);
	if (sizes != counts)
		return text_of(SLAB_COUNTS " must have as many entries as " SLAB_SIZES);
	return (struct text){ };
}

struct text keys_fault(struct json_object *settings)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		for (const char *sections = key->sections; sections;) {
			struct text name = next_name(key, &sections);
			struct text fault = section_fault(settings, name);
			struct json_object *value = settings_get(settings, name.s);

			if (*fault.s)
				return fault;
			if (value && !all_are_valid(key, value))
				return text_of("%s must be %s%s", name.s,
					       key->is_list ? "a list, each entry " : "",
					       describe(key).s);
		}
	}
	return pair_fault(settings);
}

static const char *first_missing(struct json_object *paths, bool (*exists)(const char *path))
{
	for (size_t i = 0; i < list_length(paths); i++)
		if (!exists(list_entry(paths, i)))
			return list_entry(paths, i);
	if (!json_object_is_type(paths, json_type_object))
		return NULL;
	json_object_object_foreach(paths, path, entry)
		if (list_length(settings_get(entry, "rdma_dev_addr_list")) && !exists(path))
			return path;
	return NULL;
}

struct text keys_missing_path(struct json_object *settings, bool (*exists)(const char *path))
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		for (const char *sections = key->sections; key->has_paths && sections;) {
			struct text name = next_name(key, &sections);
			const char *path = first_missing(settings_get(settings, name.s), exists);

			if (path)
				return text_of("%s has %s, which does not exist", name.s, path);
		}
	}
	return (struct text){ };
}
