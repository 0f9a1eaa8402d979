// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "common/process.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "elsewhere.h"
#include "report/words.h"

#define SHORTEST_PAUSE	(50 * NS_PER_MS)
#define LONGEST_PAUSE	(5 * NS_PER_SEC)

static const char *dispatcher_named(const char *name)
{
	return explain_dispatcher(name)->name;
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

static bool runs_dispatcher(pid_t pid, void *arg)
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
	    (proc_is_ours() && process_tree_find(lookout->pid, runs_dispatcher, lookout)))
		lookout->due = NEVER;
	else
		lookout->due = start + (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE) +
			       20 * (now() - start);
}
