// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/format.h"
#include "page.h"

/* Users choose the names of their cgroups, and must not choose the size of the page. */
#define MAX_LABEL_VALUE	512

struct series {
	const struct metric *metric;
	char *labels;
	uint64_t value;
	const struct gpuio_buckets *edges;
	uint64_t counts[];
};

struct printer {
	FILE *out;
	const struct metric *metric;
};

static char *close_text(FILE *out, char **text)
{
	bool failed = ferror(out);

	return must(fclose(out) || failed ? NULL : *text);
}

static char *vlabels(const char *base, va_list pairs)
{
	char safe[MAX_LABEL_VALUE + 1], *text;
	const char *name;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fputs(base, out);
	while ((name = va_arg(pairs, const char *))) {
		if (!*gpuio_escape(va_arg(pairs, const char *), safe, sizeof(safe)))
			continue;
		fprintf(out, "%s%s=\"", ftell(out) ? "," : "", name);
		for (const char *c = safe; *c; c++) {
			if (*c == '"' || *c == '\\')
				putc('\\', out);
			putc(*c, out);
		}
		putc('"', out);
	}
	return close_text(out, &text);
}

char *labels(const char *base, ...)
{
	va_list pairs;
	char *text;

	va_start(pairs, base);
	text = vlabels(base, pairs);
	va_end(pairs);
	return text;
}

static int compare_series(const void *left, const void *right)
{
	const struct series *a = left, *b = right;

	return strcmp(a->metric->name, b->metric->name) ?: strcmp(a->labels, b->labels);
}

static void free_series(void *node)
{
	struct series *series = node;

	free(series->labels);
	free(series);
}

/* Takes @list over. */
static struct series *find_series(struct page *page, const struct metric *metric, char *list,
				  unsigned int buckets)
{
	struct series *new = must(calloc(1, sizeof(*new) + buckets * sizeof(new->counts[0])));
	struct series **found;

	new->metric = metric;
	new->labels = list;
	found = must(tsearch(new, &page->series, compare_series));
	if (*found != new)
		free_series(new);
	return *found;
}

void page_add(struct page *page, const struct metric *metric, uint64_t value, const char *base, ...)
{
	va_list pairs;

	va_start(pairs, base);
	find_series(page, metric, vlabels(base, pairs), 0)->value += value;
	va_end(pairs);
}

void page_set_info(struct page *page, const struct metric *metric, const char *base, ...)
{
	va_list pairs;

	va_start(pairs, base);
	find_series(page, metric, vlabels(base, pairs), 0)->value = 1;
	va_end(pairs);
}

void page_add_histogram(struct page *page, const struct metric *metric, uint64_t sum,
			const struct gpuio_buckets *counts, const struct gpuio_buckets *edges,
			const char *list)
{
	struct series *series = find_series(page, metric, must(strdup(list)), edges->count);

	series->edges = edges;
	series->value += sum;
	for (unsigned int i = 0; i < counts->count && i < edges->count; i++)
		series->counts[i] += counts->value[i];
}

struct merge {
	struct page *page;
	const char *base;
};

static void merge_series(const void *node, VISIT visit, void *arg)
{
	const struct series *series = *(struct series *const *)node;
	const struct merge *merge = arg;
	char *list;

	if (visit != postorder && visit != leaf)
		return;
	list = formatted("%s%s%s", merge->base, *merge->base && *series->labels ? "," : "",
			 series->labels);
	find_series(merge->page, series->metric, list, 0)->value += series->value;
}

void page_merge(struct page *page, const struct page *from, const char *base)
{
	twalk_r(from->series, merge_series, &(struct merge){ page, base });
}

static void print_value(FILE *out, const struct metric *metric, uint64_t value)
{
	if (strstr(metric->name, "_seconds") || strstr(metric->name, "_ratio"))
		fprintf(out, "%llu.%09llu", value / NS_PER_SEC, value % NS_PER_SEC);
	else
		fprintf(out, "%" PRIu64, value);
}

static void print_sample(FILE *out, const struct series *series, const char *suffix)
{
	fprintf(out, *series->labels ? "%s%s{%s} " : "%s%s%s ", series->metric->name, suffix,
		series->labels);
	print_value(out, series->metric, series->value);
	putc('\n', out);
}

static void print_histogram(FILE *out, const struct series *series)
{
	const struct gpuio_buckets *edges = series->edges;
	const char *name = series->metric->name;
	uint64_t below = 0, last_edge = 0;

	for (unsigned int i = 0; i < edges->count; below += series->counts[i++]) {
		if (!edges->value[i] || edges->value[i] / 2 < last_edge)
			continue;
		last_edge = edges->value[i];
		/* The module's edge begins a bucket; Prometheus's is the end of one, inclusive. */
		fprintf(out, "%s_bucket{%s,le=\"", name, series->labels);
		print_value(out, series->metric, last_edge - 1);
		fprintf(out, "\"} %" PRIu64 "\n", below);
	}
	fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, series->labels, below);
	print_sample(out, series, "_sum");
	fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, series->labels, below);
}

static void print_series(const void *node, VISIT visit, void *arg)
{
	static const char *const types[] = {
		[COUNTER] = "counter", [GAUGE] = "gauge", [HISTOGRAM] = "histogram",
	};
	const struct series *series = *(struct series *const *)node;
	const struct metric *metric = series->metric;
	struct printer *printer = arg;

	if (visit != postorder && visit != leaf)
		return;
	if (printer->metric != metric)
		fprintf(printer->out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help,
			metric->name, types[metric->type]);
	printer->metric = metric;
	if (metric->type == HISTOGRAM)
		print_histogram(printer->out, series);
	else
		print_sample(printer->out, series, "");
}

void page_clear(struct page *page)
{
	tdestroy(page->series, free_series);
	page->series = NULL;
}

char *page_finish(struct page *page)
{
	size_t size;
	char *text;
	struct printer printer = { .out = must(open_memstream(&text, &size)) };

	twalk_r(page->series, print_series, &printer);
	page_clear(page);
	return close_text(printer.out, &text);
}
