// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/document.h"
#include "discover/attach.h"
#include "discover/search.h"
#include "report/figures.h"
#include "self_run.h"
#include "workload.h"

#define BLOCK	4096

/* Shared with the child, which stops itself before its work and after it. */
struct shared {
	struct workload workload;
	int steps;
};

static void be_reader(struct shared *shared, const char *file, bool forced)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	shared->steps++;
	raise(SIGSTOP);
	workload_run(&shared->workload, file, forced);
	shared->steps++;
	raise(SIGSTOP);
	_exit(0);
}

/* A child that has died is left to be reaped. */
static void await_step(struct shared *shared, pid_t child, int step)
{
	siginfo_t info = { };

	while (!waitid(P_PID, child, &info, WSTOPPED | WEXITED | WNOWAIT) &&
	       info.si_code == CLD_STOPPED) {
		if (shared->steps == step)
			return;
		kill(child, SIGCONT);
	}
	snprintf(shared->workload.error, sizeof(shared->workload.error), "the reader ended: %s",
		 info.si_code == CLD_EXITED ? "the library exited" : strsignal(info.si_status));
}

static void keep_finding(const struct finding *finding, void *kept)
{
	*(struct finding *)kept = *finding;
}

static int probe(uint64_t job, const char *path)
{
	struct finding library = { .verdict = VERDICT_FAILED, .reason = "the library is gone" };
	struct search search = {
		.persistence = SEARCH_A_WHILE,
		.report = keep_finding,
		.arg = &library,
		.job = job,
	};

	search_add(&search, &(struct lead){ LEAD_PATH, path });
	search_finish(&search);
	return finding_is_trouble(&library) ? failure(library.error, path, library.reason) : 0;
}

static void judge(struct json_object *list, const char *what, uint64_t ours, uint64_t theirs,
		  bool agree)
{
	struct json_object *object = push_object(list);

	put_words(object, "what", what);
	put_number(object, "ours", ours);
	put_number(object, "theirs", theirs);
	put_flag(object, "agree", agree);
}

static void compare(struct json_object *list, const char *what, uint64_t ours, uint64_t theirs)
{
	judge(list, what, ours, theirs, ours == theirs);
}

/* The vendor's runtime may read files of its own. */
static struct gpuio_counters bypass_of(const struct report *report, const char *file)
{
	char path[PATH_MAX];

	file = realpath(file, path) ?: file;
	for_each(each, report_files(report))
		if (has_text(each, "path", safe(file)))
			return report_counters(part_of(report, each), "bypass", NULL);
	return (struct gpuio_counters){ };
}

static void compare_all(struct json_object *list, const struct report *report,
			const struct workload *workload, const char *file, bool forced, bool probed)
{
	struct gpuio_counters calls = report_counters(report, "call", NULL);
	struct gpuio_counters fast = report_counters(report, "fastpath", NULL);
	struct gpuio_counters slow = report_counters(report, "fallback", NULL);
	struct gpuio_counters bypass = bypass_of(report, file);
	uint64_t moved = forced ? slow.bytes : report_total(report, LIBRARY_PATHS, NULL).bytes;

	/* A drive moves whole blocks, also for the unaligned call. */
	judge(list, forced ? "bytes on the fallback" : "bytes through the library", moved,
	      workload->bytes, moved - workload->bytes <= BLOCK);
	compare(list, "bytes that bypassed it", bypass.bytes, workload->pread_bytes);
	compare(list, "reads that bypassed it", bypass.ops, workload->preads);
	compare(list, "calls whose data is pread()'s", workload->calls - workload->wrong_calls,
		workload->calls);
	if (workload->has_paths) {
		judge(list, "fastpath ops (any or none)", fast.ops, workload->own_direct,
		      !fast.ops == !workload->own_direct);
		judge(list, "fallback ops (any or none)", slow.ops, workload->own_posix,
		      !slow.ops == !workload->own_posix);
	}
	if (!probed)
		return;
	compare(list, "calls that returned", calls.ops, workload->calls);
	compare(list, "bytes returned", calls.bytes, workload->bytes);
	/* Not its count of calls, which is too high in libcufile 1.15. */
	if (workload->has_totals)
		compare(list, "bytes in the library's statistics", calls.bytes,
			workload->own_bytes);
}

static void put_result(struct json_object *json, const struct workload *workload,
		       const char *file, bool forced, bool probed)
{
	struct json_object *result = put_object(json, "self_check");
	struct json_object *list = put_array(result, "comparisons");
	struct coverage calls = report_coverage(report_of(json), "call");
	const char *error = workload->error;

	/* Probes are on an inode, and a filesystem without a cache makes one for each open(). */
	if (!*error && probed && calls.state == NOT_MEASURED &&
	    has_cause(calls, "unwatched-library"))
		error = "probes did not reach the reader; copy the library to a local filesystem";
	put_words(result, "run", text_of("%s, %s probes", forced ? "on the fallback" : "as set up",
					 probed ? "with" : "without").s);
	put_text(result, "library", workload->library);
	put_text(result, "error", error);
	put_flag(result, "library_statistics", workload->has_totals);
	if (!*error)
		compare_all(list, report_of(json), workload, file, forced, probed);
}

int self_run(struct self_check *check, bool forced, bool probed, struct json_object **json)
{
	const char *file = check->file;
	char *command[4] = { program_invocation_short_name, "--self-check", (char *)file };
	struct options options = { MODE_LAUNCH, .operands = command, .level = 3, .files = true };
	struct shared *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct view view;
	pid_t child;
	int status;

	*json = NULL;
	fflush(NULL);
	signal(SIGCHLD, SIG_DFL);
	child = shared == MAP_FAILED ? -1 : fork();
	if (child < 0)
		return complain(STATUS_OTHER, "cannot start a process: %s", strerror(errno));
	if (!child)
		be_reader(shared, file, forced);

	await_step(shared, child, 1);
	status = view_open(&view, &options, child);
	check->may_probe = view.job;
	if (!status && probed)
		status = probe(view.job, check->library);
	if (!status) {
		view_expect_starts(&view);
		kill(child, SIGCONT);
		await_step(shared, child, 2);
		view_examine_starts(&view);
		view_read_io(&view);
		status = view_update(&view) ?: collect_totals(&view, json);
	}
	if (!status) {
		put_result(*json, &shared->workload, file, forced, probed);
		memcpy(check->library, shared->workload.library, sizeof(check->library));
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	attach_remove_job(view.conn, view.job);
	view_close(&view);
	munmap(shared, sizeof(*shared));
	return status;
}
