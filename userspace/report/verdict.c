// SPDX-License-Identifier: MIT
#include "common/typed.h"
#include "failures.h"
#include "verdict.h"
#include "words.h"

enum outcome { MET, TOO_LOW, NO_IO, UNKNOWN, IO_FAILED };

static const char *const outcome_names[] = {
	[MET] = "met", [TOO_LOW] = "too-low", [NO_IO] = "no-io", [UNKNOWN] = "unknown",
	[IO_FAILED] = "io-failed",
};

struct text requirement_parse(const char *text, struct requirement *required)
{
	uint64_t share;

	if (!parse_decimal(text, 4, "%", &share) || share > 1000000)
		return text_of("'%.64s' is not a percentage from 0 to 100", text);
	if (share && share <= 10000 && !strchr(text, '%'))
		return text_of("%g is ambiguous; write %g%% or %g%%", share / 1e4, share / 1e2,
			       share / 1e4);
	*required = (struct requirement){ share };
	return (struct text){ };
}

struct requirement report_requirement(const struct report *report)
{
	struct json_object *verdict = member(report->json, "verdict");

	return (struct requirement){
		json_object_get_double(member(verdict, "required_percent")) * 1e4 + 0.5,
		get_flag(verdict, "no_fallback"),
	};
}

static enum outcome outcome_of(struct share share, struct requirement required)
{
	if (required.no_fallback && share.fallback)
		return TOO_LOW;
	if (share.unknown)
		return UNKNOWN;
	if (!share.total)
		return share_is_exact(share) ? NO_IO : UNKNOWN;
	if (!reaches(share.fast, share.total, required.millionths))
		return share.may_be_higher ? UNKNOWN : TOO_LOW;
	if (share.unseen == NO_LIMIT || (required.no_fallback && share.may_hide_fallback) ||
	    !reaches(share.fast, (__uint128_t)share.total + share.unseen, required.millionths))
		return UNKNOWN;
	return MET;
}

/* The path whose gaps leave the verdict open. */
static const char *doubted_path(const struct report *report, struct share share, bool reached)
{
	if (!report_measures(report, "fastpath"))
		return "fastpath";
	if (share.unknown)
		return "fallback";
	if (!share.unseen || (share.may_be_higher && !reached))
		return "fastpath";
	return report_coverage(report, "fallback").state == COMPLETE ? "bypass" : "fallback";
}

static struct text why_unknown(const struct report *report, struct share share,
			       struct requirement required)
{
	bool reached = share.total && share_millionths(share) >= required.millionths;
	const char *path = doubted_path(report, share, reached);
	struct coverage coverage = report_coverage(report, path);
	struct text most = { };

	if (coverage.state == COMPLETE || !*coverage.cause)
		return text_of("the share cannot be known: some bytes are %s",
			       length_of(member(member(report->json, "storage"), "unplaced")) ?
			       "on storage that is not known" : "unclassified");
	if (strcmp(path, "fastpath") && share.unseen != NO_LIMIT)
		most = text_of("; up to %s is missing", human_bytes(share.unseen).s);
	return text_of("the share cannot be known: the %s is %s measured, as %s%s", path,
		       coverage.state == PARTIAL ? "only partly" : "not",
		       explain_cause(coverage.cause, path)->meaning, most.s);
}

static struct text detail_of(const struct report *report, struct share share,
			     struct requirement required, enum outcome outcome)
{
	struct text past = { };

	if (outcome == UNKNOWN)
		return why_unknown(report, share, required);
	if (outcome == NO_IO)
		return text_of("there was no GPU I/O%s",
			       report_is_idle(report) ? "" : " that moved any bytes");
	if (share.bypass && outcome != MET)
		past = text_of("; %s did not use the library", human_bytes(share.bypass).s);
	return text_of("%s of %s took the fastpath, and %g%% is required%s%s",
		       human_percent(share.fast, share.total).s, human_bytes(share.total).s,
		       required.millionths / 1e4, required.no_fallback ? " with no fallback" : "",
		       past.s);
}

void put_verdict(const struct report *report, struct requirement required)
{
	struct failures failures = report_failures(report);
	struct share share = report_share(report);
	enum outcome outcome = outcome_of(share, required);
	struct text detail = detail_of(report, share, required, outcome);
	struct json_object *json = put_object(report->json, "verdict");

	if (failures.count) {
		detail = text_of("%s; %s", failures_text(failures).s, detail.s);
		outcome = outcome == TOO_LOW ? TOO_LOW : IO_FAILED;
	}
	put_words(json, "result", outcome_names[outcome]);
	put_percent(json, "required_percent", required.millionths);
	put_flag(json, "no_fallback", required.no_fallback);
	put_words(json, "detail", detail.s);
}
