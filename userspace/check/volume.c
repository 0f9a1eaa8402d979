// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "common/format.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "volume.h"

#define FRESH_MS	1000

void mounts_parse(struct mounts *mounts, const char *table)
{
	size_t lines = 1;

	free(mounts->text);
	free(mounts->all);
	*mounts = (struct mounts){ };
	if (!table)
		return;
	for (const char *at = table; (at = strchr(at, '\n')); at++)
		lines++;
	mounts->text = must(strdup(table));
	mounts->all = must(calloc(lines, sizeof(*mounts->all)));
	for (char *rest = mounts->text; rest;)
		if (gpuio_parse_mount(strsep(&rest, "\n"), &mounts->all[mounts->count]))
			mounts->count++;
}

const struct mount *mounts_find(const struct mounts *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->all[i].device == device)
			return &mounts->all[i];
	return NULL;
}

const struct mount *mounts_find_id(const struct mounts *mounts, unsigned long id)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->all[i].id == id)
			return &mounts->all[i];
	return NULL;
}

bool has_option(const char *options, const char *option)
{
	size_t length = strlen(option);

	for (const char *at = options; at && (at = strstr(at, option)); at++)
		if ((at == options || at[-1] == ',') &&
		    (option[length - 1] == '=' || !at[length] || at[length] == ','))
			return true;
	return false;
}

/* Each tool begins the UUIDs of its devices with a word of its own. */
static const char *mapper_of(const char *uuid)
{
	if (!strncmp(uuid, "LVM-", 4))
		return "LVM";
	if (!strncasecmp(uuid, "CRYPT-", 6))
		return "dm-crypt";
	return strncmp(uuid, "mpath-", 6) ? "device-mapper" : "dm-multipath";
}

/* A multipath drive's device is its subsystem, which has the controllers. */
static void read_transport(const char *path, char *transport)
{
	char pattern[PATH_MAX + 64];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/device/{,nvme*/}transport", path);
	if (!glob(pattern, GLOB_BRACE, NULL, &found))
		sysfs_field(transport, "", "%s", found.gl_pathv[0]);
	globfree(&found);
}

static void describe(struct layer *layer, const char *path)
{
	char text[SYSFS_TEXT];
	const char *detail = text;
	unsigned int high, low;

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
		read_transport(path, text);
	}
	snprintf(layer->detail, sizeof(layer->detail), "%.31s", detail);
}

static void add_layers(struct stack *stack, const char *link)
{
	char path[PATH_MAX + 16];
	glob_t members;

	if (stack->count == MAX_LAYERS || !realpath(link, path))
		return;
	if (!stack->count)
		snprintf(stack->name, sizeof(stack->name), "%s", strrchr(path, '/') + 1);
	if (sysfs_exists("%s/partition", path))
		*strrchr(path, '/') = '\0';
	describe(&stack->layers[stack->count++], path);
	snprintf(path + strlen(path), 16, "/slaves/*");
	if (!glob(path, 0, NULL, &members))
		for (size_t i = 0; i < members.gl_pathc; i++)
			add_layers(stack, members.gl_pathv[i]);
	globfree(&members);
}

const struct stack *stack_of(dev_t device)
{
	static struct stack stack;
	static int64_t expiry;
	static dev_t known;

	if (device == known && now_ms() < expiry)
		return &stack;
	memset(&stack, 0, sizeof(stack));
	if (major(device))
		add_layers(&stack, text_of("/sys/dev/block/%u:%u", major(device), minor(device)).s);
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
