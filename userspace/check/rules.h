/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of the diagnosis: what each looks at, what it finds, and what to change. */
#ifndef GPUIO_RULES_H
#define GPUIO_RULES_H

#include <string.h>

#include "filesystems.h"
#include "machine.h"
#include "obstacle.h"
#include "reason.h"
#include "surroundings.h"

/* Where the choice is made. I/O that got past a stage clears it of blame. */
enum stage {
	/* By the library, for all files. */
	STAGE_PROGRAM,
	/* By the library, for this file. */
	STAGE_FILE,
	/* By the kernel, a driver or the hardware. */
	STAGE_DRIVER,
	/* By the library, for one call. */
	STAGE_CALL,
	/* No choice: the rule says why something failed. */
	STAGE_FAILURE,
};

/**
 * struct evidence - What a rule may look at. Text is never NULL, and is "" if it is not known.
 * @machine: as it is now
 * @gpu: with no address if it is not known
 * @job: as much as is known
 * @row: as in &struct symptom
 * @file: likewise, completed from @row and the mount table
 * @filesystem: its type
 * @inode_flags: as in &struct symptom
 * @stack: the devices under the file
 * @fastpaths: those that the library could take
 * @nvidia_fs: it was loaded when the job ran
 */
struct evidence {
	const struct machine *machine;
	const struct gpu_facts *gpu;
	const struct surroundings *job;
	const struct gpuio_row *row;
	struct gpuio_file file;
	const struct filesystem *filesystem;
	unsigned int inode_flags;
	const struct stack *stack;
	unsigned int fastpaths;
	bool nvidia_fs;
};

/**
 * struct rule - A condition that keeps I/O from the fastpath
 * @name: as in &struct obstacle; NULL ends a table
 * @find: returns the finding, from finding(), or NULL if the condition does not hold
 * @blocks: enum fastpath
 * @stage: where
 * @reason: as in &struct obstacle
 * @basis: likewise
 * @remedy: likewise
 * @refuses: the library then fails a call instead of falling back
 * @beyond_drivers: no driver makes up for it, so it decides before any that is missing
 * @last_resort: it is asked only if no other rule explains the I/O
 * @log: what the library's log says of it: phrases, which "|" separates
 */
struct rule {
	const char *name;
	char *(*find)(const struct evidence *is);
	unsigned int blocks;
	enum stage stage;
	int reason;
	enum basis basis;
	const char *remedy;
	bool refuses;
	bool beyond_drivers;
	bool last_resort;
	const char *log;
};

/* Each is in the order in which the libraries look. */
extern const struct rule job_rules[], storage_rules[], driver_rules[], call_rules[];
extern const struct rule failure_rules[];
/* All of them, up to a NULL. */
extern const struct rule *const rule_tables[];

#define NO_IOMMU	"Boot with intel_iommu=off or amd_iommu=off, or try iommu=pt."

/* A sentence for free() if @holds, and otherwise NULL. Its text needs no escaping. */
#define finding(holds, ...)	((holds) ? formatted(__VA_ARGS__) : NULL)

/* Whether the file's filesystem is one of @types, which commas separate. */
static inline bool is_on(const struct evidence *is, const char *types)
{
	return has_option(types, is->file.filesystem);
}

/* For a finding: the mount, or else the device. */
static inline const char *where(const struct evidence *is)
{
	return *is->file.mount ? is->file.mount : *is->stack->name ? is->stack->name : "The mount";
}

/* The name of one of the filesystem's own keys in cufile.json. */
static inline struct text filesystem_key(const struct evidence *is, const char *name)
{
	return text_of("%s.%s", is->filesystem->section, name);
}

static inline bool log_has(const struct evidence *is, const char *phrase)
{
	return strstr(noted(is->job->notes, "log") ?: "", phrase);
}

static inline bool failed_with(const struct evidence *is, int error)
{
	return is->row->error == error;
}

/* Whether the module recorded this reason for a fallback, at the time of the I/O. */
static inline bool module_saw(const struct evidence *is, int reason)
{
	return is->row && is->row->reason == reason;
}

/* Whether it looked for this reason and went on to a later one. */
static inline bool module_ruled_out(const struct evidence *is, int reason)
{
	return is->row && is->row->path == GPUIO_ACCT_PATH_FALLBACK &&
	       reason_rank(is->row->reason) > reason_rank(reason);
}

/* Whether the job asks cuFile for P2PDMA. It is unset if its settings could not be read. */
enum setting wants_p2pdma(const struct surroundings *job);

/* The name of the job's cufile.json, for a finding. */
const char *config_of(const struct surroundings *job);

#endif
