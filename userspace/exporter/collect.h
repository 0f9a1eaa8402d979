/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a scrape. Each turns something that the module reports into series. */
#ifndef GPUIO_COLLECT_H
#define GPUIO_COLLECT_H

#include "admission.h"
#include "common/coverage.h"
#include "page.h"

/**
 * struct scrape - One reading of the module
 * @page: receives the series
 * @conn: the connection
 * @status: the module's
 * @system: its totals, with histograms and details, read before any cgroup or process
 * @gpus: the GPUs' records, without counters
 * @nr_gpus: how many
 * @split: cgroups and processes also have series by GPU and by reason
 */
struct scrape {
	struct page page;
	struct gpuio *conn;
	struct gpuio_status *status;
	struct gpuio_record *system;
	struct gpuio_record **gpus;
	size_t nr_gpus;
	bool split;
};

/**
 * collect_status() - Add the module's sources, losses, memory, coverage and libraries
 * @scrape: the scrape
 *
 * Return: 0 or a negative errno.
 */
int collect_status(struct scrape *scrape);

/**
 * collect_gpus() - Read the GPUs into @scrape, and add their names
 * @scrape: the scrape
 *
 * Return: 0 or a negative errno.
 */
int collect_gpus(struct scrape *scrape);

/**
 * collect_totals() - Add each GPU's transfers, library calls and other events
 * @scrape: the scrape, after collect_gpus()
 */
void collect_totals(struct scrape *scrape);

/**
 * struct routes - What earlier scrapes have shown of the routes. All zeros is nothing.
 * @admission: the pairs of a GPU and a named storage
 * @tree: the rows, for tsearch()
 */
struct routes {
	struct admission admission;
	void *tree;
};

/* As admission_reset(). */
void routes_reset(struct routes *routes, unsigned int limit);

/**
 * collect_routes() - Add the storage that GPUs used, and the reasons for the fallback
 * @scrape: the scrape, after collect_gpus()
 * @routes: those of earlier scrapes
 */
void collect_routes(struct scrape *scrape, struct routes *routes);

/**
 * collect_cgroups() - Add each cgroup's own I/O
 * @scrape: the scrape
 * @admission: the cgroups of earlier scrapes
 *
 * Return: 0, or a negative errno with nothing added.
 */
int collect_cgroups(struct scrape *scrape, struct admission *admission);

/**
 * collect_processes() - Add each process's I/O
 * @scrape: the scrape
 * @admission: the processes of earlier scrapes
 *
 * Return: 0, or a negative errno with nothing added.
 */
int collect_processes(struct scrape *scrape, struct admission *admission);

/**
 * add_coverage() - Add a series for each path that says how much of it was measured
 * @page: the page
 * @metric: a gauge
 * @coverage: one for each covered_path()
 * @base: as for labels()
 */
void add_coverage(struct page *page, const struct metric *metric,
		  const struct gpuio_coverage *coverage, const char *base);

/**
 * gpu_pci() - Find a GPU's address
 * @scrape: the scrape, after collect_gpus()
 * @gpu: its number or GPUIO_NONE
 *
 * Return: the address, or "".
 */
const char *gpu_pci(const struct scrape *scrape, int gpu);

/**
 * gpu_labels() - Name a GPU
 * @scrape: the scrape, after collect_gpus()
 * @gpu: its number or GPUIO_NONE
 *
 * Return: as labels().
 */
char *gpu_labels(const struct scrape *scrape, int gpu);

/**
 * cgroup_labels() - Name a cgroup, and its Slurm job, container and Kubernetes pod
 * @cgroup: its record
 * @final: receives false if a name is missing that may yet be found
 *
 * Return: as labels().
 */
char *cgroup_labels(const struct gpuio_record *cgroup, bool *final);

#endif
