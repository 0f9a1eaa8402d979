// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check/filesystems.h"
#include "check/machine.h"
#include "common/process.h"
#include "discover/attach.h"
#include "needs.h"
#include "report/nodes.h"
#include "tally_gaps.h"

#define PLAIN_WORD	"%+,-./0123456789:=@_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/**
 * struct need - What only a call can tell of a report
 * @topic: "calls", "gpu" or "rdma"; or NULL if there is nothing
 * @detail: the same in a sentence
 */
struct need {
	const char *topic;
	struct text detail;
};

/* Its client in libcufile moves data by RDMA from user space. */
static bool has_user_rdma(const char *type)
{
	return filesystem_named(type)->fastpaths & BY_RDMA;
}

static bool is_remote(const char *type)
{
	return filesystem_is_shared(type) || is_one_of(type, KEYS("9p", "virtiofs", "fuse"));
}

static bool machine_has_mount(bool (*fits)(const char *type))
{
	const struct mounts *mounts = machine_mounts();

	for (size_t i = 0; i < mounts->count; i++) {
		const char *type = mounts->all[i].type;

		/* A server of FUSE adds its own name after a dot. */
		if (fits(text_of("%.*s", (int)strcspn(type, "."), type).s))
			return true;
	}
	return false;
}

static struct need need_of(const struct report *report, const struct view *view,
			   const struct tally *tally)
{
	struct tally unknown = tally_of_gpu(tally, GPUIO_NONE), whole = *tally;
	uint64_t bytes = tally_sum(&unknown, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY).bytes;
	bool job = tally->scope == GPUIO_PROCESS || tally->scope == GPUIO_WATCH ||
		   tally->scope == GPUIO_CGROUP;
	const char *library = view_library(view);
	struct need need = { };

	whole.rows = rows_of(tally->record);
	whole.gpu = GPUIO_ANY;
	if (!tally_has_unprobed_library(tally) || report_bars_probes(report))
		return need;
	if (job && machine_has_mount(has_user_rdma)) {
		need.topic = "rdma";
		need.detail = text_of("On WekaFS and GPFS, %s uses RDMA that only its calls show.",
				      library);
	} else if (job && tally_is_idle(tally) && tally_is_idle(&whole) &&
		   !member(report->json, "children_bytes")) {
		need.topic = "calls";
		need.detail = text_of("The job loaded %s, but no I/O of it was seen. %s; %s.",
				      library,
				      PROGRAM " --check PATH says if it would refuse the files",
				      "only its calls show that it did, or used RDMA");
	} else if (bytes) {
		need.topic = "gpu";
		need.detail = text_of("Only calls show which GPU %s of the fallback was for.",
				      human_bytes(bytes).s);
	}
	return need;
}

static void print_word(FILE *line, const char *word)
{
	if (*word && !word[strspn(word, PLAIN_WORD)]) {
		fprintf(line, " %s", word);
		return;
	}
	fputs(" '", line);
	for (; *word; word++)
		fputs(*word == '\'' ? "'\"'\"'" : (char []){ *word, '\0' }, line);
	fputc('\'', line);
}

/* Sudo drops these, and with them the job's venv and the way to its library. */
static void print_sudo_with_environment(FILE *line)
{
	static const char *const dropped[] = {
		"PATH", "HOME", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME",
	};

	fputs("sudo -E env ", line);
	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++)
		if (getenv(dropped[i]))
			fprintf(line, "%s=\"$%s\" ", dropped[i], dropped[i]);
}

/* The job stays its user's, since root may have no access to a home on NFS. */
static void print_job(FILE *line, char *const *command)
{
	fputs(" --", line);
	if (geteuid())
		fprintf(line, " setpriv --reuid=%u --regid=%u --init-groups", geteuid(), getegid());
	while (*command)
		print_word(line, *command++);
}

/*
 * For free(). Without a path, --attach finds a library through the processes that map it, in a
 * container or a private home too. That needs the job to run, and --follow waits for it.
 */
static char *command_for(const struct view *view, const struct tally *tally)
{
	bool launch = view->options->mode == MODE_LAUNCH;
	size_t size;
	char *text;
	FILE *line = must(open_memstream(&text, &size));

	if (geteuid() && launch)
		print_sudo_with_environment(line);
	else if (geteuid())
		fputs("sudo ", line);
	fputs(PROGRAM, line);
	if (!launch)
		fputs(tally->record->end_time ? " --follow" : " --attach", line);
	if (machine_has_mount(is_remote))
		fputs(" --allow-remote", line);
	if (launch)
		print_job(line, view->options->operands);
	fclose(line);
	return must(text);
}

static char *library_of(const struct view *view, const struct tally *tally)
{
	if (view->options->mode != MODE_PROCESS || tally->record->end_time || !proc_is_ours())
		return NULL;
	return attach_find_unattached(tally->record->pid);
}

void put_needs(const struct report *report, const struct view *view, const struct tally *tally)
{
	struct need need = need_of(report, view, tally);
	struct json_object *json;
	char *library, *command;

	if (!need.topic)
		return;
	library = library_of(view, tally);
	command = command_for(view, tally);
	if (library)
		put_text(report->json, "unwatched_library", library);
	json = put_object(report->json, "needs_probes");
	put_text(json, "for", need.topic);
	put_text(json, "detail", need.detail.s);
	put_text(json, "command", command);
	free(library);
	free(command);
}
