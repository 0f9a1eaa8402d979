/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a view's last reading into a report. Each is judged, and for json_object_put(). */
#ifndef COLLECT_DOCUMENT_H
#define COLLECT_DOCUMENT_H

#include "view.h"

/* The totals, or with --block what they gained. Returns an exit status. */
int collect_totals(struct view *view, struct json_object **json);

/* The change since the reading before. */
struct json_object *collect_interval(struct view *view);

/* Of a notification and the files that came before it; or NULL if that is no news. */
struct json_object *collect_exit(struct view *view, struct gpuio_record *record,
				 enum gpuio_scope scope, struct inquiry *inquiry);

/* That a listener has missed so many. */
struct json_object *collect_lost(uint64_t count);

#endif
