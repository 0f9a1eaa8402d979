/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, and the modes that main() chooses from. */
#ifndef GETSTATS_CLI_H
#define GETSTATS_CLI_H

#include "collect/options.h"
#include "render/printer.h"

/* Exits for --help, --version and mistakes. */
void options_parse(struct options *options, int argc, char **argv);

/*
 * Send @out to the file of -o, if there is one. @child is a launched command, or 0.
 * Returns an exit status; after a failure, output goes where it went before.
 */
int output_open(const struct options *options, pid_t child);

/* Refuse to write over the file at @input. Returns an exit status. */
int output_spares(const struct options *options, const char *input);

/* Make sure that all that was printed has been written. Returns an exit status. */
int output_flush(void);

static inline struct printer printer_for(const struct options *options)
{
	return (struct printer){
		options->csv ? FORM_CSV : options->json ? FORM_JSON :
		options->brief ? FORM_BRIEF : FORM_TEXT
	};
}

/* The modes. Each returns the exit status. */
int run_report(const struct options *options);
int run_launch(const struct options *options);
int run_listen(const struct options *options);
int run_top(const struct options *options);
int run_from(const struct options *options);
int run_compare(const struct options *options);
int run_self_check(const struct options *options);

#endif
