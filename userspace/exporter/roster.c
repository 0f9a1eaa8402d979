// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "page.h"
#include "roster.h"

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return memcmp(a->key, b->key, sizeof(a->key));
}

static void free_member(void *node)
{
	struct member *member = node;

	free(member->labels);
	free(member);
}

struct member *roster_see(struct roster *roster, uint64_t major, uint64_t minor)
{
	const struct member wanted = { .key = { major, minor } };
	struct member **found = tfind(&wanted, &roster->tree, compare_members);

	if (!found) {
		struct member *new = need(malloc(sizeof(*new)));

		*new = wanted;
		new->admitted = roster->vacancies > 0;
		roster->vacancies -= new->admitted;
		new->next = roster->members;
		roster->members = new;
		found = need(tsearch(new, &roster->tree, compare_members));
	}
	(*found)->seen = true;
	return *found;
}

void roster_sweep(struct roster *roster)
{
	struct member **link = &roster->members, *member;

	while ((member = *link)) {
		if (member->seen) {
			member->seen = false;
			link = &member->next;
			continue;
		}
		if (member->admitted) {
			roster->vacancies++;
			for (int cell = 0; cell < NR_CELLS; cell++)
				roster->ended[cell] += member->cells[cell];
		}
		*link = member->next;
		tdelete(member, &roster->tree, compare_members);
		free_member(member);
	}
}

void roster_reset(struct roster *roster, unsigned int limit)
{
	tdestroy(roster->tree, free_member);
	*roster = (struct roster){ .vacancies = limit };
}
