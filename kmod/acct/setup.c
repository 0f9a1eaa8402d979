// SPDX-License-Identifier: GPL-2.0

#include <linux/fdtable.h>
#include <linux/fs_struct.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "acct/lock.h"
#include "acct/setup.h"
#include "base/compat.h"
#include "base/memory.h"
#include "base/source_state.h"
#include "gpuio_variable.h"

#define SETUP(name)		GPUIO_ACCT_SETUP_FLAGS_##name

#define MAX_SEARCHED		SZ_256K
#define MAX_KEPT		SZ_2K
#define MAX_DESCRIPTORS		4096

static LLIST_HEAD(started);

static const char * const prefixes[] = {
	[GPUIO_ACCT_API_CUFILE] = "CUFILE_",
	[GPUIO_ACCT_API_HIPFILE] = "HIPFILE_",
};

/* What a patched driver exports, and nvidia-fs looks for. */
static const char * const nvme_hooks[] = {
	"nvme_v1_register_nvfs_dma_ops",
	"nvme_v2_register_nvfs_dma_ops",
	"nvme_rdma_v1_register_nvfs_dma_ops",
};

struct scratch {
	char variable[SZ_1K];
	char environment[MAX_KEPT];
	char directory[SZ_1K];
};

struct gpuio_mounts gpuio_current_mounts(void)
{
	/* A chroot() on another thread only makes them look different. */
	/* They are only compared. */
	const struct dentry *root = data_race(current->fs->root.dentry);

	return (struct gpuio_mounts){ current->nsproxy->mnt_ns, root };
}

/* Return: false if it is a library's, and cannot be kept. */
static bool keep_variable(struct scratch *scratch, bool whole, u8 *forced)
{
	const char *variable = scratch->variable;
	size_t used = strlen(scratch->environment);
	unsigned int api;

	for (api = 0; api < ARRAY_SIZE(prefixes); api++) {
		if (!strstarts(variable, prefixes[api]))
			continue;
		if (strstarts(variable + strlen(prefixes[api]), "FORCE_COMPAT_MODE=") &&
		    gpuio_variable_says(variable, strchr(variable, '=') + 1, "true"))
			*forced |= BIT(api);
		if (!whole || strchr(variable, '\n') || used + strlen(variable) + 2 > MAX_KEPT)
			return false;
		snprintf(scratch->environment + used, MAX_KEPT - used, "%s\n", variable);
	}
	return true;
}

/* Return: whether it holds all of them. */
static bool read_environment(struct scratch *scratch, u8 *forced)
{
	unsigned long at = READ_ONCE(current->mm->env_start), end = READ_ONCE(current->mm->env_end);
	bool complete = end - at <= MAX_SEARCHED, at_start = true, whole;
	size_t size, length;

	for (end = min(end, at + MAX_SEARCHED); at < end; at += length + whole, at_start = whole) {
		size = min(end - at, sizeof(scratch->variable) - 1);
		if (copy_from_user_nofault(scratch->variable, (const void __user *)at, size))
			return false;
		scratch->variable[size] = '\0';
		length = strlen(scratch->variable);
		whole = length < size;
		if (at_start && length)
			complete &= keep_variable(scratch, whole, forced);
		/* setproctitle() leaves a long run of zeros. */
		while (whole && length + 1 < size && !scratch->variable[length + 1])
			length++;
	}
	return complete;
}

/* Giving a hold up may sleep. A chdir() on another thread can only make the name wrong. */
static const char *read_directory(struct scratch *scratch)
{
	struct path directory;
	const char *name;

	rcu_read_lock();
	directory = data_race(current->fs->pwd); /* see above */
	name = d_path(&directory, scratch->directory, sizeof(scratch->directory));
	rcu_read_unlock();
	return IS_ERR(name) ? "" : name;
}

static size_t size_with(const char *environment, const char *directory)
{
	return sizeof(struct gpuio_setup) + strlen(environment) + strlen(directory) + 2;
}

static struct gpuio_setup *new_setup(unsigned int payer, const char *environment,
				     const char *directory)
{
	size_t length = strlen(environment) + 1;
	struct gpuio_setup *setup;

	setup = gpuio_alloc(size_with(environment, directory), payer, GPUIO_GFP_HOOK);
	if (!setup)
		return NULL;
	refcount_set(&setup->users, 1);
	setup->payer = payer;
	setup->inner_pid = task_tgid_vnr(current);
	setup->pid = get_pid(task_tgid(current));
	setup->mounts = gpuio_current_mounts();
	rcu_read_lock();
	gpuio_describe_process(&setup->who, current, gpuio_task_dumpable(current, false));
	rcu_read_unlock();
	memcpy(setup->environment, environment, length);
	setup->directory = memcpy(setup->environment + length, directory, strlen(directory) + 1);
	return setup;
}

static unsigned int machine_flags(void)
{
	unsigned int i, flags = 0;

	if (gpuio_source_is_active(GPUIO_ACCT_SOURCE_NVFS))
		flags = SETUP(NVFS_LOADED);
	for (i = 0; i < ARRAY_SIZE(nvme_hooks); i++) {
		if (__symbol_get(nvme_hooks[i])) {
			__symbol_put(nvme_hooks[i]);
			return flags | SETUP(NVME_HOOKS);
		}
	}
	return flags;
}

static struct gpuio_setup *new_for_library(unsigned int payer, enum gpuio_acct_api api,
					   unsigned int flags)
{
	struct scratch *scratch = kzalloc(sizeof(*scratch), GPUIO_GFP_HOOK);
	struct gpuio_setup *setup;
	bool complete;
	u8 forced = 0;

	if (!scratch)
		return NULL;
	complete = read_environment(scratch, &forced);
	setup = new_setup(payer, scratch->environment, read_directory(scratch));
	kfree(scratch);
	if (setup) {
		setup->flags = flags | machine_flags() | (complete ? 0 : SETUP(ENVIRONMENT_CUT));
		setup->api = api;
		setup->forced = forced;
		setup->of_library = true;
	}
	return setup;
}

/* Return: @new, or the one that another thread has made meanwhile. */
static struct gpuio_setup *install(struct gpuio_setup **where, struct gpuio_setup *new)
{
	struct gpuio_setup *rival = cmpxchg(where, NULL, new);

	if (rival) {
		gpuio_setup_put(new);
		return rival;
	}
	if (!new) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
	} else if (new->of_library) {
		llist_add(&gpuio_setup_get(new)->started, &started);
		gpuio_settle_soon();
	}
	return new;
}

struct gpuio_setup *gpuio_setup_of_library(struct gpuio_setup **where, unsigned int payer,
					   enum gpuio_acct_api api, unsigned int flags)
{
	return READ_ONCE(*where) ?: install(where, new_for_library(payer, api, flags));
}

struct gpuio_setup *gpuio_setup_of_owner(struct gpuio_setup **where, unsigned int payer)
{
	return READ_ONCE(*where) ?: install(where, new_setup(payer, "", ""));
}

void gpuio_setup_put(struct gpuio_setup *setup)
{
	if (!setup || !refcount_dec_and_test(&setup->users))
		return;
	put_pid(setup->pid);
	gpuio_free(setup, size_with(setup->environment, setup->directory), setup->payer);
}

struct llist_node *gpuio_setups_started(void)
{
	return llist_del_all(&started);
}

void gpuio_setups_exit(void)
{
	struct gpuio_setup *setup, *next;

	llist_for_each_entry_safe(setup, next, gpuio_setups_started(), started)
		gpuio_setup_put(setup);
}

static int is_nvfs_device(const void *unused, struct file *file, unsigned int fd)
{
	struct module *owner = file->f_op->owner;

	return S_ISCHR(file_inode(file)->i_mode) && owner &&
	       !strcmp(module_name(owner), "nvidia_fs");
}

static unsigned int descriptor_flags(void)
{
	unsigned int descriptors;

	rcu_read_lock();
	descriptors = files_fdtable(current->files)->max_fds;
	rcu_read_unlock();
	if (descriptors > MAX_DESCRIPTORS)
		return 0;
	return iterate_fd(current->files, 0, is_nvfs_device, NULL) ? SETUP(NVFS_OPEN) :
								     SETUP(NVFS_CLOSED);
}

void gpuio_setup_note_drivers(struct gpuio_setup *setup)
{
	unsigned int flags;

	if (!setup || READ_ONCE(setup->drivers_noted))
		return;
	flags = READ_ONCE(setup->flags) | machine_flags();
	WRITE_ONCE(setup->flags, flags | (flags & SETUP(NVFS_LOADED) ? descriptor_flags() : 0));
	WRITE_ONCE(setup->drivers_noted, true);
}
