// SPDX-License-Identifier: GPL-2.0
#include "ledger.h"

struct gain ledger_advance(struct ledger *ledger, const struct view *view,
			   const struct gpuio_record *record)
{
	struct rows now = rows_of(record);
	struct tally tally = view_totals(view);
	struct gain gain = { };

	now.stats = NULL;
	now.bypass_stats = NULL;
	gain.rows = change_between(ledger->booked, now);
	tally.rows = gain.rows;
	view_inquire(view, &tally, &gain.inquiry);
	change_free(ledger->booked);
	ledger->booked = change_between((struct rows){ }, now);
	return gain;
}

void gain_free(struct gain *gain)
{
	inquiry_clear(&gain->inquiry);
	change_free(gain->rows);
}

void ledger_clear(struct ledger *ledger)
{
	change_free(ledger->booked);
	page_clear(&ledger->page);
	*ledger = (struct ledger){ };
}
