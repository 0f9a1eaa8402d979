// SPDX-License-Identifier: GPL-2.0
/* Series for cgroups and processes. With "overflow" and "ended" they add up to the system's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "series.h"

struct owner_kind {
	enum gpuio_scope scope;
	/* The label that says "overflow" or "ended". */
	const char *label;
	char *(*labels)(const struct gpuio_record *record, bool *final);
	struct metric metrics[NR_QUANTITIES];
	struct metric bypass;
	struct metric cached;
	struct metric io_time;
	struct metric coverage;
	struct metric by_gpu;
	struct metric by_reason;
};

struct dump {
	const struct owner_kind *kind;
	struct admission *admission;
	const struct scrape *scrape;
};

#define OWNER_METRICS(who)								\
	.metrics = {									\
		[BYTES] = { "gpuio_" who "_bytes_total", COUNTER,			\
			    "Bytes moved by a " who "." },				\
		[OPERATIONS] = { "gpuio_" who "_operations_total", COUNTER,		\
				 "Successful transfers of a " who "." },		\
		[ERRORS] = { "gpuio_" who "_errors_total", COUNTER,			\
			     "Failed transfers of a " who "." },			\
	},										\
	.bypass = { "gpuio_" who "_bypass_bytes_total", COUNTER,			\
		    "Bytes that storage moved for a " who " outside the libraries." },	\
	.cached = { "gpuio_" who "_bypass_cached_bytes_total", COUNTER,			\
		    "Bytes that a " who " read from the page cache instead." },		\
	.io_time = { "gpuio_" who "_io_seconds_total", COUNTER,				\
		     "Wall-clock time in which a " who " had any I/O under way." },	\
	.by_gpu = { "gpuio_" who "_gpu_bytes_total", COUNTER,				\
		    "Bytes moved by a " who ", for each GPU." },			\
	.by_reason = { "gpuio_" who "_fallback_reason_bytes_total", COUNTER,		\
		       "Bytes of a " who " that took the fallback, by reason." },	\
	.coverage = { "gpuio_" who "_coverage_info", GAUGE,				\
		      "How much of a path was measured for a " who "." }

static char *process_labels(const struct gpuio_record *process, bool *final)
{
	char pid[16], uid[16];

	*final = true;
	snprintf(pid, sizeof(pid), "%d", process->pid);
	snprintf(uid, sizeof(uid), "%u", process->uid);
	return labels("", "pid", pid, "comm", process->comm, "uid", uid, NULL);
}

static const struct owner_kind cgroups = {
	GPUIO_CGROUP_OWN, "cgroup", cgroup_labels, OWNER_METRICS("cgroup")
};

static const struct owner_kind processes = {
	GPUIO_PROCESS, "pid", process_labels, OWNER_METRICS("process")
};

static int cell_index(int path, int direction)
{
	return (path * NR_DIRECTIONS + direction) * NR_QUANTITIES;
}

/* Returns whether anything was counted. */
static bool read_cells(const struct gpuio_record *record, uint64_t *cells)
{
	struct gpuio_filter filter = GPUIO_FILTER_ANY;
	bool any = false;

	for (filter.path = 0; filter.path < NR_PATHS; filter.path++) {
		for (filter.direction = 0; filter.direction < NR_DIRECTIONS; filter.direction++) {
			struct gpuio_counters sum = gpuio_sum(record->stats, &filter);
			uint64_t *cell = cells + cell_index(filter.path, filter.direction);

			cell[BYTES] = sum.bytes;
			cell[OPERATIONS] = sum.ops;
			cell[ERRORS] = sum.errors;
			any |= sum.bytes || sum.ops || sum.errors;
		}
	}
	filter.path = GPUIO_ACCT_PATH_BYPASS;
	for (filter.direction = 0; filter.direction < NR_DIRECTIONS; filter.direction++) {
		cells[BYPASS_CELLS + filter.direction] = gpuio_sum(record->bypass, &filter).bytes;
		any |= cells[BYPASS_CELLS + filter.direction];
	}
	filter.path = GPUIO_ACCT_PATH_CACHE;
	filter.direction = GPUIO_ANY;
	cells[CACHE_CELL] = gpuio_sum(record->bypass, &filter).bytes;
	return any || cells[CACHE_CELL];
}

static void book_split(const struct dump *dump, struct ledger *ledger,
		       const struct gpuio_record *record)
{
	struct gain gain = ledger_advance(ledger, &dump->scrape->view, record);

	for (const struct gpuio_row *row = gain.inquiry.routes; row; row = row->next) {
		char *gpu;

		if (row->path >= NR_PATHS || !row->counters.bytes)
			continue;
		gpu = gpu_labels(dump->scrape, row->gpu);
		page_add(&ledger->page, &dump->kind->by_gpu, row->counters.bytes, gpu,
			 "path", gpuio_name(GPUIO_NAMES_PATH, row->path),
			 "direction", gpuio_name(GPUIO_NAMES_DIRECTION, row->direction), NULL);
		if (row->path == GPUIO_ACCT_PATH_FALLBACK)
			page_add(&ledger->page, &dump->kind->by_reason, row->counters.bytes, gpu,
				 "reason", gpuio_name(GPUIO_NAMES_REASON, row->reason), NULL);
		free(gpu);
	}
	gain_free(&gain);
}

static int take_owner(struct gpuio_record *record, void *arg)
{
	const struct dump *dump = arg;
	uint64_t cells[NR_CELLS];
	struct member *member;

	if (!read_cells(record, cells))
		return 0;
	if (dump->kind == &cgroups)
		member = admission_see(dump->admission, record->cgroup_id, 0);
	else
		member = admission_see(dump->admission, record->pid, record->start_time);
	if (member->admitted && !member->named) {
		free(member->labels);
		member->labels = dump->kind->labels(record, &member->named);
	}
	if (member->admitted && dump->scrape->split)
		book_split(dump, &member->split, record);
	memcpy(member->cells, cells, sizeof(cells));
	if (dump->kind == &processes)
		member->io_time = record->io_time;
	for (int i = 0; i < COVERAGES; i++)
		member->coverage[i] = *gpuio_coverage(record, covered_path(i));
	return 0;
}

static void add_cells(struct page *page, const struct owner_kind *kind, const char *base,
		      const uint64_t *cells, const struct gpuio_coverage *coverage)
{
	for (int path = 0; path < NR_PATHS; path++) {
		bool zero_is_news = path != GPUIO_ACCT_PATH_UNCLASSIFIED &&
				    coverage[path].state != GPUIO_ACCT_COVERAGE_STATE_NONE;

		for (int direction = 0; direction < NR_DIRECTIONS; direction++) {
			const uint64_t *cell = cells + cell_index(path, direction);

			for (int i = 0; i < NR_QUANTITIES; i++)
				if (cell[i] || zero_is_news)
					page_add(page, &kind->metrics[i], cell[i], base,
						 "path", gpuio_name(GPUIO_NAMES_PATH, path),
						 "direction",
						 gpuio_name(GPUIO_NAMES_DIRECTION, direction),
						 NULL);
		}
	}
	for (int direction = 0; direction < NR_DIRECTIONS; direction++)
		if (cells[BYPASS_CELLS + direction])
			page_add(page, &kind->bypass, cells[BYPASS_CELLS + direction], base,
				 "direction", gpuio_name(GPUIO_NAMES_DIRECTION, direction), NULL);
	if (cells[CACHE_CELL])
		page_add(page, &kind->cached, cells[CACHE_CELL], base, NULL);
}

static void add_rest(struct scrape *scrape, const struct owner_kind *kind, const char *name,
		     const uint64_t *cells)
{
	char *base = labels("", kind->label, name, NULL);

	add_cells(&scrape->page, kind, base, cells, scrape->system->coverage);
	free(base);
}

/* The module has it only together with the cgroups below. */
static void read_cgroup_time(struct gpuio *conn, struct member *cgroup)
{
	struct gpuio_record *record;

	if (gpuio_get(conn, GPUIO_CGROUP, cgroup->key[0], GPUIO_ACCT_WANT_TIME, &record))
		return;
	cgroup->io_time = record->io_time;
	gpuio_record_free(record);
}

static int add_owners(struct scrape *scrape, struct admission *admission,
		      const struct owner_kind *kind)
{
	unsigned int want = GPUIO_ACCT_WANT_BYPASS | GPUIO_ACCT_WANT_TIME |
			    (scrape->split ? GPUIO_ACCT_WANT_DETAILS : 0);
	struct dump dump = { kind, admission, scrape };
	uint64_t shown[NR_CELLS], total[NR_CELLS];
	int error = gpuio_dump(scrape->view.conn, kind->scope, 0, want, take_owner, &dump);

	if (error)
		return error;
	admission_sweep(admission);

	memcpy(shown, admission->ended, sizeof(shown));
	for (struct member *member = admission->members; member; member = member->next) {
		if (!member->admitted)
			continue;
		add_cells(&scrape->page, kind, member->labels, member->cells, member->coverage);
		if (kind == &cgroups)
			read_cgroup_time(scrape->view.conn, member);
		page_add(&scrape->page, &kind->io_time, member->io_time, member->labels, NULL);
		add_coverage(&scrape->page, &kind->coverage, member->coverage, member->labels);
		page_merge(&scrape->page, &member->split.page, member->labels);
		for (int cell = 0; cell < NR_CELLS; cell++)
			shown[cell] += member->cells[cell];
	}

	/*
	 * The total was read first, so while I/O runs the difference is too low
	 * and never too high. Its maximum is exact whenever I/O pauses.
	 */
	read_cells(scrape->system, total);
	for (int cell = 0; cell < NR_CELLS; cell++)
		if (total[cell] > shown[cell] + admission->overflow[cell])
			admission->overflow[cell] = total[cell] - shown[cell];
	add_rest(scrape, kind, "overflow", admission->overflow);
	add_rest(scrape, kind, "ended", admission->ended);
	return 0;
}

int add_cgroups(struct scrape *scrape, struct admission *admission)
{
	return add_owners(scrape, admission, &cgroups);
}

int add_processes(struct scrape *scrape, struct admission *admission)
{
	return add_owners(scrape, admission, &processes);
}
