// SPDX-License-Identifier: GPL-2.0
/* One page of metrics. Each has a connection of its own, so a reload needs no care. */
#include <err.h>
#include <errno.h>

#include "exporter.h"
#include "series.h"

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

static struct collector cgroups = { .name = "cgroups", .collect = add_cgroups };
static struct collector processes = { .name = "processes", .collect = add_processes };
static struct routes routes;
static struct window window;

/* Logs changes only: a missing module must not fill the journal. */
static void log_result(const char *what, int error, const char *why, int *last_error)
{
	if (error == *last_error)
		return;
	*last_error = error;
	if (error)
		warnx("cannot read the %s: %s", what, why);
	else
		warnx("can read the %s now", what);
}

static void run_collector(struct scrape *scrape, struct collector *collector)
{
	int error = collector->collect(scrape, &collector->admission);

	log_result(collector->name, error, gpuio_error(scrape->view.conn), &collector->last_error);
	page_add(&scrape->page, &collector_up, !error, "", "collector", collector->name, NULL);
}

/* The view complains of each failure, so one that lasts must be found before it is opened. */
static int try_module(void)
{
	struct gpuio_status *status = NULL;
	struct gpuio *conn = NULL;
	int error = gpuio_open(&conn) ?: gpuio_status_get(conn, &status);

	gpuio_status_free(status);
	gpuio_close(conn);
	return error;
}

static int add_module(struct scrape *scrape, const struct scrape_options *options)
{
	static uint64_t load_time;
	int error;

	scrape->system = scrape->view.whole.record;
	error = add_status(scrape);
	if (error)
		return error;

	if (load_time != scrape->view.status->load_time) {
		load_time = scrape->view.status->load_time;
		routes_reset(&routes, options->limit);
		window_reset(&window);
		admission_reset(&cgroups.admission, options->limit);
		admission_reset(&processes.admission, options->limit);
	}
	add_gpus(scrape);
	add_totals(scrape);
	add_routes(scrape, &routes);
	add_judgement(scrape, &window);
	if (options->cgroups)
		run_collector(scrape, &cgroups);
	if (options->processes)
		run_collector(scrape, &processes);
	return 0;
}

char *scrape(const struct scrape_options *options)
{
	static const struct options system = { MODE_SYSTEM, .level = 1, .interval = NEVER };
	static int last_error;
	struct scrape scrape = { .split = options->split };
	int error = try_module();
	char *text;

	if (!error)
		error = view_open(&scrape.view, &system, 0) ? -EIO : add_module(&scrape, options);
	log_result("counters", error, gpuio_strerror(error), &last_error);
	if (error)
		page_clear(&scrape.page);
	page_add(&scrape.page, &up, !error, "", NULL);
	page_add(&scrape.page, &build_info, 1, "", "version", GPUIO_VERSION, NULL);
	text = page_finish(&scrape.page);
	if (scrape.view.options)
		view_close(&scrape.view);
	return text;
}
