/* SPDX-License-Identifier: GPL-2.0 */
/* The uprobes in one library. library/ makes sense of what they see. All sleeps. */
#ifndef GPUIO_UPROBES_H
#define GPUIO_UPROBES_H

#include <linux/fs.h>
#include <linux/uprobes.h>

#include "library/caller.h"

#define GPUIO_MAX_PROBES	32
#define GPUIO_MAX_EXITS		256

/**
 * struct gpuio_uprobe - A probe on a function's first instruction, or on a return instruction.
 * @consumer: The kernel's.
 * @uprobe: The kernel's handle, where it gives one.
 * @set: What it is part of.
 * @site: What it means.
 * @is_exit: It is on a return instruction.
 * @code: What the file has there.
 * @offset: In the file.
 */
struct gpuio_uprobe {
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
	struct gpuio_uprobe_set *set;
	struct gpuio_site site;
	bool is_exit;
	u8 code[UPROBE_SWBP_INSN_SIZE];
	loff_t offset;
};

/**
 * struct gpuio_uprobe_set - The probes in a file.
 * @inode: The real one under any overlay. The set's owner keeps it alive.
 * @size: Of the file that the offsets are for.
 * @mtime: Likewise.
 * @job: Whose processes alone get them, or 0.
 * @idle: They count nothing, and wait to be removed.
 * @nr_placed: Probes that are in place.
 * @count: Entries in @probes.
 * @probes: Exits come first, so that no call begins whose end would be missed.
 */
struct gpuio_uprobe_set {
	struct inode *inode;
	loff_t size;
	struct timespec64 mtime;
	u32 job;
	bool idle;
	unsigned int nr_placed;
	unsigned int count;
	struct gpuio_uprobe *probes;
};

/* A breakpoint at an offset that was right for other contents would corrupt the program. */
bool gpuio_uprobes_are_stale(const struct gpuio_uprobe_set *set);

/*
 * Return: 0, -EBUSY if a process that maps the file is stuck, or another negative errno.
 * Some may be in place then.
 */
int gpuio_uprobes_place(struct gpuio_uprobe_set *set);

/*
 * Return: false if such a process keeps some in. Otherwise the inode may go, but handlers run
 * until uprobe_unregister_sync().
 */
bool gpuio_uprobes_remove(struct gpuio_uprobe_set *set);

#endif /* GPUIO_UPROBES_H */
