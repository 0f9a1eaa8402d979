/* SPDX-License-Identifier: GPL-2.0 */
/* Prints reports to @out, in the form that was asked for. */
#ifndef RENDER_PRINTER_H
#define RENDER_PRINTER_H

#include "text.h"

enum form { FORM_TEXT, FORM_BRIEF, FORM_JSON, FORM_CSV };

/**
 * struct printer - All but @form starts out as zeros
 * @form: of the output
 * @begun: a heading was printed
 * @rates: of the present log
 */
struct printer {
	enum form form;
	bool begun;
	struct rates rates;
};

/* Any report: totals, an interval, an exit record, or the count of those that were lost. */
void print_report(struct printer *printer, struct json_object *json);

/*
 * Say on standard error why a report fails its verdict, after @where unless that is NULL.
 * Returns the exit status, which is 0 if it does not.
 */
int print_failure(const struct report *report, const char *where);

#endif
