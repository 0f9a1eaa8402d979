/* SPDX-License-Identifier: MIT */
/* A report's first line. A reader who stops there is not misled. */
#ifndef REPORT_HEADLINE_H
#define REPORT_HEADLINE_H

#include "share.h"

/* The share alone: "34.8% of 46.0 MiB". */
struct text share_text(const struct report *report, struct share share);

/* The same with any failures, and the one other thing that most needs to be known beside it. */
struct text headline_of(const struct report *report, struct share share);

#endif
