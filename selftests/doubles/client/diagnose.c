// SPDX-License-Identifier: GPL-2.0
/*
 * diagnose FILE GPU [NAME=VALUE...]: prints, as JSON, the findings on a row that the module could
 * have recorded of this process. Without arguments it prints every rule.
 *
 * The names are the fields of struct gpuio_row; "api", "flags" and "log" of the job; "job=0" for
 * none; and the file's "device", "mode", "open_flags" and "inode_flags".
 */
#include <stdlib.h>

#include "check/diagnosis.h"
#include "check/rules.h"
#include "check/samples.h"
#include "common/json.h"

static char **words;

static const char *text(const char *name)
{
	for (char **word = words; *word; word++)
		if (!strncmp(*word, name, strlen(name)) && (*word)[strlen(name)] == '=')
			return *word + strlen(name) + 1;
	return NULL;
}

static long number(const char *name, long preset)
{
	return text(name) ? strtol(text(name), NULL, 0) : preset;
}

static int named(const char *name, enum gpuio_names names)
{
	if (!text(name))
		return GPUIO_NONE;
	for (int value = 0; value < 64; value++)
		if (!strcmp(gpuio_name(names, value), text(name)))
			return value;
	errx(2, "no such %s: %s", name, text(name));
}

static void list_rules(struct json_object *list)
{
	for (const struct rule *const *table = rule_tables; *table; table++)
		for (const struct rule *rule = *table; rule->name; rule++)
			obstacle_json(push_object(list), &(struct obstacle){
				.name = rule->name, .reason = rule->reason, .basis = rule->basis,
				.remedy = rule->remedy,
			});
}

static void explain(struct json_object *report, const char *path, const char *gpu)
{
	struct gpuio_row row = {
		.path = named("path", GPUIO_NAMES_PATH),
		.source = named("source", GPUIO_NAMES_SOURCE),
		.direction = named("direction", GPUIO_NAMES_DIRECTION),
		.event = named("event", GPUIO_NAMES_EVENT),
		.reason = named("reason", GPUIO_NAMES_REASON),
		.error = number("error", 0),
		.counters = { .ops = number("ops", 0), .bytes = number("bytes", 0) },
	};
	struct json_object *list = put_array(report, "diagnosis");
	struct surroundings *job;
	struct obstacle *found;
	struct samples samples;
	struct gpuio_file *file = &samples.all->file;

	if (surroundings_of(0, &job) || samples_take(&samples, &job->view, path))
		errx(2, "cannot look at %s", path);
	row.counters.errors = !row.counters.ops;
	file->device = number("device", file->device);
	file->mode = number("mode", file->mode);
	file->open_flags = number("open_flags", 0);
	job->api = named("api", GPUIO_NAMES_API);
	job->flags = number("flags", 0);
	if (text("log")) {
		put_words(job->notes, "log.path", "/cufile.log");
		put_words(job->notes, "log", text("log"));
	}
	found = diagnose(&(struct symptom){
		number("job", 1) ? job : NULL, file, &row, gpu, number("inode_flags", 0),
	});
	put_words(report, "reason", gpuio_name(GPUIO_NAMES_REASON, judged_reason(&row, found)));
	for (; found; found = found->next)
		obstacle_json(push_object(list), found);
}

int main(int argc, char **argv)
{
	struct json_object *report = report_new();

	words = argv + 3;
	if (argc > 2)
		explain(report, argv[1], argv[2]);
	else
		list_rules(put_array(report, "diagnosis"));
	report_end(report, true);
	return 0;
}
