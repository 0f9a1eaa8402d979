/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of the diagnosis: what each looks at, what it finds, and what to change. */
#ifndef GPUIO_RULES_H
#define GPUIO_RULES_H

#include "machine.h"
#include "obstacle.h"
#include "reason.h"
#include "surroundings.h"

/* I/O falls back only if every fastpath that its library could take is blocked. */
enum fastpath {
	BY_NVFS = 1 << 0,
	BY_P2PDMA = 1 << 1,
	/* cuFile's own, in user space, for WekaFS and GPFS. */
	BY_RDMA = 1 << 2,
	BY_AIS = 1 << 3,
	/* Direct I/O into peer-to-peer memory, with no library. */
	BY_KERNEL = 1 << 4,

	BY_CUFILE = BY_NVFS | BY_P2PDMA | BY_RDMA,
	BY_PEER_MEMORY = BY_P2PDMA | BY_AIS | BY_KERNEL,
	BY_ANY = BY_CUFILE | BY_AIS | BY_KERNEL,
};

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
};

/**
 * struct evidence - What a rule may look at. Text is never NULL, and is "" if it is not known.
 * @machine: as it is now
 * @gpu: with no address if it is not known
 * @job: as much as is known
 * @row: as in &struct symptom
 * @file: likewise, completed from @row and the mount table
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
	bool last_resort;
	const char *log;
};

/* Each is in the order in which the libraries look. */
extern const struct rule job_rules[], storage_rules[], driver_rules[], call_rules[];

/* A sentence for free() if @holds, and otherwise NULL. Its text needs no escaping. */
#define finding(holds, ...)	((holds) ? formatted(__VA_ARGS__) : NULL)

/* Whether the file's filesystem is one of @types, which commas separate. */
static inline bool is_on(const struct evidence *is, const char *types)
{
	return *is->file.filesystem && has_option(types, is->file.filesystem);
}

/* Whether the module recorded this reason for a fallback, at the time of the I/O. */
static inline bool module_saw(const struct evidence *is, int reason)
{
	return is->row && is->row->reason == reason;
}

/* Whether it looked for this reason and went on to a later one. */
static inline bool module_ruled_out(const struct evidence *is, int reason)
{
	return is->row && is->row->reason != GPUIO_NONE &&
	       reason_rank(is->row->reason) > reason_rank(reason);
}

/* Whether the job asks cuFile for P2PDMA. It is unset if its settings could not be read. */
enum setting wants_p2pdma(const struct surroundings *job);

/* The name of the job's cufile.json, for a finding. */
const char *config_of(const struct surroundings *job);

#endif
