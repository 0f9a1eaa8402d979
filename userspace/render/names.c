// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <time.h>

#include "names.h"

#define SHORT_ID	12
#define MAX_ERRNO	256

struct text time_of_day(const struct report *report, uint64_t time)
{
	int64_t later = time - json_object_get_uint64(inherited(report, "time_ns"));
	int64_t ms = json_object_get_int64(inherited(report, "unix_time_ms"));
	time_t seconds = (ms + later / (int64_t)NS_PER_MS) / 1000 +
			 json_object_get_int(inherited(report, "utc_offset_s"));
	struct text text;

	strftime(text.s, sizeof(text.s), "%T", gmtime(&seconds));
	return text;
}

struct text gpu_label(struct json_object *gpu)
{
	if (!member(gpu, "pci"))
		return text_of("%s%s", get_text(gpu, "name"),
			       has_text(gpu, "name", "unknown") ? " GPU" : "");
	return text_of("%s %s%s", get_text(gpu, "name"), get_text(gpu, "pci"),
		       get_flag(gpu, "present") ? "" : " gone");
}

struct text gpu_in_full(struct json_object *gpu)
{
	return text_of("%s%s%s", gpu_label(gpu).s, member(gpu, "uuid") ? " " : "",
		       get_text(gpu, "uuid"));
}

struct text task_label(struct json_object *task)
{
	return text_of("%7" PRIu64 " %s", get_number(task, "tid") ?: get_number(task, "pid"),
		       get_text(task, "comm"));
}

struct text owner_label(struct json_object *task)
{
	struct json_object *pod = member(task, "pod"), *container = member(task, "container");

	if (member(task, "job"))
		return text_of("job %s", get_text(member(task, "job"), "id"));
	if (member(pod, "name"))
		return text_of("%s/%s", get_text(pod, "namespace"), get_text(pod, "name"));
	if (member(container, "name"))
		return text_of("%s", get_text(container, "name"));
	return container_id(container);
}

/* A name that a person gave is not cut. */
struct text container_id(struct json_object *container)
{
	const char *id = get_text(container, "id");

	return text_of("%.*s", strspn(id, "0123456789abcdef") == 64 ? SHORT_ID : INT_MAX, id);
}

char *storage_label(struct json_object *route)
{
	const char *name = get_text(route, "storage"), *type = get_text(route, "filesystem");
	const char *mount = get_text(route, "mount");
	bool at = *mount && !strstr(name, mount);

	return formatted("%s%s%s%s%s%s", *name ? name : "unknown", *type ? " (" : "", type,
			 *type ? ")" : "", at ? " at " : "", at ? mount : "");
}

/* @pairs are of a name and its label. Any other name is its own. */
static const char *label_in(const char *const *pairs, const char *name)
{
	while (*pairs && strcmp(*pairs, name))
		pairs += 2;
	return *pairs ? pairs[1] : name;
}

const char *path_label(const char *path)
{
	return label_in(KEYS("call", "library calls", "batch", "batch entries"), path);
}

const char *event_label(const char *event)
{
	static const char *const labels[] = {
		"driver-open", "starting the library",
		"handle-register", "registering a file",
		"handle-deregister", "releasing a file",
		"buf-register", "registering a buffer",
		"buf-deregister", "releasing a buffer",
		"batch-setup", "setting up a batch",
		"batch-submit", "submitting a batch",
		"batch-status", "polling a batch",
		"batch-cancel", "cancelling a batch",
		"batch-destroy", "destroying a batch",
		"batch-enqueue", "batch entries submitted",
		"batch-fallback", "batch entries that fell back",
		"read-async", "queueing a read on a stream",
		"write-async", "queueing a write on a stream",
		"nvfs-map", "pinning a buffer in nvidia-fs",
		"nvfs-unmap", "unpinning a buffer in nvidia-fs",
		NULL
	};

	return label_in(labels, event);
}

const char *source_label(const char *source)
{
	return label_in(KEYS("nvfs", "nvidia-fs", "ais", "amdgpu", "p2pdma", "block layer",
			     "library", "library probes", "file", "file I/O"), source);
}

struct text error_label(struct json_object *route)
{
	const char *name = get_text(route, "errno");

	if (!*name)
		return text_of("an unknown error");
	if (!strcmp(name, gpuio_name(GPUIO_NAMES_ERRNO, GPUIO_LIBRARY_ERRNO)))
		return text_of("an error code of the library");
	for (int error = 1; error < MAX_ERRNO; error++)
		if (!strcmp(name, gpuio_name(GPUIO_NAMES_ERRNO, error)))
			return text_of("%s (%s)", name, strerror(error));
	return text_of("%s", name);
}

const char *file_label(struct json_object *file)
{
	return member(file, "path") ? get_text(file, "path") : "(hidden)";
}

struct text speed_text(double bytes_per_second)
{
	return bytes_per_second ? text_of("%s/s", human_bytes(bytes_per_second).s) : text_of("-");
}
