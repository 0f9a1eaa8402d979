/* SPDX-License-Identifier: GPL-2.0 */
/* From a file that a thread uses to its storage and its entry. Preemption is off. */
#ifndef GPUIO_OPEN_FILE_H
#define GPUIO_OPEN_FILE_H

#include <linux/fs.h>

#include "acct/task.h"
#include "base/compat.h"

/* When a file needs an entry. */
enum gpuio_naming {
	GPUIO_NAME_NEVER,
	GPUIO_NAME_IF_DATA,
	GPUIO_NAME_ALWAYS,
};

static inline bool gpuio_needs_entry(const struct gpuio_open_file *open, enum gpuio_naming naming)
{
	return naming == GPUIO_NAME_ALWAYS || (naming == GPUIO_NAME_IF_DATA && open->is_data);
}

/* Whether it is a regular file or a drive, and not one of those in /proc or /sys. */
static inline bool gpuio_is_stored(const struct file *file)
{
	const struct inode *inode = file_inode(file);

	if (likely(S_ISREG(inode->i_mode) && !(inode->i_sb->s_iflags & SB_I_NOEXEC)))
		return true;
	return S_ISBLK(inode->i_mode);
}

/* A name's hash depends on its directory. Either may be changing. */
static inline struct gpuio_file_id gpuio_id_of(struct file *file)
{
	const struct inode *inode = file_inode(file);

	return (struct gpuio_file_id){
		inode, data_race(file->f_path.dentry->d_name.hash_len), /* see above */
		inode->i_ino, inode->i_generation,
	};
}

void __gpuio_open_file(struct gpuio_thread *thread, struct file *file, enum gpuio_naming naming);

/* For the current task's @thread and a file that is stored. It holds until the next call. */
static __always_inline const struct gpuio_open_file *
gpuio_open_file(struct gpuio_thread *thread, struct file *file, enum gpuio_naming naming)
{
	const struct gpuio_open_file *open = &thread->open;
	struct gpuio_file_id id = gpuio_id_of(file);

	if (unlikely(!gpuio_file_ids_match(&open->id, &id)) ||
	    unlikely(!open->entry && gpuio_needs_entry(open, naming)))
		__gpuio_open_file(thread, file, naming);
	return open;
}

/* By its name alone, or because it is running. */
bool gpuio_is_software(struct file *file);

int gpuio_open_files_init(void);
void gpuio_open_files_exit(void);

#endif /* GPUIO_OPEN_FILE_H */
