/* SPDX-License-Identifier: GPL-2.0 */
/* Why I/O did not take the fastpath, or would not, and what to change. */
#ifndef GPUIO_DIAGNOSIS_H
#define GPUIO_DIAGNOSIS_H

#include <gpuio.h>

/* What could be learned of a job's environment, configuration, mounts, devices and log. */
struct surroundings;

/**
 * surroundings_examine() - Look where a job looks, as far as that is still possible
 * @earlier: the result of an earlier look at the same process, or NULL. What can no longer
 *           be seen is kept from it.
 * @process: a record with a setup, whose pid, start_time and uid are the job's. It need not
 *           run any more, and the record need not outlive the call.
 *
 * It never hangs, and holds nothing of the job's open afterwards.
 *
 * Return: @earlier brought up to date, or a new one; for surroundings_free().
 */
struct surroundings *surroundings_examine(struct surroundings *earlier,
					  const struct gpuio_record *process);
void surroundings_free(struct surroundings *surroundings);

/**
 * struct symptom - Something to be explained
 * @job: NULL in a report on many, such as the system, where only the machine can be judged
 * @file: NULL if it is not known; a file with the flag REST or HIDDEN has no names
 * @row: a route of the fallback, with its reason, errno, direction, device and filesystem; or
 *       a route of the fastpath that has errors; or, if its event is set, a refusal: then
 *       its error is the library's code. NULL asks what would stand in the way.
 * @pci: the GPU's address, or ""
 * @inode_flags: the file's, as from FS_IOC_GETFLAGS, if they are known
 * @file_was_fast: other I/O between this file and this GPU took the fastpath
 */
struct symptom {
	const struct surroundings *job;
	const struct gpuio_file *file;
	const struct gpuio_row *row;
	const char *pci;
	unsigned int inode_flags;
	bool file_was_fast;
};

enum basis {
	/* It was read or observed. */
	SEEN,
	/* It follows from what was seen, and from what the vendor or the kernel says. */
	INFERRED,
	/* It stands in the way on some machines only. */
	POSSIBLE,
};

/* In JSON. */
extern const char *const basis_names[POSSIBLE + 1];

/**
 * struct obstacle - One finding. All text is safe to print.
 * @next: the next weaker one
 * @name: the rule's, as in "ext4-data-mode"; static, and stable as a key
 * @reason: the GPUIO_ACCT_REASON_* that it is a case of; never UNDETERMINED
 * @basis: how sure it is
 * @finding: a sentence that names what is wrong. The same cause always gives the same text,
 *           whichever of a mount's files shows it, so that reports can add causes up.
 * @remedy: what to change; static
 * @log: the path of the library's log, or NULL
 * @quote: a few of the job's lines from it that bear on this, each ending in a newline; or NULL
 */
struct obstacle {
	struct obstacle *next;
	const char *name;
	int reason;
	enum basis basis;
	char *finding;
	const char *remedy;
	char *log;
	char *quote;
};

/*
 * All that stands in the way, with the deciding one first; NULL if nothing is found, or if the
 * row's reason says all, as a host buffer does. It is cheap enough to ask for each of 1000 files.
 */
struct obstacle *diagnose(const struct symptom *symptom);
void obstacles_free(struct obstacle *obstacles);

/* The forms that reports and --check share. The first writes to @out, at this column. */
void obstacle_print(const struct obstacle *obstacle, int indent);
struct json_object;
/* Adds "name", "reason", "basis", "finding", "remedy", "log", "log_lines". */
void obstacle_json(struct json_object *object, const struct obstacle *obstacle);

bool is_unaligned(int reason);

/* A library's error code in words: "CU_FILE_HANDLE_NOT_REGISTERED: ...". Never NULL. */
const char *library_code_text(int api, int code);

#endif /* GPUIO_DIAGNOSIS_H */
