// SPDX-License-Identifier: GPL-2.0
/* --self-check: run the workload in a child that alone has probes, and compare the counts. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "discover/gpus.h"
#include "probes.h"
#include "workload.h"

#define SMALLEST_FILE	4096

/* Shared with the child, which stops itself after each step. */
struct shared {
	struct workload workload;
	int steps;
};

struct self_check {
	struct check check;
	const char *file;
	struct gpuio *conn;
	uint64_t job;
	struct shared *shared;
	pid_t child;
	struct finding library;
	struct json_object *comparisons;
	bool agree;
};

static void be_reader(struct shared *shared, const char *file)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!workload_load(&shared->workload))
		return;
	shared->steps++;
	raise(SIGSTOP);
	if (!workload_run(&shared->workload, file))
		return;
	shared->steps++;
	raise(SIGSTOP);
}

static int await_step(struct self_check *self, int step)
{
	int status = 0;

	while (waitpid(self->child, &status, WUNTRACED) > 0 && WIFSTOPPED(status))
		if (self->shared->steps == step)
			return 0;
	self->child = 0;
	return failure(0, self->file, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
							    self->shared->workload.error);
}

static void keep_finding(const struct finding *finding, void *self)
{
	((struct self_check *)self)->library = *finding;
}

static int watch_library(struct self_check *self)
{
	struct search search = {
		.persistence = SEARCH_A_WHILE,
		.report = keep_finding,
		.arg = self,
	};
	struct lead lead = { LEAD_PATH, self->shared->workload.library };
	struct finding *library = &self->library;
	int err = gpuio_watch_job(self->conn, self->child, &self->job);

	if (err)
		return failure(err, self->file, gpuio_error(self->conn));
	search.job = self->job;
	search.dry = !self->job;
	if (self->job)
		gpus_announce(self->conn);
	search_add(&search, &lead);
	search_finish(&search);
	if (library->verdict == VERDICT_UNATTACHED)
		return connect_failed(-EPERM);
	if (finding_is_trouble(library))
		return failure(library->error, library->path, library->reason);
	return 0;
}

static struct gpuio_counters sum_path(const struct gpuio_record *record, int path)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;

	filter.path = path;
	return gpuio_sum(record->stats, &filter);
}

static void compare(struct self_check *self, const char *what, uint64_t ours, uint64_t theirs,
		    bool agree)
{
	struct json_object *object = push_object(self->comparisons);

	put_text(object, "what", what);
	put_number(object, "ours", ours);
	put_number(object, "theirs", theirs);
	put_flag(object, "agree", agree);
	self->agree &= agree;
	check_line(&self->check, "Counts", "%-34s %10" PRIu64 " %10" PRIu64 "  %s", what, ours,
		   theirs, agree ? "ok" : "DIFFERS");
}

static void compare_all(struct self_check *self, const struct gpuio_record *record)
{
	const struct workload *workload = &self->shared->workload;
	struct gpuio_counters calls = sum_path(record, GPUIO_ACCT_PATH_CALL);
	struct gpuio_counters fast = sum_path(record, GPUIO_ACCT_PATH_FASTPATH);
	struct gpuio_counters slow = sum_path(record, GPUIO_ACCT_PATH_FALLBACK);
	uint64_t moved = fast.bytes + slow.bytes +
			 sum_path(record, GPUIO_ACCT_PATH_UNCLASSIFIED).bytes;

	check_line(&self->check, "Counts", "%-34s %10s %10s", "", "ours", "theirs");
	compare(self, "calls that returned", calls.ops, workload->calls,
		calls.ops == workload->calls);
	compare(self, "bytes returned", calls.bytes, workload->bytes,
		calls.bytes == workload->bytes);
	/* A drive moves whole blocks, also for the unaligned call. */
	compare(self, "bytes on all paths", moved, workload->bytes,
		moved - workload->bytes <= SMALLEST_FILE);
	compare(self, "calls whose data is pread()'s", workload->calls - workload->wrong_calls,
		workload->calls, !workload->wrong_calls);
	if (!workload->has_totals) {
		check_line(&self->check, "Counts", "this library gave no statistics of its own");
		return;
	}
	compare(self, "calls in the library's statistics", calls.ops, workload->own_calls,
		calls.ops == workload->own_calls);
	compare(self, "bytes in the library's statistics", calls.bytes, workload->own_bytes,
		calls.bytes == workload->own_bytes);
	if (!workload->has_paths)
		return;
	compare(self, "fastpath ops (any or none)", fast.ops, workload->own_direct,
		!fast.ops == !workload->own_direct);
	compare(self, "fallback ops (any or none)", slow.ops, workload->own_posix,
		!slow.ops == !workload->own_posix);
}

static void describe_routes(struct check *check, struct json_object *routes,
			    const struct gpuio_record *record)
{
	for (const struct gpuio_row *row = record->routes; row; row = row->next) {
		const char *path = gpuio_name(GPUIO_NAMES_PATH, row->path);
		const char *error = row->error ? gpuio_name(GPUIO_NAMES_ERRNO, row->error) : "";
		const char *source = gpuio_name(GPUIO_NAMES_SOURCE, row->source);
		const char *reason = row->reason == GPUIO_NONE ? NULL :
				     gpuio_name(GPUIO_NAMES_REASON, row->reason);
		struct json_object *route = push_object(routes);
		char storage[256], gpu[16] = "unknown";

		if (row->gpu != GPUIO_NONE)
			snprintf(gpu, sizeof(gpu), "gpu%d", row->gpu);
		put_text(route, "path", path);
		put_text(route, "source", source);
		put_text(route, "reason", reason);
		put_text(route, "errno", error);
		put_text(route, "gpu", gpu);
		put_text(route, "storage", gpuio_storage_name(row, storage, sizeof(storage)));
		put_text(route, "filesystem", row->filesystem);
		put_number(route, "bytes", row->counters.bytes);
		check_line(check, "Routes", "%s (%s%s%s): %" PRIu64 " B, %s%s%s to %s", path,
			   reason ?: source, *error ? ", " : "", error, row->counters.bytes,
			   safe(storage), *row->filesystem ? " " : "", safe(row->filesystem), gpu);
	}
}

static const char *conclusion(const struct self_check *self)
{
	const struct workload *workload = &self->shared->workload;

	if (!self->agree)
		return "the counts DIFFER; please send this whole report with a bug report";
	if (!workload->has_totals)
		return "partly checked: the calls match, but the library gave no statistics";
	return workload->has_paths ? "the counts agree" :
	       "the counts agree in total; the library gave no statistics by path";
}

static int judge(struct self_check *self, const struct gpuio_record *record)
{
	struct json_object *result = put_object(self->check.report, "self_check");
	const struct workload *workload = &self->shared->workload;

	put_text(result, "file", self->file);
	put_text(result, "library", workload->library);
	check_line(&self->check, "Read", "%s", safe(self->file));
	check_line(&self->check, "Read", "with %s", safe(workload->library));
	describe_routes(&self->check, put_array(result, "routes"), record);
	check_coverage(&self->check, result, record);
	self->comparisons = put_array(result, "comparisons");
	self->agree = true;
	compare_all(self, record);
	put_flag(result, "agree", self->agree);
	put_flag(result, "library_statistics", workload->has_totals);
	check_line(&self->check, "Result", "%s", conclusion(self));
	return self->agree ? STATUS_FINE : STATUS_CHECK_FAILED;
}

static int read_counts(struct self_check *self, struct gpuio_record **record)
{
	int err = gpuio_get(self->conn, GPUIO_PROCESS, self->child, GPUIO_ACCT_WANT_DETAILS,
			    record);

	return err ? failure(err, self->file, gpuio_error(self->conn)) : STATUS_FINE;
}

static int run(struct self_check *self)
{
	struct gpuio_record *record = NULL;
	int status;

	signal(SIGCHLD, SIG_DFL);
	self->child = fork();
	if (!self->child) {
		be_reader(self->shared, self->file);
		_exit(0);
	}
	if (self->child < 0)
		return failure(-errno, "fork", strerror(errno));
	status = await_step(self, 1) ?: watch_library(self);
	if (!status) {
		kill(self->child, SIGCONT);
		status = await_step(self, 2) ?: read_counts(self, &record);
	}
	if (self->child && !kill(self->child, SIGKILL))
		waitpid(self->child, NULL, 0);
	attach_remove_job(self->conn, self->job);
	/* A failure is worth a bug report too. */
	status = check_machine(&self->check) ?: status ?: judge(self, record);
	gpuio_record_free(record);
	return status;
}

int self_check_run(const struct attach_options *options, const char *file)
{
	struct self_check self = {
		.check.options = options,
		.file = file,
		.library = { .verdict = VERDICT_FAILED, .reason = "the workload is gone" },
	};
	struct stat status;
	int err;

	if (stat(file, &status))
		return failure(-errno, file, strerror(errno));
	if (S_ISREG(status.st_mode) ? status.st_size < SMALLEST_FILE : !S_ISBLK(status.st_mode))
		return failure(0, file, "need a drive, or a file of 4 KiB (better 16 MiB) or more");
	err = gpuio_open(&self.conn);
	if (err)
		return connect_failed(err);

	self.check.report = report_new();
	self.shared = mmap(NULL, sizeof(*self.shared), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (self.shared == MAP_FAILED) {
		err = failure(-errno, "mmap", strerror(errno));
	} else {
		err = run(&self);
		munmap(self.shared, sizeof(*self.shared));
	}
	report_end(self.check.report, options->json);
	gpuio_close(self.conn);
	return err;
}
