// SPDX-License-Identifier: GPL-2.0
#include "findings.h"
#include "times.h"

static void put_file(struct json_object *json, const struct subject *whole, const struct file *file)
{
	const struct gpuio_file *name = file->record->file;
	struct tally part = tally_of_file(whole->tally, file);

	put_text(json, "path", file_is_rest(file) ? REST_OF_FILES : name->path);
	put_flag(json, "rest", file_is_rest(file));
	put_text(json, "mount", *name->filesystem ? name->mount : NULL);
	put_device(json, name->device);
	put_text(json, "filesystem", name->filesystem);
	put_usage_of_file(json, subject_part(whole, &part));
	put_file_time(json, whole->tally, file);
	put_number(json, "errors", tally_sum_all(&part).errors);
	put_number(json, "refusals", tally_failures(&part, GPUIO_ACCT_EVENT_HANDLE_REGISTER));
}

static void put_all_files(struct json_object *list, const struct subject *subject)
{
	const struct tally *whole = subject->tally;

	for_each_file(file, &subject->inquiry->files) {
		struct tally part = tally_of_file(whole, file);
		struct gpuio_counters sum = tally_sum_all(&part);

		/* The rest also holds the refusals that concern no file. */
		if (length_of(list) < MAX_ROWS &&
		    (!counters_are_idle(&sum) || file_was_refused(file) ||
		     (!file_is_rest(file) && whole->gpu == GPUIO_ANY && !whole->span)))
			put_file(push_object(list), subject, file);
	}
}

/* A failed verdict names the slowest files, so those are there even if refused ones come first. */
static void put_worst_files(const struct report *report, const struct subject *subject)
{
	struct json_object *list = put_array(report->json, "worst_files");
	bool bypass_is_bad = report_fails(report) || tally_has_much_bypass(subject->tally);
	size_t slowest = report_fails(report) ? 0 : WORST_FILES, left_out = 0;

	for_each_file(file, &subject->inquiry->files) {
		struct tally part = tally_of_file(subject->tally, file);
		bool slow = file_slow_bytes(subject->tally, file);

		if (file_is_rest(file) || !(tally_has_trouble(&part) || (slow && bypass_is_bad)))
			continue;
		if (length_of(list) < WORST_FILES || (slow && slowest < WORST_FILES))
			put_file(push_object(list), subject, file);
		else
			left_out++;
		slowest += slow;
	}
	put_number(report->json, "more_bad_files", left_out);
}

static void put_refusal(struct json_object *json, const struct refusal *refusal)
{
	const struct gpuio_counters *sum = &refusal->row->counters;

	put_name(json, "event", GPUIO_NAMES_EVENT, refusal->topic.event);
	if (refusal->topic.event == GPUIO_ACCT_EVENT_HANDLE_REGISTER) {
		put_text(json, "path", file_is_rest(refusal->file) ? REST_OF_FILES :
			 refusal->file->record->file->path);
		put_flag(json, "served", refusal->file->rows.routes);
	}
	if (refusal->topic.event == GPUIO_ACCT_EVENT_BUF_REGISTER)
		put_number(json, "size", sum->bytes / sum->errors);
	put_number(json, "count", sum->errors);
	put_number(json, "code", refusal->topic.code);
	put_text(json, "meaning", refusal->meaning);
	put_cause_briefly(json, refusal->cause);
}

static void put_cause(struct json_object *json, const struct cause *cause)
{
	const struct topic *topic = &cause->topic;

	obstacle_json(json, cause->obstacle);
	put_words(json, "explains", topic->reason != GPUIO_NONE ? "fallback" :
		  topic->event != GPUIO_NONE ? "refusal" : "errors");
	put_flag(json, "deciding", !counters_are_idle(&cause->decided));
	put_amounts(json, &cause->held);
	put_amounts(put_object(json, "decided"), &cause->decided);
	json = put_object(json, "topic");
	put_name(json, "reason", GPUIO_NAMES_REASON, topic->reason);
	put_name(json, "event", GPUIO_NAMES_EVENT, topic->event);
	if (topic->event != GPUIO_NONE)
		put_number(json, "code", topic->code);
}

void put_findings(const struct report *report, const struct subject *subject)
{
	struct json_object *list = put_array(report->json, "diagnosis");
	enum gpuio_scope scope = subject->tally->scope;

	for (const struct cause *cause = subject->inquiry->causes;
	     cause && length_of(list) < MAX_ROWS; cause = cause->next)
		put_cause(push_object(list), cause);
	if (scope == GPUIO_SYSTEM || scope == GPUIO_GPU)
		return;
	list = put_array(report->json, "refusals");
	for (const struct refusal *refusal = subject->inquiry->refusals;
	     refusal && length_of(list) < MAX_ROWS; refusal = refusal->next)
		put_refusal(push_object(list), refusal);
	if (scope == GPUIO_THREAD)
		return;
	put_worst_files(report, subject);
	if (subject->view->options->files)
		put_all_files(put_array(report->json, "files"), subject);
}
