/* SPDX-License-Identifier: GPL-2.0 */
/* One saved report, interval or exit record, as the view that it was printed from. */
#ifndef GETSTATS_DOCUMENT_H
#define GETSTATS_DOCUMENT_H

#include "collect.h"
#include "json_get.h"

/**
 * struct document - What one call of a printer wrote
 * @reader: holds the memory
 * @json: as it was read
 * @where: its file and line
 * @kind: the member of &struct printer that wrote it. With DOCUMENT_LOST, only @lost follows.
 * @lost: the exit records that were missed so far
 * @options: those that it was made with
 * @view: has no connection; its times are in the zone of @utc_offset
 * @report: on its scope
 * @host: escaped, or NULL
 * @utc_offset: of the host's clock, in seconds; 0 if that was not saved
 * @verdict: its words, escaped, or NULL
 * @met: that verdict was
 */
struct document {
	struct reader reader;
	struct json_object *json;
	const char *where;
	enum { DOCUMENT_TOTALS, DOCUMENT_RATES, DOCUMENT_ENDED, DOCUMENT_LOST } kind;
	uint64_t lost;
	struct options options;
	struct view view;
	struct report report;
	const char *host;
	int utc_offset;
	const char *verdict;
	bool met;
};

/* It takes @document over, and returns an exit status. */
typedef int document_fn(struct document *document, void *arg);

/* As json_stream_read(). */
int documents_read(const char *path, document_fn *fn, void *arg);

/* It may be NULL. */
void document_free(struct document *document);

/* Whether both are about the same I/O on the same host, perhaps at different times. */
bool same_subject(const struct document *a, const struct document *b);

#endif
