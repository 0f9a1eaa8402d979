// SPDX-License-Identifier: GPL-2.0
/*
 * From Linux 6.11 a return probe on x86-64 ends in a system call, uretprobe,
 * which seccomp filters do not expect. Later kernels exempt it. Distributions
 * backport either change, and neither shows from outside, so we try it.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache.h"
#include "common/process.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "seccomp.h"

#define UPROBE_RETPROBE		1
#define REMEMBER_SECONDS	3600

static __attribute__((noinline)) void subject(void)
{
	asm volatile("nop");
}

static void find_subject(const struct mapping *mapping, void *arg)
{
	struct perf_event_attr *attr = arg;
	uint64_t address = (uintptr_t)subject;

	if (address >= mapping->start && address < mapping->end)
		attr->probe_offset = address - mapping->start + mapping->offset;
}

static int confine(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	/* Its death is to leave no core dump. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -1;
	/* EINVAL: a kernel without filters cannot kill by them. */
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) && errno != EINVAL ? -1 : 0;
}

/* Returns 0 if the probe fired and we live, or the negative errno that kept us from trying. */
static int undergo(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = UPROBE_RETPROBE,
		.uprobe_path = (uintptr_t)"/proc/self/exe",
	};
	long type = sysfs_number("/sys/bus/event_source/devices/uprobe/type");
	uint64_t hits = 0;
	int event;

	if (type < 0)
		return -EOPNOTSUPP;
	attr.type = type;
	process_mappings(getpid(), find_subject, &attr);
	if (!attr.probe_offset)
		return -ENOENT;
	event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (event < 0 || confine())
		return -errno;
	subject();
	return read(event, &hits, sizeof(hits)) == sizeof(hits) && hits ? 0 : -ENODATA;
}

const char *seccomp_objection(void)
{
	static const char deadly[] =
		"on this kernel a return probe kills programs that run under seccomp; update it";
	static char text[128];
	int status = 0, error;
	pid_t child;

	if (cache_has(FACT_SECCOMP, true, 0))
		return deadly;
	if (cache_has(FACT_SECCOMP, false, 0))
		return NULL;
	child = fork();
	if (!child)
		_exit(-undergo());
	error = child < 0 || waitpid(child, &status, 0) < 0 ? errno : WEXITSTATUS(status);
	if (!error) {
		cache_put(FACT_SECCOMP, WIFSIGNALED(status), 0, REMEMBER_SECONDS);
		return WIFSIGNALED(status) ? deadly : NULL;
	}
	snprintf(text, sizeof(text), "cannot try whether return probes are safe under seccomp: %s",
		 strerror(error));
	return text;
}
