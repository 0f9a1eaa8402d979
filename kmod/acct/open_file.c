// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/percpu.h>
#include <linux/seq_file.h>

#include "acct/open_file.h"
#include "base/memory.h"

/* A larger file among the software is a model or a dataset that came with a package. */
#define LARGEST_SOFTWARE	SZ_16M

/**
 * struct scratch - A CPU's room for names.
 * @path: A file's.
 * @mount_text: Holds @mount.
 * @options: Of that mount.
 * @mount: Its mount point.
 * @of_mount: Which mount these are of. It is only compared, as is @for_process.
 * @for_process: Whose root @mount is from.
 * @until: In jiffies. They are used for no longer.
 */
struct scratch {
	char path[PATH_MAX];
	char mount_text[PATH_MAX];
	char options[512];
	const char *mount;
	const struct vfsmount *of_mount;
	const struct gpuio_process *for_process;
	unsigned long until;
};

static struct scratch __percpu *scratches;

/* Permissions say nothing: whole datasets are executable, and most libraries are not. */
static bool is_software_name(const char *name)
{
	static const char * const suffixes[] = {
		".so", ".py", ".pyc", ".sh", ".cubin", ".fatbin", ".ptx", ".hsaco", ".co",
	};
	static const char * const names[] = { "cufile.json", "pyvenv.cfg", "locale-archive" };
	const char *suffix = strrchr(name, '.') ?: "";

	return match_string(suffixes, ARRAY_SIZE(suffixes), suffix) >= 0 || strstr(name, ".so.") ||
	       match_string(names, ARRAY_SIZE(names), name) >= 0 ||
	       (strstarts(name, "cufile") && !strcmp(suffix, ".log"));
}

bool gpuio_is_software(struct file *file)
{
	bool software;

	/*
	 * A running program may not be written. Under an overlay a mapping has two inodes, and
	 * kernels differ in which of them says so.
	 */
	if (atomic_read(&d_inode(file_user_path(file)->dentry)->i_writecount) < 0 ||
	    atomic_read(&file_inode(file)->i_writecount) < 0)
		return true;
	rcu_read_lock();
	/* A name ends in NUL even during a rename. */
	software = data_race(is_software_name(READ_ONCE(file->f_path.dentry->d_name.name)));
	rcu_read_unlock();
	return software;
}

/* @path and all @folders begin with a slash. */
static bool starts_with_any(const char *path, const char * const *folders)
{
	for (; *folders; folders++) {
		if (path[1] == (*folders)[1] && strstarts(path, *folders))
			return true;
	}
	return false;
}

/* Settings, locales, what packages keep beside their code, and what kernels are compiled from. */
static bool is_software_path(const char *path)
{
	static const char * const tops[] = {
		"/etc/", "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/", "/usr/share/",
		"/run/udev/", "/usr/include/", "/usr/local/cuda", "/opt/rocm",
		"/tmp/tempfile-",	/* XLA's */
		NULL
	};
	static const char * const folders[] = {
		"/site-packages/", "/dist-packages/", "/__pycache__/", "/.nv/", "/.triton/",
		"/.cupy/", "/.cache/torch/kernels/", "/torchinductor_", NULL
	};

	if (path[0] == '/' && starts_with_any(path, tops))
		return true;
	for (path = strchr(path, '/'); path; path = strchr(path + 1, '/')) {
		if (starts_with_any(path, folders))
			return true;
	}
	return false;
}

static bool is_shared_memory(const struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	return sb->s_flags & SB_KERNMOUNT || sb->s_magic == HUGETLBFS_MAGIC ||
	       (sb->s_magic == TMPFS_MAGIC && !inode->i_nlink);
}

/* No path that is cut is of any use. */
static const char *name_of(const struct path *path, char *buffer)
{
	const char *name = d_path(path, buffer, PATH_MAX);

	return IS_ERR(name) ? "" : name;
}

/* The libraries go by /proc/mounts. Only ext4's options matter, and showing those never waits. */
static void read_options(struct vfsmount *mount, struct scratch *scratch)
{
	struct seq_file text = { .buf = scratch->options, .size = sizeof(scratch->options) };
	struct super_block *sb = mount->mnt_sb;

	if (sb->s_magic == EXT4_SUPER_MAGIC && !strcmp(sb->s_type->name, "ext4")) {
		seq_puts(&text, sb_rdonly(sb) ? "ro" : "rw");
		if (sb->s_op->show_options(&text, mount->mnt_root) || seq_has_overflowed(&text))
			text.count = 0;
	}
	scratch->options[text.count] = '\0';
}

static void read_mount(struct scratch *scratch, struct vfsmount *mount,
		       const struct gpuio_process *process)
{
	if (scratch->of_mount == mount && scratch->for_process == process &&
	    time_before(jiffies, scratch->until))
		return;
	scratch->mount = name_of(&(struct path){ .mnt = mount, .dentry = mount->mnt_root },
				 scratch->mount_text);
	read_options(mount, scratch);
	scratch->of_mount = mount;
	scratch->for_process = process;
	scratch->until = jiffies + 1;
}

static void add_entry(struct gpuio_process *process, struct file *file, const char *path,
		      struct gpuio_open_file *open)
{
	struct gpuio_files *files = gpuio_files_get(&process->files, process->payer,
						    GPUIO_GFP_HOOK);
	struct scratch *scratch = this_cpu_ptr(scratches);
	struct gpuio_storage *storage = &open->storage;
	const struct path *where = file_user_path(file);
	struct gpuio_setup *setup = READ_ONCE(process->setup);
	struct gpuio_file_name name;

	read_mount(scratch, where->mnt, process);
	name = (struct gpuio_file_name){
		.path = path,
		.mount = scratch->mount,
		.options = storage->filesystem ? scratch->options : "",
		.inode = d_inode(where->dentry)->i_ino,
		.device = storage->device,
		.open_flags = file->f_flags,
		.mode = file_inode(file)->i_mode,
		.filesystem = storage->filesystem,
	};
	storage->unordered = *name.options && !strstr(name.options, ",data=ordered");
	storage->other_mode = storage->unordered && strstr(name.options, ",data=");
	if (files)
		gpuio_file_hold_open(files, &name,
				     setup ?: gpuio_setup_of_owner(&process->owner, process->payer),
				     open);
	else
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
}

void __gpuio_open_file(struct gpuio_thread *thread, struct file *file, enum gpuio_naming naming)
{
	struct gpuio_files *files = READ_ONCE(thread->process->files);
	const struct path *where = file_user_path(file);
	struct gpuio_open_file *open = &thread->open;
	struct inode *inode = file_inode(file);
	const char *path;

	gpuio_file_release(open->entry);
	*open = (struct gpuio_open_file){ gpuio_id_of(file) };
	if (files && gpuio_file_hold_by_id(files, open))
		return;

	gpuio_storage_of(where->dentry, file->f_mapping, &open->storage);
	open->is_data = S_ISBLK(inode->i_mode) ||
			!(is_shared_memory(inode) || gpuio_is_software(file));
	if (!open->is_data && naming != GPUIO_NAME_ALWAYS)
		return;
	path = name_of(where, this_cpu_ptr(scratches)->path);
	if (i_size_read(inode) < LARGEST_SOFTWARE && is_software_path(path))
		open->is_data = false;
	if (gpuio_needs_entry(open, naming))
		add_entry(thread->process, file, path, open);
}

int gpuio_open_files_init(void)
{
	scratches = alloc_percpu(struct scratch);
	return scratches ? 0 : -ENOMEM;
}

void gpuio_open_files_exit(void)
{
	free_percpu(scratches);
}
