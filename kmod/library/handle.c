// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "acct/file_count.h"
#include "base/gpu.h"
#include "base/memory.h"
#include "library/handle.h"

/* The start of CUfileDescr_t and hipFileDescr_t. */
struct user_descriptor {
	u32 type;
	u32 padding;
	s32 fd;
};

#define HANDLE_USER_SPACE_FS	3

struct scratch {
	char path[PATH_MAX];
	char mount[PATH_MAX - 512];
	char options[512];
};

/* No path that is cut is of any use. */
static const char *name_of(const struct path *path, char *buffer, int size)
{
	const char *name = d_path(path, buffer, size);

	return IS_ERR(name) ? "" : name;
}

/* The libraries go by /proc/mounts. Only ext4's options matter, and showing those never waits. */
static const char *options_of(struct vfsmount *mount, struct scratch *scratch)
{
	struct seq_file text = { .buf = scratch->options, .size = sizeof(scratch->options) };
	struct super_block *sb = mount->mnt_sb;

	if (sb->s_magic != EXT4_SUPER_MAGIC || strcmp(sb->s_type->name, "ext4"))
		return "";
	seq_puts(&text, sb_rdonly(sb) ? "ro" : "rw");
	if (sb->s_op->show_options(&text, mount->mnt_root) || seq_has_overflowed(&text))
		return "";
	scratch->options[text.count] = '\0';
	return scratch->options;
}

/* Both want the journal's ordered mode. It is the default, but cuFile has to see it spelled out. */
static bool refuses(enum gpuio_acct_api api, const char *options)
{
	return *options && !strstr(options, ",data=ordered") &&
	       (api == GPUIO_ACCT_API_CUFILE || strstr(options, ",data="));
}

static struct gpuio_file *hold_file(struct gpuio_program *program, enum gpuio_acct_api api,
				    struct file *file, struct gpuio_storage *storage)
{
	struct scratch *scratch = kmalloc(sizeof(*scratch), GPUIO_GFP_HOOK);
	struct path mount = { .mnt = file->f_path.mnt, .dentry = file->f_path.mnt->mnt_root };
	struct gpuio_file *held = NULL;
	struct gpuio_file_name name;

	if (!scratch) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
		return NULL;
	}
	name = (struct gpuio_file_name){
		.path = name_of(&file->f_path, scratch->path, sizeof(scratch->path)),
		.mount = name_of(&mount, scratch->mount, sizeof(scratch->mount)),
		.options = storage->filesystem ? options_of(mount.mnt, scratch) : "",
		.inode = file_inode(file)->i_ino,
		.device = storage->device,
		.open_flags = file->f_flags,
		.mode = file_inode(file)->i_mode,
		.filesystem = storage->filesystem,
	};
	storage->bad_options = refuses(api, name.options);
	if (program->files)
		held = gpuio_file_hold(program->files, &name, program->setup, GPUIO_GFP_HOOK);
	kfree(scratch);
	return held;
}

void gpuio_refusal_count(struct gpuio_program *program, struct gpuio_file *file,
			 enum gpuio_acct_event event, s32 code, u64 size)
{
	struct gpuio_files *files = program->files;

	/* It is listed, and has an exit record, even if it never gets to read. */
	WRITE_ONCE(program->process->did_io, true);
	if (!files)
		return;
	gpuio_file_count(files, file ?: files->rest, &(struct gpuio_file_count){
		.key = {
			.kind = GPUIO_ROW_EVENT,
			.event = event,
			.gpu = GPUIO_GPU_UNKNOWN,
			.error = code == (u16)code ? code : GPUIO_ERRNO_OTHER,
		},
		.bytes = size,
		.failed = true,
		.setup = program->setup,
	});
}

static void release(struct gpuio_program *program, struct gpuio_file *file)
{
	if (file)
		gpuio_file_release(program->files, file);
}

void gpuio_handle_registered(struct gpuio_program *program, enum gpuio_acct_api api,
			     const void __user *result, const void __user *descriptor, s32 code)
{
	struct gpuio_registration handle = { .kind = GPUIO_REG_HANDLE };
	struct user_descriptor given = { .fd = -1 };
	struct file *file;

	if ((copy_from_user_nofault(&given, descriptor, sizeof(given)) ||
	     copy_from_user_nofault(&handle.key, result, sizeof(handle.key))) && !code) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		return;
	}
	file = fget(given.fd);
	if (file) {
		gpuio_storage_of_file(file, &handle.storage);
		handle.inode = file_inode(file)->i_ino;
		handle.file = hold_file(program, api, file, &handle.storage);
		fput(file);
	}
	handle.storage.user_space = given.type == HANDLE_USER_SPACE_FS;

	if (code) {
		gpuio_refusal_count(program, handle.file, GPUIO_ACCT_EVENT_HANDLE_REGISTER, code,
				    0);
		release(program, handle.file);
		return;
	}
	/* Closing the driver frees handles without a word, and their addresses come back. */
	gpuio_handle_deregister(program, handle.key);
	if (!gpuio_registration_add(&program->process->registrations, &handle))
		release(program, handle.file);
}

void gpuio_handle_deregister(struct gpuio_program *program, u64 key)
{
	struct gpuio_registration handle;

	if (gpuio_registration_take(&program->process->registrations, GPUIO_REG_HANDLE, key,
				    &handle))
		release(program, handle.file);
}
