// SPDX-License-Identifier: GPL-2.0
#include "saved.h"

const struct place *saved_place(const struct saved *saved, uint32_t device, int gpu)
{
	static const struct place unknown = { .name = "unknown", .mount = "" };

	for (const struct place *place = saved->places; place; place = place->next)
		if (place->device == device && (gpu == GPUIO_ANY || place->gpu == gpu))
			return place;
	return &unknown;
}

const char *saved_remedy(const struct report *report, int reason)
{
	for (const struct remedy *remedy = report->saved ? report->saved->remedies : NULL; remedy;
	     remedy = remedy->next)
		if (remedy->reason == reason)
			return remedy->text;
	return NULL;
}
