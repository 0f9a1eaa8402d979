// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "format.h"
#include "tool.h"

#define SPACE " \t\r\n"
/* No escaped text holds a control character. */
#define HARD_SPACE 0x1f

struct text text_of(const char *format, ...)
{
	va_list arguments;
	struct text text;

	va_start(arguments, format);
	vsnprintf(text.s, sizeof(text.s), format, arguments);
	va_end(arguments);
	return text;
}

static char *vformatted(const char *format, va_list arguments)
{
	char *text;

	return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *formatted(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = vformatted(format, arguments);
	va_end(arguments);
	return text;
}

static struct text three_digits(double value, const char *unit)
{
	return text_of("%.*f%s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, unit);
}

struct text human_bytes(double bytes)
{
	static const char *const units[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB" };
	size_t unit = 0;

	for (; bytes >= 1023.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return unit ? three_digits(bytes, units[unit]) : text_of("%.0f B", bytes);
}

struct text human_count(double count)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t unit = 0;

	if (count < 9.995 && count != (int)count)
		return three_digits(count, "");
	if (count < 99999.5)
		return text_of("%.0f", count);
	for (; count >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		count /= 1000;
	return three_digits(count, units[unit]);
}

struct text human_time(uint64_t ns)
{
	static const struct {
		const char *name;
		double size;
	} units[] = {
		{ " us", 1e3 }, { " ms", 1e6 }, { " s", 1e9 }, { " h", 3600e9 }, { " d", 86400e9 },
		{ " y", 365.25 * 86400e9 },
	};
	size_t unit = 0;

	if (ns < 1000)
		return text_of("%u ns", (unsigned int)ns);
	while (ns / units[unit].size >= 999.5)
		unit++;
	return three_digits(ns / units[unit].size, units[unit].name);
}

struct text human_percent(uint64_t part, uint64_t whole)
{
	double percent = 100.0 * part / whole;

	if (!part || part >= whole)
		return text_of("%d%%", part ? 100 : 0);
	return text_of("%.1f%%", percent < 0.1 ? 0.1 : percent > 99.9 ? 99.9 : percent);
}

struct text escaped(const char *text)
{
	struct text safe;

	gpuio_escape(text, safe.s, sizeof(safe.s));
	return safe;
}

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

void paragraph(FILE *file, int indent, const char *format, ...)
{
	va_list arguments;
	int margin = 0;
	char *text;

	va_start(arguments, format);
	text = vformatted(format, arguments);
	va_end(arguments);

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

static bool append_digit(uint64_t *value, int digit)
{
	return !__builtin_mul_overflow(*value, 10, value) &&
	       !__builtin_add_overflow(*value, digit, value);
}

bool parse_decimal(const char *text, int decimals, const char *unit, uint64_t *value)
{
	bool fraction = false, any = false;

	*value = 0;
	for (text += strspn(text, SPACE);; text++) {
		if (*text == '.' && decimals && !fraction) {
			fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			break;
		any = true;
		if (fraction && !decimals)
			continue;
		decimals -= fraction;
		if (!append_digit(value, *text - '0'))
			return false;
	}
	while (decimals--)
		if (!append_digit(value, 0))
			return false;
	text += strspn(text, SPACE);
	if (!strncmp(text, unit, strlen(unit)))
		text += strlen(unit);
	return any && !text[strspn(text, SPACE)];
}

bool parse_duration(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		int decimals;
		uint64_t factor;
	} units[] = {
		{ "s", 9, 1 }, { "sec", 9, 1 }, { "ms", 6, 1 }, { "m", 9, 60 }, { "min", 9, 60 },
		{ "h", 9, 3600 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (parse_decimal(text, units[i].decimals, units[i].name, ns))
			return !__builtin_mul_overflow(*ns, units[i].factor, ns);
	return false;
}
