/* SPDX-License-Identifier: GPL-2.0 */
/* Which file I/O is a program's own, and goes past the libraries. Nothing here sleeps. */
#ifndef GPUIO_BYPASS_H
#define GPUIO_BYPASS_H

#include "acct/op.h"

/*
 * Needs RCU.
 * Return: the current task's entry, if its process has a GPU open and it does not act for a
 * library; or else NULL.
 */
struct gpuio_thread *gpuio_bypassing_thread(bool write);

/* Whether a file holds data, and not code or shared memory. @dentry may be NULL. Needs RCU. */
bool gpuio_holds_data(const struct inode *inode, const struct dentry *dentry);

/**
 * struct gpuio_bypass - Some such I/O.
 * @path: Bypass or cache.
 * @write: It is no read.
 * @buffered: Storage moves it for the page cache.
 * @storage: Where.
 * @bytes: How much.
 */
struct gpuio_bypass {
	enum gpuio_acct_path path;
	bool write;
	bool buffered;
	struct gpuio_storage storage;
	u64 bytes;
};

static inline struct gpuio_storage gpuio_storage_of_inode(const struct inode *inode)
{
	return (struct gpuio_storage){ inode->i_sb->s_dev, gpuio_filesystem_of(inode->i_sb) };
}

void gpuio_bypass_add(struct gpuio_thread *thread, const struct gpuio_bypass *io);

#endif /* GPUIO_BYPASS_H */
