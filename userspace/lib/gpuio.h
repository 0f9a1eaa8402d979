/* SPDX-License-Identifier: MIT */
/*
 * libgpuio: read the counters of the gpuio_acct kernel module.
 *
 * A function that returns int gives a negative errno on failure. If it takes a
 * connection, gpuio_error() then says why. -ENOPKG means that the module is
 * not loaded, or was loaded anew and needs a new connection. One thread at a
 * time may use a connection.
 *
 * Structs that the library allocates may grow at their end, so never copy them
 * or take their size. Members that hold a GPUIO_ACCT_* value may hold one that
 * is newer than this header. Times are nanoseconds on &gpuio_status.clock.
 */
#ifndef GPUIO_H
#define GPUIO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <gpuio_acct.h>
#include <gpuio_counters.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In a member: unknown, or does not apply. In a filter: just such rows. */
#define GPUIO_NONE		(-1)
/* In a filter: all rows. */
#define GPUIO_ANY		(-2)
/* The errno that stands for a vendor library's own error code. */
#define GPUIO_LIBRARY_ERRNO	4095
/* No histogram has more buckets. */
#define GPUIO_MAX_BUCKETS	256
/* Room for a GPU's UUID as text. */
#define GPUIO_UUID_TEXT		48

struct gpuio;

/**
 * gpuio_open() - Connect to the module
 * @conn: receives the connection, for gpuio_close()
 *
 * Return: 0 or a negative errno, which gpuio_strerror() explains.
 */
int gpuio_open(struct gpuio **conn);

/**
 * gpuio_close() - End a connection, with its watch and its listening
 * @conn: a connection or NULL
 */
void gpuio_close(struct gpuio *conn);

/**
 * gpuio_error() - Say why the last call on a connection failed
 * @conn: the connection
 *
 * Return: one line, in the module's own words if it sent any.
 */
const char *gpuio_error(const struct gpuio *conn);

/**
 * gpuio_strerror() - Explain a result without a connection
 * @err: a negative errno
 *
 * Return: one line.
 */
const char *gpuio_strerror(int err);

/**
 * struct gpuio_coverage - How much of a path's I/O was measured
 * @state: GPUIO_ACCT_COVERAGE_STATE_*
 * @cause: GPUIO_ACCT_CAUSE_*, or GPUIO_NONE when complete
 * @since: when the state began
 */
struct gpuio_coverage {
	int state;
	int cause;
	uint64_t since;
};

/**
 * struct gpuio_gap - The times in which one cause may have hidden I/O on one path
 * @next: a less grave one, one of the next path, or NULL
 * @path: GPUIO_ACCT_PATH_FASTPATH, _FALLBACK, _CALL or _BYPASS
 * @cause: GPUIO_ACCT_CAUSE_*
 * @until: when the last of them ended; UINT64_MAX while one lasts
 * @bytes_max: the most that they hid; UINT64_MAX if that is not known
 */
struct gpuio_gap {
	struct gpuio_gap *next;
	int path;
	int cause;
	uint64_t until;
	uint64_t bytes_max;
};

/**
 * struct gpuio_source - A hook of the module
 * @next: the next source or NULL
 * @id: GPUIO_ACCT_SOURCE_*
 * @state: GPUIO_ACCT_SOURCE_STATE_*
 * @since: when the state began
 * @name: as in "p2pdma"
 * @detail: why it is in this state, or ""
 */
struct gpuio_source {
	struct gpuio_source *next;
	int id;
	int state;
	uint64_t since;
	char name[32];
	char detail[256];
};

/**
 * struct gpuio_loss - Something that the module did not count or attribute
 * @next: the next counter or NULL
 * @kind: GPUIO_ACCT_LOSS_KIND_*
 * @count: since the module was loaded
 */
struct gpuio_loss {
	struct gpuio_loss *next;
	int kind;
	uint64_t count;
};

enum gpuio_histogram {
	GPUIO_HIST_SIZE,
	GPUIO_HIST_LATENCY,
};

/**
 * struct gpuio_buckets - The counts or the edges of a histogram
 * @count: how many values there are, at most GPUIO_MAX_BUCKETS
 * @value: the values
 */
struct gpuio_buckets {
	unsigned int count;
	uint64_t *value;
};

/**
 * struct gpuio_status - The state of the module
 * @load_id: differs at each load
 * @time: now
 * @load_time: when the module was loaded
 * @memory_used: in bytes
 * @memory_limit: in bytes
 * @clock: the clockid_t of all times
 * @version: the module's
 * @edges: by enum gpuio_histogram, each bucket's lowest value in bytes or ns
 * @coverage: what a new process would get, by GPUIO_ACCT_PATH_FASTPATH and _FALLBACK
 * @sources: a list
 * @losses: a list; a kind that is not in it is zero
 * @features: GPUIO_ACCT_FEATURES_*
 * @bypass_since: since when GPUIO_ACCT_PATH_BYPASS has been counted, or 0 if it is not
 * @cache_since: the same
 * @binding_fault: why the GPUs of buffers may stay unknown, or ""
 * @call_coverage: as @coverage, for GPUIO_ACCT_PATH_CALL
 * @bypass_coverage: as @coverage, for GPUIO_ACCT_PATH_BYPASS
 */
struct gpuio_status {
	uint64_t load_id;
	uint64_t time;
	uint64_t load_time;
	uint64_t memory_used;
	uint64_t memory_limit;
	int clock;
	char version[64];
	struct gpuio_buckets edges[2];
	struct gpuio_coverage coverage[2];
	struct gpuio_source *sources;
	struct gpuio_loss *losses;
	unsigned int features;
	uint64_t bypass_since;
	uint64_t cache_since;
	char binding_fault[128];
	struct gpuio_coverage call_coverage;
	struct gpuio_coverage bypass_coverage;
};

/**
 * gpuio_status_get() - Read the state of the module
 * @conn: the connection
 * @status: receives it, for gpuio_status_free()
 *
 * Return: 0, -EPROTO if the module is older than this library, or another negative errno.
 */
int gpuio_status_get(struct gpuio *conn, struct gpuio_status **status);

/**
 * gpuio_status_free() - Free a status
 * @status: a status or NULL
 */
void gpuio_status_free(struct gpuio_status *status);

/**
 * struct gpuio_row - Counters and what they count. An int may be GPUIO_NONE.
 * @next: the next row or NULL
 * @path: GPUIO_ACCT_PATH_*
 * @source: GPUIO_ACCT_SOURCE_*
 * @direction: GPUIO_ACCT_DIRECTION_*
 * @gpu: the GPU's number
 * @event: GPUIO_ACCT_EVENT_*, in event rows
 * @reason: GPUIO_ACCT_REASON_*, in route rows of the fallback
 * @error: in route rows, the errno of the errors or of a refusal, or 0; in a file's event
 *         rows, the library's code
 * @device: in route rows, the storage as st_dev, or 0
 * @filesystem: in route rows, its type, or ""
 * @counters: the totals
 * @hist: by enum gpuio_histogram; zeros at the end are left out
 * @via: in route and bypass rows, GPUIO_ACCT_VIA_*
 * @io_time: in &gpuio_record.storage_times, the time in which @device had I/O under way
 */
struct gpuio_row {
	struct gpuio_row *next;
	int path;
	int source;
	int direction;
	int gpu;
	int event;
	int reason;
	int error;
	uint32_t device;
	char filesystem[32];
	struct gpuio_counters counters;
	struct gpuio_buckets hist[2];
	int via;
	uint64_t io_time;
};

/**
 * struct gpuio_file - A file that a process has used. Text is any bytes, or NULL.
 * @path: from the root of its process
 * @mount: its mount point, likewise
 * @options: those of ext4, as /proc/mounts showed them; NULL for other types
 * @inode: its number
 * @device: as st_dev, or as st_rdev of a block device
 * @mode: as st_mode; 0 if the descriptor was not open
 * @open_flags: as from F_GETFL, when it was first used
 * @flags: GPUIO_ACCT_FILE_FLAGS_*
 * @filesystem: its type, or ""
 * @size: in bytes, when a transfer on it last began
 */
struct gpuio_file {
	const char *path;
	const char *mount;
	const char *options;
	uint64_t inode;
	uint32_t device;
	uint32_t mode;
	uint32_t open_flags;
	unsigned int flags;
	char filesystem[32];
	uint64_t size;
};

/**
 * struct gpuio_setup - How a program was set up when it used a library. Text may be NULL.
 * @environment: lines of NAME=VALUE: what it was started with of CUFILE_* and HIPFILE_*
 * @directory: its working directory, from its root
 * @api: GPUIO_ACCT_API_*
 * @inner_pid: its PID in its own namespace, which its log has
 * @gid: its real group, in the caller's user namespace
 * @flags: GPUIO_ACCT_SETUP_FLAGS_*
 */
struct gpuio_setup {
	const char *environment;
	const char *directory;
	int api;
	pid_t inner_pid;
	gid_t gid;
	unsigned int flags;
};

/**
 * struct gpuio_record - The I/O of the system, a GPU, a task, a cgroup, a watch or a file
 * @stats: rows by path, source, direction and GPU
 * @routes: the same I/O also by storage, errno and reason; needs GPUIO_ACCT_WANT_DETAILS
 * @events: rows by event and GPU; needs GPUIO_ACCT_WANT_DETAILS
 * @coverage: by GPUIO_ACCT_PATH_FASTPATH and _FALLBACK; see gpuio_coverage()
 * @load_id: as in &struct gpuio_status
 * @time: when the counters were read
 * @start_time: when counting began, or the task started
 * @end_time: when it exited or was removed, or 0
 * @cgroup_id: of the cgroup, or of the task's
 * @cgroup_parent_id: of a cgroup's parent, or 0
 * @lost: in a notification, how many this listener has missed in all
 * @cgroup_path: any bytes, or ""
 * @command: the GPUIO_ACCT_CMD_* of the message, which tells notifications apart
 * @pid: in the caller's PID namespace; 0 if it has none there
 * @tid: of a thread, or 0
 * @uid: in the caller's user namespace; of a cgroup, 0 unless GPUIO_ACCT_WANT_CGROUP_USER finds one
 * @exit_code: a wait status, or GPUIO_NONE
 * @members: of a watch, the processes that still run
 * @gpu: of a GPU, its number; otherwise GPUIO_NONE
 * @gpu_flags: GPUIO_ACCT_GPU_FLAGS_*
 * @pci_vendor: of a GPU
 * @pci_device: of a GPU
 * @pci: of a GPU, as in "0000:03:00.0"
 * @comm: of a task; any bytes
 * @file: in a file's record; otherwise NULL
 * @setup: in a notification of a start, or the record of a file that a library used; or NULL
 * @gaps: why a coverage is not complete
 * @bypass: file I/O outside the libraries, by storage and errno; needs GPUIO_ACCT_WANT_BYPASS.
 *          Bytes that were in the page cache are on GPUIO_ACCT_PATH_CACHE, and all else on _BYPASS.
 * @bypass_stats: the same I/O in the manner of @stats, all on GPUIO_ACCT_PATH_BYPASS
 * @call_coverage: of calls, batches and the libraries' events; see gpuio_coverage()
 * @bypass_coverage: of @bypass and @bypass_stats
 * @job: the module's number for a watch that has probes of its own, or 0
 * @io_time: the wall-clock time in which any transfer was under way; needs GPUIO_ACCT_WANT_TIME.
 *           Only GPUIO_SYSTEM, _PROCESS, _CGROUP, _WATCH and _FILE have it.
 * @storage_times: the same by device, except of a file
 */
struct gpuio_record {
	struct gpuio_row *stats;
	struct gpuio_row *routes;
	struct gpuio_row *events;
	struct gpuio_coverage coverage[2];
	uint64_t load_id;
	uint64_t time;
	uint64_t start_time;
	uint64_t end_time;
	uint64_t cgroup_id;
	uint64_t cgroup_parent_id;
	uint64_t lost;
	const char *cgroup_path;
	int command;
	pid_t pid;
	pid_t tid;
	uid_t uid;
	int exit_code;
	unsigned int members;
	int gpu;
	unsigned int gpu_flags;
	unsigned int pci_vendor;
	unsigned int pci_device;
	char pci[24];
	char comm[24];
	const struct gpuio_file *file;
	const struct gpuio_setup *setup;
	struct gpuio_gap *gaps;
	struct gpuio_row *bypass;
	struct gpuio_row *bypass_stats;
	struct gpuio_coverage call_coverage;
	struct gpuio_coverage bypass_coverage;
	uint64_t job;
	uint64_t io_time;
	struct gpuio_row *storage_times;
};

/**
 * enum gpuio_scope - Whose I/O gpuio_get() reads, and what its ID is
 * @GPUIO_SYSTEM: everyone's; the ID is ignored
 * @GPUIO_UNOWNED: the part of that which has no known process
 * @GPUIO_GPU: a GPU's number
 * @GPUIO_PROCESS: the ID of any thread of a process
 * @GPUIO_THREAD: a thread's ID
 * @GPUIO_CGROUP: a cgroup's ID; with all below it, removed ones included
 * @GPUIO_CGROUP_OWN: only what was submitted in that cgroup itself
 * @GPUIO_CGROUP_EXPIRED: only its removed descendants that have no record any more
 * @GPUIO_WATCH: this connection's watch; the ID is ignored. A dump gives the 128 members, past or
 *               present, with the longest I/O time, in that order and without coverage.
 * @GPUIO_FILE: only for dumps: the files of a process or, with the ID 0, of the watch
 */
enum gpuio_scope {
	GPUIO_SYSTEM,
	GPUIO_UNOWNED,
	GPUIO_GPU,
	GPUIO_PROCESS,
	GPUIO_THREAD,
	GPUIO_CGROUP,
	GPUIO_CGROUP_OWN,
	GPUIO_CGROUP_EXPIRED,
	GPUIO_WATCH,
	GPUIO_FILE,
};

/**
 * gpuio_get() - Read one record
 * @conn: the connection
 * @scope: what kind
 * @id: which one
 * @want: GPUIO_ACCT_WANT_* flags
 * @record: receives it, for gpuio_record_free()
 *
 * Return: 0, -ESRCH (task), -ENODEV (GPU), -EPERM or another negative errno.
 */
int gpuio_get(struct gpuio *conn, enum gpuio_scope scope, uint64_t id, unsigned int want,
	      struct gpuio_record **record);

/**
 * gpuio_record_free() - Free a record from gpuio_get() or gpuio_record_keep()
 * @record: a record or NULL
 */
void gpuio_record_free(struct gpuio_record *record);

/**
 * typedef gpuio_record_fn - Take one record of many
 * @record: valid until the function returns, unless given to gpuio_record_keep()
 * @arg: the caller's
 *
 * It must not use the connection that called it.
 *
 * Return: 0 to go on, or a negative errno for the calling function to return.
 */
typedef int gpuio_record_fn(struct gpuio_record *record, void *arg);

/**
 * gpuio_record_keep() - Take over the record that a &gpuio_record_fn was given
 * @record: the record
 *
 * Return: @record, for gpuio_record_free().
 */
struct gpuio_record *gpuio_record_keep(struct gpuio_record *record);

/**
 * gpuio_dump() - Read all records of a kind in one request
 * @conn: the connection
 * @scope: any but GPUIO_SYSTEM and GPUIO_UNOWNED
 * @id: for GPUIO_THREAD and GPUIO_FILE, the process; otherwise ignored
 * @want: GPUIO_ACCT_WANT_* flags
 * @fn: called for each. Tasks that did no GPU I/O are left out; parent cgroups come first.
 * @arg: for @fn
 *
 * Return: 0 or a negative errno.
 */
int gpuio_dump(struct gpuio *conn, enum gpuio_scope scope, uint64_t id, unsigned int want,
	       gpuio_record_fn *fn, void *arg);

/**
 * gpuio_dump_since() - Read the processes that changed or ended since an earlier dump
 * @conn: the connection
 * @since: 0 at first, which gives all; updated for the next call
 * @want: GPUIO_ACCT_WANT_* flags
 * @fn: called for each
 * @arg: for @fn
 *
 * Return: 0, -ESTALE if an ended process was forgotten (start again from 0), or
 * another negative errno.
 */
int gpuio_dump_since(struct gpuio *conn, uint64_t *since, unsigned int want,
		     gpuio_record_fn *fn, void *arg);

/**
 * gpuio_watch() - Keep a process's totals for GPUIO_WATCH, even after it exits
 * @conn: the connection, which can have one watch
 * @pid: a process that the caller may see
 * @tree: also count all that it forks from now on
 *
 * While a process is watched, its bypass is counted even if it has no GPU.
 *
 * Return: 0, -ESRCH, -EPERM, -EBUSY or another negative errno.
 */
int gpuio_watch(struct gpuio *conn, pid_t pid, bool tree);

/**
 * gpuio_watch_descendants() - Watch a tree that runs already
 * @conn: the connection
 * @pid: its root. The descendants that it has now count with all that they have done.
 *
 * Return: as gpuio_watch().
 */
int gpuio_watch_descendants(struct gpuio *conn, pid_t pid);

/**
 * gpuio_listen() - Ask for a record of each process that exits and cgroup that is removed
 * @conn: the connection
 * @want: GPUIO_ACCT_WANT_* flags
 *
 * Return: a descriptor to poll before gpuio_receive(), or a negative errno.
 * gpuio_close() closes it.
 */
int gpuio_listen(struct gpuio *conn, unsigned int want);

/**
 * gpuio_receive() - Take the notifications that are waiting, without blocking
 * @conn: a listening connection
 * @fn: called for each
 * @arg: for @fn
 * @lost: receives how many this listener has missed in all, also after the last one
 *
 * Return: 0 or a negative errno.
 */
int gpuio_receive(struct gpuio *conn, gpuio_record_fn *fn, void *arg, uint64_t *lost);

/**
 * gpuio_coverage() - Say how much of a path a record holds
 * @record: the record
 * @path: any GPUIO_ACCT_PATH_*
 *
 * Only calls and batches need probes in a library, so theirs is none unless one was attached.
 *
 * Return: the coverage. Where its state is none, zeros mean "not measured".
 */
const struct gpuio_coverage *gpuio_coverage(const struct gpuio_record *record, int path);

/**
 * gpuio_coverage_since() - Say how much of a path was measured in the last part of a record's life
 * @record: the record
 * @path: any GPUIO_ACCT_PATH_*
 * @time: when that part began: the time of an earlier record, or this one's for the present
 *
 * Return: the coverage, without the gaps that ended before @time.
 */
struct gpuio_coverage gpuio_coverage_since(const struct gpuio_record *record, int path,
					   uint64_t time);

/**
 * struct gpuio_filter - Selects rows. A member may be GPUIO_ANY or GPUIO_NONE.
 * @path: GPUIO_ACCT_PATH_*; calls and batches overlap the other paths
 * @source: GPUIO_ACCT_SOURCE_*
 * @direction: GPUIO_ACCT_DIRECTION_*
 * @gpu: a GPU's number
 * @event: GPUIO_ACCT_EVENT_*
 * @reason: GPUIO_ACCT_REASON_*
 */
struct gpuio_filter {
	int path;
	int source;
	int direction;
	int gpu;
	int event;
	int reason;
};

/* Initializes a &struct gpuio_filter that selects every row. */
#define GPUIO_FILTER_ANY { GPUIO_ANY, GPUIO_ANY, GPUIO_ANY, GPUIO_ANY, GPUIO_ANY, GPUIO_ANY }

/**
 * gpuio_match() - Test a row
 * @row: the row
 * @filter: the test
 *
 * Return: whether @filter selects @row.
 */
bool gpuio_match(const struct gpuio_row *row, const struct gpuio_filter *filter);

/**
 * gpuio_add() - Add counters up, keeping the extremes of maxima and times
 * @sum: is added to
 * @part: is added
 */
void gpuio_add(struct gpuio_counters *sum, const struct gpuio_counters *part);

/**
 * gpuio_sum() - Total the selected rows of a list
 * @rows: one of a record's lists
 * @filter: which rows
 *
 * Return: their totals.
 */
struct gpuio_counters gpuio_sum(const struct gpuio_row *rows, const struct gpuio_filter *filter);

/**
 * gpuio_sum_hist() - Total a histogram of the selected rows
 * @rows: the stats of a record that was read with GPUIO_ACCT_WANT_HISTOGRAMS
 * @filter: which rows
 * @which: which histogram
 * @counts: receives GPUIO_MAX_BUCKETS values
 */
void gpuio_sum_hist(const struct gpuio_row *rows, const struct gpuio_filter *filter,
		    enum gpuio_histogram which, uint64_t *counts);

/**
 * gpuio_percentile() - Estimate a percentile, by interpolation within its bucket
 * @edges: from &struct gpuio_status
 * @counts: a value for each edge
 * @percent: 0 to 100
 *
 * Return: the estimate; in the last bucket, its edge; 0 if all counts are zero.
 */
uint64_t gpuio_percentile(const struct gpuio_buckets *edges, const uint64_t *counts,
			  double percent);

/**
 * struct gpuio_library - A watched libcufile or libhipfile
 * @id: for gpuio_library_del()
 * @api: GPUIO_ACCT_API_*
 * @uid: the user on whose behalf it is watched
 * @mapped: some process maps it now
 * @existing: a request to attach it found it watched already
 * @attach_time: since when
 * @path: its label; "" if the caller may not see it
 * @return_probes: always false
 * @unwatched: a bit for each GPUIO_ACCT_FUNCTION_* whose calls cannot be counted
 * @job: the &gpuio_record.job whose processes alone have the probes, or 0
 */
struct gpuio_library {
	unsigned int id;
	int api;
	uid_t uid;
	bool mapped;
	bool existing;
	uint64_t attach_time;
	const char *path;
	bool return_probes;
	unsigned int unwatched;
	uint64_t job;
};

/**
 * typedef gpuio_library_fn - Take one library
 * @library: valid until the function returns
 * @arg: the caller's
 *
 * It must not use the connection that called it.
 *
 * Return: 0 to go on, or a negative errno for the calling function to return.
 */
typedef int gpuio_library_fn(const struct gpuio_library *library, void *arg);

/**
 * gpuio_library_del() - Remove a library's probes. Needs CAP_SYS_ADMIN.
 * @conn: the connection
 * @id: the library's
 *
 * Return: 0 or a negative errno.
 */
int gpuio_library_del(struct gpuio *conn, unsigned int id);

/**
 * gpuio_library_get() - Ask whether a file is watched
 * @conn: the connection
 * @fd: the file; O_PATH is enough
 * @fn: is told of it; may be NULL
 * @arg: for @fn
 *
 * Return: 0, -ENOENT if it is not watched, or another negative errno.
 */
int gpuio_library_get(struct gpuio *conn, int fd, gpuio_library_fn *fn, void *arg);

/**
 * gpuio_library_dump() - List the watched libraries
 * @conn: the connection
 * @fn: called for each
 * @arg: for @fn
 *
 * Return: 0 or a negative errno.
 */
int gpuio_library_dump(struct gpuio *conn, gpuio_library_fn *fn, void *arg);

/**
 * gpuio_gpu_set() - Tell the module a GPU's names in its driver. Needs CAP_SYS_ADMIN.
 * @conn: the connection
 * @gpu: the GPU's number
 * @uuid: 16 bytes or NULL
 * @nodes: its character devices, as st_rdev
 * @node_count: how many
 * @kfd_ids: its gpu_ids in AMD's KFD
 * @kfd_count: how many
 *
 * Return: 0 or a negative errno.
 */
int gpuio_gpu_set(struct gpuio *conn, int gpu, const uint8_t *uuid,
		  const uint32_t *nodes, size_t node_count,
		  const uint32_t *kfd_ids, size_t kfd_count);

/**
 * gpuio_cgroup_set() - Keep library probes out of a subtree, or not. Needs CAP_SYS_ADMIN.
 * @conn: the connection
 * @fd: the cgroup's directory
 * @opt_out: true keeps them out
 *
 * Return: 0 or a negative errno.
 */
int gpuio_cgroup_set(struct gpuio *conn, int fd, bool opt_out);

/**
 * gpuio_cgroup_open() - Open the directory of a live cgroup
 * @path: under /sys/fs/cgroup, with or without that prefix, or as in /proc/PID/cgroup
 *
 * Return: a descriptor, -ENOENT if it is no cgroup (v2), or another negative errno.
 */
int gpuio_cgroup_open(const char *path);

/**
 * gpuio_cgroup_find() - Find the ID of a live or lately removed cgroup
 * @conn: the connection
 * @path: as for gpuio_cgroup_open()
 * @id: receives it
 *
 * Return: 0, -ENOENT, -EPERM or another negative errno.
 */
int gpuio_cgroup_find(struct gpuio *conn, const char *path, uint64_t *id);

/**
 * gpuio_gpu_find() - Find a GPU by what a person calls it
 * @conn: the connection
 * @name: "gpu0", "0", a PCI address with or without its domain, or a UUID or at least
 *        its first four digits; in any case
 *
 * Return: its number, -ENODEV, -EINVAL if @name is none of these, -ENOTUNIQ if it
 * begins several UUIDs, or another negative errno.
 */
int gpuio_gpu_find(struct gpuio *conn, const char *name);

/**
 * gpuio_gpu_uuid() - Read a GPU's UUID from its driver's files
 * @pci: the GPU's address
 * @text: receives up to GPUIO_UUID_TEXT bytes, as the vendor's tools print it: "GPU-..."
 * @bytes: receives the 16 bytes, or AMD's 8 and then zeros; may be NULL
 *
 * Return: 16 (NVIDIA), 8 (AMD), or -ENOENT with @text empty.
 */
int gpuio_gpu_uuid(const char *pci, char *text, uint8_t *bytes);

/**
 * gpuio_storage_name() - Name the storage of a route row
 * @row: the row
 * @name: receives a block device ("nvme0n1p1", "dm-0"), a mount's source or
 *        mount point (any bytes), "MAJOR:MINOR" or "unknown"
 * @size: of @name
 *
 * Return: @name.
 */
char *gpuio_storage_name(const struct gpuio_row *row, char *name, size_t size);

enum gpuio_relation {
	GPUIO_RELATION_UNKNOWN,
	GPUIO_RELATION_SAME_SWITCH,
	GPUIO_RELATION_SAME_ROOT_COMPLEX,
	GPUIO_RELATION_SAME_SOCKET,
	GPUIO_RELATION_ACROSS_SOCKETS,
};

/**
 * gpuio_pcie_relation() - Say how far a drive is from a GPU
 * @pci: the GPU's address
 * @device: a block device, as st_dev
 *
 * Return: the relation; for a stack or a multipath drive, that of its farthest member.
 */
enum gpuio_relation gpuio_pcie_relation(const char *pci, uint32_t device);

enum gpuio_names {
	GPUIO_NAMES_PATH,
	GPUIO_NAMES_SOURCE,
	GPUIO_NAMES_DIRECTION,
	GPUIO_NAMES_SOURCE_STATE,
	GPUIO_NAMES_COVERAGE_STATE,
	GPUIO_NAMES_CAUSE,
	GPUIO_NAMES_REASON,
	GPUIO_NAMES_EVENT,
	GPUIO_NAMES_LOSS_KIND,
	GPUIO_NAMES_API,
	GPUIO_NAMES_RELATION,
	GPUIO_NAMES_ERRNO,
	GPUIO_NAMES_FUNCTION,
	GPUIO_NAMES_VIA,
};

/**
 * gpuio_name() - Name a value as the netlink spec does: "no-library", or "EIO"
 * @names: the value's enum
 * @value: the value
 *
 * Return: the name; "unknown" for GPUIO_NONE. A value newer than the library
 * gives its number, valid until the thread's next call with the same @names.
 */
const char *gpuio_name(enum gpuio_names names, int value);

/**
 * gpuio_escape() - Make a user's text safe to print
 * @text: any bytes
 * @safe: receives valid UTF-8, with \xNN for each byte of a control character,
 *        a backslash or an invalid sequence
 * @size: of @safe, at least 1; four times the length of @text and one always suffice
 *
 * Return: @safe.
 */
char *gpuio_escape(const char *text, char *safe, size_t size);

#ifdef __cplusplus
}
#endif

#endif /* GPUIO_H */
