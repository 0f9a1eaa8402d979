// SPDX-License-Identifier: GPL-2.0
/*
 * A double of NVML, which libcufile 1.17 asks for the size of a GPU's BAR. Without it, the
 * library takes the stand-in GPU's register BAR for that, and registers no buffer above 4 KiB.
 */
#include "cuda.h"

#define BAR_SIZE	(128 << 20)

struct bar_memory {
	uint64_t total;
	uint64_t free;
	uint64_t used;
};

int nvmlInit_v2(void)
{
	return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
	*device = nvmlInit_v2;
	return 0;
}

int nvmlDeviceGetBAR1MemoryInfo(void *device, struct bar_memory *memory)
{
	*memory = (struct bar_memory){ .total = BAR_SIZE, .free = BAR_SIZE };
	return 0;
}

const char *nvmlErrorString(int error)
{
	return "error in the NVML double";
}

ALIAS(nvmlShutdown, nvmlInit_v2);
ALIAS(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByPciBusId_v2);
