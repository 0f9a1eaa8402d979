// SPDX-License-Identifier: GPL-2.0
#include <regex.h>
#include <string.h>

#include "common/sysfs.h"
#include "common/tool.h"
#include "identity.h"

#define ID_GROUP	2
#define CONTAINER_ID	"([0-9a-f]{64})"

/* The ID is the second group, and the match ends with the name of its cgroup. */
struct pattern {
	const char *text;
	const char *runtime;
	regex_t regex;
	bool compiled;
};

/* A build for several slurmds on one host, such as Debian's, puts "NODE_" before the scope. */
static struct pattern job = { "slurmstepd\\.scope/(job_)?([0-9]{1,10}|s[0-9A-Z]{13})(/|$)" };
static struct pattern step = { "slurmstepd\\.scope/([^/]+)/step_([0-9a-z+]{1,16})(/|$)" };

/* The kubelet's cgroupfs and systemd drivers. A static pod's UID has no dashes. */
static struct pattern pod = {
	"kubepods([/-]burstable|[/-]besteffort)?[/-]pod([0-9a-f_-]{32,36})(\\.slice|/|$)"
};

static struct pattern containers[] = {
	{ "/libpod-(payload-)?" CONTAINER_ID "(\\.scope)?(/|$)", "podman" },
	{ "/docker(-|/)" CONTAINER_ID "(\\.scope)?(/|$)", "docker" },
	{ "(cri-containerd|nerdctl)[-:]" CONTAINER_ID "(\\.scope)?(/|$)", "containerd" },
	{ "/(crio)-" CONTAINER_ID "(\\.scope)?(/|$)", "cri-o" },
	{ "/(pod[0-9a-f-]{32,36})/" CONTAINER_ID "(/|$)", "" },
};

/* containerd's own default is /NAMESPACE/ID, where the ID is any name. */
static struct pattern task = { "^/([A-Za-z0-9._-]+)/([A-Za-z0-9._-]{1,76})(/|$)" };

static bool find_id(struct pattern *pattern, const char *path, struct path_id *id)
{
	regmatch_t match[ID_GROUP + 1];

	if (!pattern->compiled && regcomp(&pattern->regex, pattern->text, REG_EXTENDED))
		must(NULL);
	pattern->compiled = true;
	if (regexec(&pattern->regex, path, ID_GROUP + 1, match, 0))
		return false;
	snprintf(id->text, sizeof(id->text), "%.*s", match[ID_GROUP].rm_eo - match[ID_GROUP].rm_so,
		 path + match[ID_GROUP].rm_so);
	id->end = match->rm_eo - (path[match->rm_eo - 1] == '/');
	return true;
}

static const char *find_container(const char *path, struct path_id *id)
{
	for (size_t i = 0; i < ARRAY_SIZE(containers); i++)
		if (find_id(&containers[i], path, id))
			return containers[i].runtime;
	if (*path &&
	    sysfs_exists(CONTAINERD_TASKS "/%.*s", (int)strcspn(path + 1, "/"), path + 1) &&
	    find_id(&task, path, id))
		return "containerd";
	return "";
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
	if (find_id(&job, path, &identity->job))
		find_id(&step, path, &identity->step);
	find_id(&pod, path, &identity->pod);
	while ((underscore = strchr(identity->pod.text, '_')))
		*underscore = '-';
}
