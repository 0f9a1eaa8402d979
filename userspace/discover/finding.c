// SPDX-License-Identifier: GPL-2.0

#include <string.h>

#include "finding.h"

bool has_library_name(const char *path)
{
	const char *name = basename(path);

	return strcasestr(name, "cufile") || strcasestr(name, "hipfile");
}

bool finding_is_trouble(const struct finding *finding)
{
	return finding->verdict >= VERDICT_SKIPPED;
}

void finding_print(const struct finding *finding)
{
	if (finding_is_trouble(finding))
		failure(finding->error, finding->path, finding->reason);
	else
		printf("%s %s (%s)\n",
		       finding->verdict == VERDICT_ADDED ? "watching" : "already watching",
		       safe(finding->path), gpuio_name(GPUIO_NAMES_API, finding->api));
}

void finding_warn(const struct finding *finding)
{
	if (*finding->warning)
		failure(0, finding->path, finding->warning);
}

struct json_object *finding_json(const struct finding *finding)
{
	static const char *const states[] = {
		[VERDICT_ADDED] = "added",
		[VERDICT_ATTACHED] = "watched",
		[VERDICT_UNATTACHED] = "unwatched",
		[VERDICT_SKIPPED] = "skipped",
		[VERDICT_REFUSED] = "refused",
		[VERDICT_FAILED] = "failed",
	};
	struct json_object *object = json_object_new_object();

	put_text(object, "path", finding->path);
	put_text(object, "state", states[finding->verdict]);
	if (finding->api != GPUIO_NONE)
		put_text(object, "api", gpuio_name(GPUIO_NAMES_API, finding->api));
	if (finding->verdict <= VERDICT_ATTACHED)
		put_number(object, "id", finding->id);
	if (finding->pid)
		put_number(object, "pid", finding->pid);
	if (finding_is_trouble(finding))
		put_text(object, "reason", finding->reason);
	if (*finding->warning)
		put_text(object, "warning", finding->warning);
	return object;
}
