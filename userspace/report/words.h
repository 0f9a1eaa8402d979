/* SPDX-License-Identifier: MIT */
/* What the names in a report mean to a user, and what to do about them. */
#ifndef REPORT_WORDS_H
#define REPORT_WORDS_H

/**
 * struct explanation - Words for a name. A name that is newer than this program has some too.
 * @name: in JSON; NULL for one that is not known
 * @meaning: a clause
 * @remedy: a sentence that fits on one indented line
 */
struct explanation {
	const char *name;
	const char *meaning;
	const char *remedy;
};

/* Of a gap in the coverage of @path. */
const struct explanation *explain_cause(const char *cause, const char *path);

/* Of the fallback. @error names the errno of a refusal, or is "". */
const struct explanation *explain_reason(const char *reason, const char *error);

/* Of a program that has its work done elsewhere. Its @meaning is the remedy as a clause. */
const struct explanation *explain_dispatcher(const char *program);

#endif
