// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <linux/pci_regs.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/format.h"
#include "common/sysfs.h"
#include "common/tool.h"
#include "route.h"

#define PCI_ROOTS	"/sys/devices/pci"
#define FRESH_MS	1000
#define REMEMBERED	64

/* The kernel trusts every host bridge of AMD's since Zen. */
static bool is_zen(void)
{
	static int answer = -1;
	char vendor[SYSFS_TEXT];

	if (answer < 0)
		answer = sysfs_field(vendor, "vendor_id\t:", "/proc/cpuinfo") &&
			 !strcmp(vendor, "AuthenticAMD") &&
			 sysfs_value("cpu family\t:", "/proc/cpuinfo") >= 0x17;
	return answer;
}

/* The kernel goes by the first device on the root bus. @path is under PCI_ROOTS. */
static enum route through_host_bridge(const char *path)
{
	static const long xeons[] = {
		0x3c00, 0x3c01, 0x2f00, 0x2f01, 0x2020, 0x2030, 0x2031, 0x2032, 0x2033, 0x09a2,
	};
	int length = strchrnul(path + strlen(PCI_ROOTS), '/') - path;
	long vendor = -1, device = -1;
	glob_t found;

	if (!glob(text_of("%.*s/*:*", length, path).s, 0, NULL, &found)) {
		vendor = sysfs_number("%s/vendor", found.gl_pathv[0]);
		device = sysfs_number("%s/device", found.gl_pathv[0]);
	}
	globfree(&found);
	for (size_t i = 0; i < ARRAY_SIZE(xeons); i++)
		if (vendor == 0x8086 && device == xeons[i])
			return ROUTE_FINE;
	/* Its list grows, but not by the chipsets that hypervisors emulate. */
	if (vendor == 0x1b36 || (vendor == 0x8086 && (device == 0x29c0 || device == 0x1237)))
		return ROUTE_REFUSED;
	return ROUTE_DOUBTFUL;
}

static bool redirects(const char *bridge)
{
	uint32_t space[PCI_CFG_SPACE_EXP_SIZE / 4] = { };
	int fd = open(text_of(PCI_DEVICE "/config", bridge).s, O_RDONLY | O_CLOEXEC);
	size_t at = PCI_CFG_SPACE_SIZE / 4;

	for (int hops = 0; hops < 64 && at && at + 1 < ARRAY_SIZE(space); hops++) {
		if (pread(fd, &space[at], 8, 4 * at) != 8 ||
		    PCI_EXT_CAP_ID(space[at]) == PCI_EXT_CAP_ID_ACS)
			break;
		at = PCI_EXT_CAP_NEXT(space[at]) / 4;
	}
	close(fd);
	return at + 1 < ARRAY_SIZE(space) && PCI_EXT_CAP_ID(space[at]) == PCI_EXT_CAP_ID_ACS &&
	       space[at + 1] >> 16 & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC);
}

/* Both are paths in sysfs. */
static bool redirected_between(char *gpu, char *disk)
{
	size_t shared = 0;

	for (size_t i = 0; gpu[i] && gpu[i] == disk[i]; i++)
		shared = gpu[i] == '/' ? i + 1 : shared;
	for (int side = 0; side < 2; side++) {
		for (char *rest = (side ? gpu : disk) + shared; rest;) {
			const char *bridge = strsep(&rest, "/");

			if (rest && strchr(rest, ':') && redirects(bridge))
				return true;
		}
	}
	return false;
}

static enum route find_route(const char *pci, struct layer drive)
{
	enum route ours, theirs;
	char gpu[PATH_MAX];

	if (strncmp(drive.path, PCI_ROOTS, strlen(PCI_ROOTS)) ||
	    !realpath(text_of(PCI_DEVICE, pci).s, gpu) ||
	    strncmp(gpu, PCI_ROOTS, strlen(PCI_ROOTS)))
		return ROUTE_FINE;
	if (gpuio_pcie_relation(pci, drive.device) == GPUIO_RELATION_SAME_SWITCH)
		return redirected_between(gpu, drive.path) ? ROUTE_REDIRECTED : ROUTE_FINE;
	if (is_zen())
		return ROUTE_FINE;
	ours = through_host_bridge(gpu);
	theirs = through_host_bridge(drive.path);
	return ours > theirs ? ours : theirs;
}

/* Each of a job's files asks again. */
enum route route_between(const char *pci, const struct layer *drive)
{
	static struct answer {
		char pci[24];
		dev_t device;
		int64_t expiry;
		enum route route;
	} answers[REMEMBERED];
	static unsigned int count;
	int64_t time = now_ms();
	struct answer *answer;

	for (answer = answers; answer < answers + REMEMBERED; answer++)
		if (answer->device == drive->device && time < answer->expiry &&
		    !strcmp(answer->pci, pci))
			return answer->route;
	answer = &answers[count++ % REMEMBERED];
	*answer = (struct answer){ "", drive->device, time + FRESH_MS, find_route(pci, *drive) };
	snprintf(answer->pci, sizeof(answer->pci), "%s", pci);
	return answer->route;
}
