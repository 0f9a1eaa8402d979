// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/cgroups.h"
#include "common/format.h"
#include "discover/containers.h"
#include "report/document.h"
#include "target.h"

#define SPACE " \t\r\n"

/* How well a cgroup answers to a name. Several may fit in part, which is an error. */
enum fit { FIT_NONE, FIT_PART, FIT_EXACT };

struct candidate {
	char *path;
	uint64_t id;
	int score;
};

/**
 * struct census - Every cgroup that we may know of
 * @all: the newest first, and so each before its parent, once it is complete
 * @count: how many
 * @sees_all: the module told of other users' too
 * @name: what is sought
 * @job: the same, of --job
 * @pods: by a pod's UID, its namespace and name
 * @unnamed: the containers or pods whose names we could not read
 */
struct census {
	struct candidate *all;
	size_t count;
	bool sees_all;
	const char *name;
	const struct slurm_job *job;
	struct json_object *pods;
	size_t unnamed;
};

typedef enum fit fit_fn(struct census *census, const char *path, struct identity *it);

static void add_candidate(const char *path, uint64_t id, void *arg)
{
	struct census *census = arg;

	census->all = grown(census->all, census->count, sizeof(*census->all));
	census->all[census->count++] = (struct candidate){ must(strdup(path)), id };
}

static int add_record(struct gpuio_record *record, void *census)
{
	add_candidate(record->cgroup_path, record->cgroup_id, census);
	return 0;
}

/* A cgroup has two paths if its mount is not of our namespace's root. The longer says more. */
static int newest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->id != b->id)
		return a->id < b->id ? 1 : -1;
	return (int)strlen(b->path) - (int)strlen(a->path);
}

static int take_census(struct census *census, struct gpuio *conn, unsigned int want)
{
	int err = gpuio_dump(conn, GPUIO_CGROUP, 0, GPUIO_ACCT_WANT_NO_COUNTERS, add_record,
			     census);
	size_t kept = 0;

	census->sees_all = !err;
	if (err == -EPERM && want)
		err = gpuio_dump(conn, GPUIO_CGROUP, 0, GPUIO_ACCT_WANT_NO_COUNTERS | want,
				 add_record, census);
	cgroups_walk("/", add_candidate, census);
	if (census->count)
		qsort(census->all, census->count, sizeof(*census->all), newest_first);
	for (size_t i = 0; i < census->count; i++) {
		if (kept && census->all[kept - 1].id == census->all[i].id)
			free(census->all[i].path);
		else
			census->all[kept++] = census->all[i];
	}
	census->count = kept;
	return err;
}

static bool bears(const char *path, const struct path_id *id)
{
	return *id->text && !path[id->end];
}

static enum fit fits_whole_job(struct census *census, __attribute__((unused)) const char *path,
			       struct identity *it)
{
	const char *id = is_sluid(it->job.text) ? census->job->sluid : census->job->number;

	return *id && !strcmp(it->job.text, id) ? FIT_EXACT : FIT_NONE;
}

/* A heterogeneous step 0 has the parts 0+0, 0+1 and so on. */
static bool is_in_step(const char *found, const char *wanted)
{
	size_t length = strlen(wanted);

	return !strncmp(found, wanted, length) && (!found[length] || found[length] == '+');
}

static enum fit fits_job(struct census *census, const char *path, struct identity *it)
{
	if (!is_in_step(it->step.text, census->job->step) ||
	    !bears(path, *it->step.text ? &it->step : &it->job))
		return FIT_NONE;
	return fits_whole_job(census, path, it);
}

static enum fit fits_any_sluid(__attribute__((unused)) struct census *census,
			       __attribute__((unused)) const char *path, struct identity *it)
{
	return is_sluid(it->job.text) ? FIT_EXACT : FIT_NONE;
}

/* kubectl shows an ID as containerd://ID, and Docker's API a name as /NAME. */
static enum fit fits_container(struct census *census, const char *path, struct identity *it)
{
	const char *name = basename(census->name);

	if (!bears(path, &it->container) || !*name)
		return FIT_NONE;
	if (!strcmp(name, it->container.text))
		return FIT_EXACT;
	census->unnamed += !container_name(it) && !*it->pod.text;
	/* The containers of different pods may have one name. */
	if (!strcmp(name, it->container_name))
		return *it->pod.text ? FIT_PART : FIT_EXACT;
	return strlen(it->container.text) == 64 &&
	       !strncasecmp(name, it->container.text, strlen(name)) ? FIT_PART : FIT_NONE;
}

/* Only its containers tell a pod's name. */
static void note_pod(struct census *census, struct identity *it)
{
	struct json_object *names;

	if (!*it->pod.text || member(census->pods, it->pod.text) || !container_name(it))
		return;
	names = json_object_new_array();
	json_object_array_add(names, json_object_new_string(it->pod_namespace));
	json_object_array_add(names, json_object_new_string(it->pod_name));
	json_object_object_add(census->pods, it->pod.text, names);
}

static bool name_pod(const struct census *census, struct identity *pod)
{
	struct json_object *names = member(census->pods, pod->pod.text);

	snprintf(pod->pod_namespace, NAME_SIZE, "%s", text_in(entry_at(names, 0)));
	snprintf(pod->pod_name, NAME_SIZE, "%s", text_in(entry_at(names, 1)));
	return names;
}

/* For a cgroup at @path that is the pod's own, or of a container in it that has no name. */
static void find_name_of_pod(struct census *census, struct identity *pod, const char *path)
{
	struct identity it;

	for (size_t i = 0; i < census->count; i++) {
		if (strncmp(census->all[i].path, path, pod->pod.end))
			continue;
		identity_of_path(census->all[i].path, &it);
		note_pod(census, &it);
	}
	name_pod(census, pod);
}

static enum fit fits_pod(struct census *census, const char *path, struct identity *it)
{
	const char *name = census->name;
	size_t length;

	note_pod(census, it);
	if (!bears(path, &it->pod))
		return FIT_NONE;
	if (!strcasecmp(name, it->pod.text))
		return FIT_EXACT;
	if (!name_pod(census, it)) {
		census->unnamed++;
		return FIT_NONE;
	}
	if (!strcmp(name, it->pod_name))
		return FIT_PART;
	length = strlen(it->pod_namespace);
	return !strncmp(name, it->pod_namespace, length) && name[length] == '/' &&
	       !strcmp(name + length + 1, it->pod_name) ? FIT_EXACT : FIT_NONE;
}

/* As for systemctl, a name without a type is a service's. */
static enum fit fits_unit(struct census *census, const char *path,
			  __attribute__((unused)) struct identity *it)
{
	const char *unit = basename(path);
	size_t length = strlen(census->name);

	if (!strchr(unit, '.') || strncmp(unit, census->name, length))
		return FIT_NONE;
	return !unit[length] || !strcmp(unit + length, ".service") ? FIT_PART : FIT_NONE;
}

/* Returns the newest of the best, or NULL. What users have named yields to what root has. */
static const struct candidate *judge(struct census *census, fit_fn *fits)
{
	const struct candidate *best = NULL;
	struct identity it;

	for (struct candidate *at = census->all; at < census->all + census->count; at++) {
		identity_of_path(at->path, &it);
		at->score = 2 * fits(census, at->path, &it);
		at->score += at->score && it.slice_user <= 0;
		if (at->score > (best ? best->score : 0))
			best = at;
	}
	return best;
}

static int adopt(struct target *target, struct census *census, const struct candidate *best)
{
	target->path = must(strdup(best->path));
	target->ids = must(calloc(census->count, sizeof(*target->ids)));
	identity_of_path(best->path, &target->identity);
	if (!container_name(&target->identity) && *target->identity.pod.text)
		find_name_of_pod(census, &target->identity, best->path);

	for (const struct candidate *at = census->all; at < census->all + census->count; at++) {
		bool as_good = at->score == best->score;

		/* Several slurmds on one host each have a part of a job. */
		if (!strcmp(at->path, best->path) || (as_good && census->job))
			target->ids[target->count++] = at->id;
		else if (as_good && best->score / 2 == FIT_PART)
			return complain(STATUS_USAGE, "'%s' fits several cgroups, as %s and %s",
					census->name, best->path, at->path);
	}
	return STATUS_FINE;
}

static int lacks_v2(int status)
{
	return complain(status,
			"this machine has cgroup v1, so --job, --container, --pod and -C %s",
			"are unavailable; use -p PID --children, or -- COMMAND");
}

static bool has_slurm_scope(const struct census *census)
{
	for (size_t i = 0; i < census->count; i++)
		if (strstr(census->all[i].path, "slurmstepd.scope"))
			return true;
	return false;
}

static int find_job(struct target *target, struct census *census)
{
	struct slurm_job *job = &target->job;
	const struct candidate *best;

	slurm_parse(census->name, job);
	census->job = job;
	if (!judge(census, fits_whole_job)) {
		if (cgroups_are_v1())
			return lacks_v2(STATUS_OTHER);
		if (!job->ours)
			slurm_ask(job, judge(census, fits_any_sluid));
		if (!judge(census, fits_whole_job))
			return slurm_explain(job, has_slurm_scope(census), census->sees_all);
	}
	best = judge(census, fits_job);
	if (!best)
		return complain(STATUS_NOT_FOUND,
				"job %s is here, but its step %s neither runs nor has a record",
				job->typed, job->step);
	return adopt(target, census, best);
}

static int find_by_name(struct target *target, struct census *census, enum naming naming)
{
	static fit_fn *const fits[] = {
		[BY_CGROUP] = fits_unit, [BY_CONTAINER] = fits_container, [BY_POD] = fits_pod,
	};
	const struct candidate *best = judge(census, fits[naming]);

	if (best)
		return adopt(target, census, best);
	if (cgroups_are_v1())
		return lacks_v2(naming == BY_CGROUP ? STATUS_NOT_FOUND : STATUS_OTHER);
	if (naming == BY_CGROUP)
		return complain(STATUS_NOT_FOUND,
				"no cgroup '%s'; give a unit, or a path as in /proc/PID/cgroup",
				census->name);
	return complain(STATUS_NOT_FOUND, "no %s '%s' runs here or has lately done GPU I/O%s",
			naming == BY_POD ? "pod" : "container", census->name,
			census->unnamed ? "; the names of some cannot be read, so try its ID" : "");
}

int target_find(struct target *target, struct gpuio *conn, enum naming naming, const char *typed)
{
	char *name = strdupa(typed + strspn(typed, SPACE));
	struct census census = { .name = name, .pods = json_object_new_object() };
	int status = take_census(&census, conn,
				 naming == BY_CGROUP ? 0 : GPUIO_ACCT_WANT_CGROUP_USER);

	for (size_t length = strlen(name); length && strchr(SPACE, name[length - 1]);)
		name[--length] = '\0';
	if (!status && naming == BY_JOB)
		status = find_job(target, &census);
	else if (!status)
		status = find_by_name(target, &census, naming);
	for (size_t i = 0; i < census.count; i++)
		free(census.all[i].path);
	free(census.all);
	json_object_put(census.pods);
	return status;
}

void target_free(struct target *target)
{
	free(target->path);
	free(target->ids);
}
