/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counters whose labels depend on the moment: a device's name, or the diagnosis of a fallback. Each
 * gain keeps the labels that it had at the scrape that first saw it, so that no series falls.
 */
#ifndef GPUIO_LEDGER_H
#define GPUIO_LEDGER_H

#include "collect/view.h"
#include "page.h"

/**
 * struct ledger - Of the system, a cgroup or a process. All zeros is an empty one.
 * @booked: the rows of the last reading
 * @page: the counters
 */
struct ledger {
	struct rows booked;
	struct page page;
};

/**
 * struct gain - What a record has gained
 * @rows: for the most part idle
 * @inquiry: has the routes with the reasons that gpuio-getstats gives them, and the causes
 */
struct gain {
	struct rows rows;
	struct inquiry inquiry;
};

/* The caller is to add the result to @ledger's page, and give it to gain_free(). */
struct gain ledger_advance(struct ledger *ledger, const struct view *view,
			   const struct gpuio_record *record);
void gain_free(struct gain *gain);

void ledger_clear(struct ledger *ledger);

#endif
