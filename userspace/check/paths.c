// SPDX-License-Identifier: GPL-2.0
/* --check PATH... */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "common/layout.h"
#include "diagnosis.h"
#include "lib/gpu_name.h"
#include "machine.h"
#include "render/why.h"
#include "samples.h"
#include "surroundings.h"

/* @name is the address unless the module has numbered it. */
struct chosen_gpu {
	int number;
	char pci[24];
	char name[24];
};

struct survey {
	const struct attach_options *options;
	struct surroundings *job;
	struct chosen_gpu gpus[MAX_GPUS];
	size_t gpu_count;
	struct json_object *paths;
};

static bool blocks(const struct obstacle *obstacles)
{
	return obstacles && obstacles->basis != POSSIBLE;
}

/* GPUs that fare alike share a paragraph. */
static void print_gpus(const struct survey *survey, struct json_object *gpus)
{
	bool printed[MAX_GPUS] = { };

	for (size_t i = 0; i < survey->gpu_count; i++) {
		struct json_object *gpu = entry_at(gpus, i), *found = member(gpu, "diagnosis");
		char names[MAX_GPUS * (sizeof(survey->gpus->name) + 2)], *end = names;

		if (printed[i])
			continue;
		for (size_t j = i; j < survey->gpu_count; j++) {
			if (!json_object_equal(found, member(entry_at(gpus, j), "diagnosis")))
				continue;
			printed[j] = true;
			end += sprintf(end, "%s%s", j > i ? ", " : "", survey->gpus[j].name);
		}
		paragraph(out, 4, "  %s: %s", names, !get_flag(gpu, "fastpath") ? "no fastpath" :
			  length_of(found) ? "nothing surely stands in the way" :
			  "nothing stands in the way");
		for_each(finding, found)
			text_finding(finding, 4);
	}
}

static void put_gpus(struct json_object *gpus, const struct survey *survey, struct obstacle **found)
{
	for (size_t i = 0; i < survey->gpu_count; i++) {
		struct json_object *gpu = push_object(gpus), *diagnosis;
		const struct chosen_gpu *chosen = &survey->gpus[i];

		put_text(gpu, "name", strcmp(chosen->name, chosen->pci) ? chosen->name : NULL);
		put_text(gpu, "pci", chosen->pci);
		put_flag(gpu, "fastpath", !blocks(found[i]));
		diagnosis = put_array(gpu, "diagnosis");
		for (const struct obstacle *each = found[i]; each; each = each->next)
			obstacle_json(push_object(diagnosis), each);
	}
}

static void print_verdict(const struct survey *survey, const struct gpuio_file *file, size_t fit)
{
	const char *device = stack_of(file->device)->name;

	fprintf(out, "%s: ", safe(file->path));
	if (!survey->gpu_count)
		fputs("cannot take the fastpath: this machine has no GPU\n", out);
	else if (fit && fit < survey->gpu_count)
		fprintf(out, "can take the fastpath to only %zu of %zu GPUs\n", fit,
			survey->gpu_count);
	else
		fprintf(out, "%s take the fastpath\n", fit ? "can" : "cannot");
	if (file->mount)
		fprintf(out, "  %s%s%s, mounted on %s\n", escaped(file->filesystem).s,
			*device ? " on " : "", device, safe(file->mount));
}

static int judge(const struct survey *survey, const struct sample *sample)
{
	const struct gpuio_file *file = &sample->file;
	struct symptom symptom = { survey->job, file, .inode_flags = sample->inode_flags };
	struct json_object *path = push_object(survey->paths);
	struct obstacle *found[MAX_GPUS];
	size_t fit = 0;

	for (size_t i = 0; i < survey->gpu_count; i++) {
		symptom.pci = survey->gpus[i].pci;
		found[i] = diagnose(&symptom);
		fit += !blocks(found[i]);
	}
	put_text(path, "path", file->path);
	put_flag(path, "fastpath", fit && fit == survey->gpu_count);
	put_text(path, "mount", file->mount);
	put_text(path, "filesystem", file->filesystem);
	put_text(path, "device", stack_of(file->device)->name);
	put_gpus(put_array(path, "gpus"), survey, found);
	if (!survey->options->json) {
		print_verdict(survey, file, fit);
		print_gpus(survey, member(path, "gpus"));
	}
	for (size_t i = 0; i < survey->gpu_count; i++)
		obstacles_free(found[i]);
	return fit && fit == survey->gpu_count ? STATUS_FINE : STATUS_CHECK_FAILED;
}

static int check_path(const struct survey *survey, const char *path)
{
	struct samples samples;
	int err = samples_take(&samples, &survey->job->view, path);
	int status = STATUS_FINE;

	if (err == -ENODATA)
		status = complain(STATUS_OTHER, "%s: its mount is not in the mount table", path);
	else if (err)
		status = complain(err == -EACCES ? STATUS_NOT_PERMITTED : STATUS_OTHER, "%s: %s",
				  path, strerror(-err));
	for (size_t i = 0; !err && i < samples.count; i++)
		status = judge(survey, &samples.all[i]) ?: status;
	samples_free(&samples);
	return status;
}

static int name_gpu(struct gpuio_record *record, void *arg)
{
	struct survey *survey = arg;

	for (struct chosen_gpu *gpu = survey->gpus; gpu < survey->gpus + survey->gpu_count; gpu++) {
		if (record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT &&
		    !strcmp(gpu->pci, record->pci)) {
			gpu->number = record->gpu;
			snprintf(gpu->name, sizeof(gpu->name), "gpu%d", record->gpu);
		}
	}
	return 0;
}

static int mark_gpu(const struct survey *survey, const char *wanted, bool *chosen)
{
	struct gpuio_gpu_name name;
	size_t found = 0;

	if (!gpuio_gpu_name_parse(wanted, &name))
		return complain(STATUS_USAGE, "%s: not a GPU's number, PCI address or UUID",
				wanted);
	for (size_t i = 0; i < survey->gpu_count; i++) {
		if (gpuio_gpu_name_fits(&name, survey->gpus[i].number, survey->gpus[i].pci)) {
			chosen[i] = true;
			found++;
		}
	}
	if (found > 1)
		return complain(STATUS_USAGE, "%s: begins the UUIDs of several GPUs", wanted);
	return found ? STATUS_FINE : complain(STATUS_NOT_FOUND, "%s: no such GPU", wanted);
}

/* Only the module gives numbers, but it gives them by address, as they are here. */
static int choose_gpus(struct survey *survey, const char *wanted)
{
	const struct machine *machine = machine_get();
	bool chosen[ARRAY_SIZE(survey->gpus)] = { };
	struct gpuio *conn = NULL;
	int status = STATUS_FINE;
	size_t kept = 0;
	char *list;

	for (; survey->gpu_count < machine->gpu_count; survey->gpu_count++) {
		struct chosen_gpu *gpu = &survey->gpus[survey->gpu_count];

		gpu->number = survey->gpu_count;
		memcpy(gpu->pci, machine->gpus[gpu->number].pci, sizeof(gpu->pci));
		memcpy(gpu->name, gpu->pci, sizeof(gpu->name));
	}
	if (!gpuio_open(&conn))
		gpuio_dump(conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS, name_gpu, survey);
	gpuio_close(conn);
	if (!wanted)
		return STATUS_FINE;
	list = strdupa(wanted);
	while (list && !status)
		status = mark_gpu(survey, strsep(&list, ","), chosen);
	for (size_t i = 0; i < survey->gpu_count; i++)
		if (chosen[i])
			survey->gpus[kept++] = survey->gpus[i];
	survey->gpu_count = kept;
	return status;
}

static int look_at(struct survey *survey, pid_t pid)
{
	int err = surroundings_of(pid, &survey->job);
	struct text subject = pid ? text_of("PID %d", pid) : text_of("this process");

	if (err == -ETIMEDOUT)
		return complain(STATUS_OTHER, "%s: its configuration or its log did not answer",
				subject.s);
	if (err == -ESRCH)
		return complain(STATUS_NOT_FOUND, "%s: no such process", subject.s);
	if (err)
		return complain(STATUS_NOT_PERMITTED, "%s: only its user or root may look into it",
				subject.s);
	return STATUS_FINE;
}

int check_paths(const struct attach_options *options, char **paths, pid_t pid, const char *gpu)
{
	struct json_object *report = report_new();
	struct survey survey = { .options = options, .paths = put_array(report, "paths") };
	int status = choose_gpus(&survey, gpu) ?: look_at(&survey, pid);
	bool began = !status;

	for (; began && *paths; paths++) {
		int result = check_path(&survey, *paths);

		status = result > status ? result : status;
	}
	put_flag(report, "fastpath", !status);
	report_end(report, options->json && began);
	surroundings_free(survey.job);
	return status;
}
