/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/* Made by uapi/generate.py from gpuio_acct.yaml. Do not edit. */

#ifndef _UAPI_GPUIO_ACCT_H
#define _UAPI_GPUIO_ACCT_H

#define GPUIO_ACCT_FAMILY_NAME		"gpuio_acct"
#define GPUIO_ACCT_FAMILY_VERSION	1

/* What a row of counters describes. The first three never overlap. */
enum gpuio_acct_path {
	/* Peer-to-peer DMA between storage and GPU memory. */
	GPUIO_ACCT_PATH_FASTPATH,
	/* File I/O with host memory that libcufile or libhipfile issued. */
	GPUIO_ACCT_PATH_FALLBACK,
	/*
	 * Returned by a probed call, although the kernel moved nothing for
	 * it.
	 */
	GPUIO_ACCT_PATH_UNCLASSIFIED,
	/* The libraries' synchronous calls, whichever path they took. */
	GPUIO_ACCT_PATH_CALL,
	/* Entries of the libraries' batches, whichever path they took. */
	GPUIO_ACCT_PATH_BATCH,
	/*
	 * All other file I/O with host memory of a GPU program or of a
	 * watched process. Bypass rows leave out the bytes that are on the
	 * path cache.
	 */
	GPUIO_ACCT_PATH_BYPASS,
	/*
	 * In bypass rows. The bytes of such reads that were in the page
	 * cache already.
	 */
	GPUIO_ACCT_PATH_CACHE,
};

/*
 * A kind of hook. Rows of the fallback have the source library,
 * which issued the I/O, although it is the source file that sees it.
 */
enum gpuio_acct_source {
	GPUIO_ACCT_SOURCE_P2PDMA,
	GPUIO_ACCT_SOURCE_AIS,
	GPUIO_ACCT_SOURCE_NVFS,
	GPUIO_ACCT_SOURCE_LIBRARY,
	GPUIO_ACCT_SOURCE_FILE,
};

/* A read moves data from storage to the GPU. */
enum gpuio_acct_direction {
	GPUIO_ACCT_DIRECTION_READ,
	GPUIO_ACCT_DIRECTION_WRITE,
};

/* Whether a source counts. Only off and failed can hide I/O. */
enum gpuio_acct_source_state {
	/* Counting. */
	GPUIO_ACCT_SOURCE_STATE_ACTIVE,
	/* Its driver is not loaded, or no library is attached. */
	GPUIO_ACCT_SOURCE_STATE_IDLE,
	/*
	 * This kernel lacks the fastpath itself, or the hook for libraries.
	 * A fastpath that exists without its hook is failed.
	 */
	GPUIO_ACCT_SOURCE_STATE_UNSUPPORTED,
	/* Switched off by the administrator. */
	GPUIO_ACCT_SOURCE_STATE_OFF,
	/* The path exists but cannot be observed. */
	GPUIO_ACCT_SOURCE_STATE_FAILED,
};

/* How much of a path's I/O a record holds. */
enum gpuio_acct_coverage_state {
	GPUIO_ACCT_COVERAGE_STATE_COMPLETE,
	GPUIO_ACCT_COVERAGE_STATE_PARTIAL,
	GPUIO_ACCT_COVERAGE_STATE_NONE,
};

/* Why coverage is not complete. Of several, the gravest is sent. */
enum gpuio_acct_cause {
	/* No library was attached. */
	GPUIO_ACCT_CAUSE_NO_LIBRARY,
	/* A source was switched off. */
	GPUIO_ACCT_CAUSE_SOURCE_OFF,
	/* A source could not place its probes. */
	GPUIO_ACCT_CAUSE_SOURCE_FAILED,
	/* The process is in a cgroup that takes no library probes. */
	GPUIO_ACCT_CAUSE_OPTED_OUT,
	/*
	 * The process ran before the module's load, the attach, or its first
	 * GPU.
	 */
	GPUIO_ACCT_CAUSE_LATE_START,
	/* A library was detached while it was mapped. */
	GPUIO_ACCT_CAUSE_DETACHED,
	/* Events were lost; see the loss counters. */
	GPUIO_ACCT_CAUSE_LOST,
	/* A watched tree holds a process that the watcher may not see. */
	GPUIO_ACCT_CAUSE_NOT_PERMITTED,
	/* A kernel worker submitted I/O for this cgroup, as under io.max. */
	GPUIO_ACCT_CAUSE_DEFERRED,
	/*
	 * I/O went a way whose result no hook sees, such as RDMA in user
	 * space.
	 */
	GPUIO_ACCT_CAUSE_UNOBSERVABLE,
	/* Not sent. Saved reports may name it. */
	GPUIO_ACCT_CAUSE_ASYNC,
	/* A call never returned, or a batch's results were not collected. */
	GPUIO_ACCT_CAUSE_INTERRUPTED,
	/* Not sent. Saved reports may name it. */
	GPUIO_ACCT_CAUSE_OVERLAP,
	/* The process called a function whose return cannot be probed. */
	GPUIO_ACCT_CAUSE_UNWATCHED_FUNCTION,
	/* A library claimed more bytes than it can have moved in the time. */
	GPUIO_ACCT_CAUSE_IMPLAUSIBLE,
	/* The process maps a library that has no probes. */
	GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY,
	/* The probes have left the process, because a debugger or CRIU came. */
	GPUIO_ACCT_CAUSE_DEBUGGED,
	/*
	 * The process has a library that is linked statically or has another
	 * name, and has no probes. Its fallback is counted as bypass.
	 */
	GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY,
	/*
	 * The process's mappings were locked when the module looked for
	 * libraries.
	 */
	GPUIO_ACCT_CAUSE_UNEXAMINED,
	/*
	 * Of a GPU. There was I/O of no known GPU, which may have been this
	 * one's.
	 */
	GPUIO_ACCT_CAUSE_UNKNOWN_GPU,
	/*
	 * The cgroup was removed too long ago, or is outside the caller's
	 * namespace.
	 */
	GPUIO_ACCT_CAUSE_FORGOTTEN,
	/* The process maps cuObject's client, whose bytes no hook sees. */
	GPUIO_ACCT_CAUSE_OBJECT_STORAGE,
};

/*
 * Why bytes took the fallback. Of several, the deciding one is
 * counted.
 */
enum gpuio_acct_reason {
	/* The buffer is host memory. */
	GPUIO_ACCT_REASON_HOST_BUFFER,
	/* The fastpath was tried and failed; errno and device say how. */
	GPUIO_ACCT_REASON_REFUSED,
	/* The driver was given a file without O_DIRECT. */
	GPUIO_ACCT_REASON_BUFFERED,
	/* No driver or kernel support offers this library a fastpath. */
	GPUIO_ACCT_REASON_NO_DRIVER,
	/*
	 * The filesystem has no fastpath. Only the tools' diagnosis gives
	 * this.
	 */
	GPUIO_ACCT_REASON_FILESYSTEM,
	/* The block device, such as a device-mapper stack, has no fastpath. */
	GPUIO_ACCT_REASON_DEVICE,
	/* The file offset is not aligned. */
	GPUIO_ACCT_REASON_UNALIGNED_OFFSET,
	/* The size is not aligned. */
	GPUIO_ACCT_REASON_UNALIGNED_SIZE,
	/* The buffer address is not aligned. */
	GPUIO_ACCT_REASON_UNALIGNED_BUFFER,
	/* There is no evidence for another reason. */
	GPUIO_ACCT_REASON_UNDETERMINED,
	/* The environment forces the library's compatibility mode. */
	GPUIO_ACCT_REASON_FORCED,
	/* nvidia-fs is loaded, but the library did not open it. */
	GPUIO_ACCT_REASON_COMPAT_MODE,
	/* nvidia-fs is not loaded, and the library did not use P2PDMA. */
	GPUIO_ACCT_REASON_P2PDMA_UNUSED,
	/* The filesystem is mounted with options that the library refuses. */
	GPUIO_ACCT_REASON_MOUNT_OPTIONS,
	/* The drive's driver has no hooks for nvidia-fs. */
	GPUIO_ACCT_REASON_STORAGE_DRIVER,
	/* A setting of the library's. Only the tools' diagnosis gives this. */
	GPUIO_ACCT_REASON_CONFIGURATION,
};

/* How the transfers of a route or bypass row were made. */
enum gpuio_acct_via {
	/* In none of the other ways. Not sent. */
	GPUIO_ACCT_VIA_PLAIN,
	/* Bypass by page faults. Its bytes are those that they mapped. */
	GPUIO_ACCT_VIA_FAULT,
	/*
	 * The fastpath through nvidia-fs, with a GPU buffer that libcufile
	 * has declared to the driver as its own bounce buffer.
	 */
	GPUIO_ACCT_VIA_BOUNCE_BUFFER,
};

/* Operations other than transfers, and two gauges. */
enum gpuio_acct_event {
	GPUIO_ACCT_EVENT_HANDLE_REGISTER,
	GPUIO_ACCT_EVENT_HANDLE_DEREGISTER,
	GPUIO_ACCT_EVENT_BUF_REGISTER,
	GPUIO_ACCT_EVENT_BUF_DEREGISTER,
	GPUIO_ACCT_EVENT_BATCH_SETUP,
	GPUIO_ACCT_EVENT_BATCH_SUBMIT,
	GPUIO_ACCT_EVENT_BATCH_STATUS,
	GPUIO_ACCT_EVENT_BATCH_CANCEL,
	GPUIO_ACCT_EVENT_BATCH_DESTROY,
	/* An entry was submitted. */
	GPUIO_ACCT_EVENT_BATCH_ENQUEUE,
	/* An entry completed with fallback bytes. */
	GPUIO_ACCT_EVENT_BATCH_FALLBACK,
	GPUIO_ACCT_EVENT_READ_ASYNC,
	GPUIO_ACCT_EVENT_WRITE_ASYNC,
	GPUIO_ACCT_EVENT_NVFS_MAP,
	GPUIO_ACCT_EVENT_NVFS_UNMAP,
	/* Gauge of buffers registered with a library now. */
	GPUIO_ACCT_EVENT_BUF_REGISTERED,
	/* Gauge of buffers registered with nvidia-fs now. */
	GPUIO_ACCT_EVENT_NVFS_MAPPED,
	/* A call that starts the library. */
	GPUIO_ACCT_EVENT_DRIVER_OPEN,
};

/* What was not counted, or not attributed. */
enum gpuio_acct_loss_kind {
	/* Transfers and events not counted, for want of memory. */
	GPUIO_ACCT_LOSS_KIND_OPS,
	/* The bytes that those transfers asked for. */
	GPUIO_ACCT_LOSS_KIND_BYTES,
	/* Routes, handles or buffers that were not recorded. */
	GPUIO_ACCT_LOSS_KIND_DETAILS,
	/* Probe hits that the kernel missed. */
	GPUIO_ACCT_LOSS_KIND_PROBES,
	/* Transfers whose end was not seen. */
	GPUIO_ACCT_LOSS_KIND_COMPLETIONS,
	/* Arguments or results that could not be read or made no sense. */
	GPUIO_ACCT_LOSS_KIND_UNREADABLE,
	/* Exit records that listeners missed. */
	GPUIO_ACCT_LOSS_KIND_RECORDS,
};

/* What a record holds beside its identity, coverage and stats rows. */
enum gpuio_acct_want {
	GPUIO_ACCT_WANT_HISTOGRAMS = 1,
	/* Route and event rows. */
	GPUIO_ACCT_WANT_DETAILS = 2,
	/* Leave out all rows. */
	GPUIO_ACCT_WANT_NO_COUNTERS = 4,
	/*
	 * For listen. A file-ntf for each of the worst few precedes exit-
	 * ntf.
	 */
	GPUIO_ACCT_WANT_FILES = 8,
	/*
	 * For listen. Send start-ntf. Alone, send nothing else and need no
	 * privilege.
	 */
	GPUIO_ACCT_WANT_STARTS = 16,
	/*
	 * Bypass and bypass-stats rows, and the processes and files that
	 * have no others.
	 */
	GPUIO_ACCT_WANT_BYPASS = 32,
	/*
	 * For cgroup-get. Send the uid of a cgroup's one user, and let that
	 * user read it.
	 */
	GPUIO_ACCT_WANT_CGROUP_USER = 64,
	/* Io-time and storage-time rows. */
	GPUIO_ACCT_WANT_TIME = 128,
};

/*
 * Which part of a cgroup's I/O to give. Own and expired, summed over
 * all cgroups, are the system total.
 */
enum gpuio_acct_share {
	/* The cgroup and all below it, removed ones included. */
	GPUIO_ACCT_SHARE_SUBTREE,
	/* Submitted in this cgroup itself. */
	GPUIO_ACCT_SHARE_OWN,
	/* Removed descendants that no longer have a record. */
	GPUIO_ACCT_SHARE_EXPIRED,
};

/* What is known of a GPU. */
enum gpuio_acct_gpu_flags {
	GPUIO_ACCT_GPU_FLAGS_PRESENT = 1,
	/* Its driver has registered peer-to-peer memory. */
	GPUIO_ACCT_GPU_FLAGS_P2P = 2,
	/* Its memory is system memory, in a node that has no CPUs. */
	GPUIO_ACCT_GPU_FLAGS_COHERENT = 4,
};

/* The interface that a library implements. */
enum gpuio_acct_api {
	GPUIO_ACCT_API_CUFILE,
	GPUIO_ACCT_API_HIPFILE,
};

/* A library's entry point. */
enum gpuio_acct_function {
	GPUIO_ACCT_FUNCTION_READ,
	GPUIO_ACCT_FUNCTION_WRITE,
	GPUIO_ACCT_FUNCTION_HANDLE_REGISTER,
	GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER,
	GPUIO_ACCT_FUNCTION_BUF_REGISTER,
	GPUIO_ACCT_FUNCTION_BUF_DEREGISTER,
	GPUIO_ACCT_FUNCTION_BATCH_SETUP,
	GPUIO_ACCT_FUNCTION_BATCH_SUBMIT,
	GPUIO_ACCT_FUNCTION_BATCH_STATUS,
	GPUIO_ACCT_FUNCTION_BATCH_CANCEL,
	GPUIO_ACCT_FUNCTION_BATCH_DESTROY,
	GPUIO_ACCT_FUNCTION_READ_ASYNC,
	GPUIO_ACCT_FUNCTION_WRITE_ASYNC,
	/* Moves data in a way that is not decoded; coverage turns partial. */
	GPUIO_ACCT_FUNCTION_OTHER_IO,
	GPUIO_ACCT_FUNCTION_DRIVER_OPEN,
	GPUIO_ACCT_FUNCTION_READV,
	GPUIO_ACCT_FUNCTION_WRITEV,
};

/* How the module learns that a library's function has returned. */
enum gpuio_acct_ending {
	/*
	 * Refused. It would break thread cancellation, exceptions and
	 * fibers.
	 */
	GPUIO_ACCT_ENDING_RETURN_PROBE,
	/* It always returns through one of the exits that were sent. */
	GPUIO_ACCT_ENDING_EXITS,
	/*
	 * It may also jump to code that is not known. The call counts if
	 * that code returns through an exit, or is another library's entry
	 * point.
	 */
	GPUIO_ACCT_ENDING_JUMPS,
	/* It does not. A call turns the process's coverage partial. */
	GPUIO_ACCT_ENDING_UNKNOWN,
};

/* What the module accepts beyond the first release's requests. */
enum gpuio_acct_features {
	/* library-add takes exits, and an ending for each probe. */
	GPUIO_ACCT_FEATURES_EXITS = 1,
	/*
	 * file-get, the wants files and starts, and the function driver-
	 * open.
	 */
	GPUIO_ACCT_FEATURES_FILES = 2,
	/* A library is noticed by its name when it is mapped. */
	GPUIO_ACCT_FEATURES_MAPPINGS = 4,
	/* The want bypass. */
	GPUIO_ACCT_FEATURES_BYPASS = 8,
	/* Not sent. */
	GPUIO_ACCT_FEATURES_SLICES = 16,
	/* watch-add takes descendants. */
	GPUIO_ACCT_FEATURES_DESCENDANTS = 32,
	/* The want cgroup-user. */
	GPUIO_ACCT_FEATURES_CGROUP_USERS = 64,
	/*
	 * The source file, the coverage of calls and bypass, and probes for
	 * one job.
	 */
	GPUIO_ACCT_FEATURES_FILE_IO = 128,
	/*
	 * The want time; via, fetched, files and latency-sum in routes; a
	 * file's size.
	 */
	GPUIO_ACCT_FEATURES_TIME = 256,
};

/* What a file's record stands for. */
enum gpuio_acct_file_flags {
	/* All files without a record, and refusals that concern no file. */
	GPUIO_ACCT_FILE_FLAGS_REST = 1,
	/* The receiver may not inspect the process, so names are left out. */
	GPUIO_ACCT_FILE_FLAGS_HIDDEN = 2,
};

/* What held when a program was first seen to use a library. */
enum gpuio_acct_setup_flags {
	/* The receiver may not inspect the process, so text is left out. */
	GPUIO_ACCT_SETUP_FLAGS_HIDDEN = 1,
	GPUIO_ACCT_SETUP_FLAGS_NVFS_LOADED = 2,
	/* It had a device of nvidia-fs open. */
	GPUIO_ACCT_SETUP_FLAGS_NVFS_OPEN = 4,
	/* It had none. With neither flag that is not known. */
	GPUIO_ACCT_SETUP_FLAGS_NVFS_CLOSED = 8,
	/* An NVMe driver with hooks for nvidia-fs was loaded. */
	GPUIO_ACCT_SETUP_FLAGS_NVME_HOOKS = 16,
	/* Variables may be missing. */
	GPUIO_ACCT_SETUP_FLAGS_ENVIRONMENT_CUT = 32,
	/* It had the receiver's mount namespace and root directory. */
	GPUIO_ACCT_SETUP_FLAGS_SAME_MOUNTS = 64,
	/*
	 * It was forked, with no exec since, from a process that had used
	 * the library, or had it mapped and had a context or memory on a
	 * GPU.
	 */
	GPUIO_ACCT_SETUP_FLAGS_FORKED = 128,
};

enum {
	GPUIO_ACCT_A_STATUS_PAD = 1,
	/* Random; differs at each load. */
	GPUIO_ACCT_A_STATUS_LOAD_ID,
	GPUIO_ACCT_A_STATUS_VERSION,
	/* A clockid_t: CLOCK_MONOTONIC. */
	GPUIO_ACCT_A_STATUS_CLOCK,
	GPUIO_ACCT_A_STATUS_TIME,
	GPUIO_ACCT_A_STATUS_LOAD_TIME,
	/* Each bucket's lowest value, in bytes. The last has no upper end. */
	GPUIO_ACCT_A_STATUS_SIZE_EDGES,
	/* Each bucket's lowest value, in nanoseconds. */
	GPUIO_ACCT_A_STATUS_LATENCY_EDGES,
	GPUIO_ACCT_A_STATUS_SOURCE,
	GPUIO_ACCT_A_STATUS_LOSS,
	/* What a process that started now would get. */
	GPUIO_ACCT_A_STATUS_COVERAGE,
	GPUIO_ACCT_A_STATUS_MEMORY_USED,
	GPUIO_ACCT_A_STATUS_MEMORY_LIMIT,
	GPUIO_ACCT_A_STATUS_FEATURES,
	/* Absent while bypass is not counted. */
	GPUIO_ACCT_A_STATUS_BYPASS_SINCE,
	/* The same. */
	GPUIO_ACCT_A_STATUS_CACHE_SINCE,
	/* A probe for the GPUs of buffers that could not be placed, if any. */
	GPUIO_ACCT_A_STATUS_BINDING_FAULT,

	__GPUIO_ACCT_A_STATUS_MAX,
	GPUIO_ACCT_A_STATUS_MAX = (__GPUIO_ACCT_A_STATUS_MAX - 1)
};

enum {
	GPUIO_ACCT_A_SOURCE_PAD = 1,
	GPUIO_ACCT_A_SOURCE_ID,
	GPUIO_ACCT_A_SOURCE_NAME,
	GPUIO_ACCT_A_SOURCE_STATE,
	/* Why it is in this state. */
	GPUIO_ACCT_A_SOURCE_DETAIL,
	GPUIO_ACCT_A_SOURCE_SINCE,

	__GPUIO_ACCT_A_SOURCE_MAX,
	GPUIO_ACCT_A_SOURCE_MAX = (__GPUIO_ACCT_A_SOURCE_MAX - 1)
};

enum {
	GPUIO_ACCT_A_LOSS_PAD = 1,
	GPUIO_ACCT_A_LOSS_KIND,
	GPUIO_ACCT_A_LOSS_COUNT,

	__GPUIO_ACCT_A_LOSS_MAX,
	GPUIO_ACCT_A_LOSS_MAX = (__GPUIO_ACCT_A_LOSS_MAX - 1)
};

enum {
	GPUIO_ACCT_A_COVERAGE_PAD = 1,
	GPUIO_ACCT_A_COVERAGE_PATH,
	GPUIO_ACCT_A_COVERAGE_STATE,
	/* Absent when complete. */
	GPUIO_ACCT_A_COVERAGE_CAUSE,
	/* When the state began. */
	GPUIO_ACCT_A_COVERAGE_SINCE,

	__GPUIO_ACCT_A_COVERAGE_MAX,
	GPUIO_ACCT_A_COVERAGE_MAX = (__GPUIO_ACCT_A_COVERAGE_MAX - 1)
};

enum {
	GPUIO_ACCT_A_RECORD_PAD = 1,
	GPUIO_ACCT_A_RECORD_WANT,
	/*
	 * Dump only processes that changed or ended at or after this time.
	 * Take it from status-get before the previous dump, and send 0 with
	 * the first. ESTALE means that an ended process was forgotten; start
	 * again.
	 */
	GPUIO_ACCT_A_RECORD_SINCE,
	GPUIO_ACCT_A_RECORD_SHARE,
	/* Only I/O that has no known process. */
	GPUIO_ACCT_A_RECORD_UNOWNED,
	/* Also watch what it forks from now on. */
	GPUIO_ACCT_A_RECORD_TREE,
	/* The next message of the dump holds further rows of this record. */
	GPUIO_ACCT_A_RECORD_MORE,
	GPUIO_ACCT_A_RECORD_LOAD_ID,
	/* When the counters were read. */
	GPUIO_ACCT_A_RECORD_TIME,
	/* In the receiver's PID namespace. */
	GPUIO_ACCT_A_RECORD_PID,
	GPUIO_ACCT_A_RECORD_TID,
	GPUIO_ACCT_A_RECORD_START_TIME,
	/* When it exited or was removed. */
	GPUIO_ACCT_A_RECORD_END_TIME,
	/* In the receiver's user namespace. */
	GPUIO_ACCT_A_RECORD_UID,
	/* Any bytes but NUL. */
	GPUIO_ACCT_A_RECORD_COMM,
	/* A wait status. */
	GPUIO_ACCT_A_RECORD_EXIT_CODE,
	GPUIO_ACCT_A_RECORD_CGROUP_ID,
	GPUIO_ACCT_A_RECORD_CGROUP_PARENT_ID,
	/*
	 * From the root of the receiver's cgroup namespace. Any bytes but
	 * NUL.
	 */
	GPUIO_ACCT_A_RECORD_CGROUP_PATH,
	/* 1 keeps library probes out. */
	GPUIO_ACCT_A_RECORD_OPT_OUT,
	/* The sender's descriptor of a cgroup. */
	GPUIO_ACCT_A_RECORD_FD,
	GPUIO_ACCT_A_RECORD_GPU,
	/* As in sysfs: 0000:03:00.0. */
	GPUIO_ACCT_A_RECORD_PCI,
	GPUIO_ACCT_A_RECORD_PCI_VENDOR,
	GPUIO_ACCT_A_RECORD_PCI_DEVICE,
	GPUIO_ACCT_A_RECORD_GPU_FLAGS,
	GPUIO_ACCT_A_RECORD_UUID,
	/* A character device of this GPU alone, as st_rdev. */
	GPUIO_ACCT_A_RECORD_NODE,
	/* A gpu_id of AMD's KFD. */
	GPUIO_ACCT_A_RECORD_KFD_ID,
	/* Records that this listener has missed. */
	GPUIO_ACCT_A_RECORD_LOST,
	/* Watched processes still running. */
	GPUIO_ACCT_A_RECORD_MEMBERS,
	/*
	 * One each for the paths fastpath, fallback, call and bypass. Call
	 * speaks for batch too.
	 */
	GPUIO_ACCT_A_RECORD_COVERAGE,
	/* Transfers by path, source, direction and GPU. */
	GPUIO_ACCT_A_RECORD_STATS,
	/* The same transfers, also by storage, errno and reason. */
	GPUIO_ACCT_A_RECORD_ROUTE,
	/* Other operations by event and GPU. */
	GPUIO_ACCT_A_RECORD_EVENT,
	GPUIO_ACCT_A_RECORD_FILE,
	GPUIO_ACCT_A_RECORD_SETUP,
	/* One for each path and cause, the gravest first. */
	GPUIO_ACCT_A_RECORD_GAP,
	/*
	 * The paths bypass and cache, by direction, GPU, storage and errno.
	 * Ops and errors are all on the first.
	 */
	GPUIO_ACCT_A_RECORD_BYPASS,
	/* Also watch those that it has now. */
	GPUIO_ACCT_A_RECORD_DESCENDANTS,
	/*
	 * Like stats, for the path bypass. Its bytes include those from the
	 * cache.
	 */
	GPUIO_ACCT_A_RECORD_BYPASS_STATS,
	/*
	 * Let library-add probe this watch's processes alone. Needs
	 * CAP_SYS_ADMIN.
	 */
	GPUIO_ACCT_A_RECORD_PROBES,
	/* Of a watch with probes. For library-add. */
	GPUIO_ACCT_A_RECORD_JOB,
	/*
	 * Wall-clock time in which any transfer was under way, on any path.
	 * Of the system, a process, a watch, a cgroup's subtree or a file.
	 * It never falls, and is less than the sum over parts that overlap.
	 */
	GPUIO_ACCT_A_RECORD_IO_TIME,
	/*
	 * Io-time by device. Those beyond the first 16 share the row without
	 * one.
	 */
	GPUIO_ACCT_A_RECORD_STORAGE_TIME,

	__GPUIO_ACCT_A_RECORD_MAX,
	GPUIO_ACCT_A_RECORD_MAX = (__GPUIO_ACCT_A_RECORD_MAX - 1)
};

enum {
	GPUIO_ACCT_A_ROW_PAD = 1,
	GPUIO_ACCT_A_ROW_PATH,
	GPUIO_ACCT_A_ROW_SOURCE,
	GPUIO_ACCT_A_ROW_DIRECTION,
	GPUIO_ACCT_A_ROW_EVENT,
	/* Absent when the GPU is unknown. */
	GPUIO_ACCT_A_ROW_GPU,
	/* As st_dev. Absent when unknown. */
	GPUIO_ACCT_A_ROW_DEVICE,
	/* The filesystem's type. */
	GPUIO_ACCT_A_ROW_FILESYSTEM,
	GPUIO_ACCT_A_ROW_REASON,
	/*
	 * Of the errors or, with the reason refused, of the refusal that the
	 * library made good. 4095 stands for any other error. A file's rows
	 * on the path call may have a library's code instead, from 5001 up.
	 * Its event rows have that code, or for nvfs-map an errno, and their
	 * bytes are the sum of the sizes, or of a batch's entries, that were
	 * asked for.
	 */
	GPUIO_ACCT_A_ROW_ERRNO,
	/* Successes. */
	GPUIO_ACCT_A_ROW_OPS,
	GPUIO_ACCT_A_ROW_ERRORS,
	/* Also those moved before a failure. */
	GPUIO_ACCT_A_ROW_BYTES,
	/* Successes not aligned to 4 KiB. */
	GPUIO_ACCT_A_ROW_UNALIGNED,
	/* Over successes. */
	GPUIO_ACCT_A_ROW_LATENCY_SUM,
	GPUIO_ACCT_A_ROW_LATENCY_MAX,
	/* When the first transfer began. */
	GPUIO_ACCT_A_ROW_FIRST_TIME,
	/* When the last transfer ended. */
	GPUIO_ACCT_A_ROW_LAST_TIME,
	GPUIO_ACCT_A_ROW_IN_FLIGHT,
	/* Of the transfers in flight. */
	GPUIO_ACCT_A_ROW_OLDEST_AGE,
	/* Successes by bucket. Zeros at the end are left out. */
	GPUIO_ACCT_A_ROW_SIZE_HIST,
	/* Successes by bucket. Zeros at the end are left out. */
	GPUIO_ACCT_A_ROW_LATENCY_HIST,
	GPUIO_ACCT_A_ROW_VIA,
	/*
	 * In bypass rows of reads. What storage moved for them, read-ahead
	 * included.
	 */
	GPUIO_ACCT_A_ROW_FETCHED,
	/*
	 * In route and bypass rows. Files whose first success in a process
	 * is in this row.
	 */
	GPUIO_ACCT_A_ROW_FILES,
	/* In storage-time rows. */
	GPUIO_ACCT_A_ROW_IO_TIME,

	__GPUIO_ACCT_A_ROW_MAX,
	GPUIO_ACCT_A_ROW_MAX = (__GPUIO_ACCT_A_ROW_MAX - 1)
};

enum {
	GPUIO_ACCT_A_LIBRARY_PAD = 1,
	GPUIO_ACCT_A_LIBRARY_ID,
	/* The sender's descriptor of the file. */
	GPUIO_ACCT_A_LIBRARY_FD,
	GPUIO_ACCT_A_LIBRARY_API,
	/*
	 * A label. Unless it is public, only its user and CAP_SYS_PTRACE get
	 * it.
	 */
	GPUIO_ACCT_A_LIBRARY_PATH,
	GPUIO_ACCT_A_LIBRARY_PROBE,
	/* The user on whose behalf it is watched; by default, its owner. */
	GPUIO_ACCT_A_LIBRARY_UID,
	GPUIO_ACCT_A_LIBRARY_ATTACH_TIME,
	/* Some process maps it now. */
	GPUIO_ACCT_A_LIBRARY_MAPPED,
	/* It was watched already. */
	GPUIO_ACCT_A_LIBRARY_EXISTING,
	/* Not accepted. */
	GPUIO_ACCT_A_LIBRARY_HELD,
	GPUIO_ACCT_A_LIBRARY_EXIT,
	/* Not sent. */
	GPUIO_ACCT_A_LIBRARY_RETURN_PROBES,
	/* A bit for each function whose ending is unknown. */
	GPUIO_ACCT_A_LIBRARY_UNWATCHED,
	/* A process that maps the file. */
	GPUIO_ACCT_A_LIBRARY_PID,
	/*
	 * From watch-get. Only that watch's processes get the probes, which
	 * end with it.
	 */
	GPUIO_ACCT_A_LIBRARY_JOB,
	/* Every user could find the path. */
	GPUIO_ACCT_A_LIBRARY_PUBLIC,

	__GPUIO_ACCT_A_LIBRARY_MAX,
	GPUIO_ACCT_A_LIBRARY_MAX = (__GPUIO_ACCT_A_LIBRARY_MAX - 1)
};

enum {
	GPUIO_ACCT_A_PROBE_PAD = 1,
	GPUIO_ACCT_A_PROBE_FUNCTION,
	/* Of its first instruction in the file. */
	GPUIO_ACCT_A_PROBE_OFFSET,
	/* Required. */
	GPUIO_ACCT_A_PROBE_ENDING,

	__GPUIO_ACCT_A_PROBE_MAX,
	GPUIO_ACCT_A_PROBE_MAX = (__GPUIO_ACCT_A_PROBE_MAX - 1)
};

enum {
	GPUIO_ACCT_A_EXIT_PAD = 1,
	/* Absent if it serves any. */
	GPUIO_ACCT_A_EXIT_FUNCTION,
	/* Of a return instruction in the file. */
	GPUIO_ACCT_A_EXIT_OFFSET,

	__GPUIO_ACCT_A_EXIT_MAX,
	GPUIO_ACCT_A_EXIT_MAX = (__GPUIO_ACCT_A_EXIT_MAX - 1)
};

enum {
	GPUIO_ACCT_A_FILE_PAD = 1,
	GPUIO_ACCT_A_FILE_FLAGS,
	/* From the process's root. Any bytes but NUL. */
	GPUIO_ACCT_A_FILE_PATH,
	/* Its mount point. Likewise. */
	GPUIO_ACCT_A_FILE_MOUNT,
	/* Of ext4 alone, as in /proc/mounts. */
	GPUIO_ACCT_A_FILE_OPTIONS,
	/* As st_dev, or a block device's st_rdev. */
	GPUIO_ACCT_A_FILE_DEVICE,
	GPUIO_ACCT_A_FILE_FILESYSTEM,
	GPUIO_ACCT_A_FILE_INODE,
	/* As st_mode. */
	GPUIO_ACCT_A_FILE_MODE,
	/* When it was first used. */
	GPUIO_ACCT_A_FILE_OPEN_FLAGS,
	/* When a transfer on it last began. */
	GPUIO_ACCT_A_FILE_SIZE,

	__GPUIO_ACCT_A_FILE_MAX,
	GPUIO_ACCT_A_FILE_MAX = (__GPUIO_ACCT_A_FILE_MAX - 1)
};

enum {
	GPUIO_ACCT_A_SETUP_PAD = 1,
	GPUIO_ACCT_A_SETUP_FLAGS,
	GPUIO_ACCT_A_SETUP_API,
	/* In the process's own PID namespace. */
	GPUIO_ACCT_A_SETUP_INNER_PID,
	/* In the receiver's user namespace. */
	GPUIO_ACCT_A_SETUP_GID,
	/* The working directory. */
	GPUIO_ACCT_A_SETUP_DIRECTORY,
	/*
	 * The variables that it was started with and that begin with CUFILE_
	 * or HIPFILE_. Each is NAME=VALUE and a newline.
	 */
	GPUIO_ACCT_A_SETUP_ENVIRONMENT,

	__GPUIO_ACCT_A_SETUP_MAX,
	GPUIO_ACCT_A_SETUP_MAX = (__GPUIO_ACCT_A_SETUP_MAX - 1)
};

enum {
	GPUIO_ACCT_A_GAP_PAD = 1,
	GPUIO_ACCT_A_GAP_PATH,
	GPUIO_ACCT_A_GAP_CAUSE,
	/* When the last one ended. Absent while one is open. */
	GPUIO_ACCT_A_GAP_UNTIL,
	/*
	 * Of a late start of the fallback or of bypass, what it may hide.
	 * Absent if unknown.
	 */
	GPUIO_ACCT_A_GAP_BYTES_MAX,

	__GPUIO_ACCT_A_GAP_MAX,
	GPUIO_ACCT_A_GAP_MAX = (__GPUIO_ACCT_A_GAP_MAX - 1)
};

enum {
	/* The module's identity, bucket edges, sources and loss counters. */
	GPUIO_ACCT_CMD_STATUS_GET = 1,
	/* All I/O since the module was loaded. */
	GPUIO_ACCT_CMD_SYSTEM_GET,
	/* One GPU or all. ENODEV if there is no such GPU. */
	GPUIO_ACCT_CMD_GPU_GET,
	/*
	 * The process that has a thread pid, or the one thread tid. ESRCH or
	 * EPERM on failure. A dump gives each visible process that did GPU
	 * I/O or, with pid, each live thread of that process that did.
	 */
	GPUIO_ACCT_CMD_TASK_GET,
	/*
	 * Needs CAP_NET_ADMIN or the reader group. An ID in whose subtree no
	 * GPU I/O is known gives a record without a path or rows. So does
	 * one outside the sender's cgroup namespace, with the cause
	 * forgotten. A dump gives live and lately removed cgroups, parents
	 * first. With the want cgroup-user, anyone may read a subtree in
	 * which no user but the sender and root has done I/O, unless root
	 * alone has; a dump gives those in which the sender has.
	 */
	GPUIO_ACCT_CMD_CGROUP_GET,
	/*
	 * Keep the totals of a process that the sender may see until this
	 * socket is closed. Its bypass is counted meanwhile, with or without
	 * a GPU. A socket has one watch; a second gets EBUSY.
	 */
	GPUIO_ACCT_CMD_WATCH_ADD,
	/*
	 * The totals of this socket's watch. ENOENT if it has none. A dump
	 * gives the 128 members, past or present, with the longest io-time,
	 * in that order.
	 */
	GPUIO_ACCT_CMD_WATCH_GET,
	/*
	 * Send exit-ntf and cgroup-ntf to this socket until it is closed.
	 * Needs CAP_NET_ADMIN or the reader group. Repeat it to read the
	 * loss count.
	 */
	GPUIO_ACCT_CMD_LISTEN,
	/* A process that did GPU I/O has exited, and its I/O has settled. */
	GPUIO_ACCT_CMD_EXIT_NTF,
	/* A cgroup was removed. These are its subtree's final totals. */
	GPUIO_ACCT_CMD_CGROUP_NTF,
	/*
	 * Place probes in a file opened for reading. EBUSY while a process
	 * that maps it is stuck; try again. Needs CAP_SYS_ADMIN.
	 */
	GPUIO_ACCT_CMD_LIBRARY_ADD,
	/*
	 * Remove a library's probes. EINPROGRESS if a process that maps it
	 * is stuck; they count nothing more then, and go when it has moved
	 * on. Needs CAP_SYS_ADMIN.
	 */
	GPUIO_ACCT_CMD_LIBRARY_DEL,
	/*
	 * The watched libraries, or the one that fd is; ENOENT if it is
	 * none. One that is watched for all comes before one that is watched
	 * for a job.
	 */
	GPUIO_ACCT_CMD_LIBRARY_GET,
	/*
	 * Tell the module the names that the vendor's driver has for a GPU,
	 * so that it can find the GPU of a fallback call. They replace
	 * earlier ones. Needs CAP_SYS_ADMIN.
	 */
	GPUIO_ACCT_CMD_GPU_SET,
	/* Keep library probes out of a subtree, or not. Needs CAP_SYS_ADMIN. */
	GPUIO_ACCT_CMD_CGROUP_SET,
	/*
	 * The files of the process with a thread pid or, without pid, those
	 * of this socket's watch; worst first. Rows count transfers by path,
	 * and on the path call the errors that only a library saw. The
	 * identity is that of the process that fared worst, and the setup
	 * comes if it used a library.
	 */
	GPUIO_ACCT_CMD_FILE_GET,
	/* A file of the process whose exit-ntf follows. */
	GPUIO_ACCT_CMD_FILE_NTF,
	/*
	 * A process that the listener may see was first seen to use a
	 * library.
	 */
	GPUIO_ACCT_CMD_START_NTF,
	/*
	 * Say that a file which a process maps is a library and will not be
	 * watched. That is a gap until it is, or the program ends. ESRCH if
	 * there is no such process. Needs CAP_SYS_ADMIN.
	 */
	GPUIO_ACCT_CMD_LIBRARY_SKIP,
	/*
	 * Succeeds if the path cache is counted, which it is whenever bypass
	 * is.
	 */
	GPUIO_ACCT_CMD_CACHE_ADD,

	__GPUIO_ACCT_CMD_MAX,
	GPUIO_ACCT_CMD_MAX = (__GPUIO_ACCT_CMD_MAX - 1)
};

#endif /* _UAPI_GPUIO_ACCT_H */
