// SPDX-License-Identifier: GPL-2.0
/* Gathers the evidence on a symptom, asks the rules, and ranks what they find. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/tool.h"
#include "diagnosis.h"
#include "log.h"
#include "rules.h"

#define MAX_FINDINGS	64

static const struct rule *const tables[] = { call_rules, job_rules, storage_rules, driver_rules };

/**
 * struct inquest - A diagnosis under way
 * @symptom: its subject
 * @is: what the rules see
 * @refusal: the library failed a call
 * @tried: the I/O was sent down a fastpath, and failed there
 * @blocked: the fastpaths that are surely blocked
 * @count: of @found
 * @found: in the order of the tables
 */
struct inquest {
	const struct symptom *symptom;
	struct evidence is;
	bool refusal;
	bool tried;
	unsigned int blocked;
	size_t count;
	struct found {
		const struct rule *rule;
		char *text;
	} found[MAX_FINDINGS];
};

static const struct gpu_facts *gpu_at(const struct machine *machine, const char *pci)
{
	static const struct gpu_facts unknown;

	for (size_t i = 0; i < machine->gpu_count; i++)
		if (!strcmp(machine->gpus[i].pci, pci))
			return &machine->gpus[i];
	return &unknown;
}

/* The module names a file's mount, but has options only for ext4. Routes have only a device. */
static struct gpuio_file file_of(const struct symptom *symptom, const struct mounts *mounts)
{
	struct gpuio_file file = symptom->file ? *symptom->file : (struct gpuio_file){ };
	const struct mount *mount;

	if (!file.device && symptom->row) {
		file.device = symptom->row->device;
		memcpy(file.filesystem, symptom->row->filesystem, sizeof(file.filesystem));
	}
	mount = *file.filesystem ? mounts_find(mounts, file.device) : NULL;
	file.path = file.path ?: "";
	file.mount = file.mount ?: mount ? mount->point : "";
	file.options = file.options ?: mount ? mount->options : "";
	return file;
}

static enum vendor vendor_of(const struct evidence *is)
{
	unsigned int vendors = is->gpu->vendors;

	if (!vendors)
		vendors = (is->machine->nvidia ? VENDOR_NVIDIA : 0) |
			  (is->machine->amdgpu ? VENDOR_AMD : 0);
	/* On NVIDIA's GPUs, hipFile calls cuFile. */
	if (is->job->api == GPUIO_ACCT_API_HIPFILE)
		return vendors == VENDOR_NVIDIA ? VENDOR_NVIDIA : VENDOR_AMD;
	if (is->job->api == GPUIO_ACCT_API_CUFILE || vendors & VENDOR_NVIDIA)
		return VENDOR_NVIDIA;
	return vendors & VENDOR_AMD ? VENDOR_AMD : VENDOR_OTHER;
}

static unsigned int fastpaths_of(const struct evidence *is)
{
	enum vendor vendor = vendor_of(is);

	if (is->row && is->row->source == GPUIO_ACCT_SOURCE_P2PDMA)
		return BY_KERNEL;
	if (vendor == VENDOR_AMD || (is->row && is->row->source == GPUIO_ACCT_SOURCE_AIS))
		return BY_AIS;
	if (vendor == VENDOR_OTHER)
		return BY_KERNEL;
	if (is_on(is, "wekafs,gpfs"))
		return BY_RDMA;
	if (!is->nvidia_fs)
		return is->job->was_fast ? BY_P2PDMA : BY_NVFS | BY_P2PDMA;
	return wants_p2pdma(is->job) == SETTING_TRUE ? BY_NVFS | BY_P2PDMA : BY_NVFS;
}

static struct evidence gather(const struct symptom *symptom)
{
	static const struct surroundings nobody = { .api = GPUIO_NONE };
	struct evidence is = {
		.machine = machine_get(),
		.job = symptom->job ?: &nobody,
		.row = symptom->row,
		.inode_flags = symptom->inode_flags,
	};

	is.gpu = gpu_at(is.machine, symptom->pci);
	is.file = file_of(symptom, is.job->mounts.count ? &is.job->mounts : machine_mounts());
	is.stack = stack_of(is.file.device);
	is.nvidia_fs = is.job->api == GPUIO_NONE ? is.machine->nvidia_fs :
		       is.job->flags & GPUIO_ACCT_SETUP_FLAGS_NVFS_LOADED;
	is.fastpaths = fastpaths_of(&is);
	return is;
}

bool is_unaligned(int reason)
{
	return reason == GPUIO_ACCT_REASON_UNALIGNED_OFFSET ||
	       reason == GPUIO_ACCT_REASON_UNALIGNED_SIZE ||
	       reason == GPUIO_ACCT_REASON_UNALIGNED_BUFFER;
}

static bool may_fall_back(const struct surroundings *job)
{
	return (variable_flag(job->environment, "CUFILE_ALLOW_COMPAT_MODE") ?:
		variable_flag(job->environment, "HIPFILE_ALLOW_COMPAT_MODE") ?:
		settings_flag(job->settings, "properties.allow_compat_mode")) != SETTING_FALSE;
}

/* A missing driver makes no library refuse a call, unless the fallback is barred too. */
static bool can_refuse(const struct inquest *inquest, const struct rule *rule)
{
	bool of_file = inquest->is.row->event == GPUIO_ACCT_EVENT_HANDLE_REGISTER;

	if (rule->stage == STAGE_FILE)
		return of_file;
	return rule->refuses || !may_fall_back(inquest->is.job);
}

static bool is_relevant(const struct inquest *inquest, const struct rule *rule)
{
	const struct symptom *symptom = inquest->symptom;
	const struct gpuio_row *row = symptom->row;

	if (!(rule->blocks & inquest->is.fastpaths))
		return false;
	if (!row)
		return rule->stage != STAGE_CALL && !rule->last_resort;
	if (is_unaligned(row->reason) && (rule->basis == POSSIBLE || rule->last_resort))
		return false;
	if (rule->stage == STAGE_PROGRAM && inquest->is.job->was_fast)
		return false;
	if (inquest->refusal)
		return can_refuse(inquest, rule);
	if (inquest->tried)
		return rule->stage == STAGE_DRIVER;
	/* Without the job, the machine as it is now must not contradict what the module saw. */
	if (!symptom->job && row->reason != rule->reason && row->reason != REASON(UNDETERMINED))
		return false;
	return rule->stage == STAGE_CALL || !symptom->file_was_fast;
}

static void ask_rules(struct inquest *inquest, bool last_resort)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct rule *rule = tables[i]; rule->name; rule++) {
			char *text;

			if (rule->last_resort != last_resort || inquest->count == MAX_FINDINGS ||
			    !is_relevant(inquest, rule))
				continue;
			text = rule->find(&inquest->is);
			if (!text)
				continue;
			inquest->found[inquest->count++] = (struct found){ rule, text };
			if (rule->basis != POSSIBLE)
				inquest->blocked |= rule->blocks;
		}
	}
}

/* While some fastpaths are @open, only doubts about those count: what blocks others is no cause. */
static bool is_listed(const struct rule *rule, unsigned int open)
{
	return !open || (rule->basis == POSSIBLE && rule->blocks & open);
}

/* The lowest comes first. */
static int rank_of(const struct inquest *inquest, const struct rule *rule)
{
	const struct gpuio_row *row = inquest->is.row;

	if (rule->basis == POSSIBLE)
		return 3;
	if (inquest->refusal || !row)
		return !rule->refuses;
	return rule->reason == row->reason ? 0 : rule->refuses ? 2 : 1;
}

static char *escaped_copy(const char *text)
{
	size_t size = 4 * strlen(text) + 1;

	return gpuio_escape(text, must(malloc(size)), size);
}

static void quote_log(struct obstacle *obstacle, const struct rule *rule,
		      const struct surroundings *job)
{
	const char *path = noted(job->notes, "log.path");
	char *whole;

	obstacle->quote = path ? log_quote(noted(job->notes, "log"), rule->log) : NULL;
	if (!obstacle->quote)
		return;
	whole = *path == '/' ? formatted("%s", path) :
		formatted("%s/%s", strcmp(job->directory, "/") ? job->directory : "", path);
	obstacle->log = escaped_copy(whole);
	free(whole);
}

static struct obstacle *obstacle_of(const struct evidence *is, const struct found *found)
{
	struct obstacle *obstacle = must(malloc(sizeof(*obstacle)));

	*obstacle = (struct obstacle){
		.name = found->rule->name,
		.reason = found->rule->reason,
		.basis = found->rule->basis,
		.finding = escaped_copy(found->text),
		.remedy = found->rule->remedy,
	};
	quote_log(obstacle, found->rule, is->job);
	return obstacle;
}

/* Of a fastpath's errors, only these can be the set-up's fault. */
static bool has_a_cause(const struct gpuio_row *row)
{
	if (row->event == GPUIO_NONE && row->path == GPUIO_ACCT_PATH_FASTPATH)
		return row->error == ENODEV || row->error == EREMOTEIO || row->error == EINVAL ||
		       row->error == EFAULT || row->error == EOPNOTSUPP;
	return row->reason != REASON(HOST_BUFFER) && row->reason != REASON(BUFFERED);
}

struct obstacle *diagnose(const struct symptom *symptom)
{
	const struct gpuio_row *row = symptom->row;
	struct obstacle *obstacles = NULL, **last = &obstacles;
	struct inquest inquest = { symptom };
	unsigned int open;

	if (row && !has_a_cause(row))
		return NULL;
	inquest.is = gather(symptom);
	inquest.refusal = row && row->event != GPUIO_NONE;
	inquest.tried = row && !inquest.refusal &&
			(row->path == GPUIO_ACCT_PATH_FASTPATH || row->reason == REASON(REFUSED));
	ask_rules(&inquest, false);
	if (inquest.is.fastpaths & ~inquest.blocked)
		ask_rules(&inquest, true);

	open = inquest.is.fastpaths & ~inquest.blocked;
	for (int rank = 0; rank <= 3; rank++) {
		for (struct found *found = inquest.found; found < inquest.found + inquest.count;
		     found++) {
			if (rank_of(&inquest, found->rule) != rank || !is_listed(found->rule, open))
				continue;
			*last = obstacle_of(&inquest.is, found);
			last = &(*last)->next;
		}
	}
	while (inquest.count)
		free(inquest.found[--inquest.count].text);
	return obstacles;
}
