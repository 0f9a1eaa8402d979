// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "belonging.h"
#include "common/cgroups.h"
#include "common/json.h"
#include "common/process.h"
#include "common/users.h"
#include "discover/containers.h"

/* A list has many processes in few cgroups. A runtime may name a container a little late. */
#define CACHE_SIZE	256
#define NAME_RETRY	(2 * NS_PER_SEC)

/* The module knows the paths of cgroups with GPU I/O, also after their removal. */
static void look_up(const struct view *view, const struct gpuio_record *record, struct identity *it)
{
	struct gpuio_record *cgroup = NULL;
	const char *known = record->cgroup_path;
	char path[PATH_MAX] = "";

	if (!*known && !gpuio_get(view->conn, GPUIO_CGROUP_OWN, record->cgroup_id,
				  GPUIO_ACCT_WANT_NO_COUNTERS | GPUIO_ACCT_WANT_CGROUP_USER,
				  &cgroup))
		known = cgroup->cgroup_path;
	if (!*known && record->pid && proc_is_ours())
		cgroup_of_process(view->options->mode == MODE_LAUNCH ? getpid() : record->pid,
				  path);
	identity_of_path(*known ? known : path, it);
	gpuio_record_free(cgroup);
}

static const struct identity *identity_of(const struct view *view,
					  const struct gpuio_record *record)
{
	static struct entry {
		uint64_t cgroup_id;
		uint64_t retry;
		struct identity identity;
	} cache[CACHE_SIZE];
	struct entry *entry = &cache[record->cgroup_id % CACHE_SIZE];

	if (view->target.path)
		return &view->target.identity;
	if (!entry->retry || entry->cgroup_id != record->cgroup_id) {
		look_up(view, record, &entry->identity);
		entry->cgroup_id = record->cgroup_id;
		entry->retry = 1;
	}
	if (entry->retry <= now())
		entry->retry = container_name(&entry->identity) ? NEVER : now() + NAME_RETRY;
	return &entry->identity;
}

/* Returns whether there is one. With cgroup v1, only the environment tells of a launch's. */
static bool job_of(const struct view *view, const struct gpuio_record *record,
		   struct slurm_job *job)
{
	const struct identity *it = identity_of(view, record);
	const char *id = it->job.text;

	if (!*id && view->options->mode == MODE_LAUNCH && getenv("SLURMD_NODENAME"))
		id = getenv("SLURM_JOB_ID") ?: "";
	if (view->options->naming == BY_JOB)
		*job = view->target.job;
	else if (!*id || !slurm_parse(id, job))
		return false;
	snprintf(job->step, sizeof(job->step), "%.16s", it->step.text);
	if (!*job->user && !record->pid && record->uid)
		snprintf(job->user, sizeof(job->user), "%.63s", user_name(record->uid).s);
	return true;
}

static const char *job_id(const struct slurm_job *job)
{
	return *job->number ? job->number : job->sluid;
}

static struct text node_name(void)
{
	struct text host = { };

	gethostname(host.s, sizeof(host.s) - 1);
	return text_of("%s", getenv("SLURMD_NODENAME") ?: host.s);
}

void put_belonging(struct json_object *json, const struct view *view, const struct tally *tally)
{
	const struct identity *it;
	struct json_object *part;
	struct slurm_job job;

	if (tally->scope == GPUIO_SYSTEM || tally->scope == GPUIO_GPU)
		return;
	it = identity_of(view, tally->record);
	if (job_of(view, tally->record, &job)) {
		part = put_object(json, "job");
		put_text(part, "id", job_id(&job));
		put_text(part, "sluid", job.sluid);
		put_text(part, "step", job.step);
		put_text(part, "user", job.user);
		put_text(part, "node", node_name().s);
	}
	if (*it->container.text) {
		part = put_object(json, "container");
		put_text(part, "id", it->container.text);
		put_text(part, "name", it->container_name);
		put_text(part, "runtime", it->runtime);
	}
	if (*it->pod.text) {
		part = put_object(json, "pod");
		put_text(part, "uid", it->pod.text);
		put_text(part, "namespace", it->pod_namespace);
		put_text(part, "name", it->pod_name);
	}
}
