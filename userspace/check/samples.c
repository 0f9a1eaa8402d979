// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/format.h"
#include "common/tool.h"
#include "samples.h"

/* A dataset may have millions of files, on a slow server. */
#define MAX_DEPTH	4
#define MAX_ENTRIES	4096
#define MAX_MS		1000

/**
 * struct search - Through a directory, in look_as_job()
 * @home: its mount
 * @has_own: a file is on that mount
 * @noted: the other mounts that have a sample
 * @count: of @noted
 * @entries: how many were looked at
 * @deadline: by now_ms()
 */
struct search {
	uint64_t home;
	bool has_own;
	uint64_t noted[MAX_SAMPLES - 1];
	size_t count;
	unsigned int entries;
	int64_t deadline;
};

static bool examine(int found, struct statx *status)
{
	return found >= 0 && !statx(found, "", AT_EMPTY_PATH, STATX_MODE | STATX_MNT_ID, status);
}

static void note_sample(size_t number, const char *path, int found, const struct statx *status)
{
	int flags = 0;

	/* Opening a device has effects. */
	if (S_ISREG(status->stx_mode) || S_ISDIR(status->stx_mode))
		ioctl(open_found(found, O_RDONLY), FS_IOC_GETFLAGS, &flags);
	send_note(text_of("file %zu", number).s, "%u %llu %u %u %u:%s", status->stx_mode,
		  status->stx_mnt_id, flags, status->stx_rdev_major, status->stx_rdev_minor, path);
}

static bool is_new_mount(const struct search *search, uint64_t mount)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->noted[i] == mount)
			return false;
	return mount != search->home && search->count < ARRAY_SIZE(search->noted);
}

static void search_directory(struct search *search, const char *directory, int depth);

/* As du -x does, it passes over a directory that another filesystem is mounted on. */
static void search_entry(struct search *search, const char *path, bool is_link, int depth)
{
	int found = find_as_job(path, 0);
	struct statx status;

	if (examine(found, &status)) {
		bool is_file = is_plain_file(found), is_directory = S_ISDIR(status.stx_mode);

		if (status.stx_mnt_id == search->home) {
			search->has_own |= is_file;
			if (is_directory && depth < MAX_DEPTH)
				search_directory(search, path, depth + 1);
		} else if ((is_file || (is_directory && is_link)) &&
			   is_new_mount(search, status.stx_mnt_id)) {
			note_sample(search->count, path, found, &status);
			search->noted[search->count++] = status.stx_mnt_id;
		}
	}
	close(found);
}

static void search_directory(struct search *search, const char *directory, int depth)
{
	int found = find_as_job(directory, O_DIRECTORY);
	DIR *list = fdopendir(open_found(found, O_RDONLY));
	const struct dirent *entry;

	close(found);
	if (!list)
		return;
	while (search->entries++ < MAX_ENTRIES && now_ms() < search->deadline &&
	       (entry = readdir(list))) {
		char *path;

		search->has_own |= entry->d_type == DT_REG;
		if (entry->d_type == DT_REG || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		path = formatted("%s%s%s", directory,
				 strrchr(directory, '\0')[-1] == '/' ? "" : "/", entry->d_name);
		search_entry(search, path, entry->d_type != DT_DIR, depth);
		free(path);
	}
	closedir(list);
}

static void note_samples(const void *path)
{
	struct search search = { .deadline = now_ms() + MAX_MS };
	/* Only asking for a directory makes autofs mount it. */
	int found = find_as_job(path, O_DIRECTORY);
	struct statx status;

	if (found < 0 && errno == ENOTDIR)
		found = find_as_job(path, 0);
	if (!examine(found, &status)) {
		send_note("error", "%d", errno);
		return;
	}
	search.home = status.stx_mnt_id;
	if (S_ISDIR(status.stx_mode))
		search_directory(&search, path, 1);
	if (search.has_own || !search.count)
		note_sample(search.count, path, found, &status);
	send_note("mounts", "%s", mount_table_of_job());
}

static int read_sample(struct sample *sample, const char *note, const struct mounts *mounts)
{
	struct gpuio_file *file = &sample->file;
	const struct mount *mount;
	unsigned int high, low;
	unsigned long id;

	if (sscanf(note, "%u %lu %u %u %u", &file->mode, &id, &sample->inode_flags, &high,
		   &low) != 5)
		return -EPROTO;
	file->path = strchr(note, ':') + 1;
	if (S_ISBLK(file->mode)) {
		file->device = makedev(high, low);
		return 0;
	}
	mount = mounts_find_id(mounts, id);
	if (!mount)
		return -ENODATA;
	file->device = mount->device;
	file->mount = mount->point;
	file->options = mount->options;
	snprintf(file->filesystem, sizeof(file->filesystem), "%s", mount->type);
	return 0;
}

int samples_take(struct samples *samples, const struct job_view *view, const char *path)
{
	struct json_object *notes = look_as_job(view, note_samples, path);
	const char *note;
	int err;

	*samples = (struct samples){ .notes = notes };
	err = noted(notes, "done") ? -atoi(noted(notes, "error") ?: "0") : -ETIMEDOUT;
	mounts_parse(&samples->mounts, noted(notes, "mounts"));
	while (!err && (note = noted(notes, text_of("file %zu", samples->count).s)))
		err = read_sample(&samples->all[samples->count++], note, &samples->mounts);
	return err;
}

void samples_free(struct samples *samples)
{
	mounts_parse(&samples->mounts, NULL);
	json_object_put(samples->notes);
}
