// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base.h"
#include "layout.h"

/* No escaped text holds a control character. */
#define HARD_SPACE 0x1f

/* How many bytes of UTF-8 fit in @width columns, which is left with the columns to spare. */
static int fitting(const char *text, int *width)
{
	const char *at = text;

	while (*at) {
		int length = 1, columns = 1;
		wchar_t wide;

		while ((at[length] & 0xc0) == 0x80)
			length++;
		if (length > 1)
			columns = mbtowc(&wide, at, length) == length ? wcwidth(wide) : -1;
		/* Outside a UTF-8 locale, assume the worst. */
		if (columns < 0)
			columns = 2;
		if (columns > *width)
			break;
		*width -= columns;
		at += length;
	}
	return at - text;
}

struct text fitted(const char *text, int width)
{
	int spare = width, length = fitting(text, &spare);

	if (!text[length])
		return text_of("%s%*s", text, spare, "");
	spare = width - 1;
	length = fitting(text, &spare);
	return text_of("%.*s+%*s", length, text, spare, "");
}

char *unbroken(char *text)
{
	for (char *at = text; (at = strchr(at, ' '));)
		*at = HARD_SPACE;
	return text;
}

/* Keep each figure on one line with its unit. */
static void bind_units(char *text)
{
	static const char *const units[] = {
		"ns", "us", "ms", "s", "h", "d", "B", "KiB", "MiB", "GiB", "TiB", "PiB",
	};

	for (char *at = text; (at = strchr(at, ' ')); at++) {
		size_t length = strcspn(at + 1, " ,.:;)/");

		if (at == text || at[-1] < '0' || at[-1] > '9')
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(units); i++)
			if (strlen(units[i]) == length && !strncmp(at + 1, units[i], length))
				*at = HARD_SPACE;
	}
}

void paragraph(FILE *file, int indent, const char *format, ...)
{
	va_list arguments;
	int margin = 0;
	char *text;

	va_start(arguments, format);
	text = vformatted(format, arguments);
	va_end(arguments);
	bind_units(text);

	for (const char *at = text; *at; at += strspn(at, " "), margin = indent) {
		int width = PAGE_WIDTH - margin, length = fitting(at, &width);
		const char *space = at[length] ? memrchr(at, ' ', length + 1) : NULL;

		if (space && space > at + strspn(at, " "))
			length = space - at;
		else if (memchr(at, '/', length))
			length += strcspn(at + length, " ");
		fprintf(file, "%*s", margin, "");
		for (; length--; at++)
			fputc(*at == HARD_SPACE ? ' ' : *at, file);
		fputc('\n', file);
	}
	free(text);
}
