/* SPDX-License-Identifier: GPL-2.0 */
/* Reads all that a report needs, from the module and from /proc. */
#ifndef COLLECT_VIEW_H
#define COLLECT_VIEW_H

#include "inquiry.h"
#include "options.h"

/**
 * struct gpu - The identity of a GPU
 * @record: without rows
 * @uuid: or ""
 */
struct gpu {
	struct gpuio_record *record;
	char uuid[GPUIO_UUID_TEXT];
};

/**
 * struct sample - The last reading of something
 * @record: its totals
 * @part: with --storage, several GPUs or several cgroups, the rows that count
 * @change: since the reading before; only if rates were asked for
 */
struct sample {
	struct gpuio_record *record;
	struct rows part;
	struct rows change;
};

/**
 * struct block - The reading at the start of --block
 * @rows: the totals then
 * @files: likewise
 * @time: when they were read
 * @from: a time just before
 */
struct block {
	struct rows rows;
	struct files files;
	uint64_t time;
	uint64_t from;
};

enum { IO_RCHAR, IO_WCHAR, IO_READ_BYTES, IO_WRITE_BYTES, IO_COUNTERS };

/* The names that /proc/PID/io has for these. */
extern const char *const io_names[IO_COUNTERS];

/**
 * struct view - What the command line chose to look at
 * @options: the command line
 * @conn: to the module
 * @status: of the module
 * @epoch: added to the module's times, gives Unix time
 * @gpus: all of them
 * @gpu_count: how many
 * @scope: of @whole
 * @id: of @whole
 * @job: of a launched command that may get probes of its own, or 0
 * @launched: when that command was let go, or 0
 * @target: what a job's, container's, pod's or unit's name stands for
 * @others: its cgroups beside that of @whole
 * @other_count: how many
 * @residents: the counted processes in the cgroup of @whole and below it
 * @resident_count: how many
 * @elsewhere: a program by which the launched command had work done elsewhere, or NULL
 * @gpu: the one of -d, which may be GPUIO_NONE; or GPUIO_ANY
 * @chosen: those of -d, if it names several
 * @storage: the device of --storage, or 0
 * @rates: keep the changes between updates
 * @whole: the scope itself
 * @interval: between its last two readings
 * @read_at: a time just before the last reading
 * @read_before: the same for the one before
 * @members: the processes of --all and --top, or the threads of --threads, by ID
 * @member_count: how many
 * @since: for gpuio_dump_since()
 * @system: in a report on one GPU, for the I/O of no known GPU; or NULL
 * @unowned: the system's I/O that has no known process, or NULL
 * @io_fd: /proc/PID/io or -1; once open, it can be read even of a zombie
 * @io: its counters, if @has_io
 * @has_io: it could be read
 * @programs: those that were examined
 * @starts: a descriptor that is readable when a program has begun to call a library, or -1
 * @repeats: what the report that is being made has many times, such as the names of storage
 * @block: where one began
 */
struct view {
	const struct options *options;
	struct gpuio *conn;
	struct gpuio_status *status;
	uint64_t epoch;
	struct gpu *gpus;
	size_t gpu_count;
	enum gpuio_scope scope;
	uint64_t id;
	uint64_t job;
	uint64_t launched;
	struct target target;
	struct sample *others;
	size_t other_count;
	pid_t *residents;
	size_t resident_count;
	const char *elsewhere;
	int gpu;
	struct gpu_set chosen;
	uint32_t storage;
	bool rates;
	struct sample whole;
	uint64_t interval;
	uint64_t read_at;
	uint64_t read_before;
	struct sample *members;
	size_t member_count;
	uint64_t since;
	struct gpuio_record *system;
	struct gpuio_record *unowned;
	int io_fd;
	uint64_t io[IO_COUNTERS];
	bool has_io;
	struct programs *programs;
	int starts;
	struct json_object *repeats;
	struct block block;
};

/* Those that return int give an exit status, and have explained any failure. */

/*
 * Connect, find what the options name, and take a first reading. @child is the root of a
 * launched tree. Call view_close() even after a failure.
 */
int view_open(struct view *view, const struct options *options, pid_t child);
int view_update(struct view *view);
int view_update_machine(struct view *view);
void view_close(struct view *view);

/* The command starts now. The time that it took to place probes is none of the job's. */
int view_note_launch(struct view *view);

int view_find_gpus(struct view *view);
int view_find_cgroup(struct view *view);

/* Read @others, and widen the life and coverage of @whole by them. Returns as libgpuio does. */
int view_read_others(struct view *view, struct gpuio_record *whole);

/* Read @residents. Returns as libgpuio does. */
int view_read_residents(struct view *view);

int view_find_storage(struct view *view);

/* Begin to read /proc, if the view is of a task. */
void view_inspect_task(struct view *view);
void view_read_io(struct view *view);

/* What is being measured now, of a covered_path(). */
struct gpuio_coverage view_present_coverage(const struct view *view, int path);

/* Begin to gather evidence on a watch's programs, which may be gone when the report is due. */
void view_expect_starts(struct view *view);
void view_examine_starts(struct view *view);

/* Add the files of @tally's processes. */
int view_read_files(const struct view *view, const struct tally *tally, struct files *files);

/* Call @fn for the processes of a watch or a cgroup. A report can do without any of them. */
void view_read_ranks(const struct view *view, gpuio_record_fn *fn, void *arg);

/* Diagnose @tally, with the files that @inquiry has. */
void view_inquire(const struct view *view, struct tally *tally, struct inquiry *inquiry);

/* Read the processes of --all and --top, or the threads of --threads. Returns as libgpuio does. */
int view_read_members(struct view *view);

/* Give @sample its change since @earlier, which may be NULL and is freed. */
void sample_succeed(const struct view *view, struct sample *sample, struct sample *earlier);
void sample_free(struct sample *sample);

/* For qsort(): by PID, TID and start. */
int sample_order(const void *left, const void *right);

/**
 * view_progress() - Ask cheaply how far a watch has come
 * @view: one whose scope is GPUIO_WATCH
 * @ended: receives whether the first process has ended and its I/O has settled
 * @running: receives the number of processes that still run
 *
 * Return: an exit status.
 */
int view_progress(struct view *view, bool *ended, unsigned int *running);

/* Explain a negative errno from libgpuio. */
int view_fail(const struct view *view, int err);

/* The GPUIO_ACCT_WANT_* flags that the options call for. */
unsigned int view_want(const struct view *view);

struct tally view_totals(const struct view *view);
struct tally view_change(const struct view *view);
struct tally view_member(const struct view *view, size_t index);
const struct gpu *view_gpu(const struct view *view, int number);

/* "cuFile" or "hipFile", by the machine's GPUs. */
const char *view_library(const struct view *view);

/**
 * view_next_gpu() - Step through the GPUs of a report, and then "unknown" if it has I/O
 * @view: the view
 * @tally: the report
 * @cursor: 0 at first
 * @part: receives the GPU's part of @tally
 *
 * Return: false after the last.
 */
bool view_next_gpu(const struct view *view, const struct tally *tally, size_t *cursor,
		   struct tally *part);

#endif
