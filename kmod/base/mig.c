// SPDX-License-Identifier: GPL-2.0

#include <linux/spinlock.h>
#include <linux/string.h>

#include "base/gpu.h"
#include "base/mig.h"

/* A GPU has up to seven at a time. Nothing says when one ends, so the oldest gives way. */
#define MAX_INSTANCES	256

struct instance {
	u8 uuid[GPUIO_UUID_SIZE];
	u8 gpu[GPUIO_UUID_SIZE];
};

static DEFINE_SPINLOCK(instances_lock);
static struct instance instances[MAX_INSTANCES];
static unsigned long nr_added;

static struct instance *find(const u8 *uuid)
{
	unsigned int i;

	lockdep_assert_held(&instances_lock);
	for (i = 0; i < MAX_INSTANCES && i < nr_added; i++) {
		if (!memcmp(instances[i].uuid, uuid, GPUIO_UUID_SIZE))
			return &instances[i];
	}
	return NULL;
}

void gpuio_mig_note(const u8 *uuid, const u8 *gpu)
{
	struct instance *instance;

	spin_lock(&instances_lock);
	instance = find(uuid) ?: &instances[nr_added++ % MAX_INSTANCES];
	memcpy(instance->uuid, uuid, GPUIO_UUID_SIZE);
	memcpy(instance->gpu, gpu, GPUIO_UUID_SIZE);
	spin_unlock(&instances_lock);
}

unsigned int gpuio_mig_gpu(const u8 *uuid)
{
	const struct instance *instance;
	unsigned int gpu;

	spin_lock(&instances_lock);
	instance = find(uuid);
	gpu = instance ? gpuio_gpu_by_uuid(instance->gpu) : GPUIO_GPU_UNKNOWN;
	spin_unlock(&instances_lock);
	return gpu;
}
