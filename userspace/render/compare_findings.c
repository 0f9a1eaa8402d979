// SPDX-License-Identifier: GPL-2.0
#include "common/tool.h"
#include "compare_findings.h"
#include "report/share.h"
#include "report/sum.h"
#include "table.h"
#include "why.h"

#define MAIN_FILES 10

/* The first entry with this text, or NULL. */
static struct json_object *first_with(struct json_object *list, const char *key, const char *text)
{
	for_each(entry, list)
		if (has_text(entry, key, text))
			return entry;
	return NULL;
}

/* The deciding causes of @side that @other shares, or those that it does not. */
static void print_causes(const struct report *side, const struct report *other, bool shared,
			 const char *title)
{
	struct json_object *causes = member(side->json, "diagnosis");

	for_each(cause, causes) {
		const char *finding = get_text(cause, "finding");

		if (!get_flag(cause, "deciding") ||
		    first_with(causes, "finding", finding) != cause ||
		    !first_with(member(other->json, "diagnosis"), "finding", finding) == shared)
			continue;
		if (*title)
			fprintf(out, "\n%s\n", title);
		title = "";
		text_finding(cause, 2);
	}
}

/* Whether it would have named a cause. */
static bool was_diagnosed(const struct report *side)
{
	return member(side->json, "diagnosis") &&
	       (member(side->json, "pid") || member(side->json, "time_by_node"));
}

void compare_causes(const struct report *before, const struct report *after)
{
	print_causes(before, after, false,
		     was_diagnosed(after) ? "Causes that are no longer found" :
		     "Causes before; the other report would not show them all");
	print_causes(after, before, true, "Causes that remain");
	print_causes(after, before, false, was_diagnosed(before) ? "New causes" :
		     "Causes after; the other report would not show them all");
}

/* By path; several processes may each have the file. Hidden files and the rest cannot match. */
static struct json_object *files_by_path(const struct report *side)
{
	struct json_object *files = json_object_new_object();

	for_each(file, report_files(side)) {
		const char *path = get_text(file, "path");

		if (*path && !get_flag(file, "rest"))
			report_add(member(files, path) ?: put_object(files, path), file);
	}
	return files;
}

/* What it means that a side does not list a file. */
static const char *absence(const struct report *side)
{
	bool all = member(side->json, "files");

	if (!was_diagnosed(side) || !report_files(side) ||
	    (!all && get_number(side->json, "more_bad_files")))
		return "not saved";
	if (!report_measures(side, "fallback"))
		return "not measured";
	return all ? "not listed" : "not among the bad";
}

static struct text fate_of(const struct report *side, struct json_object *file)
{
	struct share share = report_share(part_of(side, file));

	if (!file)
		return text_of("%s", absence(side));
	if (share.unknown)
		return text_of("unknown");
	if (!share.total)
		return text_of(get_number(file, "refusals") ? "refused" : "no I/O");
	return text_of("%s%s of %s", share_is_exact(share) ? "" : "~",
		       human_percent(share.fast, share.total).s, human_bytes(share.total).s);
}

void compare_files(const struct report *before, const struct report *after, bool all)
{
	struct libscols_table *table =
		table_new("lll", "Fastpath before", "Fastpath after", "File");
	struct json_object *files[] = { files_by_path(before), files_by_path(after) };
	size_t shown = 0, more = 0, same = 0;

	for (size_t side = 0; side < ARRAY_SIZE(files); side++) {
		json_object_object_foreach(files[side], path, file) {
			struct text then = fate_of(before, member(files[0], path));
			struct text now = fate_of(after, member(files[1], path));

			if (file != (member(files[0], path) ?: file))
				continue;
			if (!all && !strcmp(then.s, now.s))
				same++;
			else if (!all && shown++ >= MAIN_FILES)
				more++;
			else
				table_row(table, then.s, now.s, path);
		}
	}
	if (!table_end(table) && same)
		fputc('\n', out);
	if (more || same)
		fprintf(out, "--files lists %zu more file%s, of which %zu changed.\n", more + same,
			plural(more + same), more);
	if (!member(before->json, "files") || !member(after->json, "files"))
		fputs("\nTo compare every file, save both runs with --files.\n", out);
	json_object_put(files[0]);
	json_object_put(files[1]);
}
