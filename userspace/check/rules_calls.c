// SPDX-License-Identifier: GPL-2.0
/* Rules on single calls: what the library refused, and settings that pick calls out. */
#include <fcntl.h>
#include <string.h>

#include "rules.h"

/* The codes that both libraries share. */
enum code {
	MEMORY_TYPE_INVALID = 5013,
	POINTER_RANGE_ERROR = 5014,
	INVALID_MAPPING_SIZE = 5016,
	INVALID_FILE_OPEN_FLAG = 5019,
	DIO_NOT_SET = 5020,
	INVALID_VALUE = 5022,
	MEMORY_ALREADY_REGISTERED = 5023,
	HANDLE_ALREADY_REGISTERED = 5028,
	PINNING_FAILED = 5036,
};

static bool refused_with(const struct evidence *is, enum code code)
{
	return is->row->event != GPUIO_NONE && is->row->error == (int)code;
}

static bool fell_back(const struct evidence *is, const char *filesystem)
{
	return is->row->event == GPUIO_NONE && !strcmp(is->file.filesystem, filesystem);
}

static char *open_flag(const struct evidence *is)
{
	unsigned int flags = is->file.open_flags;
	const char *flag = flags & O_APPEND ? "O_APPEND" : flags & O_NONBLOCK ? "O_NONBLOCK" :
			   flags & O_NOFOLLOW ? "O_NOFOLLOW" : flags & O_NOATIME ? "O_NOATIME" :
			   "a flag that the library does not take";

	return finding(refused_with(is, INVALID_FILE_OPEN_FLAG), "The file was opened with %s.",
		       flag);
}

static char *not_direct(const struct evidence *is)
{
	return finding(refused_with(is, DIO_NOT_SET), "The file was opened without O_DIRECT.");
}

static char *not_open(const struct evidence *is)
{
	return finding(is->row->event == GPUIO_ACCT_EVENT_HANDLE_REGISTER &&
		       refused_with(is, INVALID_VALUE) && !is->file.mode,
		       "The descriptor that was registered was not open.");
}

static char *twice(const struct evidence *is)
{
	return finding(refused_with(is, MEMORY_ALREADY_REGISTERED) ||
		       refused_with(is, HANDLE_ALREADY_REGISTERED),
		       "The program had registered it already.");
}

static char *memory_type(const struct evidence *is)
{
	return finding(refused_with(is, MEMORY_TYPE_INVALID),
		       "The buffer is of a kind that the library cannot pin, such as managed memory.");
}

static char *buffer_range(const struct evidence *is)
{
	return finding(refused_with(is, POINTER_RANGE_ERROR),
		       "The size that was registered reaches past the end of the allocation.");
}

static char *pinning(const struct evidence *is)
{
	return finding(refused_with(is, PINNING_FAILED) || refused_with(is, INVALID_MAPPING_SIZE),
		       "The GPU's BAR1 or the library's limit on pinned memory has no room for the buffer, or the GPU cannot pin memory for peers.");
}

static char *small_io(const struct evidence *is)
{
	struct text key = text_of("fs.%s.posix_gds_min_kb", is->file.filesystem);
	int64_t kib = json_object_get_int64(settings_get(is->job->settings, key.s));
	const struct gpuio_counters *sum = &is->row->counters;

	return finding((fell_back(is, "lustre") || fell_back(is, "beegfs")) && kib > 0 &&
		       sum->ops && sum->bytes / sum->ops <= (uint64_t)kib << 10,
		       "The calls are on average no larger than %s in %s.", key.s,
		       config_of(is->job));
}

static char *rdma_writes(const struct evidence *is)
{
	const char *key = fell_back(is, "wekafs") ? "fs.weka.rdma_write_support" :
			  fell_back(is, "gpfs") ? "fs.gpfs.gds_write_support" : NULL;

	return finding(key && is->row->direction == GPUIO_ACCT_DIRECTION_WRITE &&
		       settings_flag(is->job->settings, key) == SETTING_FALSE,
		       "%s is false in %s.", key, config_of(is->job));
}

static char *other_errors(const struct evidence *is)
{
	return finding(strstr(noted(is->job->notes, "log") ?: "", " ERROR "),
		       "cuFile logged errors that no rule explains.");
}

const struct rule call_rules[] = {
	{ "open-flag", open_flag, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Open it without that flag.",
	  .refuses = true, .log = "open flag" },
	{ "not-direct", not_direct, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Open it with O_DIRECT, or use CUDA 12.2 or later.", .refuses = true, .log = "O_DIRECT" },
	{ "not-open", not_open, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), INFERRED,
	  "Check what open() returned.", .refuses = true },
	{ "registered-twice", twice, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Keep using the first registration, or deregister it first.", .refuses = true },
	{ "memory-type", memory_type, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Register only memory from cudaMalloc or hipMalloc.", .refuses = true },
	{ "buffer-range", buffer_range, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Register no more than was allocated.",
	  .refuses = true },
	{ "pinning", pinning, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), INFERRED,
	  "Register less at once; nvidia-smi -q shows BAR1. A buffer that is not registered still takes the fastpath, through the library's own.",
	  .refuses = true, .log = "map|pin" },
	{ "small-calls", small_io, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), INFERRED,
	  "Lower that value, or make larger calls." },
	{ "rdma-writes", rdma_writes, BY_ANY, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Set it to true, if the filesystem's release takes writes by RDMA." },
	{ "log", other_errors, BY_CUFILE, STAGE_CALL, REASON(CONFIGURATION), POSSIBLE,
	  "Read them in the log. CUFILE_LOGGING_LEVEL=DEBUG makes it say more.",
	  .refuses = true, .last_resort = true, .log = " ERROR " },
	{ }
};
