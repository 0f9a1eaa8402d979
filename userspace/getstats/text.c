// SPDX-License-Identifier: GPL-2.0
/* Text reports: what they are about, and which sections they have. */
#include <inttypes.h>
#include <sys/wait.h>

#include "advice.h"
#include "belonging.h"
#include "common/json.h"
#include "common/layout.h"
#include "explain.h"
#include "print.h"
#include "saved.h"

static struct text measured_share(const struct report *report)
{
	struct share share = report_share(report);
	bool bound = share.may_be_higher && !share.unseen && share.fast < share.total;
	bool exact = share_is_exact(share);

	if (report_coverage(report, GPUIO_ACCT_PATH_FASTPATH).cause == GPUIO_ACCT_CAUSE_FORGOTTEN &&
	    share.unknown)
		return text_of("unknown, as the module has no record of this cgroup for us");
	if (share.unknown)
		return text_of("unknown, as the %s is not measured",
			       report_measures(report, GPUIO_ACCT_PATH_FASTPATH) ? "fallback" :
										   "fastpath");
	if (!share.total)
		return text_of("no %s%s", report_is_idle(report) ? "GPU I/O" : "bytes moved",
			       exact ? "" : " while it was measured");
	return text_of("%s%s of %s%s", bound ? "at least " : "",
		       human_percent(share.fast, share.total).s, human_bytes(share.total).s,
		       exact ? "" : " that was measured");
}

/* The one thing that a reader of the share most needs to know beside it, or "". */
static struct text main_remark(const struct view *view, const struct report *report)
{
	uint64_t files = report_failures(report, GPUIO_ACCT_EVENT_HANDLE_REGISTER);
	struct share share = report_share(report);

	if (view->elsewhere)
		return text_of("%s ran more work elsewhere", view->elsewhere->program);
	if (files)
		return files == 1 ? text_of("the library refused a file") :
				    text_of("the library refused %" PRIu64 " files", files);
	if (report_refusals(report))
		return text_of("the library did not start");
	if (share.unknown)
		return (struct text){ };
	if (report_may_lack_rdma(view, report))
		return text_of("any RDMA is missing, as that needs probes");
	if (!report_measures(report, GPUIO_ACCT_PATH_BYPASS) && !report_predates_bypass(report))
		return text_of("I/O outside %s was not", library_name(view));
	if (share.unseen && share.unseen != UINT64_MAX &&
	    share.unseen_cause == GPUIO_ACCT_CAUSE_LATE_START)
		return text_of("up to %s came before", human_bytes(share.unseen).s);
	if (!share_has_much_bypass(share))
		return (struct text){ };
	if (share.bypass == share.total)
		return text_of("none of it used %s", library_name(view));
	return text_of("%s did not use %s", human_bytes(share.bypass).s, library_name(view));
}

struct text text_share(const struct view *view, const struct report *report)
{
	struct text remark = main_remark(view, report);

	if (view->children_bytes)
		return text_of("idle, but its children moved %s; add --children",
			       human_bytes(view->children_bytes).s);
	if (view->elsewhere && report_is_blank(report))
		return text_of("unknown, as %s ran the work elsewhere", view->elsewhere->program);
	return text_of("%s%s%s", measured_share(report).s, *remark.s ? "; " : "", remark.s);
}

static struct text life_text(const struct gpuio_record *task)
{
	struct text age = human_time((task->end_time ?: task->time) - task->start_time);
	int status = task->exit_code;

	if (!task->end_time)
		return text_of("running for %s", age.s);
	if (status != GPUIO_NONE && WIFSIGNALED(status))
		return text_of("killed by signal %d after %s", WTERMSIG(status), age.s);
	if (status != GPUIO_NONE)
		return text_of("exited with %d after %s", WEXITSTATUS(status), age.s);
	return text_of("ended after %s", age.s);
}

static struct text gpu_text(const struct view *view, int number)
{
	const struct gpu *gpu = view_gpu(view, number);

	return text_of("%s%s%s", label_of_gpu(view, number).s, gpu && *gpu->uuid ? " " : "",
		       gpu ? gpu->uuid : "");
}

static void print_chosen_gpus(const struct view *view, const struct report *report)
{
	for (int gpu = 0; report->gpus.numbers && gpu < GPU_SET_SIZE; gpu++)
		if (gpu_set_has(report->gpus, gpu))
			paragraph(out, 2, "On %s", gpu_text(view, gpu).s);
	if (report->gpus.unknown || report->gpu != GPUIO_ANY)
		paragraph(out, 2, "On %s",
			  gpu_text(view, report->gpus.unknown ? GPUIO_NONE : report->gpu).s);
}

static void print_cgroup(const struct view *view, const struct report *report)
{
	const struct gpuio_record *record = report->record;
	const char *path = view->target.path ?: view->options->argument ?: record->cgroup_path;
	struct text end = time_of_day(view, record->end_time);

	if (view->options->naming == BY_CGROUP) {
		paragraph(out, 2, "Cgroup %s and all below it%s", unbroken(safe(path)),
			  record->end_time ? text_of(", removed at %s", end.s).s : "");
		return;
	}
	text_belonging(view, report, "");
	fprintf(out, "Counted from %s to %s\n", time_of_day(view, record->start_time).s,
		record->end_time ? end.s : "now");
}

void text_subject(const struct view *view, const struct report *report)
{
	const struct gpuio_record *record = report->record;
	struct text age = human_time(record->time - view->status->load_time);

	switch (report->scope) {
	case GPUIO_PROCESS:
		paragraph(out, 2, "Process %d (%s) of %s, %s", record->pid, escaped(record->comm).s,
			  report->saved ? report->saved->user : user_name(record->uid).s,
			  life_text(record).s);
		if (view->options->children)
			fputs("With its descendants, but not those that had ended\n", out);
		break;
	case GPUIO_THREAD:
		paragraph(out, 2, "Thread %d (%s) of process %d, %s", record->tid,
			  escaped(record->comm).s, record->pid, life_text(record).s);
		break;
	case GPUIO_WATCH:
		paragraph(out, 2, "Command %s (process %d) and its descendants, %s",
			  safe(view->options->operands[0]), record->pid, life_text(record).s);
		if (record->members)
			fprintf(out, "Processes that still run: %u\n", record->members);
		if (view->elsewhere)
			fprintf(out, "%s\n", view->elsewhere->remedy);
		break;
	case GPUIO_CGROUP:
		print_cgroup(view, report);
		break;
	default:
		fprintf(out, "All processes, in the %s since the module was loaded\n", age.s);
	}
	if (view->options->naming == BY_CGROUP)
		text_belonging(view, report, "");
	print_chosen_gpus(view, report);
	if (report->storage)
		paragraph(out, 2, "On the storage of %s", unbroken(safe(view->options->storage)));
}

static void print_line(const struct view *view, const char *label, const struct report *report)
{
	struct summary summary = report_summary(report, view->status);

	fprintf(out, "%s\n", line_of(label, LABEL_WIDTH, &summary).s);
}

static void print_heading(const char *label, bool rates)
{
	fprintf(out, "%s\n", line_heading(label, LABEL_WIDTH, rates).s);
}

static void print_gpu_lines(const struct view *view, const struct report *report)
{
	struct report part;

	for (size_t cursor = 0; view_next_gpu(view, report, &cursor, &part);)
		print_line(view, label_of_gpu(view, part.gpu).s, &part);
}

/* Returns the number of lines. */
static size_t print_member_lines(const struct view *view)
{
	size_t lines = 0;

	for (size_t i = 0; i < view->member_count; i++) {
		struct report member = view_member(view, i);

		if (report_is_blank(&member))
			continue;
		print_line(view, label_of_task(member.record).s, &member);
		if (member.scope == GPUIO_PROCESS)
			text_belonging(view, &member, "          ");
		lines++;
	}
	return lines;
}

static void print_gpu_blocks(const struct view *view, const struct report *report)
{
	struct report part;

	if (report->gpu != GPUIO_ANY) {
		text_routes(view, report);
		return;
	}
	for (size_t cursor = 0; view_next_gpu(view, report, &cursor, &part);) {
		if (report_is_idle(&part) && !report_share(&part).total)
			continue;
		fputc('\n', out);
		paragraph(out, 3, "== %s", gpu_text(view, part.gpu).s);
		fprintf(out, "Fastpath share: %s\n", measured_share(&part).s);
		text_transfers(&part);
		text_routes(view, &part);
		if (part.gpu != GPUIO_NONE)
			text_events(&part);
	}
}

static void print_counters(const struct view *view, const struct report *report)
{
	paragraph(out, 2, "Fastpath share: %s", text_share(view, report).s);
	text_subject(view, report);
	text_transfers(report);
	text_bypass(view, report);
	if (report->scope == GPUIO_SYSTEM && (!report->saved || report->saved->gpus)) {
		fputc('\n', out);
		print_heading("GPUs", false);
		print_gpu_lines(view, report);
		if (!view->gpu_count)
			fputs("None was found; see " PROGRAM " --check.\n", out);
	}
	text_errors(report);
	text_reasons(report, view->options->level >= 2);
	text_refusals(report, view->options->level >= 2);
	if (report->scope != GPUIO_THREAD)
		text_files(report, view->options->files);
	text_events(report);
	if (view->options->level >= 2 && !report->storage)
		text_histograms(view, report);
	if (view->options->level >= 3)
		print_gpu_blocks(view, report);
}

static void print_module(const struct view *view, const struct report *report)
{
	struct report unowned = { .record = view->unowned, .rows = rows_of(view->unowned) };
	const char *title = "\nNot counted or not attributed\n";

	fputs("\nSources\n", out);
	for (const struct gpuio_source *at = view->status->sources; at; at = at->next)
		paragraph(out, 11, "  %-8s %s%s%s", escaped(at->name).s,
			  gpuio_name(GPUIO_NAMES_SOURCE_STATE, at->state), *at->detail ? ": " : "",
			  escaped(at->detail).s);

	unowned.gpu = report->gpu;
	if (!report_is_idle(&unowned)) {
		fprintf(out, "%s  %-12s %s\n", title, "no process",
			human_bytes(report_share(&unowned).total).s);
		title = "";
	}
	for (const struct gpuio_loss *at = view->status->losses; at; at = at->next) {
		if (!at->count)
			continue;
		fprintf(out, "%s  %-12s %" PRIu64 "\n", title,
			gpuio_name(GPUIO_NAMES_LOSS_KIND, at->kind), at->count);
		title = "";
	}
}

static void print_ordinary_io(const struct view *view)
{
	fprintf(out, "\n%-36s %8s %8s\n", "Ordinary and GPU I/O (/proc/PID/io)", "Read", "Written");
	fprintf(out, "%-36s %8s %8s\n", "  by read and write calls",
		human_bytes(view->io[IO_RCHAR]).s, human_bytes(view->io[IO_WCHAR]).s);
	fprintf(out, "%-36s %8s %8s\n", "  on block devices",
		human_bytes(view->io[IO_READ_BYTES]).s, human_bytes(view->io[IO_WRITE_BYTES]).s);
}

static void print_all(const struct view *view)
{
	size_t shown = 0;

	if (view->options->level == 1) {
		print_heading("    PID Command", false);
		shown = print_member_lines(view);
	}
	for (size_t i = 0; view->options->level > 1 && i < view->member_count; i++) {
		struct report process = view_member(view, i);
		struct inquiry inquiry = { };

		if (report_is_blank(&process))
			continue;
		if (shown++)
			fputs("\n\n", out);
		view_inquire(view, &process, &inquiry);
		print_counters(view, &process);
		text_coverage(view, &process);
		inquiry_clear(&inquiry);
	}
	if (!shown)
		fputs("No running process that you may see has done GPU I/O.\n", out);
	if (!shown || view->options->level == 1)
		text_present_coverage(view);
}

static void print_amounts(const struct view *view, const struct report *report)
{
	struct summary summary = report_summary(report, view->status);

	if (summary.measured)
		paragraph(out, 4, "  Read %s, wrote %s; ops %" PRIu64 ", errors %" PRIu64 "%s%s",
			  human_bytes(summary.sum[GPUIO_ACCT_DIRECTION_READ].bytes).s,
			  human_bytes(summary.sum[GPUIO_ACCT_DIRECTION_WRITE].bytes).s,
			  summary.both.ops, summary.both.errors,
			  summary.reason < 0 ? "" : "; fell back: ",
			  summary.reason < 0 ? "" : gpuio_name(GPUIO_NAMES_REASON, summary.reason));
}

static void print_brief(const struct view *view, const struct report *report)
{
	struct gpuio_row *reasons = report_reasons(report, BY_ERROR);

	paragraph(out, 2, "Fastpath share: %s", text_share(view, report).s);
	text_subject(view, report);
	print_amounts(view, report);
	if (reasons && !cause_of(report_causes(report), topic_of_reason(reasons->reason)))
		paragraph(out, 4, "  %s", explain_reason(reasons->reason, reasons->error).remedy);
	text_causes(report);
	text_coverage(view, report);
	rows_free(reasons);
}

static void print_totals(const struct view *view, const struct report *report)
{
	if (view->options->brief) {
		print_brief(view, report);
		return;
	}
	if (view->options->mode == MODE_ALL) {
		print_all(view);
		return;
	}
	if (view->rates)
		fputc('\n', out);
	print_counters(view, report);
	if (view->options->threads) {
		fputc('\n', out);
		print_heading("    TID Live threads", false);
		print_member_lines(view);
	}
	/* Where bypass is missing, these figures are all that hints at it. */
	if (view->has_io && (view->options->level > 1 || !share_is_exact(report_share(report)) ||
			     (report->saved && report->saved->older)))
		print_ordinary_io(view);
	if (view->unowned && report->scope == GPUIO_SYSTEM)
		print_module(view, report);
	text_coverage(view, report);
}

static void print_rates(const struct view *view, uint64_t index)
{
	const struct options *options = view->options;
	struct report report = view_change(view);
	struct text now = time_of_day(view, report.record->time);
	bool members = options->mode == MODE_ALL || options->threads;
	bool gpus = report.gpu == GPUIO_ANY &&
		    (options->mode == MODE_SYSTEM || options->level == 3);
	static bool hinted;

	if (!index)
		fputs("Rates of GPU storage I/O\n", out);
	if (view->children_bytes && !hinted) {
		fputs("This process is idle, but its children are not; add --children.\n", out);
		hinted = true;
	}
	if (text_new_gaps(view, &report) || !index || members || gpus) {
		fputc('\n', out);
		print_heading(members || gpus ? now.s : "Time", true);
	}
	print_line(view, members || gpus ? "total" : now.s, &report);
	if (gpus)
		print_gpu_lines(view, &report);
	print_member_lines(view);
}

static void print_ended(const struct view *view, const struct report *report)
{
	const struct gpuio_record *record = report->record;

	if (view->options->level > 1)
		print_counters(view, report);
	else
		text_subject(view, report);
	if (report->scope == GPUIO_PROCESS)
		paragraph(out, 4, "%sStarted at %s in cgroup %s",
			  view->options->level > 1 ? "" : "  ",
			  time_of_day(view, record->start_time).s,
			  unbroken(safe(record->cgroup_path)));
	if (view->options->level > 1) {
		text_coverage(view, report);
		fputs("\n\n", out);
		return;
	}
	paragraph(out, 4, "  Fastpath share: %s", text_share(view, report).s);
	print_amounts(view, report);
	if (report->scope == GPUIO_PROCESS)
		text_causes(report);
}

static void print_lost(uint64_t count)
{
	fprintf(out, "Records lost so far, by reading too slowly: %" PRIu64 "\n", count);
}

const struct printer text_printer = { print_totals, print_rates, print_ended, print_lost };
