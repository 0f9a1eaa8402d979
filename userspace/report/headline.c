// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "failures.h"
#include "headline.h"
#include "words.h"

#define RUN_CHECK "run " PROGRAM " --check"

static bool is_forgotten(const struct report *report)
{
	return has_cause(report_coverage(report, "fastpath"), "forgotten");
}

struct text share_text(const struct report *report, struct share share)
{
	bool bound = share.may_be_higher && !share.unseen && share.fast < share.total;
	bool exact = share_is_exact(share);

	if (share.unknown && is_forgotten(report))
		return text_of("unknown, as the module has no record of this cgroup for us");
	if (share.unknown)
		return text_of("unknown, as the %s is not measured",
			       report_measures(report, "fastpath") ? "fallback" : "fastpath");
	if (!share.total)
		return text_of("no %s%s", report_is_idle(report) ? "GPU I/O" : "bytes moved",
			       exact ? "" : " while it was measured");
	return text_of("%s%s of %s%s", bound ? "at least " : "",
		       human_percent(share.fast, share.total).s, human_bytes(share.total).s,
		       exact ? "" : " that was measured");
}

/* A file that was served after all is no news. */
static struct text refusal_remark(const struct report *report)
{
	struct json_object *refused = member(report->json, "refused");
	uint64_t files = get_number(refused, "files"), served = get_number(refused, "made_good");

	if (files > served + 1)
		return text_of("the library refused %" PRIu64 " files", files - served);
	if (files > served)
		return text_of("the library refused a file");
	return text_of("%s", get_number(refused, "starts") ? "the library did not start" : "");
}

static struct text remark_on(const struct report *report, struct share share)
{
	struct text refusal = refusal_remark(report);
	const char *library = report_library(report);

	if (share.unknown)
		return text_of(is_forgotten(report) ? "ask from the host, soon after the job" :
						      RUN_CHECK);
	if (*refusal.s)
		return refusal;
	if (has_text(member(report->json, "needs_probes"), "for", "rdma"))
		return text_of("any RDMA is missing, as that needs probes");
	if (!report_measures(report, "bypass") && !report_predates_bypass(report))
		return text_of("for I/O outside %s, " RUN_CHECK, library);
	if (share_may_lack_much(share) && share.unseen != NO_LIMIT && share.came_before)
		return text_of("up to %s came before, so measure from the start",
			       human_bytes(share.unseen).s);
	if (!share_has_much_bypass(share))
		return (struct text){ };
	if (share.bypass == share.total)
		return text_of("none of it used %s", library);
	return text_of("%s did not use %s", human_bytes(share.bypass).s, library);
}

static struct text joined(struct text line, struct text clause)
{
	return *clause.s ? text_of("%s; %s", line.s, clause.s) : line;
}

struct text headline_of(const struct report *report, struct share share)
{
	const char *program = get_text(report->json, "ran_elsewhere");
	uint64_t children = get_number(report->json, "children_bytes");
	struct failures failures = report_failures(report);
	struct text line = share_text(report, share);

	if (children)
		return text_of("idle, but its children moved %s; add --children",
			       human_bytes(children).s);
	if (*program && report_is_blank(report))
		return text_of("unknown, as %s ran the work elsewhere; %s", program,
			       explain_dispatcher(program)->meaning);
	if (failures.count)
		line = joined(line, failures_text(failures));
	return joined(line, *program ? text_of("%s ran more work elsewhere", program) :
				       remark_on(report, share));
}
