// SPDX-License-Identifier: GPL-2.0

#include "check.h"
#include "diagnosis.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int check_paths(const struct attach_options *options, char **paths, pid_t pid, const char *gpu)
{
	return complain(STATUS_OTHER, "this build has no rules");
}

struct surroundings *surroundings_examine(struct surroundings *earlier,
					  const struct gpuio_record *process)
{
	return NULL;
}

void surroundings_free(struct surroundings *surroundings) { }
struct obstacle *diagnose(const struct symptom *symptom) { return NULL; }
void obstacles_free(struct obstacle *obstacles) { }
void obstacle_print(const struct obstacle *obstacle, int indent) { }
void obstacle_json(struct json_object *object, const struct obstacle *obstacle) { }
