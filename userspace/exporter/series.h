/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a scrape. Each turns something that the module reports into series. */
#ifndef GPUIO_SERIES_H
#define GPUIO_SERIES_H

#include "admission.h"
#include "collect/view.h"

/**
 * struct scrape - One reading of the module
 * @page: receives the series
 * @view: of the system, as gpuio-getstats has it
 * @system: its totals, which were read before any cgroup or process
 * @split: cgroups and processes also have series by GPU and by reason
 */
struct scrape {
	struct page page;
	struct view view;
	const struct gpuio_record *system;
	bool split;
};

/* The module's sources, losses, memory, coverage and libraries. Returns 0 or a negative errno. */
int add_status(struct scrape *scrape);

/* The GPUs' names. */
void add_gpus(struct scrape *scrape);

/* Each GPU's transfers, library calls and other events. */
void add_totals(struct scrape *scrape);

/**
 * struct routes - What earlier scrapes have shown of the routes. All zeros is nothing.
 * @admission: the pairs of a GPU and a named storage
 * @ledger: their series, and those of the reasons
 */
struct routes {
	struct admission admission;
	struct ledger ledger;
};

/* As admission_reset(). */
void routes_reset(struct routes *routes, unsigned int limit);

/* The storage that GPUs used, and why I/O fell back. */
void add_routes(struct scrape *scrape, struct routes *routes);

#define WINDOW_READINGS	32

/**
 * struct window - Readings of the last minutes. All zeros is none.
 * @readings: the oldest first
 * @count: how many
 */
struct window {
	struct reading {
		struct rows rows;
		uint64_t time;
		uint64_t from;
	} readings[WINDOW_READINGS];
	size_t count;
};

void window_reset(struct window *window);

/* What a report on the last minutes says in its first line. */
void add_judgement(struct scrape *scrape, struct window *window);

/*
 * Each cgroup's own I/O, or each process's. @admission has those of earlier scrapes.
 * Return: 0, or a negative errno with nothing added.
 */
int add_cgroups(struct scrape *scrape, struct admission *admission);
int add_processes(struct scrape *scrape, struct admission *admission);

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
 * @scrape: the scrape
 * @gpu: its number or GPUIO_NONE
 *
 * Return: the address, or "".
 */
const char *gpu_pci(const struct scrape *scrape, int gpu);

/**
 * gpu_labels() - Name a GPU
 * @scrape: the scrape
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
