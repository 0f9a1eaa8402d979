// SPDX-License-Identifier: GPL-2.0
#include <locale.h>

#include "check/check.h"
#include "cli.h"
#include "discover/attach.h"
#include "gpuio.h"

static int run(const struct options *options)
{
	struct attach_options attach = { options->json, options->allow_remote };

	switch (options->mode) {
	case MODE_LAUNCH:
		return run_launch(options);
	case MODE_TOP:
		return run_top(options);
	case MODE_LISTEN:
		return run_listen(options);
	case MODE_FROM:
		return run_from(options);
	case MODE_COMPARE:
		return run_compare(options);
	case MODE_ATTACH:
		return attach_add(&attach, options->operands);
	case MODE_DETACH:
		return attach_remove(&attach, options->operands);
	case MODE_LIBRARIES:
		return attach_list(&attach);
	case MODE_FOLLOW:
	case MODE_FOLLOW_NAMES:
		return attach_follow(&attach, options->mode == MODE_FOLLOW);
	case MODE_NAME_GPUS:
		return attach_name_gpus();
	case MODE_OPT_OUT:
	case MODE_OPT_IN:
		return attach_opt_out(options->argument, options->mode == MODE_OPT_OUT);
	case MODE_CHECK:
		if (*options->operands)
			return check_paths(&attach, options->operands, options->pid, options->gpu);
		return check_run(&attach);
	case MODE_SELF_CHECK:
		return run_self_check(options);
	default:
		return run_report(options);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	int status;

	hold_standard_streams();
	out = stdout;
	/* Reports are UTF-8, and are laid out as such, in any environment. */
	setlocale(LC_CTYPE, "C.UTF-8");
	options_parse(&options, argc, argv);
	status = run(&options);
	return options.mode == MODE_LAUNCH ? status : output_flush() ?: status;
}
