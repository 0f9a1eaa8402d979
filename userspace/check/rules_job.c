// SPDX-License-Identifier: GPL-2.0
/* Rules on a job's environment, its configuration and its container. */
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/base.h"
#include "rules.h"

#define NVME_SWITCH	"block.nvme.use_pci_p2pdma"
#define FORCE_KEY	"properties.force_compat_mode"
#define P2PDMA_KEY	"properties.use_pci_p2pdma"
#define FORCED_LINE	"forcing cufile into compatible mode"
#define POSIX_LINE	"forcing cufile into vanilla posix io mode"

static const char *note(const struct evidence *is, const char *key)
{
	return noted(is->job->notes, key) ?: "";
}

const char *config_of(const struct surroundings *job)
{
	const char *path = noted(job->notes, "config.path");

	return path && *path ? path : "/etc/cufile.json";
}

enum setting wants_p2pdma(const struct surroundings *job)
{
	enum setting variable = variable_flag(job->environment, "CUFILE_USE_PCIP2PDMA");

	if (variable || !noted(job->notes, "config.path"))
		return variable;
	return settings_flag(job->settings, P2PDMA_KEY) ?: SETTING_FALSE;
}

/* The module's word stands in for an environment that is gone or hidden. */
static char *forced_by(const struct evidence *is, const char *variable)
{
	return finding(variable_flag(is->job->environment, variable) == SETTING_TRUE ||
		       module_saw(is, REASON(FORCED)),
		       "%s is true in the job's environment.", variable);
}

static char *cufile_forced(const struct evidence *is)
{
	return forced_by(is, "CUFILE_FORCE_COMPAT_MODE");
}

static char *hipfile_forced(const struct evidence *is)
{
	return forced_by(is, "HIPFILE_FORCE_COMPAT_MODE");
}

static char *forced_by_key(const struct evidence *is)
{
	return finding(settings_flag(is->job->settings, FORCE_KEY) == SETTING_TRUE &&
		       variable_flag(is->job->environment, "CUFILE_FORCE_COMPAT_MODE") !=
		       SETTING_FALSE, FORCE_KEY " is true in %s.", config_of(is->job));
}

/* Release 1.17 ignores both names. */
static char *posix_key(const struct evidence *is)
{
	static const char *const keys[] = {
		"properties.vanilla_posix_io_mode", "properties.posix_io_mode",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (settings_flag(is->job->settings, keys[i]) == SETTING_TRUE)
			return formatted("%s is true in %s, which turns GDS off after 1.17.",
					 keys[i], config_of(is->job));
	return NULL;
}

static char *posix_key_obeyed(const struct evidence *is)
{
	return log_has(is, POSIX_LINE) ? posix_key(is) : NULL;
}

static char *posix_key_set(const struct evidence *is)
{
	return log_has(is, POSIX_LINE) ? NULL : posix_key(is);
}

/* Whether all that the job started with is known, and none of it forces the mode. */
static bool started_unforced(const struct evidence *is)
{
	enum setting variable = variable_flag(is->job->environment, "CUFILE_FORCE_COMPAT_MODE");

	return is->job->environment && noted(is->job->notes, "config.path") &&
	       !(is->job->flags & GPUIO_ACCT_SETUP_FLAGS_ENVIRONMENT_CUT) &&
	       (variable ?: settings_flag(is->job->settings, FORCE_KEY)) != SETTING_TRUE;
}

static char *forced_by_program(const struct evidence *is)
{
	return finding(started_unforced(is) && log_has(is, FORCED_LINE),
		       "The program itself forced cuFile's compatibility mode after it had started: neither the environment that it was started with nor %s does.",
		       config_of(is->job));
}

/* With a cufile.json of its own, its log may be anywhere. */
static char *closed_by_program(const struct evidence *is)
{
	return finding(is->job->flags & GPUIO_ACCT_SETUP_FLAGS_NVFS_CLOSED &&
		       started_unforced(is) && noted(is->job->notes, "nvfs") &&
		       !*note(is, "nvfs") && !log_has(is, "nvidia-fs") &&
		       !log_has(is, "running in compatible mode"),
		       "cuFile did not open nvidia-fs, although the job has its nodes and was not started in compatibility mode. So the program itself has changed cuFile's settings.");
}

static char *config_invalid(const struct evidence *is)
{
	return finding(*is->job->fault.s, "cuFile does not accept %s: %s.", config_of(is->job),
		       is->job->fault.s);
}

static char *config_ignored(const struct evidence *is)
{
	return finding(*note(is, "config.ignored"), "The file that CUFILE_ENV_PATH_JSON names %s.",
		       note(is, "config.ignored"));
}

static char *log_directory(const struct evidence *is)
{
	return finding(*note(is, "log.directory"), "The logging.dir of %s, %s, %s.",
		       config_of(is->job),
		       json_object_get_string(settings_get(is->job->settings, "logging.dir")) ?: "",
		       note(is, "log.directory"));
}

static char *no_sysfs(const struct evidence *is)
{
	return finding(major(is->file.device) && *note(is, "sys"),
		       "The job has no /sys/dev/block, where cuFile looks a file's drive up.");
}

static char *no_udev(const struct evidence *is)
{
	const char *record = is->stack->count && !S_ISBLK(is->file.mode) ?
			     surroundings_udev(is->job, is->file.device) : NULL;

	if (record && !strcmp(record, "missing"))
		return formatted("The job has no /run/udev, where cuFile looks a file's drive up.");
	return finding(record && !strstr(record, "usage"),
		       "The job's /run/udev does not know the filesystem on %s.", is->stack->name);
}

/* A job that did I/O had its GPU. */
static char *gpu_node(const struct evidence *is)
{
	bool amd = is->fastpaths & BY_AIS;
	const char *fault = note(is, amd ? "kfd" : "nvidia");

	return finding(!is->row && *fault && (amd ? is->machine->amdgpu : is->machine->nvidia),
		       "The job cannot use the GPU: %s.", fault);
}

static char *nvfs_nodes(const struct evidence *is)
{
	return finding(is->nvidia_fs && *note(is, "nvfs") &&
		       !(is->job->flags & GPUIO_ACCT_SETUP_FLAGS_NVFS_OPEN),
		       "nvidia-fs is loaded, but for the job %s.", note(is, "nvfs"));
}

static char *nvfs_unopened(const struct evidence *is)
{
	return finding(is->job->flags & GPUIO_ACCT_SETUP_FLAGS_NVFS_CLOSED ||
		       module_saw(is, REASON(COMPAT_MODE)),
		       "nvidia-fs is loaded, but cuFile did not have /dev/nvidia-fs* open.");
}

static char *no_fastpath(const struct evidence *is)
{
	return finding(is->fastpaths & BY_P2PDMA && wants_p2pdma(is->job) == SETTING_FALSE,
		       "%s P2PDMA is off because %s%s.",
		       is->fastpaths & BY_NVFS ?
		       "cuFile has neither of its fastpaths: nvidia-fs is not loaded, and" :
		       "cuFile has only P2PDMA for this storage, and",
		       variable_flag(is->job->environment, "CUFILE_USE_PCIP2PDMA") ?
		       "CUFILE_USE_PCIP2PDMA is false, whatever use_pci_p2pdma is in " :
		       P2PDMA_KEY " is not true in ", config_of(is->job));
}

static char *no_nvidia_fs(const struct evidence *is)
{
	return finding(!is->nvidia_fs && is->fastpaths & BY_P2PDMA &&
		       wants_p2pdma(is->job) != SETTING_FALSE,
		       "nvidia-fs is not loaded, which leaves cuFile only P2PDMA.");
}

/* Without the job, that it is not loaded now says nothing against the module's word. */
static char *needs_nvidia_fs(const struct evidence *is)
{
	return finding(!is->nvidia_fs && is->fastpaths == BY_NVFS &&
		       (is->job->api != GPUIO_NONE || !module_ruled_out(is, REASON(P2PDMA_UNUSED))),
		       "nvidia-fs is not loaded, and cuFile has no other fastpath for %s.",
		       is->file.filesystem);
}

/* The switch that P2PDMA has for this kind of storage. */
static struct text p2pdma_switch(const struct evidence *is)
{
	const struct layer *drive = stack_find(is->stack, LAYER_NVME);

	if (*is->filesystem->section)
		return filesystem_key(is, "use_pci_p2pdma");
	if (!drive)
		return (struct text){ };
	return text_of("block.%s.use_pci_p2pdma", stack_find(is->stack, LAYER_RAID) ? "raid" :
		       has_option("rdma,tcp,fc,loop", drive->detail) ? "nvmeof" : "nvme");
}

static char *p2pdma_off_for_storage(const struct evidence *is)
{
	struct text key = p2pdma_switch(is);

	return finding(settings_flag(is->job->settings, key.s) == SETTING_FALSE,
		       "P2PDMA is off for this storage: %s is false in %s.", key.s,
		       config_of(is->job));
}

static char *switch_unset(const struct evidence *is)
{
	struct text key = p2pdma_switch(is);

	return finding(*key.s && wants_p2pdma(is->job) == SETTING_TRUE &&
		       !settings_flag(is->job->settings, key.s),
		       "%s is not set in %s; newer releases of cuFile need it for P2PDMA.", key.s,
		       config_of(is->job));
}

/* The first releases with P2PDMA had it for a local drive alone, and with no switch. */
static bool may_need_no_switch(const struct evidence *is)
{
	return !is->row && !strcmp(p2pdma_switch(is).s, NVME_SWITCH);
}

static char *p2pdma_unset_for_storage(const struct evidence *is)
{
	return may_need_no_switch(is) ? NULL : switch_unset(is);
}

static char *p2pdma_unset_for_drive(const struct evidence *is)
{
	return may_need_no_switch(is) ? switch_unset(is) : NULL;
}

static char *denied_by(const struct evidence *is, const char *key, const char *word)
{
	return finding(settings_list_has(is->job->settings, key, word), "%s in %s has %s.", key,
		       config_of(is->job), word);
}

static char *denied(const struct evidence *is)
{
	char *found = denied_by(is, "denylist.mounts", is->file.mount) ?:
		      denied_by(is, "denylist.filesystems", is->file.filesystem);

	if (!found && is->stack->count)
		found = denied_by(is, "denylist.devices", text_of("/dev/%s", is->stack->name).s);
	if (!found && stack_find(is->stack, LAYER_NVME))
		found = denied_by(is, "denylist.drivers", "nvme");
	return found;
}

static char *rdma_node(const struct evidence *is)
{
	return finding(*note(is, "rdma"), "cuFile reaches %s by RDMA, but for the job %s.",
		       is->file.filesystem, note(is, "rdma"));
}

static char *rdma_addresses(const struct evidence *is)
{
	struct json_object *settings = is->job->settings;

	return finding(noted(is->job->notes, "config.path") &&
		       !settings_list_has(settings, "properties.rdma_dev_addr_list", NULL) &&
		       !settings_list_has(settings, filesystem_key(is, "rdma_dev_addr_list").s,
					  NULL) &&
		       !settings_get(settings, filesystem_key(is, "mount_table").s),
		       "cuFile reaches %s by RDMA, but properties.rdma_dev_addr_list is empty in %s.",
		       is->file.filesystem, config_of(is->job));
}

#define IN_PROGRAM	"Look in the program and its packages for CUFILE_FORCE_COMPAT_MODE or " \
			"CUFILE_ENV_PATH_JSON in os.environ or setenv(), and for " \
			"cuFileSetParameterBool()."

const struct rule job_rules[] = {
	{ "forced-by-variable", cufile_forced, BY_CUFILE, STAGE_PROGRAM, REASON(FORCED), SEEN,
	  "Unset CUFILE_FORCE_COMPAT_MODE.", .log = "compatible mode" },
	{ "forced-by-variable", hipfile_forced, BY_AIS, STAGE_PROGRAM, REASON(FORCED), SEEN,
	  "Unset HIPFILE_FORCE_COMPAT_MODE." },
	{ "forced-by-key", forced_by_key, BY_CUFILE, STAGE_PROGRAM, REASON(COMPAT_MODE), SEEN,
	  "Set force_compat_mode to false there.", .log = "compatible mode" },
	{ "forced-by-key", posix_key_obeyed, BY_CUFILE, STAGE_PROGRAM, REASON(COMPAT_MODE), SEEN,
	  "Set that key to false.", .log = POSIX_LINE },
	{ "forced-by-key", posix_key_set, BY_CUFILE, STAGE_PROGRAM, REASON(COMPAT_MODE), POSSIBLE,
	  "Set that key to false." },
	{ "forced-by-program", forced_by_program, BY_CUFILE, STAGE_PROGRAM, REASON(COMPAT_MODE),
	  SEEN, IN_PROGRAM, .log = FORCED_LINE },
	{ "configuration-invalid", config_invalid, BY_CUFILE, STAGE_PROGRAM, REASON(CONFIGURATION),
	  SEEN, "Correct that file. It may have comments, but no comma before a closing bracket.",
	  .refuses = true, .log = "pars|invalid" },
	{ "log-directory", log_directory, BY_CUFILE, STAGE_PROGRAM, REASON(CONFIGURATION), SEEN,
	  "Make that directory where the job runs, or remove logging.dir.", .refuses = true },
	{ "configuration-ignored", config_ignored, BY_CUFILE, STAGE_PROGRAM, REASON(CONFIGURATION),
	  POSSIBLE, "Give CUFILE_ENV_PATH_JSON the path that the file has where the job runs." },
	{ "gpu-node", gpu_node, BY_CUFILE | BY_AIS, STAGE_PROGRAM, REASON(NO_DRIVER), SEEN,
	  "Give the container the GPU's devices, and its user the right to open them." },
	{ "no-fastpath", no_fastpath, BY_NVFS | BY_P2PDMA, STAGE_PROGRAM, REASON(P2PDMA_UNUSED),
	  SEEN,
	  "Either load nvidia-fs, with a storage driver that has hooks for it, or set properties.use_pci_p2pdma and block.nvme.use_pci_p2pdma to true (CUDA 12.8 or later).",
	  .log = "compatible mode" },
	{ "nvidia-fs-nodes", nvfs_nodes, BY_NVFS, STAGE_PROGRAM, REASON(COMPAT_MODE), SEEN,
	  "Pass every /dev/nvidia-fs* into the container, as NVIDIA_GDS=enabled does, and let its user open them.",
	  .log = "nvidia-fs|compatible mode" },
	{ "no-sysfs", no_sysfs, BY_CUFILE, STAGE_FILE, REASON(CONFIGURATION), SEEN,
	  "Mount sysfs on /sys in the container.", .refuses = true, .log = "udev|sysfs" },
	{ "no-udev", no_udev, BY_CUFILE, STAGE_FILE, REASON(CONFIGURATION), SEEN,
	  "Mount the host's /run/udev into the container (-v /run/udev:/run/udev:ro). On the host, run udevadm trigger.",
	  .refuses = true, .log = "udev" },
	{ "denylist", denied, BY_CUFILE, STAGE_FILE, REASON(CONFIGURATION), SEEN,
	  "Take that entry out.", .refuses = true, .log = "denylist|blacklist|disabled" },
	{ "p2pdma-off-for-storage", p2pdma_off_for_storage, BY_P2PDMA, STAGE_FILE,
	  REASON(P2PDMA_UNUSED), SEEN, "Set that key to true." },
	{ "no-nvidia-fs", no_nvidia_fs, BY_NVFS, STAGE_PROGRAM, REASON(P2PDMA_UNUSED), SEEN,
	  "Clear the way for P2PDMA, or load nvidia-fs with a storage driver that has hooks for it."
	},
	{ "no-nvidia-fs", needs_nvidia_fs, BY_NVFS, STAGE_DRIVER, REASON(P2PDMA_UNUSED), SEEN,
	  "Load nvidia-fs, and use a client of the filesystem that has hooks for it." },
	{ "p2pdma-unset-for-storage", p2pdma_unset_for_storage, BY_P2PDMA, STAGE_FILE,
	  REASON(P2PDMA_UNUSED), INFERRED, "Set that key to true." },
	{ "p2pdma-unset-for-storage", p2pdma_unset_for_drive, BY_P2PDMA, STAGE_FILE,
	  REASON(P2PDMA_UNUSED), POSSIBLE, "Set that key to true." },
	{ "rdma-node", rdma_node, BY_RDMA, STAGE_FILE, REASON(CONFIGURATION), SEEN,
	  "Load the RDMA drivers, and pass /dev/infiniband into the container.", .log = "rdma" },
	{ "rdma-addresses", rdma_addresses, BY_RDMA, STAGE_FILE, REASON(CONFIGURATION), SEEN,
	  "List there the addresses of this machine's RDMA interfaces.", .log = "rdma" },
	{ "forced-by-program", closed_by_program, BY_NVFS, STAGE_PROGRAM, REASON(COMPAT_MODE),
	  INFERRED, IN_PROGRAM, .last_resort = true },
	{ "nvidia-fs-unopened", nvfs_unopened, BY_NVFS, STAGE_PROGRAM, REASON(COMPAT_MODE), SEEN,
	  "Let the job open them: a container needs the nodes and its device cgroup's leave. The program must not set CUFILE_FORCE_COMPAT_MODE or force_compat_mode itself, and nvidia-fs must be loaded before it starts.",
	  .last_resort = true, .log = "nvidia-fs|compatible mode" },
	{ }
};
