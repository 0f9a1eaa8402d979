// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/format.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "common/users.h"
#include "slurm.h"

#define SYNTAX	"^\\s*([1-9][0-9]{0,9}([_+][0-9]{1,10})?|s[0-9a-z]{13})" \
		"(\\.([0-9]{1,10}(\\+[0-9]{1,5})?|batch|extern|interactive))?\\s*$"
#define JOB_GROUP	1
#define STEP_GROUP	4

#define SQUEUE	"SLURM_TIME_FORMAT=%%s squeue --noheader --all --states=all --jobs=%s 2>&1 "

#define copy(to, from)	snprintf(to, sizeof(to), "%s", from)

static const char *variable(const char *name)
{
	return getenv(name) ?: "";
}

static void take_environment(struct slurm_job *job)
{
	struct text element = text_of("%s_%s", variable("SLURM_ARRAY_JOB_ID"),
				      variable("SLURM_ARRAY_TASK_ID"));

	if (strcmp(job->typed, variable("SLURM_JOB_ID")) && strcmp(job->typed, element.s) &&
	    strcmp(job->typed, variable("SLURM_JOB_SLUID")))
		return;
	copy(job->number, variable("SLURM_JOB_ID"));
	copy(job->sluid, variable("SLURM_JOB_SLUID"));
	copy(job->user, variable("SLURM_JOB_USER"));
	job->ours = getenv("SLURMD_NODENAME");
}

static void take_group(char to[JOB_ID_SIZE], const char *text, regmatch_t match, int (*fold)(int))
{
	for (regoff_t at = match.rm_so; at < match.rm_eo; at++)
		*to++ = fold(text[at]);
}

bool slurm_parse(const char *text, struct slurm_job *job)
{
	regmatch_t match[STEP_GROUP + 1];
	regex_t syntax;
	bool valid;

	*job = (struct slurm_job){ };
	if (regcomp(&syntax, SYNTAX, REG_EXTENDED | REG_ICASE))
		must(NULL);
	valid = !regexec(&syntax, text, ARRAY_SIZE(match), match, 0);
	regfree(&syntax);
	if (!valid)
		return false;
	take_group(job->typed, text, match[JOB_GROUP], toupper);
	take_group(job->step, text, match[STEP_GROUP], tolower);
	*job->typed = tolower(*job->typed);
	if (*job->typed == 's')
		memcpy(job->sluid, job->typed, JOB_ID_SIZE);
	else if (!strpbrk(job->typed, "_+"))
		memcpy(job->number, job->typed, JOB_ID_SIZE);
	take_environment(job);
	return true;
}

/* The first line of a command's output that begins with @start, or else its first. */
static struct text answer(const char *command, const char *start)
{
	FILE *pipe = popen(command, "re");
	struct text line, best = { };

	if (!pipe)
		return best;
	while (fgets(line.s, sizeof(line.s), pipe)) {
		line.s[strcspn(line.s, "\n")] = '\0';
		if (!*best.s || (*start && !strncmp(line.s, start, strlen(start))))
			best = line;
	}
	pclose(pipe);
	return best;
}

/* The number of an array gives a line for each of its jobs. */
void slurm_ask(struct slurm_job *job, bool for_sluid)
{
	struct text start = text_of("%s ", job->number);
	struct text line = answer(text_of(SQUEUE "--format='%%A %%T %%u %%e %%N'", job->typed).s,
				  start.s);
	char number[JOB_ID_SIZE], end[32];

	if (sscanf(line.s, "%31[0-9] %31s %63s %31s %255s", number, job->state, job->user, end,
		   job->nodes) < 4) {
		copy(job->error, line.s);
		*job->state = '\0';
		return;
	}
	job->end = atoll(end);
	/* An element of an array that waits has no number of its own yet. */
	if (!strcmp(job->state, "PENDING"))
		return;
	copy(job->number, number);
	start = text_of("%s ", number);
	if (for_sluid && !*job->sluid)
		sscanf(answer(text_of(SQUEUE "--Format=JobID,Sluid", job->typed).s, start.s).s,
		       "%*[0-9] %14[s0-9A-Z]", job->sluid);
}

static long linger(void)
{
	return sysfs_number("/sys/module/gpuio_acct/parameters/linger_secs");
}

/* Slurm forgets a job after MinJobAge, but hands numbers out in order. */
static int explain_unknown(const struct slurm_job *job)
{
	unsigned long next;

	if (*job->error && !strcasestr(job->error, "Invalid job id"))
		return complain(STATUS_NOT_FOUND,
				"job %s has no record here, and Slurm could not be asked why: %s",
				job->typed, job->error);
	if (sscanf(answer("scontrol show config 2>&1", "NEXT_JOB_ID").s, "NEXT_JOB_ID = %lu",
		   &next) != 1)
		next = 0;
	if (next && strtoul(job->typed, NULL, 10) >= next)
		return complain(STATUS_NOT_FOUND, "no job %s: Slurm's IDs have only reached %lu",
				job->typed, next - 1);
	if (next && *job->number)
		return complain(STATUS_NOT_FOUND,
				"job %s has expired from Slurm, and nodes keep a record for %ld s",
				job->typed, linger());
	return complain(STATUS_NOT_FOUND, "Slurm knows no job %s: it is mistyped, or long over",
			job->typed);
}

int slurm_explain(const struct slurm_job *job, bool compute_node, bool sees_all)
{
	if (job->ours && !compute_node)
		return complain(STATUS_OTHER,
				"no slurmstepd.scope here; Slurm must use proctrack/cgroup");
	if (job->ours)
		return complain(STATUS_NOT_FOUND,
				"no GPU I/O of job %s was counted here in the last %ld s",
				job->typed, linger());
	if (!*job->state)
		return explain_unknown(job);
	if (!*job->nodes)
		return complain(STATUS_NOT_FOUND, "job %s has not started: it is %s", job->typed,
				job->state);
	if (!compute_node)
		return complain(STATUS_NOT_FOUND,
				"this machine has no cgroups of Slurm's; ask about job %s on %s",
				job->typed, job->nodes);
	if (!sees_all && strcmp(job->user, user_name(geteuid()).s))
		return complain(STATUS_NOT_PERMITTED, "job %s is %s's; " PRIVILEGE, job->typed,
				job->user);
	if (job->end && job->end + linger() < time(NULL))
		return complain(STATUS_NOT_FOUND,
				"job %s has expired: it ended %s ago, and records last for %ld s",
				job->typed, human_time((time(NULL) - job->end) * NS_PER_SEC).s,
				linger());
	return complain(STATUS_NOT_FOUND,
			"job %s is %s on %s, but no GPU I/O of it was counted on this machine",
			job->typed, job->state, job->nodes);
}
