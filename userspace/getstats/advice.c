// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "advice.h"
#include "check/machine.h"
#include "common/json.h"
#include "common/layout.h"
#include "common/process.h"
#include "discover/attach.h"
#include "explain.h"
#include "print.h"
#include "saved.h"

/* Their clients in libcufile move data by RDMA from user space. */
#define USER_RDMA	"wekafs,gpfs"
#define REMOTE		USER_RDMA ",nfs,nfs4,lustre,beegfs,ceph,cifs,smb3,9p,virtiofs,panfs,fuse"
#define PLAIN_WORD	"%+,-./0123456789:=@_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static bool machine_has_mount(const char *types)
{
	const struct mounts *mounts = machine_mounts();

	for (size_t i = 0; i < mounts->count; i++) {
		const char *type = mounts->all[i].type;

		/* A server of FUSE adds its own name after a dot. */
		if (has_option(types, text_of("%.*s", (int)strcspn(type, "."), type).s))
			return true;
	}
	return false;
}

/* What only a call can tell of this report. Its @topic is NULL if there is nothing. */
static struct need need_of(const struct view *view, const struct report *report)
{
	struct report unknown = report_of_gpu(report, GPUIO_NONE), whole = *report;
	uint64_t bytes = report_sum(&unknown, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ANY).bytes;
	bool job = report->scope == GPUIO_PROCESS || report->scope == GPUIO_WATCH ||
		   report->scope == GPUIO_CGROUP;
	const char *library = library_name(view);
	struct need need = { };

	whole.rows = rows_of(report->record);
	whole.gpu = GPUIO_ANY;
	if (!report_has_unprobed_library(report) || report_bars_probes(report))
		return need;
	if (job && machine_has_mount(USER_RDMA)) {
		need.topic = "rdma";
		need.detail = text_of("On WekaFS and GPFS, %s uses RDMA that only its calls show.",
				      library);
	} else if (job && report_is_idle(report) && report_is_idle(&whole) &&
		   !view->children_bytes) {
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

bool report_may_lack_rdma(const struct view *view, const struct report *report)
{
	const char *topic = report->saved ? report->saved->need.topic : need_of(view, report).topic;

	return topic && !strcmp(topic, "rdma");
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
static char *command_for(const struct view *view, const struct report *report)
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
		fputs(report->record->end_time ? " --follow" : " --attach", line);
	if (machine_has_mount(REMOTE))
		fputs(" --allow-remote", line);
	if (launch)
		print_job(line, view->options->operands);
	fclose(line);
	return must(text);
}

static char *library_of(const struct view *view, const struct report *report)
{
	if (view->options->mode != MODE_PROCESS || report->record->end_time || !proc_is_ours())
		return NULL;
	return attach_find_unattached(report->record->pid);
}

/* For release(). */
static struct need find_need(const struct view *view, const struct report *report)
{
	struct need need = need_of(view, report);

	if (need.topic) {
		need.command = command_for(view, report);
		need.library = library_of(view, report);
	}
	return need;
}

static void release(struct need need)
{
	free(need.command);
	free(need.library);
}

void json_advice(struct json_object *json, const struct view *view, const struct report *report)
{
	struct need need = find_need(view, report);

	if (need.library)
		put_text(json, "unwatched_library", need.library);
	if (need.topic) {
		json = put_object(json, "needs_probes");
		put_text(json, "for", need.topic);
		put_text(json, "detail", need.detail.s);
		put_text(json, "command", need.command);
	}
	release(need);
}

void text_advice(const struct view *view, const struct report *report)
{
	struct need need = report->saved ? report->saved->need : find_need(view, report);

	if (need.topic) {
		fputc('\n', out);
		paragraph(out, 2, "%s To count the calls from now on, run:", safe(need.detail.s));
		fprintf(out, "    %s\n", safe(need.command));
	}
	if (need.library)
		paragraph(out, 4, "  Mapped but not watched: %s", unbroken(safe(need.library)));
	if (!report->saved)
		release(need);
}
