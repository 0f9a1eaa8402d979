// SPDX-License-Identifier: GPL-2.0
#include "check/diagnosis.h"
#include "prospect.h"

/* NULL if that is no more than any program reads. */
static const struct gpuio_file *most_bypassed(const struct subject *subject, int *gpu)
{
	struct gpuio_filter filter = tally_filter(subject->tally, GPUIO_ACCT_PATH_BYPASS,
						  GPUIO_ANY);
	const struct gpuio_file *found = NULL;
	uint64_t most = 0;

	if (gpuio_sum(subject->tally->rows.bypass, &filter).bytes < ODDS_AND_ENDS)
		return NULL;
	for_each_file(file, &subject->inquiry->files) {
		uint64_t bytes = gpuio_sum(file->rows.bypass, &filter).bytes;

		if (bytes <= most || file_is_rest(file) || !file->record->file->path)
			continue;
		most = bytes;
		found = file->record->file;
		*gpu = file->rows.bypass->gpu;
	}
	return found;
}

static void put_obstacle(struct json_object *json, const char *finding, const char *remedy)
{
	put_flag(json, "answer", !finding);
	put_words(json, "finding", finding);
	put_words(json, "remedy", remedy);
}

/* If the job's GPU is not known, any that can be reached will do. */
void put_prospect(struct json_object *json, const struct subject *subject)
{
	const struct view *view = subject->view;
	int own = GPUIO_NONE;
	const struct gpuio_file *file = most_bypassed(subject, &own);

	if (!file)
		return;
	json = put_object(json, "could_take_fastpath");
	put_text(json, "path", file->path);
	put_obstacle(json, "This machine has no GPU.", NULL);
	for (size_t i = 0; i < view->gpu_count && !get_flag(json, "answer"); i++) {
		const struct gpuio_record *gpu = view->gpus[i].record;
		struct obstacle *found;

		if (own >= 0 && own != gpu->gpu)
			continue;
		found = diagnose(&(struct symptom){ .file = file, .pci = gpu->pci });
		if (found && found->basis != POSSIBLE)
			put_obstacle(json, found->finding, found->remedy);
		else
			put_obstacle(json, NULL, NULL);
		obstacles_free(found);
	}
}
