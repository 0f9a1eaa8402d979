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
 * @open: the fastpaths that nothing surely blocks
 * @count: of @found
 * @found: in the order of the tables
 */
struct inquest {
	const struct symptom *symptom;
	struct evidence is;
	bool refusal;
	bool tried;
	unsigned int open;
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
	/* The number of a mount that is gone may be another's by now. */
	if (mount && strncmp(mount->type, file.filesystem, strlen(file.filesystem)))
		mount = NULL;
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
	if (vendors & VENDOR_AMD)
		return VENDOR_AMD;
	/* Only a library has a fallback. Its driver may be gone. */
	return is->row && is->row->path == GPUIO_ACCT_PATH_FALLBACK ? VENDOR_NVIDIA : VENDOR_OTHER;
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

static bool had_nvidia_fs(const struct evidence *is)
{
	if (module_saw(is, REASON(NO_DRIVER)) || module_saw(is, REASON(P2PDMA_UNUSED)))
		return false;
	if (module_saw(is, REASON(COMPAT_MODE)) || module_saw(is, REASON(STORAGE_DRIVER)))
		return true;
	return is->job->api == GPUIO_NONE ? is->machine->nvidia_fs :
	       is->job->flags & GPUIO_ACCT_SETUP_FLAGS_NVFS_LOADED;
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
	is.nvidia_fs = had_nvidia_fs(&is);
	is.fastpaths = fastpaths_of(&is);
	return is;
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
	if (!symptom->job && rule->stage == STAGE_PROGRAM && rule->basis != POSSIBLE &&
	    module_ruled_out(&inquest->is, rule->reason))
		return false;
	return rule->stage == STAGE_CALL || !symptom->file_was_fast;
}

/* That nvidia-fs is missing is one half of having no driver at all. */
static int reason_of(const struct evidence *is, const struct rule *rule)
{
	return rule->reason == REASON(P2PDMA_UNUSED) && module_saw(is, REASON(NO_DRIVER)) ?
	       REASON(NO_DRIVER) : rule->reason;
}

/* A last resort is needed while a fastpath seems open, or to put the module's reason in words. */
static bool is_needed(const struct inquest *inquest, const struct rule *rule)
{
	if (inquest->open)
		return true;
	for (size_t i = 0; i < inquest->count; i++)
		if (inquest->found[i].rule->reason == rule->reason)
			return false;
	return module_saw(&inquest->is, rule->reason);
}

static void ask_rules(struct inquest *inquest, bool last_resort)
{
	unsigned int blocked = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct rule *rule = tables[i]; rule->name; rule++) {
			char *text;

			if (rule->last_resort != last_resort || inquest->count == MAX_FINDINGS ||
			    !is_relevant(inquest, rule) ||
			    (last_resort && !is_needed(inquest, rule)))
				continue;
			text = rule->find(&inquest->is);
			if (!text)
				continue;
			inquest->found[inquest->count++] = (struct found){ rule, text };
			if (rule->basis != POSSIBLE)
				blocked |= rule->blocks;
		}
	}
	inquest->open &= ~blocked;
}

/* While some fastpaths are @open, only doubts about those count: what blocks others is no cause. */
static bool is_listed(const struct rule *rule, unsigned int open)
{
	return !open || (rule->basis == POSSIBLE && rule->blocks & open);
}

/* The lowest comes first. What the module saw, or what blocks every fastpath alone, decides. */
static int rank_of(const struct inquest *inquest, const struct rule *rule)
{
	const struct evidence *is = &inquest->is;
	int reason = reason_of(is, rule), last = reason_rank(REASON(UNDETERMINED));

	if (rule->basis == POSSIBLE)
		return last + 3;
	if (inquest->refusal || !is->row)
		return !rule->refuses;
	if (module_saw(is, reason))
		return reason_rank(reason);
	if (rule->refuses)
		return last + 2;
	return is->fastpaths & ~rule->blocks ? last + 1 : reason_rank(reason);
}

/* Of equal ranks, the order of the tables stays. */
static void sort_findings(struct inquest *inquest)
{
	for (size_t i = 1; i < inquest->count; i++) {
		struct found found = inquest->found[i];
		int rank = rank_of(inquest, found.rule);
		size_t at = i;

		for (; at && rank_of(inquest, inquest->found[at - 1].rule) > rank; at--)
			inquest->found[at] = inquest->found[at - 1];
		inquest->found[at] = found;
	}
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
		.reason = reason_of(is, found->rule),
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

	if (row && !has_a_cause(row))
		return NULL;
	inquest.is = gather(symptom);
	inquest.refusal = row && row->event != GPUIO_NONE;
	inquest.tried = row && !inquest.refusal &&
			(row->path == GPUIO_ACCT_PATH_FASTPATH || row->reason == REASON(REFUSED));
	inquest.open = inquest.is.fastpaths;
	ask_rules(&inquest, false);
	ask_rules(&inquest, true);
	sort_findings(&inquest);

	for (struct found *found = inquest.found; found < inquest.found + inquest.count; found++) {
		if (is_listed(found->rule, inquest.open)) {
			*last = obstacle_of(&inquest.is, found);
			last = &(*last)->next;
		}
		free(found->text);
	}
	return obstacles;
}

int judged_reason(const struct gpuio_row *row, const struct obstacle *found)
{
	/* A finding under a refusal says why it was refused. */
	if (!found || found->basis == POSSIBLE || row->reason == REASON(REFUSED))
		return row->reason;
	return found->reason;
}
