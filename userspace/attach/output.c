// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "output.h"

/* Only the module knows whether our capability counts, and no library has this ID. */
int connect_privileged(struct gpuio **conn)
{
	int err = gpuio_open(conn);

	if (!err) {
		err = gpuio_library_del(*conn, UINT32_MAX);
		if (err == -ENOENT)
			return 0;
		gpuio_close(*conn);
	}
	*conn = NULL;
	return err;
}

int connect_failed(int err)
{
	if (err == -EPERM)
		return complain(STATUS_NOT_PERMITTED,
				"library probes need CAP_SYS_ADMIN on the host; use sudo");
	return complain(status_of(err), "%s%s", gpuio_strerror(err),
			err == -ENOPKG ? "; run: sudo modprobe gpuio_acct" : "");
}

int status_of(int err)
{
	switch (-err) {
	case ENOPKG:
		return STATUS_NO_MODULE;
	case ESRCH:
		return STATUS_NOT_FOUND;
	case EPERM:
	case EACCES:
		return STATUS_NOT_PERMITTED;
	default:
		return STATUS_OTHER;
	}
}

int failure(int err, const char *subject, const char *reason)
{
	return complain(status_of(err), "%s: %s", subject, reason);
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

struct json_object *finding_json(const struct finding *finding)
{
	static const char *const states[] = {
		[VERDICT_ADDED] = "added",
		[VERDICT_WATCHED] = "watched",
		[VERDICT_UNWATCHED] = "unwatched",
		[VERDICT_SKIPPED] = "skipped",
		[VERDICT_REFUSED] = "refused",
		[VERDICT_FAILED] = "failed",
	};
	struct json_object *object = json_object_new_object();

	put_text(object, "path", finding->path);
	put_text(object, "state", states[finding->verdict]);
	if (finding->api != GPUIO_NONE)
		put_text(object, "api", gpuio_name(GPUIO_NAMES_API, finding->api));
	if (finding->verdict <= VERDICT_WATCHED)
		put_number(object, "id", finding->id);
	if (finding->pid)
		put_number(object, "pid", finding->pid);
	if (finding_is_trouble(finding))
		put_text(object, "reason", finding->reason);
	return object;
}

void put_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key,
			       text && *text ? json_object_new_string(safe(text)) : NULL);
}

struct json_object *put_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

struct json_object *put_object(struct json_object *object, const char *key)
{
	struct json_object *member = json_object_new_object();

	json_object_object_add(object, key, member);
	return member;
}

struct json_object *push_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	json_object_array_add(array, object);
	return object;
}

struct json_object *report_new(void)
{
	struct json_object *report = json_object_new_object();

	put_number(report, "schema", 1);
	return report;
}

void report_end(struct json_object *report, bool print)
{
	if (print)
		puts(json_object_to_json_string_ext(report, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(report);
}
