// SPDX-License-Identifier: GPL-2.0
/* One page of metrics. Each has a connection of its own, so a reload needs no care. */
#include <err.h>
#include <stdlib.h>

#include "collect.h"
#include "exporter.h"

static const struct metric up = {
	"gpuio_up", GAUGE, "Whether the gpuio_acct module answered."
}, build_info = {
	"gpuio_exporter_build_info", GAUGE, "The version of the exporter."
}, collector_up = {
	"gpuio_collector_up", GAUGE, "Whether the cgroups or the processes could be read."
};

/* A part of the page that can fail by itself. */
struct collector {
	const char *name;
	int (*collect)(struct scrape *scrape, struct admission *admission);
	struct admission admission;
	int last_error;
};

static struct collector cgroups = { .name = "cgroups", .collect = collect_cgroups };
static struct collector processes = { .name = "processes", .collect = collect_processes };
static struct routes routes;

/* Logs changes only: a missing module must not fill the journal. */
static void log_result(const struct scrape *scrape, const char *what, int error, int *last_error)
{
	if (error == *last_error)
		return;
	*last_error = error;
	if (error)
		warnx("cannot read the %s: %s", what,
		      scrape->conn ? gpuio_error(scrape->conn) : gpuio_strerror(error));
	else
		warnx("can read the %s now", what);
}

static void run_collector(struct scrape *scrape, struct collector *collector)
{
	int error = collector->collect(scrape, &collector->admission);

	log_result(scrape, collector->name, error, &collector->last_error);
	page_add(&scrape->page, &collector_up, !error, "", "collector", collector->name, NULL);
}

static int read_module(struct scrape *scrape, const struct scrape_options *options)
{
	const unsigned int want = GPUIO_ACCT_WANT_HISTOGRAMS | GPUIO_ACCT_WANT_DETAILS |
				  GPUIO_ACCT_WANT_BYPASS;
	static uint64_t load_time;
	int error;

	error = gpuio_open(&scrape->conn) ?: gpuio_status_get(scrape->conn, &scrape->status) ?:
		gpuio_get(scrape->conn, GPUIO_SYSTEM, 0, want, &scrape->system) ?:
		collect_gpus(scrape) ?: collect_status(scrape);
	if (error)
		return error;

	if (load_time != scrape->status->load_time) {
		load_time = scrape->status->load_time;
		routes_reset(&routes, options->limit);
		admission_reset(&cgroups.admission, options->limit);
		admission_reset(&processes.admission, options->limit);
	}
	collect_totals(scrape);
	collect_routes(scrape, &routes);
	if (options->cgroups)
		run_collector(scrape, &cgroups);
	if (options->processes)
		run_collector(scrape, &processes);
	return 0;
}

char *scrape(const struct scrape_options *options)
{
	static int last_error;
	struct scrape scrape = { .split = options->split };
	int error = read_module(&scrape, options);
	char *text;

	log_result(&scrape, "counters", error, &last_error);
	if (error)
		page_clear(&scrape.page);
	page_add(&scrape.page, &up, !error, "", NULL);
	page_add(&scrape.page, &build_info, 1, "", "version", GPUIO_VERSION, NULL);
	text = page_finish(&scrape.page);

	for (size_t i = 0; i < scrape.nr_gpus; i++)
		gpuio_record_free(scrape.gpus[i]);
	free(scrape.gpus);
	gpuio_record_free(scrape.system);
	gpuio_status_free(scrape.status);
	gpuio_close(scrape.conn);
	return text;
}
