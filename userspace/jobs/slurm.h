/* SPDX-License-Identifier: GPL-2.0 */
/* A Slurm job's names, and what Slurm knows of one that has no cgroup here. */
#ifndef JOBS_SLURM_H
#define JOBS_SLURM_H

#include <stdbool.h>
#include <time.h>

#define JOB_ID_SIZE 32

/**
 * struct slurm_job - A job or step. What is not known is "" or 0.
 * @typed: as it was given, without the step
 * @number: its own, also within an array
 * @sluid: from Slurm 26.05 on
 * @step: or "" for all
 * @user: its owner's name
 * @ours: we run in it on one of its nodes, or in its epilog
 * @state: from squeue, as in "COMPLETED"
 * @nodes: likewise
 * @end: likewise
 * @error: what squeue said instead
 */
struct slurm_job {
	char typed[JOB_ID_SIZE];
	char number[JOB_ID_SIZE];
	char sluid[JOB_ID_SIZE];
	char step[JOB_ID_SIZE];
	char user[64];
	bool ours;
	char state[32];
	char nodes[256];
	time_t end;
	char error[256];
};

/* Read 123, 123_4, 123+1 or a SLUID, with any ".STEP". Our environment adds what it knows. */
bool slurm_parse(const char *text, struct slurm_job *job);

/* Ask squeue. Only newer ones know a SLUID. */
void slurm_ask(struct slurm_job *job, bool for_sluid);

/* Say why a job has no record here. Returns an exit status. */
int slurm_explain(const struct slurm_job *job, bool compute_node, bool sees_all);

#endif
