// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "common/process.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "elsewhere.h"

#define SHORTEST_PAUSE	(50 * NS_PER_MS)
#define LONGEST_PAUSE	(5 * NS_PER_SEC)

#define IN_SLURM	"Use --job ID, or run: srun " PROGRAM " -o report-%r -- COMMAND"
#define IN_CONTAINER	"Use --container NAME."

/* podman, apptainer and enroot are not here: their containers descend from them. */
static const struct dispatcher dispatchers[] = {
	{ "srun", IN_SLURM },
	{ "sbatch", IN_SLURM },
	{ "docker", IN_CONTAINER },
	{ "docker-compose", IN_CONTAINER },
	{ "nerdctl", IN_CONTAINER },
	{ "ctr", IN_CONTAINER },
	{ "kubectl", "Use --pod NAMESPACE/NAME on the pod's node." },
	{ "systemd-run", "Use -C UNIT." },
	{ "ssh", "Run " PROGRAM " on the other machine." },
};

const struct dispatcher *dispatcher_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(dispatchers); i++)
		if (!strcmp(name, dispatchers[i].program))
			return &dispatchers[i];
	return NULL;
}

struct lookout lookout_start(pid_t pid, char **command)
{
	struct lookout lookout = { pid, now(), now() + SHORTEST_PAUSE };

	/* With this option systemd-run becomes the command. */
	for (char **word = command; *word; word++)
		if (!strcmp(*word, "--scope"))
			lookout.due = NEVER;
	if (lookout.due != NEVER)
		lookout.found = dispatcher_named(basename(*command));
	return lookout;
}

static bool is_dispatcher(pid_t pid, void *arg)
{
	struct lookout *lookout = arg;
	char name[SYSFS_TEXT];

	sysfs_field(name, "", "/proc/%d/comm", pid);
	lookout->found = dispatcher_named(name);
	return lookout->found;
}

void lookout_look(struct lookout *lookout)
{
	uint64_t start = now(), pause = SHORTEST_PAUSE + (start - lookout->began) / 8;

	if (start < lookout->due)
		return;
	if (lookout->found ||
	    (proc_is_ours() && process_tree_find(lookout->pid, is_dispatcher, lookout)))
		lookout->due = NEVER;
	else
		lookout->due = start + (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE) +
			       20 * (now() - start);
}
