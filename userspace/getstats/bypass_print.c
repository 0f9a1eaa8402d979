// SPDX-License-Identifier: GPL-2.0
/* The section on file I/O that went past the libraries, as text and as JSON. */
#include "common/json.h"
#include "common/layout.h"
#include "explain.h"
#include "json_figures.h"
#include "saved.h"

#define PCI_VENDOR_AMD	0x1002
#define BYPASS_LINE	"%8s %10s %8s  "
#define MAIN_STORAGE	3

const char *library_name(const struct view *view)
{
	if (view->saved)
		return view->saved->saved->library;
	for (size_t i = 0; i < view->gpu_count; i++)
		if (view->gpus[i].record->pci_vendor != PCI_VENDOR_AMD)
			return "cuFile";
	return view->gpu_count ? "hipFile" : "cuFile";
}

static void print_storage(const struct report *report, const struct gpuio_row *storage)
{
	struct bypass part = report_bypass(report, storage);
	bool cache = part.cached ||
		     report_coverage(report, GPUIO_ACCT_PATH_BYPASS).cause != CAUSE_CACHE_UNCOUNTED;
	char point[PATH_MAX];

	report_mount_point(report, storage, point);
	fprintf(out, BYPASS_LINE "%s%s%s\n",
		human_bytes(part.moved[GPUIO_ACCT_DIRECTION_READ].bytes).s,
		cache ? human_bytes(part.cached).s : "?",
		human_bytes(part.moved[GPUIO_ACCT_DIRECTION_WRITE].bytes).s,
		storage_name(report, storage).s, *point ? " at " : "", safe(point));
}

void text_bypass(const struct view *view, const struct report *report)
{
	bool all = view->options->level > 1;
	struct gpuio_row *storages, *storage;
	int shown = 0;

	if (!all && !share_has_much_bypass(report_share(report)))
		return;
	storages = report_bypassed_storage(report);
	if (storages) {
		fputc('\n', out);
		paragraph(out, 0, "Bypass is file I/O that did not use %s. %s", library_name(view),
			  "It may never have reached a GPU.");
		fprintf(out, BYPASS_LINE "%s\n", "Read", "From cache", "Written", "Storage");
	}
	for (storage = storages; storage && (all || shown++ < MAIN_STORAGE);
	     storage = storage->next)
		print_storage(report, storage);
	if (storage)
		fputs("There is more storage, which -l 2 shows.\n", out);
	rows_free(storages);
}

/* The bytes that were read are told apart by where they came from. */
static void put_amounts_of(struct json_object *json, struct bypass bypass)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		const char *name = gpuio_name(GPUIO_NAMES_DIRECTION, direction);
		struct json_object *part = json_object_object_get(json, name) ?:
					   put_object(json, name);

		put_amounts(part, &bypass.moved[direction]);
		if (direction == GPUIO_ACCT_DIRECTION_READ)
			put_number(part, "cached_bytes", bypass.cached);
	}
}

static void put_coverage(struct json_object *json, struct gpuio_coverage coverage)
{
	put_name(json, "state", GPUIO_NAMES_COVERAGE_STATE, coverage.state);
	put_number(json, "since_ns", coverage.since);
}

void json_bypass(struct json_object *parent, const struct report *report)
{
	struct gpuio_coverage coverage = report_coverage(report, GPUIO_ACCT_PATH_BYPASS);
	struct json_object *json = json_object_object_get(parent, "bypass"), *array;
	struct gpuio_row *storages;

	if (!json)
		return;
	put_amounts_of(json, report_bypass(report, NULL));
	if (report->scope == GPUIO_FILE)
		return;
	put_coverage(put_object(json, "coverage"), coverage);
	put_coverage(put_object(json, "cache_coverage"), coverage);
	array = put_array(json, "storage");
	storages = report_bypassed_storage(report);
	for (const struct gpuio_row *storage = storages; storage; storage = storage->next) {
		struct json_object *entry = push_object(array);
		char name[PATH_MAX];

		put_text(entry, "storage", gpuio_storage_name(storage, name, sizeof(name)));
		put_device(entry, storage->device);
		put_text(entry, "mount", report_mount_point(report, storage, name));
		put_text(entry, "filesystem", storage->filesystem);
		put_amounts_of(entry, report_bypass(report, storage));
	}
	rows_free(storages);
}
