// SPDX-License-Identifier: GPL-2.0
#include <libsmartcols.h>
#include <stdlib.h>

#include "common/tool.h"
#include "table.h"

/* libsmartcols may loop for ever on a byte that the locale cannot decode. For free(). */
static char *decodable(const char *text)
{
	char *copy = must(strdup(text));

	for (char *at = copy; *at;) {
		int length = (unsigned char)*at < 0x80 ? 1 : mblen(at, MB_CUR_MAX);

		if (length > 0)
			at += length;
		else
			*at = '?';
	}
	return copy;
}

struct libscols_table *table_with(const char *sides, const char *const *titles)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, true);
	scols_table_set_column_separator(table, "  ");
	for (; *titles; titles++) {
		char *title = decodable(*titles);

		must(scols_table_new_column(table, title, 0, *sides++ == 'r' ? SCOLS_FL_RIGHT : 0));
		free(title);
	}
	return table;
}

void table_add(struct libscols_table *table, const char *const *cells)
{
	struct libscols_line *line = must(scols_table_new_line(table, NULL));

	for (size_t i = 0; cells[i]; i++)
		scols_line_refer_data(line, i, decodable(cells[i]));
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
