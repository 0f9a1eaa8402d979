/* SPDX-License-Identifier: MIT */
/* Made by uapi/generate.py from gpuio_acct.yaml. Do not edit. */

#ifndef GPUIO_SPEC_H
#define GPUIO_SPEC_H

#define GPUIO_PATH_NAMES \
	{ "fastpath", "fallback", "unclassified", "call", "batch", "bypass", "cache", }

#define GPUIO_SOURCE_NAMES \
	{ "p2pdma", "ais", "nvfs", "library", "file", }

#define GPUIO_DIRECTION_NAMES \
	{ "read", "write", }

#define GPUIO_SOURCE_STATE_NAMES \
	{ "active", "idle", "unsupported", "off", "failed", }

#define GPUIO_COVERAGE_STATE_NAMES \
	{ "complete", "partial", "none", }

#define GPUIO_CAUSE_NAMES \
	{ "no-library", "source-off", "source-failed", "opted-out", "late-start", \
	"detached", "lost", "not-permitted", "deferred", "unobservable", "async", \
	"interrupted", "overlap", "unwatched-function", "implausible", \
	"unwatched-library", "debugged", "unnamed-library", "unexamined", "unknown-gpu", \
	"forgotten", "object-storage", }

#define GPUIO_REASON_NAMES \
	{ "host-buffer", "refused", "buffered", "no-driver", "filesystem", "device", \
	"unaligned-offset", "unaligned-size", "unaligned-buffer", "undetermined", \
	"forced", "compat-mode", "p2pdma-unused", "mount-options", "storage-driver", \
	"configuration", }

#define GPUIO_EVENT_NAMES \
	{ "handle-register", "handle-deregister", "buf-register", "buf-deregister", \
	"batch-setup", "batch-submit", "batch-status", "batch-cancel", "batch-destroy", \
	"batch-enqueue", "batch-fallback", "read-async", "write-async", "nvfs-map", \
	"nvfs-unmap", "buf-registered", "nvfs-mapped", "driver-open", }

#define GPUIO_LOSS_KIND_NAMES \
	{ "ops", "bytes", "details", "probes", "completions", "unreadable", "records", }

#define GPUIO_API_NAMES \
	{ "cufile", "hipfile", }

#define GPUIO_VIA_NAMES \
	{ "plain", "fault", "bounce-buffer", }

#define GPUIO_FUNCTION_NAMES \
	{ "read", "write", "handle-register", "handle-deregister", "buf-register", \
	"buf-deregister", "batch-setup", "batch-submit", "batch-status", "batch-cancel", \
	"batch-destroy", "read-async", "write-async", "other-io", "driver-open", \
	"readv", "writev", }

#define GPUIO_COUNTERS_MERGE(to, from) \
	do { \
		(to)->ops = merge_sum((to)->ops, (from)->ops); \
		(to)->errors = merge_sum((to)->errors, (from)->errors); \
		(to)->bytes = merge_sum((to)->bytes, (from)->bytes); \
		(to)->unaligned = merge_sum((to)->unaligned, (from)->unaligned); \
		(to)->latency_sum = merge_sum((to)->latency_sum, (from)->latency_sum); \
		(to)->latency_max = merge_greatest((to)->latency_max, (from)->latency_max); \
		(to)->first_time = merge_least((to)->first_time, (from)->first_time); \
		(to)->last_time = merge_greatest((to)->last_time, (from)->last_time); \
		(to)->in_flight = merge_sum((to)->in_flight, (from)->in_flight); \
		(to)->oldest_age = merge_greatest((to)->oldest_age, (from)->oldest_age); \
		(to)->fetched = merge_sum((to)->fetched, (from)->fetched); \
		(to)->files = merge_sum((to)->files, (from)->files); \
	} while (0)

#define GPUIO_STATUS_FIELDS \
	{ \
	[GPUIO_ACCT_A_STATUS_LOAD_ID] = \
		FIELD(U64, gpuio_status, load_id), \
	[GPUIO_ACCT_A_STATUS_VERSION] = \
		FIELD(TEXT, gpuio_status, version), \
	[GPUIO_ACCT_A_STATUS_CLOCK] = \
		FIELD(U32, gpuio_status, clock), \
	[GPUIO_ACCT_A_STATUS_TIME] = \
		FIELD(U64, gpuio_status, time), \
	[GPUIO_ACCT_A_STATUS_LOAD_TIME] = \
		FIELD(U64, gpuio_status, load_time), \
	[GPUIO_ACCT_A_STATUS_SIZE_EDGES] = \
		FIELD(BUCKETS, gpuio_status, edges[GPUIO_HIST_SIZE]), \
	[GPUIO_ACCT_A_STATUS_LATENCY_EDGES] = \
		FIELD(BUCKETS, gpuio_status, edges[GPUIO_HIST_LATENCY]), \
	[GPUIO_ACCT_A_STATUS_SOURCE] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_STATUS_LOSS] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_STATUS_COVERAGE] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_STATUS_MEMORY_USED] = \
		FIELD(U64, gpuio_status, memory_used), \
	[GPUIO_ACCT_A_STATUS_MEMORY_LIMIT] = \
		FIELD(U64, gpuio_status, memory_limit), \
	[GPUIO_ACCT_A_STATUS_FEATURES] = \
		FIELD(U32, gpuio_status, features), \
	[GPUIO_ACCT_A_STATUS_BYPASS_SINCE] = \
		FIELD(U64, gpuio_status, bypass_since), \
	[GPUIO_ACCT_A_STATUS_CACHE_SINCE] = \
		FIELD(U64, gpuio_status, cache_since), \
	[GPUIO_ACCT_A_STATUS_BINDING_FAULT] = \
		FIELD(TEXT, gpuio_status, binding_fault), \
	}

#define GPUIO_SOURCE_FIELDS \
	{ \
	[GPUIO_ACCT_A_SOURCE_ID] = \
		FIELD(U32, gpuio_source, id), \
	[GPUIO_ACCT_A_SOURCE_NAME] = \
		FIELD(TEXT, gpuio_source, name), \
	[GPUIO_ACCT_A_SOURCE_STATE] = \
		FIELD(U32, gpuio_source, state), \
	[GPUIO_ACCT_A_SOURCE_DETAIL] = \
		FIELD(TEXT, gpuio_source, detail), \
	[GPUIO_ACCT_A_SOURCE_SINCE] = \
		FIELD(U64, gpuio_source, since), \
	}

#define GPUIO_LOSS_FIELDS \
	{ \
	[GPUIO_ACCT_A_LOSS_KIND] = \
		FIELD(U32, gpuio_loss, kind), \
	[GPUIO_ACCT_A_LOSS_COUNT] = \
		FIELD(U64, gpuio_loss, count), \
	}

#define GPUIO_COVERAGE_FIELDS \
	{ \
	[GPUIO_ACCT_A_COVERAGE_PATH] = \
		FIELD(U32, path_coverage, path), \
	[GPUIO_ACCT_A_COVERAGE_STATE] = \
		FIELD(U32, path_coverage, public.state), \
	[GPUIO_ACCT_A_COVERAGE_CAUSE] = \
		FIELD(U32, path_coverage, public.cause), \
	[GPUIO_ACCT_A_COVERAGE_SINCE] = \
		FIELD(U64, path_coverage, public.since), \
	}

#define GPUIO_RECORD_FIELDS \
	{ \
	[GPUIO_ACCT_A_RECORD_MORE] = \
		FIELD(FLAG, owned_record, more), \
	[GPUIO_ACCT_A_RECORD_LOAD_ID] = \
		FIELD(U64, owned_record, public.load_id), \
	[GPUIO_ACCT_A_RECORD_TIME] = \
		FIELD(U64, owned_record, public.time), \
	[GPUIO_ACCT_A_RECORD_PID] = \
		FIELD(U32, owned_record, public.pid), \
	[GPUIO_ACCT_A_RECORD_TID] = \
		FIELD(U32, owned_record, public.tid), \
	[GPUIO_ACCT_A_RECORD_START_TIME] = \
		FIELD(U64, owned_record, public.start_time), \
	[GPUIO_ACCT_A_RECORD_END_TIME] = \
		FIELD(U64, owned_record, public.end_time), \
	[GPUIO_ACCT_A_RECORD_UID] = \
		FIELD(U32, owned_record, public.uid), \
	[GPUIO_ACCT_A_RECORD_COMM] = \
		FIELD(TEXT, owned_record, public.comm), \
	[GPUIO_ACCT_A_RECORD_EXIT_CODE] = \
		FIELD(U32, owned_record, public.exit_code), \
	[GPUIO_ACCT_A_RECORD_CGROUP_ID] = \
		FIELD(U64, owned_record, public.cgroup_id), \
	[GPUIO_ACCT_A_RECORD_CGROUP_PARENT_ID] = \
		FIELD(U64, owned_record, public.cgroup_parent_id), \
	[GPUIO_ACCT_A_RECORD_CGROUP_PATH] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_GPU] = \
		FIELD(U32, owned_record, public.gpu), \
	[GPUIO_ACCT_A_RECORD_PCI] = \
		FIELD(TEXT, owned_record, public.pci), \
	[GPUIO_ACCT_A_RECORD_PCI_VENDOR] = \
		FIELD(U32, owned_record, public.pci_vendor), \
	[GPUIO_ACCT_A_RECORD_PCI_DEVICE] = \
		FIELD(U32, owned_record, public.pci_device), \
	[GPUIO_ACCT_A_RECORD_GPU_FLAGS] = \
		FIELD(U32, owned_record, public.gpu_flags), \
	[GPUIO_ACCT_A_RECORD_LOST] = \
		FIELD(U64, owned_record, public.lost), \
	[GPUIO_ACCT_A_RECORD_MEMBERS] = \
		FIELD(U32, owned_record, public.members), \
	[GPUIO_ACCT_A_RECORD_COVERAGE] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_STATS] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_ROUTE] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_EVENT] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_FILE] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_SETUP] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_GAP] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_BYPASS] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_BYPASS_STATS] = { .kind = SPECIAL }, \
	[GPUIO_ACCT_A_RECORD_JOB] = \
		FIELD(U64, owned_record, public.job), \
	[GPUIO_ACCT_A_RECORD_IO_TIME] = \
		FIELD(U64, owned_record, public.io_time), \
	[GPUIO_ACCT_A_RECORD_STORAGE_TIME] = { .kind = SPECIAL }, \
	}

#define GPUIO_ROW_FIELDS \
	{ \
	[GPUIO_ACCT_A_ROW_PATH] = \
		FIELD(U32, gpuio_row, path), \
	[GPUIO_ACCT_A_ROW_SOURCE] = \
		FIELD(U32, gpuio_row, source), \
	[GPUIO_ACCT_A_ROW_DIRECTION] = \
		FIELD(U32, gpuio_row, direction), \
	[GPUIO_ACCT_A_ROW_EVENT] = \
		FIELD(U32, gpuio_row, event), \
	[GPUIO_ACCT_A_ROW_GPU] = \
		FIELD(U32, gpuio_row, gpu), \
	[GPUIO_ACCT_A_ROW_DEVICE] = \
		FIELD(U32, gpuio_row, device), \
	[GPUIO_ACCT_A_ROW_FILESYSTEM] = \
		FIELD(TEXT, gpuio_row, filesystem), \
	[GPUIO_ACCT_A_ROW_REASON] = \
		FIELD(U32, gpuio_row, reason), \
	[GPUIO_ACCT_A_ROW_ERRNO] = \
		FIELD(U32, gpuio_row, error), \
	[GPUIO_ACCT_A_ROW_OPS] = \
		FIELD(U64, gpuio_row, counters.ops), \
	[GPUIO_ACCT_A_ROW_ERRORS] = \
		FIELD(U64, gpuio_row, counters.errors), \
	[GPUIO_ACCT_A_ROW_BYTES] = \
		FIELD(U64, gpuio_row, counters.bytes), \
	[GPUIO_ACCT_A_ROW_UNALIGNED] = \
		FIELD(U64, gpuio_row, counters.unaligned), \
	[GPUIO_ACCT_A_ROW_LATENCY_SUM] = \
		FIELD(U64, gpuio_row, counters.latency_sum), \
	[GPUIO_ACCT_A_ROW_LATENCY_MAX] = \
		FIELD(U64, gpuio_row, counters.latency_max), \
	[GPUIO_ACCT_A_ROW_FIRST_TIME] = \
		FIELD(U64, gpuio_row, counters.first_time), \
	[GPUIO_ACCT_A_ROW_LAST_TIME] = \
		FIELD(U64, gpuio_row, counters.last_time), \
	[GPUIO_ACCT_A_ROW_IN_FLIGHT] = \
		FIELD(U64, gpuio_row, counters.in_flight), \
	[GPUIO_ACCT_A_ROW_OLDEST_AGE] = \
		FIELD(U64, gpuio_row, counters.oldest_age), \
	[GPUIO_ACCT_A_ROW_SIZE_HIST] = \
		FIELD(BUCKETS, gpuio_row, hist[GPUIO_HIST_SIZE]), \
	[GPUIO_ACCT_A_ROW_LATENCY_HIST] = \
		FIELD(BUCKETS, gpuio_row, hist[GPUIO_HIST_LATENCY]), \
	[GPUIO_ACCT_A_ROW_VIA] = \
		FIELD(U32, gpuio_row, via), \
	[GPUIO_ACCT_A_ROW_FETCHED] = \
		FIELD(U64, gpuio_row, counters.fetched), \
	[GPUIO_ACCT_A_ROW_FILES] = \
		FIELD(U64, gpuio_row, counters.files), \
	[GPUIO_ACCT_A_ROW_IO_TIME] = \
		FIELD(U64, gpuio_row, io_time), \
	}

#define GPUIO_LIBRARY_FIELDS \
	{ \
	[GPUIO_ACCT_A_LIBRARY_ID] = \
		FIELD(U32, labelled_library, public.id), \
	[GPUIO_ACCT_A_LIBRARY_API] = \
		FIELD(U32, labelled_library, public.api), \
	[GPUIO_ACCT_A_LIBRARY_PATH] = \
		FIELD(TEXT, labelled_library, path), \
	[GPUIO_ACCT_A_LIBRARY_UID] = \
		FIELD(U32, labelled_library, public.uid), \
	[GPUIO_ACCT_A_LIBRARY_ATTACH_TIME] = \
		FIELD(U64, labelled_library, public.attach_time), \
	[GPUIO_ACCT_A_LIBRARY_MAPPED] = \
		FIELD(FLAG, labelled_library, public.mapped), \
	[GPUIO_ACCT_A_LIBRARY_EXISTING] = \
		FIELD(FLAG, labelled_library, public.existing), \
	[GPUIO_ACCT_A_LIBRARY_UNWATCHED] = \
		FIELD(U32, labelled_library, public.unwatched), \
	[GPUIO_ACCT_A_LIBRARY_JOB] = \
		FIELD(U64, labelled_library, public.job), \
	}

#define GPUIO_FILE_FIELDS \
	{ \
	[GPUIO_ACCT_A_FILE_FLAGS] = \
		FIELD(U32, gpuio_file, flags), \
	[GPUIO_ACCT_A_FILE_PATH] = \
		FIELD(STRING, gpuio_file, path), \
	[GPUIO_ACCT_A_FILE_MOUNT] = \
		FIELD(STRING, gpuio_file, mount), \
	[GPUIO_ACCT_A_FILE_OPTIONS] = \
		FIELD(STRING, gpuio_file, options), \
	[GPUIO_ACCT_A_FILE_DEVICE] = \
		FIELD(U32, gpuio_file, device), \
	[GPUIO_ACCT_A_FILE_FILESYSTEM] = \
		FIELD(TEXT, gpuio_file, filesystem), \
	[GPUIO_ACCT_A_FILE_INODE] = \
		FIELD(U64, gpuio_file, inode), \
	[GPUIO_ACCT_A_FILE_MODE] = \
		FIELD(U32, gpuio_file, mode), \
	[GPUIO_ACCT_A_FILE_OPEN_FLAGS] = \
		FIELD(U32, gpuio_file, open_flags), \
	[GPUIO_ACCT_A_FILE_SIZE] = \
		FIELD(U64, gpuio_file, size), \
	}

#define GPUIO_SETUP_FIELDS \
	{ \
	[GPUIO_ACCT_A_SETUP_FLAGS] = \
		FIELD(U32, gpuio_setup, flags), \
	[GPUIO_ACCT_A_SETUP_API] = \
		FIELD(U32, gpuio_setup, api), \
	[GPUIO_ACCT_A_SETUP_INNER_PID] = \
		FIELD(U32, gpuio_setup, inner_pid), \
	[GPUIO_ACCT_A_SETUP_GID] = \
		FIELD(U32, gpuio_setup, gid), \
	[GPUIO_ACCT_A_SETUP_DIRECTORY] = \
		FIELD(STRING, gpuio_setup, directory), \
	[GPUIO_ACCT_A_SETUP_ENVIRONMENT] = \
		FIELD(STRING, gpuio_setup, environment), \
	}

#define GPUIO_GAP_FIELDS \
	{ \
	[GPUIO_ACCT_A_GAP_PATH] = \
		FIELD(U32, gpuio_gap, path), \
	[GPUIO_ACCT_A_GAP_CAUSE] = \
		FIELD(U32, gpuio_gap, cause), \
	[GPUIO_ACCT_A_GAP_UNTIL] = \
		FIELD(U64, gpuio_gap, until), \
	[GPUIO_ACCT_A_GAP_BYTES_MAX] = \
		FIELD(U64, gpuio_gap, bytes_max), \
	}

#endif /* GPUIO_SPEC_H */
