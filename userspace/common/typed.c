// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "base.h"
#include "typed.h"

#define SPACE " \t\r\n"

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
