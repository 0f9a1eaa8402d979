// SPDX-License-Identifier: GPL-2.0
/* What a cgroup's path says of the job in it. */
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "collect.h"

#define ID_GROUP	2
#define ID_SIZE		40

struct pattern {
	const char *text;
	regex_t regex;
	bool compiled;
};

/* "job_123", or from Slurm 26.05 on a SLUID such as "sEKNKTV3WPV500". */
static struct pattern slurm_job = {
	.text = "slurmstepd\\.scope/(job_)?([0-9]{1,10}|s[0-9A-Z]{13})(/|$)",
};

/* The kubelet's cgroupfs and systemd drivers. A static pod's UID has no dashes. */
static struct pattern pod = {
	.text = "kubepods([/-]burstable|[/-]besteffort)?[/-]pod([0-9a-f_-]{32,36})(\\.slice|/|$)",
};

static void find_id(struct pattern *pattern, const char *path, char id[ID_SIZE])
{
	regmatch_t match[ID_GROUP + 1];

	if (!pattern->compiled && regcomp(&pattern->regex, pattern->text, REG_EXTENDED))
		need(NULL);
	pattern->compiled = true;
	if (!regexec(&pattern->regex, path, ID_GROUP + 1, match, 0))
		snprintf(id, ID_SIZE, "%.*s", match[ID_GROUP].rm_eo - match[ID_GROUP].rm_so,
			 path + match[ID_GROUP].rm_so);
}

char *cgroup_labels(const struct gpuio_record *cgroup)
{
	char id[24], job[ID_SIZE] = "", uid[ID_SIZE] = "", *underscore;
	const char *path = cgroup->cgroup_path;

	/* Users name the cgroups there, and could pass their I/O off as another's job. */
	if (strncmp(path, "/user.slice/", strlen("/user.slice/"))) {
		find_id(&slurm_job, path, job);
		find_id(&pod, path, uid);
	}
	while ((underscore = strchr(uid, '_')))
		*underscore = '-';
	/* A removed cgroup and its successor can have one path. */
	snprintf(id, sizeof(id), "%" PRIu64, cgroup->cgroup_id);
	return labels("", "cgroup", path, "cgroup_id", id, "slurm_job", job, "pod_uid", uid, NULL);
}
