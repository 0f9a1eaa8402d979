// SPDX-License-Identifier: GPL-2.0
#include <libmount.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/format.h"
#include "mount_table.h"

#define OUR_TABLE	"/proc/self/mountinfo"

static void mounts_read(struct mounts *mounts, FILE *file)
{
	struct libmnt_iter *iter;
	struct libmnt_fs *fs;

	mnt_unref_table(mounts->table);
	free(mounts->all);
	*mounts = (struct mounts){ };
	if (!file)
		return;
	mounts->table = must(mnt_new_table());
	mnt_table_parse_stream(mounts->table, file, "mountinfo");
	mounts->all = must(calloc(mnt_table_get_nents(mounts->table) + 1, sizeof(*mounts->all)));
	iter = must(mnt_new_iter(MNT_ITER_FORWARD));
	while (!mnt_table_next_fs(mounts->table, iter, &fs))
		mounts->all[mounts->count++] = (struct mount){
			.id = mnt_fs_get_id(fs),
			.device = mnt_fs_get_devno(fs),
			.point = mnt_fs_get_target(fs) ?: "",
			.type = mnt_fs_get_fstype(fs) ?: "",
			.options = mnt_fs_get_fs_options(fs) ?: "",
		};
	mnt_free_iter(iter);
}

void mounts_parse(struct mounts *mounts, const char *text)
{
	FILE *file = text ? fmemopen((char *)text, strlen(text), "r") : NULL;

	mounts_read(mounts, file);
	if (file)
		fclose(file);
}

/* The kernel flags an open table at each change. */
const struct mounts *machine_mounts(void)
{
	static struct mounts mounts;
	static FILE *file;

	if (file && !poll(&(struct pollfd){ fileno(file), POLLPRI }, 1, 0))
		return &mounts;
	if (file)
		fclose(file);
	file = fopen(OUR_TABLE, "re");
	mounts_read(&mounts, file);
	return &mounts;
}

const struct mount *mounts_find(const struct mounts *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->all[i].device == device)
			return &mounts->all[i];
	return NULL;
}

const struct mount *mounts_find_id(const struct mounts *mounts, unsigned long id)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->all[i].id == id)
			return &mounts->all[i];
	return NULL;
}

/* Without the plus, libmount would read a name that begins with "no" as a negation. */
bool has_option(const char *options, const char *option)
{
	return *option && mnt_match_options(options, text_of("+%s", option).s);
}
