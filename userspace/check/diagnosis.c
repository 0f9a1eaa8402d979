// SPDX-License-Identifier: GPL-2.0
/* Gathers the evidence on a symptom, asks the rules, and ranks what they find. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/tool.h"
#include "diagnosis.h"
#include "log.h"
#include "mounts.h"
#include "rules.h"

#define MAX_FINDINGS	64

const struct rule *const rule_tables[] = {
	failure_rules, call_rules, job_rules, storage_rules, driver_rules, NULL
};

/**
 * struct inquest - A diagnosis under way
 * @symptom: its subject
 * @is: what the rules see
 * @failure: it is about an error, and not about a fallback
 * @refusal: that error is the library's own
 * @tried: the I/O was sent down a fastpath, and failed there
 * @open: the fastpaths that nothing surely blocks
 * @count: of @found
 * @found: in the order of the tables
 */
struct inquest {
	const struct symptom *symptom;
	struct evidence is;
	bool failure;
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
	if (mount && !gpuio_is_of_type(mount->type, file.filesystem))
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
	/* What happened was a library's doing, although its driver is gone. */
	return is->row ? VENDOR_NVIDIA : VENDOR_OTHER;
}

static unsigned int cufile_fastpaths(const struct evidence *is)
{
	if (!is->nvidia_fs)
		return is->job->was_fast ? BY_P2PDMA : BY_NVFS | BY_P2PDMA;
	return wants_p2pdma(is->job) == SETTING_TRUE ? BY_NVFS | BY_P2PDMA : BY_NVFS;
}

static unsigned int fastpaths_of(const struct evidence *is)
{
	unsigned int offered = is->filesystem->fastpaths & BY_CUFILE;
	enum vendor vendor = vendor_of(is);

	if (is->row && is->row->source == GPUIO_ACCT_SOURCE_P2PDMA)
		return BY_KERNEL;
	if (vendor == VENDOR_AMD || (is->row && is->row->source == GPUIO_ACCT_SOURCE_AIS))
		return BY_AIS;
	if (vendor == VENDOR_OTHER)
		return BY_KERNEL;
	return (cufile_fastpaths(is) & offered) ?: offered ?: cufile_fastpaths(is);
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
	/* A block device that is opened itself is in no filesystem that matters. */
	is.filesystem = filesystem_named(S_ISBLK(is.file.mode) ? "" : is.file.filesystem);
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
		return rule->stage < STAGE_CALL && !rule->last_resort;
	if (rule->stage == STAGE_FAILURE)
		return inquest->failure;
	if (is_unaligned(row->reason) && (rule->basis == POSSIBLE || rule->last_resort))
		return false;
	if (rule->stage == STAGE_PROGRAM && inquest->is.job->was_fast)
		return false;
	if (inquest->refusal)
		return can_refuse(inquest, rule);
	if (inquest->tried)
		return rule->stage == STAGE_DRIVER;
	if (inquest->failure)
		return false;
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
	for (const struct rule *const *table = rule_tables; *table; table++) {
		for (const struct rule *rule = *table; rule->name; rule++) {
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
				inquest->open &= ~rule->blocks;
		}
	}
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
	if (inquest->failure || !is->row)
		return rule->refuses ? 0 : rule->beyond_drivers ? 1 : 2;
	if (rule->beyond_drivers)
		return reason_rank(REASON(FORCED));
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

/* What the number alone says. */
static struct obstacle *plain_error(const struct evidence *is)
{
	int api = is->fastpaths & BY_AIS ? GPUIO_ACCT_API_HIPFILE : GPUIO_ACCT_API_CUFILE;
	const char *place = *is->file.mount ? is->file.mount : is->stack->name;
	int error = is->row->error == GPUIO_LIBRARY_ERRNO ? 0 : is->row->error;
	struct rule rule = {
		"error", .reason = GPUIO_NONE, .basis = SEEN, .remedy = error_remedy(error),
	};
	struct obstacle *obstacle;
	char *text;

	text = formatted("%s%s%s failed%s%s.", is->row->event == GPUIO_NONE ? "I/O" : "A call",
			 *place ? " on " : "", place, error ? " with " : "",
			 error ? library_code_text(api, error) :
				 ", and only the program was told the error's number");
	obstacle = obstacle_of(is, &(struct found){ &rule, text });
	free(text);
	return obstacle;
}

static bool is_failure(const struct gpuio_row *row)
{
	return row->event != GPUIO_NONE || row->path != GPUIO_ACCT_PATH_FALLBACK ||
	       (row->counters.errors && !row->counters.ops);
}

/* Of a fastpath's errors, only these can be the set-up's fault. */
static bool was_turned_away(const struct gpuio_row *row)
{
	return row->path == GPUIO_ACCT_PATH_FASTPATH &&
	       (row->error == ENODEV || row->error == EREMOTEIO || row->error == EINVAL ||
		row->error == EFAULT || row->error == EOPNOTSUPP);
}

struct obstacle *diagnose(const struct symptom *symptom)
{
	const struct gpuio_row *row = symptom->row;
	struct obstacle *obstacles = NULL, **last = &obstacles;
	struct inquest inquest = { symptom };

	if (row && is_failure(row)) {
		inquest.failure = true;
		inquest.refusal = row->event != GPUIO_NONE || row->path == GPUIO_ACCT_PATH_CALL ||
				  row->path == GPUIO_ACCT_PATH_BATCH;
		inquest.tried = !inquest.refusal && was_turned_away(row);
	} else if (row) {
		if (row->reason == REASON(HOST_BUFFER) || row->reason == REASON(BUFFERED))
			return NULL;
		inquest.tried = row->reason == REASON(REFUSED);
	}
	inquest.is = gather(symptom);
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
	if (inquest.failure && (!obstacles || obstacles->basis == POSSIBLE)) {
		struct obstacle *doubts = obstacles;

		obstacles = plain_error(&inquest.is);
		obstacles->next = doubts;
	}
	return obstacles;
}

int judged_reason(const struct gpuio_row *row, const struct obstacle *found)
{
	/* A finding under a refusal says why it was refused. */
	if (!found || found->basis == POSSIBLE || row->reason == REASON(REFUSED) ||
	    is_failure(row))
		return row->reason;
	return found->reason;
}
