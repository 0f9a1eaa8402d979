/* SPDX-License-Identifier: GPL-2.0 */
/* Probes in the kernel, or in a vendor's module, which they follow as it comes and goes. */
#ifndef GPUIO_KPROBES_H
#define GPUIO_KPROBES_H

#include <linux/kprobes.h>
#include <linux/notifier.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "base/compat.h"

/**
 * struct gpuio_kprobe - A probe on one function. An empty one ends a table.
 * @function: Its name.
 * @hit: For a probe at its entry alone. Preemption is off, and an interrupt may hit it again.
 * @enter: For a probe at both ends. Returning 1 skips @leave.
 * @leave: Runs at its return.
 * @data_size: Of what @enter keeps for @leave.
 * @optional: The other probes are of use without it.
 * @or_clone: Where an argument is the same in every call, GCC drops it and renames the function.
 *	That one will do, since only arguments after those that the handler reads can be such.
 * @error: Why it is not in place, or 0.
 * @address: Of the function, while ftrace serves @hit.
 * @probe: The kernel's.
 */
struct gpuio_kprobe {
	const char *function;
	void (*hit)(struct gpuio_regs *regs);
	kretprobe_handler_t enter;
	kretprobe_handler_t leave;
	size_t data_size;
	bool optional;
	bool or_clone;
	int error;
	unsigned long address;
	struct kretprobe probe;
};

/**
 * struct gpuio_kprobe_set - The probes in one of a vendor's modules.
 * @module: Its name, or NULL for the kernel itself.
 * @probes: All that are not optional are placed, or none. Entries go in first and out last.
 * @changed: Optional. Called when following starts and when the module comes or goes.
 * @removed: Optional. Called when the probes have been removed and no handler runs.
 * @missed: Optional. Called, in any context, when the kernel is found to have missed a hit.
 * @placing: Optional. Called before they are placed. An errno keeps them out.
 * @callback: Optional. Takes ftrace's call, and may spare it gpuio_kprobes_hit().
 * @loaded: Whether the module is there.
 * @lacking: The probe that kept the others out, or NULL.
 * @failed: That, or else the first optional one that is out. It may be read without a lock.
 * @armed: In the list of those whose probes are in place.
 * @missed_seen: Misses that have been counted.
 * @notifier: For the module's coming and going.
 * @ops: For all entries, since ftrace is slow to take one out.
 */
struct gpuio_kprobe_set {
	const char *module;
	struct gpuio_kprobe *probes;
	void (*changed)(struct gpuio_kprobe_set *set);
	void (*removed)(void);
	void (*missed)(void);
	int (*placing)(void);
	void (*callback)(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			 struct gpuio_regs *regs);
	bool loaded;
	const struct gpuio_kprobe *lacking;
	const struct gpuio_kprobe *failed;
	struct list_head armed;
	atomic_long_t missed_seen;
	struct notifier_block notifier;
#ifdef GPUIO_FTRACE_FLAGS
	struct ftrace_ops ops;
#endif
};

/* ftrace's call is at most this far into a function. */
#define GPUIO_FTRACE_REACH	8

static inline bool gpuio_kprobe_is_at(const struct gpuio_kprobe *probe, unsigned long ip)
{
	return ip - probe->address <= GPUIO_FTRACE_REACH;
}

/* Run the handler of the function that @ip is in. */
static __always_inline void gpuio_kprobes_hit(const struct gpuio_kprobe *probe, unsigned long ip,
					      struct gpuio_regs *regs)
{
	while (!gpuio_kprobe_is_at(probe, ip)) {
		if (!(++probe)->function)
			return;
	}
	preempt_disable_notrace();
	probe->hit(regs);
	preempt_enable_notrace();
}

/*
 * Copy what a probed function was given a pointer to. Drivers keep an ioctl's arguments
 * on the stack, where no read can fault. Return: 0 or a negative errno.
 */
static inline long gpuio_copy_argument(void *to, const void *from, size_t size)
{
	if (unlikely((unsigned long)from - (unsigned long)current->stack > THREAD_SIZE - size))
		return copy_from_kernel_nofault(to, from, size);
	memcpy(to, from, size);
	return 0;
}

/* Both sleep. */
void gpuio_kprobes_follow(struct gpuio_kprobe_set *set);
void gpuio_kprobes_unfollow(struct gpuio_kprobe_set *set);

/* The kernel only counts missed hits, so ask before a figure depends on them. Any context. */
void gpuio_kprobes_count_missed(void);

#endif /* GPUIO_KPROBES_H */
