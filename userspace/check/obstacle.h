/* SPDX-License-Identifier: GPL-2.0 */
/* What the diagnosis finds. */
#ifndef GPUIO_OBSTACLE_H
#define GPUIO_OBSTACLE_H

enum basis {
	/* It was read or observed. */
	SEEN,
	/* It follows from what was seen, and from what the vendor or the kernel says. */
	INFERRED,
	/* It stands in the way on some machines only. */
	POSSIBLE,
};

/* In JSON. */
extern const char *const basis_names[POSSIBLE + 1];

/**
 * struct obstacle - One finding. All text is safe to print.
 * @next: the next weaker one
 * @name: the rule's, as in "ext4-data-mode"; static, and stable as a key
 * @reason: the GPUIO_ACCT_REASON_* that it is a case of, never UNDETERMINED; or GPUIO_NONE if
 *          it only explains a failure
 * @basis: how sure it is
 * @finding: a sentence that names what is wrong. The same cause always gives the same text,
 *           whichever of a mount's files shows it, so that reports can add causes up.
 * @remedy: what to change; static
 * @log: the path of the library's log, or NULL
 * @quote: a few of the job's lines from it that bear on this, each ending in a newline; or NULL
 */
struct obstacle {
	struct obstacle *next;
	const char *name;
	int reason;
	enum basis basis;
	char *finding;
	const char *remedy;
	char *log;
	char *quote;
};

void obstacles_free(struct obstacle *obstacles);

struct json_object;
/* Adds "name", "reason", "basis", "finding", "remedy", "log", "log_lines". */
void obstacle_json(struct json_object *object, const struct obstacle *obstacle);

#endif
