// SPDX-License-Identifier: GPL-2.0
#include <pwd.h>

#include "users.h"

struct text user_name(uid_t uid)
{
	/* A list asks for the same user again and again, and each look-up may go to a server. */
	static struct text name;
	static uid_t known;

	if (!*name.s || uid != known) {
		const struct passwd *user = getpwuid(uid);

		name = user ? escaped(user->pw_name) : text_of("%u", uid);
		known = uid;
	}
	return name;
}
