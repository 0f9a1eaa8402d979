/* SPDX-License-Identifier: MIT */
/* What a person calls a GPU. The tools use this without the module; it is not exported. */
#ifndef GPUIO_GPU_NAME_H
#define GPUIO_GPU_NAME_H

#include <stdbool.h>

/* By the start of a @uuid, in lower case; or if that is empty by @pci; or else by @number. */
struct gpuio_gpu_name {
	int number;
	char pci[24];
	char uuid[33];
};

bool gpuio_gpu_name_parse(const char *text, struct gpuio_gpu_name *name);
bool gpuio_gpu_name_fits(const struct gpuio_gpu_name *name, int number, const char *pci);

#endif /* GPUIO_GPU_NAME_H */
