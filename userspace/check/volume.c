// SPDX-License-Identifier: GPL-2.0
#include <linux/major.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "common/format.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "stack.h"
#include "volume.h"

#define FRESH_MS	1000

/* Each tool begins the UUIDs of its devices with a word of its own. */
static const char *mapper_of(const char *uuid)
{
	if (!strncmp(uuid, "LVM-", 4))
		return "LVM";
	if (!strncasecmp(uuid, "CRYPT-", 6))
		return "dm-crypt";
	return strncmp(uuid, "mpath-", 6) ? "device-mapper" : "dm-multipath";
}

static void describe(struct layer *layer, const char *path)
{
	char text[SYSFS_TEXT];
	const char *detail = text;
	unsigned int high, low;

	*layer = (struct layer){ };
	snprintf(layer->name, sizeof(layer->name), "%s", strrchr(path, '/') + 1);
	snprintf(layer->path, sizeof(layer->path), "%.255s", path);
	sysfs_field(text, "", "%s/dev", path);
	if (sscanf(text, "%u:%u", &high, &low) == 2)
		layer->device = makedev(high, low);
	*text = '\0';
	if (!strncmp(layer->name, "dm-", 3)) {
		layer->kind = LAYER_MAPPER;
		sysfs_field(text, "", "%s/dm/uuid", path);
		detail = mapper_of(text);
	} else if (sysfs_field(text, "", "%s/md/level", path)) {
		layer->kind = LAYER_RAID;
	} else if (!strncmp(layer->name, "loop", 4)) {
		layer->kind = LAYER_LOOP;
	} else if (!strncmp(layer->name, "nvme", 4) && strncmp(layer->name, "nvmesh", 6)) {
		layer->kind = LAYER_NVME;
		layer->multipath = strstr(path, "/nvme-subsystem/");
		sysfs_field(text, "", "%s/device/transport", path);
	}
	snprintf(layer->detail, sizeof(layer->detail), "%.31s", detail);
}

static void add_layer(const struct gpuio_member *member, void *arg)
{
	struct stack *stack = arg;
	char text[SYSFS_TEXT];

	if (stack->count == MAX_LAYERS)
		return;
	if (!member->is_controller)
		describe(&stack->layers[stack->count++], member->path);
	else if (sysfs_field(text, "", "%s/transport", member->path))
		snprintf(stack->layers[stack->count - 1].detail, sizeof(stack->layers->detail),
			 "%.31s", text);
}

/* Of a device that is gone, the number still tells whether it was a virtual one. */
static void add_lost_layer(struct stack *stack, dev_t device)
{
	struct layer layer = { .device = device };
	char driver[SYSFS_TEXT];

	if (major(device) == LOOP_MAJOR) {
		layer.kind = LAYER_LOOP;
		snprintf(layer.name, sizeof(layer.name), "loop%u", minor(device));
	} else if (sysfs_field(driver, text_of("%3u device-mapper", major(device)).s,
			       "/proc/devices")) {
		layer.kind = LAYER_MAPPER;
		snprintf(layer.name, sizeof(layer.name), "dm-%u", minor(device));
		snprintf(layer.detail, sizeof(layer.detail), "device-mapper");
	} else {
		return;
	}
	memcpy(stack->name, layer.name, sizeof(stack->name));
	stack->layers[stack->count++] = layer;
}

const struct stack *stack_of(dev_t device)
{
	static struct stack stack;
	static int64_t expiry;
	static dev_t known;
	char path[PATH_MAX];

	if (device == known && now_ms() < expiry)
		return &stack;
	stack.count = 0;
	*stack.name = '\0';
	if (major(device) && gpuio_block_path(device, path)) {
		snprintf(stack.name, sizeof(stack.name), "%s", strrchr(path, '/') + 1);
		gpuio_walk_stack(device, add_layer, &stack);
	} else if (major(device)) {
		add_lost_layer(&stack, device);
	}
	known = device;
	expiry = now_ms() + FRESH_MS;
	return &stack;
}

const struct layer *stack_find(const struct stack *stack, enum layer_kind kind)
{
	for (const struct layer *layer = stack->layers; layer < stack_end(stack); layer++)
		if (layer->kind == kind)
			return layer;
	return NULL;
}
