/* SPDX-License-Identifier: GPL-2.0 */
/* What a live report looks up on its machine, and a saved one must bring along. */
#ifndef GETSTATS_SAVED_H
#define GETSTATS_SAVED_H

#include "common/format.h"
#include "derive.h"

/**
 * struct place - Some storage, as it was named where the report was made
 * @next: the next or NULL
 * @device: its number there
 * @gpu: the one that @relation is to
 * @relation: on PCIe
 * @name: as from gpuio_storage_name()
 * @mount: its mount point, or ""
 */
struct place {
	struct place *next;
	uint32_t device;
	int gpu;
	enum gpuio_relation relation;
	const char *name;
	const char *mount;
};

/**
 * struct remedy - The advice on a reason in a report of the first release, which had no causes
 * @next: the next or NULL
 * @reason: for the fallback
 * @text: escaped
 */
struct remedy {
	struct remedy *next;
	int reason;
	const char *text;
};

/**
 * struct need - Why a report needs probes in the library. Text is any bytes.
 * @topic: "calls", "gpu" or "rdma"; or NULL if it needs none
 * @detail: the same in a sentence
 * @command: for a shell
 * @library: the file that has no probes, or NULL
 */
struct need {
	const char *topic;
	struct text detail;
	char *command;
	char *library;
};

/**
 * struct saved - Belongs to a report that was read from a file, and to its parts
 * @user: the name of the task's user, escaped; or the number
 * @library: "cuFile" or "hipFile"
 * @places: a list
 * @remedies: a list
 * @gpus: each GPU's part, or NULL if they were not saved
 * @gpu_count: how many
 * @members: the processes or threads; &view.member_count says how many
 * @unsaved_files: how many more files fared badly than the inquiry has
 * @need: for probes
 * @older: it is of version 0.2.0 or before
 */
struct saved {
	const char *user;
	const char *library;
	struct place *places;
	struct remedy *remedies;
	struct report *gpus;
	size_t gpu_count;
	struct report *members;
	uint64_t unsaved_files;
	struct need need;
	bool older;
};

/* @gpu may be GPUIO_ANY. Storage that the report does not name is "unknown". */
const struct place *saved_place(const struct saved *saved, uint32_t device, int gpu);

/* Or NULL, also for a live report. */
const char *saved_remedy(const struct report *report, int reason);

#endif
