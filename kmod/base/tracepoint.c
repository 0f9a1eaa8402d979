// SPDX-License-Identifier: GPL-2.0

#include "base/tracepoint.h"

static void match(struct tracepoint *tracepoint, void *data)
{
	struct gpuio_tracepoint *entry = data;

	if (!strcmp(tracepoint->name, entry->name))
		entry->found = tracepoint;
}

int gpuio_tracepoints_attach(struct gpuio_tracepoint *table)
{
	struct gpuio_tracepoint *entry;
	int err = 0;

	for (entry = table; entry->name; entry++) {
		for_each_kernel_tracepoint(match, entry);
		err = -ENOENT;
		if (entry->found)
			err = tracepoint_probe_register(entry->found, entry->callback, NULL);
		if (err) {
			entry->found = NULL;
			gpuio_tracepoints_detach(table);
			break;
		}
	}
	return err;
}

void gpuio_tracepoints_detach(struct gpuio_tracepoint *table)
{
	struct gpuio_tracepoint *entry = table;

	while (entry->found)
		entry++;
	while (entry-- != table) {
		tracepoint_probe_unregister(entry->found, entry->callback, NULL);
		entry->found = NULL;
	}
	tracepoint_synchronize_unregister();
}
