// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "common/typed.h"

#define MIN_INTERVAL	(10 * NS_PER_MS)
#define MAX_INTERVAL	(86400 * NS_PER_SEC)

#define usage_error(...) exit(complain(STATUS_USAGE, __VA_ARGS__))

static const char help[] =
"Usage: " PROGRAM " [OPTION]...\n"
"       " PROGRAM " [OPTION]... -- COMMAND [ARGUMENT]...\n"
"Report how much GPU storage I/O took the fastpath, why the rest did not, how\n"
"long the job waited for it, and what would help most.\n"
"\n"
"Whose I/O (by default, the whole system's):\n"
"  -p, -t, --pid PID        a process; --threads also lists its threads\n"
"      --children           with -p: also its descendants, as of torchrun\n"
"      --tid TID            one thread\n"
"  -C, --cgroup PATH|UNIT   a cgroup and all below it, even if just removed\n"
"      --job ID[.STEP]      a Slurm job on this node, running or just ended\n"
"      --container NAME|ID  a container of podman, Docker or containerd\n"
"      --pod NAMESPACE/NAME a Kubernetes pod\n"
"      --all                every process that you may see\n"
"  -- COMMAND...            run COMMAND; report on it and all its descendants\n"
"  -d, --gpu GPU[,GPU]...   only these GPUs: gpu0, 0, a PCI address, the start of\n"
"                           a UUID, or unknown\n"
"      --storage PATH       only the filesystem that holds PATH\n"
"\n"
"When:\n"
"  -i, --immediate          now (the default)\n"
"      --wait               when the process of -p exits\n"
"      --block              with -p: from now until a line is typed or piped in\n"
"      --interval TIME      rates every 500ms, 2s, 1m...; --count N stops after N\n"
"      --top                a live view of GPUs and processes\n"
"      --listen             whenever a process exits or a cgroup is removed\n"
"\n"
"Saved runs (from --json; these need no module):\n"
"      --from FILE          print it as if it were live; - is standard input\n"
"      --from FILE FILE...  add up a job's nodes or ranks, and name the slowest\n"
"      --compare BEFORE AFTER\n"
"                           show what changed between two\n"
"\n"
"How:\n"
"  -l, --level 1|2|3        1 totals, 2 also histograms, times and all advice,\n"
"                           3 also GPUs and routes\n"
"      --files              list each file, worst first\n"
"      --json               print JSON\n"
"      --csv                print a table for a spreadsheet\n"
"      --brief              print only a few lines, as at the end of a job\n"
"  -o, --output FILE        write the report to FILE; in its name %r is the rank,\n"
"                           %h the host, %p the PID and %j the Slurm job\n"
"      --require-fastpath[=PERCENT]\n"
"                           exit with 1 unless that share of all bytes took the\n"
"                           fastpath and no I/O failed; by default 99%, and\n"
"                           none fell back\n"
"\n"
"Probes in libcufile or libhipfile (bytes need none; they add calls, refusals):\n"
"      --attach [PATH]...   watch these, or all that are installed or mapped\n"
"      --detach [PATH]...   stop watching these, or all\n"
"      --libraries          list the watched libraries\n"
"      --follow             keep watching new ones as processes map them\n"
"      --allow-remote       also search FUSE and network filesystems\n"
"      --opt-out CGROUP     keep probes out of a cgroup; --opt-in undoes it\n"
"\n"
"Names (modprobe, udev and gpuio-names.service run these; they place no probe):\n"
"      --name-gpus          tell the module what the drivers call each GPU\n"
"      --follow-names       keep doing that, and copy containers' names for the\n"
"                           exporter\n"
"\n"
"      --check              say what this machine can do and what is measured\n"
"      --check PATH...      say whether files there can take the fastpath, and\n"
"                           what to change; with -p PID, as that process sees it\n"
"      --self-check FILE    read FILE; compare our counts with the vendor's\n"
"  -h, --help               print this help\n"
"  -V, --version            print the version\n"
"\n"
"Exit status: 0 fine, 1 check failed, 2 usage, 3 module not loaded, 4 no such\n"
"process, GPU, job or cgroup, 5 not permitted, 6 other; with a COMMAND, its own.\n";

enum {
	OPERAND = 1,
	OPT_THREADS = 256,
	OPT_CHILDREN,
	OPT_JOB,
	OPT_CONTAINER,
	OPT_POD,
	OPT_BRIEF,
	OPT_FILES,
	OPT_STORAGE,
	OPT_WAIT,
	OPT_BLOCK,
	OPT_INTERVAL,
	OPT_COUNT,
	OPT_JSON,
	OPT_CSV,
	OPT_REQUIRE,
	OPT_ALLOW_REMOTE,
	OPT_MODE,	/* plus an enum mode */
};

static const struct option long_options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "tid", required_argument, NULL, OPT_MODE + MODE_THREAD },
	{ "cgroup", required_argument, NULL, 'C' },
	{ "job", required_argument, NULL, OPT_JOB },
	{ "container", required_argument, NULL, OPT_CONTAINER },
	{ "pod", required_argument, NULL, OPT_POD },
	{ "brief", no_argument, NULL, OPT_BRIEF },
	{ "all", no_argument, NULL, OPT_MODE + MODE_ALL },
	{ "top", no_argument, NULL, OPT_MODE + MODE_TOP },
	{ "listen", no_argument, NULL, OPT_MODE + MODE_LISTEN },
	{ "attach", no_argument, NULL, OPT_MODE + MODE_ATTACH },
	{ "detach", no_argument, NULL, OPT_MODE + MODE_DETACH },
	{ "libraries", no_argument, NULL, OPT_MODE + MODE_LIBRARIES },
	{ "follow", no_argument, NULL, OPT_MODE + MODE_FOLLOW },
	{ "name-gpus", no_argument, NULL, OPT_MODE + MODE_NAME_GPUS },
	{ "follow-names", no_argument, NULL, OPT_MODE + MODE_FOLLOW_NAMES },
	{ "opt-out", required_argument, NULL, OPT_MODE + MODE_OPT_OUT },
	{ "opt-in", required_argument, NULL, OPT_MODE + MODE_OPT_IN },
	{ "check", no_argument, NULL, OPT_MODE + MODE_CHECK },
	{ "self-check", required_argument, NULL, OPT_MODE + MODE_SELF_CHECK },
	{ "from", required_argument, NULL, OPT_MODE + MODE_FROM },
	{ "compare", no_argument, NULL, OPT_MODE + MODE_COMPARE },
	{ "gpu", required_argument, NULL, 'd' },
	{ "storage", required_argument, NULL, OPT_STORAGE },
	{ "threads", no_argument, NULL, OPT_THREADS },
	{ "children", no_argument, NULL, OPT_CHILDREN },
	{ "files", no_argument, NULL, OPT_FILES },
	{ "immediate", no_argument, NULL, 'i' },
	{ "wait", no_argument, NULL, OPT_WAIT },
	{ "block", no_argument, NULL, OPT_BLOCK },
	{ "interval", required_argument, NULL, OPT_INTERVAL },
	{ "count", required_argument, NULL, OPT_COUNT },
	{ "level", required_argument, NULL, 'l' },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "csv", no_argument, NULL, OPT_CSV },
	{ "output", required_argument, NULL, 'o' },
	{ "require-fastpath", optional_argument, NULL, OPT_REQUIRE },
	{ "allow-remote", no_argument, NULL, OPT_ALLOW_REMOTE },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ }
};

#define IN(mode)	(1U << MODE_##mode)
#define ONE_SCOPE	(IN(SYSTEM) | IN(PROCESS) | IN(THREAD) | IN(CGROUP))
#define REPORTS		(ONE_SCOPE | IN(LAUNCH) | IN(ALL))
#define NAMES		(IN(NAME_GPUS) | IN(FOLLOW_NAMES))
#define SAVED		(IN(FROM) | IN(COMPARE))

/* The modes in which each option means something. */
static const struct {
	int option;
	unsigned int modes;
} uses[] = {
	{ 'd', REPORTS | IN(TOP) | IN(CHECK) },
	{ 'i', ONE_SCOPE | IN(ALL) },
	{ 'l', REPORTS | IN(LISTEN) | IN(FROM) },
	{ 'o', REPORTS | IN(LISTEN) | SAVED | IN(SELF_CHECK) },
	{ OPT_STORAGE, REPORTS | IN(TOP) },
	{ OPT_THREADS, IN(PROCESS) },
	{ OPT_CHILDREN, IN(PROCESS) },
	{ OPT_BRIEF, ONE_SCOPE | IN(LAUNCH) },
	{ OPT_FILES, IN(PROCESS) | IN(CGROUP) | IN(LAUNCH) | SAVED },
	{ OPT_WAIT, IN(PROCESS) },
	{ OPT_BLOCK, IN(PROCESS) },
	{ OPT_INTERVAL, REPORTS | IN(TOP) },
	{ OPT_COUNT, ONE_SCOPE | IN(ALL) | IN(TOP) | IN(LISTEN) },
	{ OPT_JSON, ~(IN(TOP) | IN(OPT_OUT) | IN(OPT_IN) | NAMES | IN(COMPARE)) },
	{ OPT_CSV, REPORTS | IN(LISTEN) | IN(FROM) },
	{ OPT_REQUIRE, ONE_SCOPE | IN(LAUNCH) | IN(FROM) },
	{ OPT_ALLOW_REMOTE, IN(ATTACH) | IN(FOLLOW) | IN(LAUNCH) | IN(CHECK) | IN(SELF_CHECK) },
};

struct parser {
	struct options *options;
	const char *mode_name;
	unsigned int modes;
	size_t operands;
	bool seen[OPT_MODE];
};

static const char *name_of(int value)
{
	const struct option *option = long_options;

	while (option->name && option->val != value)
		option++;
	return option->name;
}

static uint64_t number(const char *text, uint64_t min, uint64_t max, const char *expected)
{
	uint64_t value;

	if (!parse_decimal(text, 0, "", &value) || value < min || value > max)
		usage_error("'%s' is not %s", text, expected);
	return value;
}

static struct requirement percentage(const char *text)
{
	struct requirement required;
	struct text fault = requirement_parse(text, &required);

	if (*fault.s)
		usage_error("--require-fastpath: %s", fault.s);
	return required;
}

static uint64_t interval(const char *text)
{
	uint64_t ns;

	if (!parse_duration(text, &ns) || ns < MIN_INTERVAL || ns > MAX_INTERVAL)
		usage_error("'%s' is not a time from 0.01 to 86400 seconds, as in 500ms, 2 or 1m",
			    text);
	return ns;
}

static void choose(struct parser *parser, enum mode mode, const char *name)
{
	struct options *options = parser->options;

	if (parser->modes & 1U << mode && (mode != MODE_CGROUP || !strcmp(name, parser->mode_name)))
		usage_error("--%s may be given only once", name);
	parser->modes |= 1U << mode;
	if (parser->mode_name && parser->modes != (IN(CHECK) | IN(PROCESS)))
		usage_error("--%s cannot be combined with --%s", name, parser->mode_name);
	if (options->mode != MODE_CHECK) {
		parser->mode_name = name;
		options->mode = mode;
		options->argument = optarg;
	}
	if (mode == MODE_PROCESS || mode == MODE_THREAD)
		options->pid = number(optarg, 1, INT_MAX, mode == MODE_THREAD ?
				      "a thread ID; find one with ps -L" :
				      "a process ID; find one with pgrep or --all");
}

static void choose_by_name(struct parser *parser, int option, enum naming naming)
{
	if (!*optarg)
		usage_error("--%s needs a name", name_of(option));
	choose(parser, MODE_CGROUP, name_of(option));
	parser->options->naming = naming;
}

static void take(struct parser *parser, int option, int previous)
{
	struct options *options = parser->options;

	switch (option) {
	case OPERAND:
		/* getopt gives an optional argument only after "=". */
		if (previous == OPT_REQUIRE && strspn(optarg, "0123456789."))
			options->required = percentage(optarg);
		else
			options->operands[parser->operands++] = optarg;
		break;
	case 'p':
	case 't':
		choose(parser, MODE_PROCESS, "pid");
		break;
	case 'C':
		choose(parser, MODE_CGROUP, "cgroup");
		break;
	case OPT_JOB:
		if (!slurm_parse(optarg, &(struct slurm_job){ }))
			usage_error("'%s' is not a Slurm job; use 123, 123_4, 123.0 or 123.batch",
				    optarg);
		choose_by_name(parser, option, BY_JOB);
		break;
	case OPT_CONTAINER:
		choose_by_name(parser, option, BY_CONTAINER);
		break;
	case OPT_POD:
		choose_by_name(parser, option, BY_POD);
		break;
	case 'd':
		if (options->gpu)
			usage_error("--gpu may be given only once; list several as in -d 0,1");
		options->gpu = optarg;
		break;
	case OPT_STORAGE:
		if (options->storage)
			usage_error("--storage may be given only once");
		options->storage = optarg;
		break;
	case 'l':
		options->level = number(optarg, 1, 3, "a level; use 1, 2 or 3");
		break;
	case 'o':
		options->output = optarg;
		break;
	case OPT_INTERVAL:
		options->interval = interval(optarg);
		break;
	case OPT_COUNT:
		options->count = number(optarg, 1, INT64_MAX, "a count of 1 or more");
		break;
	case OPT_REQUIRE:
		options->required = optarg ? percentage(optarg) : DEFAULT_REQUIREMENT;
		break;
	case 'h':
		fputs(help, out);
		exit(output_flush());
	case 'V':
		fputs(PROGRAM " " GPUIO_VERSION "\n", out);
		exit(output_flush());
	}
	if (option >= OPT_MODE)
		choose(parser, option - OPT_MODE, name_of(option));
	else
		parser->seen[option] = true;
}

static void take_operands(struct parser *parser, char **after_dashes)
{
	struct options *options = parser->options;

	if (!(parser->modes & (IN(ATTACH) | IN(DETACH) | IN(CHECK) | SAVED))) {
		if (parser->operands)
			usage_error("unexpected '%s'; put -p before a PID, or -- before a command",
				    options->operands[0]);
		if (!after_dashes)
			return;
		if (parser->mode_name)
			usage_error("--%s cannot be combined with a command", parser->mode_name);
		if (!*after_dashes)
			usage_error("a command must follow --");
		options->mode = MODE_LAUNCH;
	}
	while (after_dashes && *after_dashes)
		options->operands[parser->operands++] = *after_dashes++;
}

static void check_combination(const struct parser *parser)
{
	const struct options *options = parser->options;

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		const char *name = name_of(uses[i].option);

		if (!parser->seen[uses[i].option] || uses[i].modes & 1U << options->mode)
			continue;
		if (options->mode == MODE_SYSTEM)
			usage_error("--%s needs %s", name,
				    uses[i].modes & IN(PROCESS) ? "-p PID" : "--attach");
		if (options->mode == MODE_LAUNCH)
			usage_error("--%s cannot be combined with a command", name);
		usage_error("--%s cannot be combined with --%s", name, parser->mode_name);
	}
	if (options->json && options->csv)
		usage_error("--json cannot be combined with --csv");
	if (options->mode == MODE_COMPARE && parser->operands != 2)
		usage_error("--compare needs two files, BEFORE and AFTER");
	if (options->wait && options->block)
		usage_error("--wait cannot be combined with --block");
	if ((options->wait || options->block) &&
	    (parser->seen['i'] || options->threads || options->count))
		usage_error("--%s cannot be combined with --%s", options->wait ? "wait" : "block",
			    options->threads ? "threads" : options->count ? "count" : "immediate");
	if (options->brief && (options->json || options->csv || options->interval ||
			       options->files || options->threads || options->level > 1))
		usage_error("--brief cannot be combined with another form, a list or rates");
	if (options->children && options->threads)
		usage_error("--children cannot be combined with --threads");
	if (options->mode == MODE_CHECK && !parser->operands && (options->pid || options->gpu))
		usage_error("--check with --%s needs a PATH", options->pid ? "pid" : "gpu");
	if (options->files && options->interval && options->mode != MODE_LAUNCH &&
	    !options->wait && !options->block)
		usage_error("--files gives totals, so with --interval it needs -p and --wait");
	if (options->count && !options->interval &&
	    options->mode != MODE_LISTEN && options->mode != MODE_TOP)
		usage_error("--count needs --interval TIME");
}

void options_parse(struct options *options, int argc, char **argv)
{
	struct parser parser = { options };
	int option, previous = 0, next = 1;

	*options = (struct options){ .level = 1 };
	options->operands = must(calloc(argc + 1, sizeof(*options->operands)));
	while ((option = getopt_long(argc, argv, "-:p:t:C:d:l:o:ihV", long_options, NULL)) != -1) {
		if (option == ':')
			usage_error("%s needs a value; see --help", argv[next]);
		if (option == '?')
			usage_error("cannot understand the option '%s'; see --help", argv[next]);
		take(&parser, option, previous);
		previous = option;
		next = optind;
	}
	options->threads = parser.seen[OPT_THREADS];
	options->children = parser.seen[OPT_CHILDREN];
	options->brief = parser.seen[OPT_BRIEF];
	options->files = parser.seen[OPT_FILES];
	options->wait = parser.seen[OPT_WAIT];
	options->block = parser.seen[OPT_BLOCK];
	options->json = parser.seen[OPT_JSON];
	options->csv = parser.seen[OPT_CSV];
	if (options->mode == MODE_FROM && !parser.seen['l'])
		options->level = 0;
	options->require = parser.seen[OPT_REQUIRE];
	options->allow_remote = parser.seen[OPT_ALLOW_REMOTE];
	/* Only "--" is passed over without being returned. */
	take_operands(&parser, next < argc ? argv + optind : NULL);
	check_combination(&parser);
}
