// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols.h>
#include <stdlib.h>

#include "common/tool.h"
#include "table.h"

struct libscols_table *table_with(const char *sides, const char *const *titles)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	scols_table_set_column_separator(table, "  ");
	for (; *titles; titles++)
		must(scols_table_new_column(table, *titles, 0,
					    *sides++ == 'r' ? SCOLS_FL_RIGHT : 0));
	return table;
}

void table_add(struct libscols_table *table, const char *const *cells)
{
	struct libscols_line *line = must(scols_table_new_line(table, NULL));

	for (size_t i = 0; cells[i]; i++)
		scols_line_set_data(line, i, cells[i]);
}

bool table_end(struct libscols_table *table)
{
	bool any = !scols_table_is_empty(table);
	char *text = NULL;

	if (any && !scols_print_table_to_string(table, &text))
		fputc('\n', out);
	/* Empty cells at the end of a row leave spaces. */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		int length = strlen(line);

		while (length && line[length - 1] == ' ')
			length--;
		fprintf(out, "%.*s\n", length, line);
	}
	free(text);
	scols_unref_table(table);
	return any;
}
