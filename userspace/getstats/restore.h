/* SPDX-License-Identifier: GPL-2.0 */
/* From JSON back to the structures that the printers take. All of them live in the reader. */
#ifndef GETSTATS_RESTORE_H
#define GETSTATS_RESTORE_H

#include "inquiry.h"
#include "json_get.h"
#include "saved.h"

/* Printing takes time by the square of these. */
#define MAX_ROWS	4096
#define MAX_STORAGES	256
#define MAX_GPUS	256

/**
 * struct restoration - One report that is being restored
 * @reader: of its document
 * @status: the document's
 * @saved: the report's
 * @level: the document's
 */
struct restoration {
	struct reader *reader;
	struct gpuio_status *status;
	struct saved *saved;
	int level;
};

/* The report on a scope, from a document or from one of its members. */
struct report restore_report(struct reader *reader, struct gpuio_status *status, int level,
			     struct json_object *json);

/* The entries of "gpus", or else of "gpu_totals", or NULL. */
struct json_object *gpu_entries(struct reader *reader, struct json_object *json);
struct gpuio_coverage restore_coverage(struct reader *reader, struct json_object *json, int path);

/* Add a row of zeros at the end that *@tail points to. */
struct gpuio_row *append_row(struct reader *reader, struct gpuio_row ***tail, int path, int gpu);

/* Only "ops", "errors" and "bytes". */
struct gpuio_counters restore_amounts(struct reader *reader, struct json_object *json);

/* Add the rows of &rows.bypass for the "read" and "write" of @json, on the storage of @like. */
void restore_bypass_amounts(struct reader *reader, struct json_object *json,
			    const struct gpuio_row *like, struct gpuio_row ***tail);

/* Such rows as &rows.bypass_stats. */
struct gpuio_row *restored_bypass_stats(struct reader *reader, const struct gpuio_row *rows,
					int gpu);

/* These fill in @report's rows. Its record, GPU, interval and storage are set already. */
void restore_stats(const struct restoration *from, struct json_object *json, struct report *report,
		   bool brief);
void restore_bypass(const struct restoration *from, struct json_object *json,
		    struct report *report, bool brief);
void restore_routes(const struct restoration *from, struct json_object *json,
		    struct report *report);
void restore_refused(const struct restoration *from, struct json_object *json,
		     struct report *report);

/* Rows on @gpu, and then @rest. */
struct gpuio_row *restore_events(struct reader *reader, struct json_object *json, int gpu,
				 struct gpuio_row *rest);

/* Causes, refusals and files; NULL if the report had no diagnosis. */
const struct inquiry *restore_inquiry(const struct restoration *from, struct json_object *json,
				      const struct report *report);

/* The GPU of rows that are not told apart by GPU. */
static inline int own_gpu(const struct report *report)
{
	return report->gpu == GPUIO_ANY ? GPUIO_NONE : report->gpu;
}

#endif
