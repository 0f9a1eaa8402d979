// SPDX-License-Identifier: GPL-2.0
/* The section on file I/O that went past the libraries, as text and as JSON. */
#include "common/json.h"
#include "explain.h"
#include "print.h"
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
	char point[PATH_MAX];

	report_mount_point(report, storage, point);
	fprintf(out, BYPASS_LINE "%s%s%s\n",
		human_bytes(part.moved[GPUIO_ACCT_DIRECTION_READ].bytes).s,
		report->cache ? human_bytes(part.cached).s : "?",
		human_bytes(part.moved[GPUIO_ACCT_DIRECTION_WRITE].bytes).s,
		storage_name(report, storage).s, *point ? " at " : "", safe(point));
}

static void print_coverage(const struct view *view, enum counted counted, uint64_t since,
			   const char *what, const char *hint)
{
	if (counted == COUNTED_PARTLY && since)
		paragraph(out, 2, "%s counted only since %s.", what, time_of_day(view, since).s);
	else if (counted != COUNTED_ALWAYS)
		paragraph(out, 2, "%s %s: %s.", what,
			  counted ? "counted only for a time" : "not counted", hint);
}

void text_bypass(const struct view *view, const struct report *report)
{
	bool all = view->options->level > 1, any;
	struct gpuio_row *storages, *storage;
	int shown = 0;

	if (!all && !report->storage && !report_tells_of_bypass(report))
		return;
	storages = report_bypassed_storage(report);
	any = storages;
	if (any) {
		fputc('\n', out);
		paragraph(out, 0, "File I/O with host memory that did not use %s. %s",
			  library_name(view), "Whether it reached a GPU is not known.");
		fprintf(out, BYPASS_LINE "%s\n", "Read", "From cache", "Written", "Storage");
	}
	for (storage = storages; storage && (all || shown++ < MAIN_STORAGE);
	     storage = storage->next)
		print_storage(report, storage);
	if (storage)
		fputs("There is more storage, which -l 2 shows.\n", out);
	rows_free(storages);

	if (!any && (!report->storage ||
		     (report->bypass == COUNTED_ALWAYS && report->cache == COUNTED_ALWAYS)))
		return;
	if (!any)
		fputc('\n', out);
	print_coverage(view, report->bypass, view->status->bypass_since,
		       "I/O outside the libraries was", "the module's bypass parameter is off");
	if (report->bypass)
		print_coverage(view, report->cache, view->status->cache_since,
			       "Reads from the page cache were",
			       "that takes a command, --wait, or --storage with --interval");
}

static void put_figures(struct json_object *json, const struct report *report, struct bypass bypass)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct json_object *part = put_object(json,
						      gpuio_name(GPUIO_NAMES_DIRECTION, direction));

		put_number(part, "ops", bypass.moved[direction].ops);
		put_number(part, "bytes", bypass.moved[direction].bytes);
		if (direction == GPUIO_ACCT_DIRECTION_READ)
			json_object_object_add(part, "cached_bytes", report->cache ?
					       json_object_new_uint64(bypass.cached) : NULL);
	}
}

static void put_coverage(struct json_object *json, enum counted counted, uint64_t since)
{
	put_text(json, "state", counted_names[counted]);
	if (since)
		put_number(json, "since_ns", since);
}

void json_bypass(struct json_object *parent, const struct view *view, const struct report *report)
{
	struct json_object *json, *array;
	struct gpuio_row *storages;

	if (!report->bypass) {
		json_object_object_add(parent, "bypass", NULL);
		return;
	}
	json = put_object(parent, "bypass");
	put_figures(json, report, report_bypass(report, NULL));
	put_coverage(put_object(json, "coverage"), report->bypass, view->status->bypass_since);
	put_coverage(put_object(json, "cache_coverage"), report->cache, view->status->cache_since);
	array = put_array(json, "storage");
	storages = report_bypassed_storage(report);
	for (const struct gpuio_row *storage = storages; storage; storage = storage->next) {
		struct json_object *entry = push_object(array);
		char name[PATH_MAX];

		put_text(entry, "storage", gpuio_storage_name(storage, name, sizeof(name)));
		put_device(entry, storage->device);
		put_text(entry, "mount", report_mount_point(report, storage, name));
		put_text(entry, "filesystem", storage->filesystem);
		put_figures(entry, report, report_bypass(report, storage));
	}
	rows_free(storages);
}
