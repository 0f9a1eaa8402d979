// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "compare_inquiry.h"
#include "print.h"
#include "saved.h"

#define MAIN_FILES	10
#define FILE_LINE	"%-20s %-20s %s\n"

static bool has_finding(const struct cause *causes, const struct cause *end, const char *finding)
{
	for (; causes != end; causes = causes->next)
		if (!strcmp(causes->obstacle->finding, finding))
			return true;
	return false;
}

/* The deciding causes of @side that @other shares, or those that it does not. */
static void print_causes(const struct side *side, const struct side *other, bool shared,
			 const char *title)
{
	const struct cause *causes = report_causes(&side->report);

	for (const struct cause *cause = causes; cause; cause = cause->next) {
		const char *finding = cause->obstacle->finding;

		if (counters_are_idle(&cause->decided) || has_finding(causes, cause, finding) ||
		    has_finding(report_causes(&other->report), NULL, finding) != shared)
			continue;
		if (*title)
			fprintf(out, "\n%s\n", title);
		title = "";
		obstacle_print(cause->obstacle, 2);
	}
}

/* Whether it would have named a cause. */
static bool was_diagnosed(const struct side *side)
{
	return side->report.inquiry && side->report.record->pid;
}

void compare_causes(const struct side *sides)
{
	const struct side *before = &sides[BEFORE], *after = &sides[AFTER];

	print_causes(before, after, false,
		     was_diagnosed(after) ? "Causes that are no longer found" :
		     "Causes before; the other report would not show them all");
	print_causes(after, before, true, "Causes that remain");
	print_causes(after, before, false, was_diagnosed(before) ? "New causes" :
		     "Causes after; the other report would not show them all");
}

static size_t file_count(const struct side *side)
{
	return side->report.inquiry ? side->report.inquiry->file_count : 0;
}

/* NULL for the rest, and for hidden files, which cannot be matched. */
static const char *path_of(const struct side *side, size_t index)
{
	const struct file *file = &side->report.inquiry->files[index];

	return file_is_rest(file) ? NULL : file->record->file->path;
}

static size_t first_with(const struct side *side, const char *path)
{
	size_t i = 0;

	while (i < file_count(side) && strcmp(path_of(side, i) ?: "", path))
		i++;
	return i;
}

/* What it means that a side does not list a file. */
static const char *absence(const struct side *side)
{
	const struct report *report = &side->report;

	if (!was_diagnosed(side) || !member(side->last->json, "worst_files") ||
	    report->saved->unsaved_files)
		return "not saved";
	if (!report_measures(report, GPUIO_ACCT_PATH_FALLBACK))
		return "not measured";
	return side->last->options.files ? "not listed" : "not among the bad";
}

/* Several processes of a command may each have the file. */
static struct text fate_of(const struct side *side, const char *path)
{
	size_t first = first_with(side, path);
	struct share sum = { };
	bool refused = false, exact = true;

	if (first == file_count(side))
		return text_of("%s", absence(side));
	for (size_t i = first; i < file_count(side); i++) {
		struct report part = report_of_file(&side->report, &side->report.inquiry->files[i]);
		struct share share;

		if (strcmp(path_of(side, i) ?: "", path))
			continue;
		share = report_share(&part);
		sum.fast += share.fast;
		sum.total += share.total;
		sum.unknown |= share.unknown;
		exact &= share_is_exact(share);
		refused |= report_refusals(&part);
	}
	if (sum.unknown)
		return text_of("unknown");
	if (!sum.total)
		return text_of(refused ? "refused" : "no I/O");
	return text_of("%s%s of %s", exact ? "" : "~",
		       human_percent(sum.fast, sum.total).s, human_bytes(sum.total).s);
}

void compare_files(const struct side *sides, bool all)
{
	size_t shown = 0, more = 0, same = 0;

	for (const struct side *side = sides; side < sides + SIDES; side++) {
		for (size_t i = 0; i < file_count(side); i++) {
			const char *path = path_of(side, i);
			struct text before, after;

			if (!path || !*path || first_with(side, path) != i ||
			    (side != sides && first_with(sides, path) < file_count(sides)))
				continue;
			before = fate_of(&sides[BEFORE], path);
			after = fate_of(&sides[AFTER], path);
			if (!all && !strcmp(before.s, after.s)) {
				same++;
			} else if (!all && shown == MAIN_FILES) {
				more++;
			} else {
				if (!shown++)
					fprintf(out, "\n" FILE_LINE, "Fastpath before",
						"Fastpath after", "File");
				fprintf(out, FILE_LINE, before.s, after.s, safe(path));
			}
		}
	}
	if (more || same)
		fprintf(out, "%s--files lists %zu more file%s, of which %zu changed.\n",
			shown ? "" : "\n", more + same, plural(more + same), more);
	if (!sides[BEFORE].last->options.files || !sides[AFTER].last->options.files)
		fputs("\nTo compare every file, save both runs with --files.\n", out);
}
