// SPDX-License-Identifier: MIT
#include "base.h"
#include "format.h"

struct text text_of(const char *format, ...)
{
	va_list arguments;
	struct text text;
	size_t length;

	va_start(arguments, format);
	length = vsnprintf(text.s, sizeof(text.s), format, arguments);
	va_end(arguments);
	if (length < sizeof(text.s))
		return text;
	/* The cut may be within a character. */
	for (length = sizeof(text.s) - 2; length && (text.s[length] & 0xc0) == 0x80;)
		length--;
	text.s[length] = '\0';
	return text;
}

char *vformatted(const char *format, va_list arguments)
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
