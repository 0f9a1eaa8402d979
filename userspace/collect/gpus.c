// SPDX-License-Identifier: GPL-2.0
/* -d: the GPUs that a report is narrowed to. */
#include <errno.h>
#include <string.h>

#include "view.h"

static bool means_unknown(const char *name)
{
	char word[16], extra;

	return sscanf(name, "%15s %c", word, &extra) == 1 && !strcasecmp(word, "unknown");
}

static int add_gpu(struct view *view, const char *name)
{
	int number;

	if (means_unknown(name)) {
		view->chosen.unknown = true;
		return STATUS_FINE;
	}
	number = gpuio_gpu_find(view->conn, name);
	if (number == -EINVAL)
		return complain(STATUS_USAGE,
				"'%s' is not a GPU; use gpu0, 0, a PCI address, a UUID or unknown",
				name);
	if (number == -ENOTUNIQ)
		return complain(STATUS_USAGE, "'%s' begins the UUIDs of several GPUs", name);
	if (number == -ENODEV)
		return complain(STATUS_NOT_FOUND, "no GPU '%s'; %s", name, view->gpu_count ?
				PROGRAM " without options lists them" :
				"none was found; see --check");
	if (number < 0)
		return view_fail(view, number);
	view->chosen.numbers |= 1ULL << number;
	return STATUS_FINE;
}

int view_find_gpus(struct view *view)
{
	char *list = view->options->gpu ? strdupa(view->options->gpu) : NULL;
	struct gpu_set *set = &view->chosen;
	int status = STATUS_FINE;

	while (list && !status)
		status = add_gpu(view, strsep(&list, ","));
	view->gpu = GPUIO_ANY;
	if (__builtin_popcountll(set->numbers) + set->unknown == 1) {
		view->gpu = set->unknown ? GPUIO_NONE : __builtin_ctzll(set->numbers);
		*set = (struct gpu_set){ };
	}
	return status;
}
