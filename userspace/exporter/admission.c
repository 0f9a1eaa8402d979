// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "admission.h"

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return memcmp(a->key, b->key, sizeof(a->key));
}

static void free_member(void *node)
{
	struct member *member = node;

	ledger_clear(&member->split);
	free(member->labels);
	free(member);
}

struct member *admission_see(struct admission *admission, uint64_t major, uint64_t minor)
{
	const struct member wanted = { .key = { major, minor } };
	struct member **found = tfind(&wanted, &admission->tree, compare_members);

	if (!found) {
		struct member *new = must(malloc(sizeof(*new)));

		*new = wanted;
		new->admitted = admission->vacancies > 0;
		admission->vacancies -= new->admitted;
		new->next = admission->members;
		admission->members = new;
		found = must(tsearch(new, &admission->tree, compare_members));
	}
	(*found)->seen = true;
	return *found;
}

void admission_sweep(struct admission *admission)
{
	struct member **link = &admission->members, *member;

	while ((member = *link)) {
		if (member->seen) {
			member->seen = false;
			link = &member->next;
			continue;
		}
		if (member->admitted) {
			admission->vacancies++;
			for (int cell = 0; cell < NR_CELLS; cell++)
				admission->ended[cell] += member->cells[cell];
		}
		*link = member->next;
		tdelete(member, &admission->tree, compare_members);
		free_member(member);
	}
}

void admission_reset(struct admission *admission, unsigned int limit)
{
	tdestroy(admission->tree, free_member);
	*admission = (struct admission){ .vacancies = limit };
}
