/* SPDX-License-Identifier: GPL-2.0 */
/* Notices that a launched command hands its work to a daemon, whose children are not ours. */
#ifndef GETSTATS_ELSEWHERE_H
#define GETSTATS_ELSEWHERE_H

#include <stdint.h>
#include <sys/types.h>

/**
 * struct lookout - The search for such a program in a command's tree
 * @pid: the command
 * @began: on the clock of now()
 * @due: the next look, or NEVER
 * @found: its name, or NULL
 */
struct lookout {
	pid_t pid;
	uint64_t began;
	uint64_t due;
	const char *found;
};

struct lookout lookout_start(pid_t pid, char **command);

/* Look again, if that is due. */
void lookout_look(struct lookout *lookout);

#endif
