// SPDX-License-Identifier: GPL-2.0
/* Rules on single calls: what the library refused, and settings that pick calls out. */
#include <fcntl.h>

#include "errors.h"
#include "rules.h"

#define WRITES_KEY	"properties.gds_rdma_write_support"

static bool fell_back(const struct evidence *is)
{
	return is->row->path == GPUIO_ACCT_PATH_FALLBACK && is->row->event == GPUIO_NONE;
}

static char *open_flag(const struct evidence *is)
{
	unsigned int flags = is->file.open_flags;
	const char *flag = flags & O_APPEND ? "O_APPEND" : flags & O_NONBLOCK ? "O_NONBLOCK" :
			   flags & O_NOFOLLOW ? "O_NOFOLLOW" : flags & O_NOATIME ? "O_NOATIME" :
			   "a flag that the library does not take";

	return finding(failed_with(is, INVALID_FILE_OPEN_FLAG), "The file was opened with %s.",
		       flag);
}

static char *not_direct(const struct evidence *is)
{
	return finding(failed_with(is, DIO_NOT_SET), "The file was opened without O_DIRECT.");
}

static char *not_open(const struct evidence *is)
{
	return finding(is->row->event == GPUIO_ACCT_EVENT_HANDLE_REGISTER &&
		       failed_with(is, INVALID_VALUE) && !is->file.mode,
		       "The descriptor that was registered was not open.");
}

static char *twice(const struct evidence *is)
{
	return finding(failed_with(is, MEMORY_ALREADY_REGISTERED) ||
		       failed_with(is, HANDLE_ALREADY_REGISTERED),
		       "The program had registered it already.");
}

static char *memory_type(const struct evidence *is)
{
	return finding(failed_with(is, MEMORY_TYPE_INVALID),
		       "The buffer is of a kind that the library cannot pin, such as managed memory.");
}

static char *buffer_range(const struct evidence *is)
{
	return finding(failed_with(is, POINTER_RANGE_ERROR),
		       "The size that was registered reaches past the end of the allocation.");
}

static char *pinning(const struct evidence *is)
{
	return finding(failed_with(is, PINNING_FAILED) || failed_with(is, INVALID_MAPPING_SIZE),
		       "The GPU's BAR1 or the library's limit on pinned memory has no room for the buffer, or the GPU cannot pin memory for peers.");
}

static char *small_io(const struct evidence *is)
{
	struct text key = filesystem_key(is, "posix_gds_min_kb");
	int64_t kib = settings_number(is->job->settings, key.s, 0);
	const struct gpuio_counters *sum = &is->row->counters;

	return finding(fell_back(is) && kib > 0 && sum->ops &&
		       sum->bytes / sum->ops <= (uint64_t)kib << 10,
		       "The calls are on average no larger than %s in %s.", key.s,
		       config_of(is->job));
}

/* Writes to WekaFS and GPFS are off unless they are asked for. One key bars all on a network. */
static char *rdma_writes(const struct evidence *is)
{
	struct text key = filesystem_key(is, is_on(is, "wekafs") ? "rdma_write_support" :
								   "gds_write_support");

	if (!fell_back(is) || is->row->direction != GPUIO_ACCT_DIRECTION_WRITE ||
	    !noted(is->job->notes, "config.path"))
		return NULL;
	if (is->fastpaths & BY_RDMA && settings_flag(is->job->settings, key.s) != SETTING_TRUE)
		return formatted("%s is not true in %s.", key.s, config_of(is->job));
	return finding((is->fastpaths & BY_RDMA || is->filesystem->hooks) &&
		       settings_flag(is->job->settings, WRITES_KEY) == SETTING_FALSE,
		       WRITES_KEY " is false in %s.", config_of(is->job));
}

static char *other_errors(const struct evidence *is)
{
	return finding(log_has(is, " ERROR "), "cuFile has logged errors.");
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
	{ "small-calls", small_io, BY_CUFILE, STAGE_CALL, REASON(CONFIGURATION), INFERRED,
	  "Lower that value, or make larger calls." },
	{ "rdma-writes", rdma_writes, BY_CUFILE, STAGE_CALL, REASON(CONFIGURATION), SEEN,
	  "Set it to true, if the filesystem's release takes writes by RDMA." },
	{ "log", other_errors, BY_CUFILE, STAGE_CALL, REASON(CONFIGURATION), POSSIBLE,
	  "Read them in the log. CUFILE_LOGGING_LEVEL=DEBUG makes it say more.",
	  .refuses = true, .last_resort = true, .log = " ERROR " },
	{ }
};
