/* SPDX-License-Identifier: GPL-2.0 */
/* A page of metrics in Prometheus's text format. Series may be added in any order. */
#ifndef GPUIO_PAGE_H
#define GPUIO_PAGE_H

#include "common/base.h"

#define __sentinel	__attribute__((sentinel))

enum metric_type {
	COUNTER,
	GAUGE,
	HISTOGRAM,
};

/**
 * struct metric - A family of series
 * @name: if it has "_seconds" or "_ratio", values are given in billionths
 * @type: its type
 * @help: one line
 */
struct metric {
	const char *name;
	enum metric_type type;
	const char *help;
};

/**
 * struct page - The series of one scrape, or some that are kept between scrapes.
 *               All zeros is an empty page.
 * @series: a tsearch() tree
 */
struct page {
	void *series;
};

/**
 * labels() - Extend a list of labels
 * @base: an earlier result, or ""
 * @...: pairs of name and value, then NULL. A value may hold any bytes; "" is left out.
 *
 * Return: the list, to be freed.
 */
__sentinel char *labels(const char *base, ...);

/**
 * page_add() - Add to a series, which begins at zero
 * @page: the page
 * @metric: a counter or gauge
 * @value: what to add
 * @base: as for labels()
 * @...: as for labels()
 */
__sentinel void page_add(struct page *page, const struct metric *metric, uint64_t value,
			 const char *base, ...);

/* As page_add(), but the series becomes 1. */
__sentinel void page_set_info(struct page *page, const struct metric *metric, const char *base,
			      ...);

/**
 * page_add_histogram() - Add to a histogram
 * @page: the page
 * @metric: a histogram
 * @sum: of the observed values
 * @counts: the module's buckets. They are merged until each is twice as wide as the last.
 * @edges: their lowest values; must last until page_finish()
 * @list: from labels(), and not empty
 */
void page_add_histogram(struct page *page, const struct metric *metric, uint64_t sum,
			const struct gpuio_buckets *counts, const struct gpuio_buckets *edges,
			const char *list);

/* Add the counters and gauges of @from, each with @base before its own labels. */
void page_merge(struct page *page, const struct page *from, const char *base);

/**
 * page_clear() - Drop all series
 * @page: the page
 */
void page_clear(struct page *page);

/**
 * page_finish() - Print a page and clear it
 * @page: the page
 *
 * Return: the text, to be freed.
 */
char *page_finish(struct page *page);

#endif
