// SPDX-License-Identifier: MIT
/* What sysfs and the mount table know of a route's storage. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "gpuio.h"
#include "mounts.h"
#include "stack.h"

#define PCI_ROOTS	"/sys/devices/pci"

char *gpuio_storage_name(const struct gpuio_row *row, char *name, size_t size)
{
	char path[PATH_MAX], source[PATH_MAX];

	if (!row->device)
		snprintf(name, size, "unknown");
	else if (gpuio_block_path(row->device, path))
		snprintf(name, size, "%s", strrchr(path, '/') + 1);
	else if (!gpuio_find_mount(row->device, row->filesystem, path, source))
		snprintf(name, size, "%u:%u", major(row->device), minor(row->device));
	else	/* A source such as "tmpfs" or "overlay" does not tell mounts apart. */
		snprintf(name, size, "%s", strchr(source, '/') ? source : path);
	return name;
}

static int package_of_cpu(int cpu)
{
	int package = -1;
	char path[96];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology/physical_package_id",
		 cpu);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "%d", &package) != 1)
		package = -1;
	fclose(file);
	return package;
}

/* The socket of the CPUs nearest to a device, or -1. A socket may have several NUMA nodes. */
static int socket_of(const char *device)
{
	const char *bus = strchr(device + strlen(PCI_ROOTS), '/');
	int cpu, package = -1;
	char path[PATH_MAX];
	FILE *file;

	if (!bus)
		return -1;
	snprintf(path, sizeof(path), "%.*s/local_cpulist", (int)(strchrnul(bus + 1, '/') - device),
		 device);
	file = fopen(path, "re");
	if (!file)
		return -1;
	/* Without firmware's word the list has every CPU, so look at the ends of its ranges. */
	for (bool first = true; fscanf(file, "%d%*[-,]", &cpu) == 1; first = false) {
		int next = package_of_cpu(cpu);

		package = first || next == package ? next : -1;
	}
	fclose(file);
	return package;
}

/* Both are paths such as /sys/devices/ROOT_BUS/ROOT_PORT/SWITCH/PORT/DEVICE/... */
static enum gpuio_relation relate(const char *gpu, const char *drive)
{
	int shared = 0, ours, theirs;

	if (strncmp(gpu, PCI_ROOTS, strlen(PCI_ROOTS)) ||
	    strncmp(drive, PCI_ROOTS, strlen(PCI_ROOTS)))
		return GPUIO_RELATION_UNKNOWN;
	for (size_t i = strlen(PCI_ROOTS); gpu[i] && gpu[i] == drive[i]; i++)
		shared += gpu[i] == '/';
	if (shared)
		return shared > 1 ? GPUIO_RELATION_SAME_SWITCH : GPUIO_RELATION_SAME_ROOT_COMPLEX;
	ours = socket_of(gpu);
	theirs = socket_of(drive);
	if (ours < 0 || theirs < 0)
		return GPUIO_RELATION_UNKNOWN;
	return ours == theirs ? GPUIO_RELATION_SAME_SOCKET : GPUIO_RELATION_ACROSS_SOCKETS;
}

struct farthest {
	char gpu[PATH_MAX];
	enum gpuio_relation relation;
	bool unknown;
};

static void note_member(const struct gpuio_member *member, void *arg)
{
	struct farthest *farthest = arg;
	enum gpuio_relation relation;

	if (!member->is_end)
		return;
	relation = relate(farthest->gpu, member->path);
	farthest->unknown |= relation == GPUIO_RELATION_UNKNOWN;
	if (relation > farthest->relation)
		farthest->relation = relation;
}

enum gpuio_relation gpuio_pcie_relation(const char *pci, uint32_t device)
{
	struct farthest farthest = { .relation = GPUIO_RELATION_UNKNOWN };
	char link[PATH_MAX];

	snprintf(link, sizeof(link), "/sys/bus/pci/devices/%s", pci);
	if (*pci && realpath(link, farthest.gpu))
		gpuio_walk_stack(device, note_member, &farthest);
	return farthest.unknown ? GPUIO_RELATION_UNKNOWN : farthest.relation;
}
