// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "common/layout.h"
#include "common/tool.h"
#include "comparisons.h"

void text_comparisons(const struct report *report)
{
	struct json_object *check = member(report->json, "self_check");

	fputc('\n', out);
	paragraph(out, 0, "Self-check %s: %s", get_text(check, "run"),
		  get_text(report->json, "headline"));
	if (*get_text(check, "error"))
		paragraph(out, 2, "FAILED: %s", get_text(check, "error"));
	else
		fprintf(out, "  %-36s %10s %10s\n", "", "Ours", "Theirs");
	for_each(each, member(check, "comparisons"))
		fprintf(out, "  %-36s %10" PRIu64 " %10" PRIu64 "  %s\n", get_text(each, "what"),
			get_number(each, "ours"), get_number(each, "theirs"),
			get_flag(each, "agree") ? "ok" : "DIFFERS");
}
