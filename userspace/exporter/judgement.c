// SPDX-License-Identifier: GPL-2.0
/* Gauges from a report on the last five minutes, for alerts that do no arithmetic. */
#include "collect/document.h"
#include "report/share.h"
#include "series.h"

#define WINDOW	(300 * NS_PER_SEC)
/* However often scrapes come, the readings then span the window. */
#define SPACING	(WINDOW / (WINDOW_READINGS - 2))

static const struct metric fastpath_share = {
	"gpuio_fastpath_share_ratio", GAUGE,
	"The fastpath's share of all bytes in the last 5 minutes, as gpuio-getstats gives it."
}, exact = {
	"gpuio_fastpath_share_exact", GAUGE, "0 if some of those bytes are missing or unclassified."
}, fallback_share = {
	"gpuio_fallback_share_ratio", GAUGE, "The fallback's share of those bytes, without bypass."
}, failed = {
	"gpuio_failed_operations", GAUGE,
	"Reads and writes that failed in a program's sight in the last 5 minutes."
};

static void drop_oldest(struct window *window)
{
	change_free(window->readings->rows);
	memmove(window->readings, window->readings + 1, --window->count * sizeof(struct reading));
}

void window_reset(struct window *window)
{
	while (window->count)
		drop_oldest(window);
}

/* Without an earlier reading, it is on all since the module was loaded. */
static struct json_object *report_on(struct window *window, struct view *view)
{
	const struct gpuio_record *now = view->whole.record;
	const struct reading *first = window->readings;

	while (window->count > 1 && first[1].time + WINDOW <= now->time)
		drop_oldest(window);
	view->interval = now->time - (window->count ? first->time : view->status->load_time);
	if (window->count) {
		change_free(view->whole.change);
		view->whole.change = change_between(first->rows, rows_of(now));
		view->read_before = first->from;
	}
	if (!window->count || first[window->count - 1].time + SPACING <= now->time)
		window->readings[window->count++] = (struct reading){
			change_between((struct rows){ }, rows_of(now)), now->time, view->read_at
		};
	return collect_interval(view);
}

static uint64_t billionths(uint64_t part, uint64_t whole)
{
	return (__uint128_t)part * NS_PER_SEC / whole;
}

void add_judgement(struct scrape *scrape, struct window *window)
{
	struct json_object *json = report_on(window, &scrape->view);
	struct share share = report_share(report_of(json));
	struct page *page = &scrape->page;

	if (member(json, "share_percent")) {
		page_add(page, &fastpath_share, billionths(share.fast, share.total), "", NULL);
		page_add(page, &exact, get_flag(json, "share_is_exact"), "", NULL);
	}
	if (member(json, "fastpath_percent"))
		page_add(page, &fallback_share,
			 billionths(share.fallback, share.total - share.bypass), "", NULL);
	page_add(page, &failed, get_number(json, "failed_ops"), "", NULL);
	json_object_put(json);
}
