// SPDX-License-Identifier: GPL-2.0
/* A list asks this of each cgroup, and regexec() would take most of its time. */
#include <string.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "identity.h"

#define DIGITS		"0123456789"
#define HEX		DIGITS "abcdef"
#define LOWER		"abcdefghijklmnopqrstuvwxyz"
#define UPPER		"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME		DIGITS LOWER UPPER "._-"
#define CONTAINER_ID	HEX, 64, 64, ".scope"
#define SLUID_LENGTH	14

/**
 * struct pattern - An ID with which the name of a cgroup ends
 * @starts: what to search a path for; each of @before begins with one
 * @before: one of these
 * @characters: of the ID
 * @least: of them
 * @most: of them
 * @after: may follow it
 * @runtime: that names a container so
 */
struct pattern {
	const char *starts[3];
	const char *before[7];
	const char *characters;
	size_t least;
	size_t most;
	const char *after;
	const char *runtime;
};

/* A build for several slurmds on one host, such as Debian's, puts "NODE_" before the scope. */
static const struct pattern job = {
	{ "slurmstepd.scope/" }, { "slurmstepd.scope/job_", "slurmstepd.scope/" },
	DIGITS UPPER "s", 1, SLUID_LENGTH, ""
};

static const struct pattern step = { { }, { "/step_" }, DIGITS LOWER "+", 1, 16, "" };

/* The kubelet's cgroupfs and systemd drivers. A static pod's UID has no dashes. */
static const struct pattern pod = {
	{ "kubepods" },
	{ "kubepods/pod", "kubepods/burstable/pod", "kubepods/besteffort/pod",
	  "kubepods-pod", "kubepods-burstable-pod", "kubepods-besteffort-pod" },
	HEX "_-", 32, 36, ".slice"
};

static const struct pattern containers[] = {
	{ { "/libpod-" }, { "/libpod-", "/libpod-payload-" }, CONTAINER_ID, "podman" },
	{ { "/docker" }, { "/docker-", "/docker/" }, CONTAINER_ID, "docker" },
	{ { "cri-containerd", "nerdctl" },
	  { "cri-containerd-", "cri-containerd:", "nerdctl-", "nerdctl:" }, CONTAINER_ID,
	  "containerd" },
	{ { "/crio-" }, { "/crio-" }, CONTAINER_ID, "cri-o" },
};

static const struct pattern any_pod = { { "/pod" }, { "/pod" }, HEX "-", 32, 36, "" };
static const struct pattern in_pod = { { }, { "/" }, CONTAINER_ID };

/* containerd's own default is /NAMESPACE/ID, where the ID is any name. */
static const struct pattern task = { { }, { "/" }, NAME, 1, 76, "" };

static const char *past(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

static bool id_at(const struct pattern *pattern, const char *path, size_t at, struct path_id *id)
{
	for (const char *const *before = pattern->before; *before; before++) {
		const char *text = past(path + at, *before), *end;
		size_t length = text ? strspn(text, pattern->characters) : 0;

		if (length < pattern->least || length > pattern->most)
			continue;
		end = past(text + length, pattern->after) ?: text + length;
		/* Without systemd, containerd joins a slice's name to its own by colons. */
		if (*end && *end != '/' && *end != ':')
			continue;
		*(char *)mempcpy(id->text, text, length) = '\0';
		id->end = end - path;
		return true;
	}
	return false;
}

/* The outermost counts, since whoever runs in there may name what is below. */
static bool find_id(const struct pattern *pattern, const char *path, struct path_id *id)
{
	*id = (struct path_id){ };
	for (const char *const *start = pattern->starts; *start; start++) {
		const char *at = strstr(path, *start);
		struct path_id found;

		while (at && !id_at(pattern, path, at - path, &found))
			at = strstr(at + 1, *start);
		if (at && (!id->end || found.end < id->end))
			*id = found;
	}
	return id->end;
}

static const char *find_container(const char *path, struct path_id *id)
{
	struct path_id outer;

	for (size_t i = 0; i < ARRAY_SIZE(containers); i++)
		if (find_id(&containers[i], path, id))
			return containers[i].runtime;
	if (find_id(&any_pod, path, &outer) && id_at(&in_pod, path, outer.end, id))
		return "";
	/* A slice is systemd's, which saves a system call for most cgroups. */
	if (id_at(&task, path, 0, &outer) && path[outer.end] && !strstr(outer.text, ".slice") &&
	    sysfs_exists(CONTAINERD_TASKS "/%s", outer.text) && id_at(&task, path, outer.end, id))
		return "containerd";
	return "";
}

static void find_job(const char *path, struct identity *identity)
{
	struct path_id id;
	size_t length;

	if (!find_id(&job, path, &id))
		return;
	length = strlen(id.text);
	if (is_sluid(id.text) ? length < SLUID_LENGTH || strchr(id.text + 1, 's') :
				length > 10 || strspn(id.text, DIGITS) < length)
		return;
	identity->job = id;
	id_at(&step, path, id.end, &identity->step);
}

void identity_of_path(const char *path, struct identity *identity)
{
	char *underscore;

	*identity = (struct identity){ .slice_user = -1 };
	identity->runtime = find_container(path, &identity->container);

	/* Users name the cgroups there, and could pass their I/O off as another's job. */
	if (!strncmp(path, "/user.slice/", strlen("/user.slice/"))) {
		if (sscanf(path, "/user.slice/user-%ld", &identity->slice_user) != 1)
			identity->slice_user = 0;
		return;
	}
	find_job(path, identity);
	find_id(&pod, path, &identity->pod);
	while ((underscore = strchr(identity->pod.text, '_')))
		*underscore = '-';
}
