// SPDX-License-Identifier: GPL-2.0
/* gpuio-exporter: the module's counters, for Prometheus. */
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/format.h"
#include "common/tool.h"
#include "common/typed.h"
#include "exporter.h"

#define DEFAULT_INTERVAL	15
#define DEFAULT_LIMIT		500
/* The kernel's PROC_CGROUP_INIT_INO. */
#define HOST_CGROUP_NAMESPACE	0xeffffffb

static void print_usage(void)
{
	printf("Usage: gpuio-exporter [OPTION...]\n"
	       "Serve the GPU storage I/O counters of gpuio_acct to Prometheus.\n\n"
	       "  --listen ADDRESS    HOST:PORT, HOST, PORT, or :PORT for every interface\n"
	       "                      (default " DEFAULT_HOST ":" DEFAULT_PORT ")\n"
	       "  --textfile FILE     keep FILE up to date for node_exporter instead\n"
	       "  --interval TIME     between writes of FILE, as in 30s or 1m (default %ds)\n"
	       "  --once              write FILE, or standard output, once and exit\n"
	       "  --cgroups           add series for each cgroup, with its job, container or pod\n"
	       "  --processes         add series for each process\n"
	       "  --split             add those also by GPU and by reason for the fallback\n"
	       "  --limit N           how many routes, cgroups and processes, each, have\n"
	       "                      series; the rest are summed as overflow (default %d)\n"
	       "  -h, --help          print this help\n"
	       "  -V, --version       print the version\n",
	       DEFAULT_INTERVAL, DEFAULT_LIMIT);
}

unsigned int parse_number(const char *text, const char *what, unsigned int min, unsigned int max)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < min || value > max)
		errx(EXIT_USAGE, "%s must be a whole number from %u to %u, not '%s'", what, min,
		     max, text);
	return value;
}

static unsigned int parse_seconds(const char *text)
{
	uint64_t ns;

	if (!parse_duration(text, &ns) || !ns || ns % NS_PER_SEC || ns > 86400 * NS_PER_SEC)
		errx(EXIT_USAGE,
		     "--interval must be a whole number from 1 to 86400 seconds, not '%s'", text);
	return ns / NS_PER_SEC;
}

static void print_once(const struct scrape_options *options)
{
	char *text = scrape(options);

	if (fputs(text, stdout) == EOF || fflush(stdout))
		err(EXIT_OTHER, "cannot write to standard output");
	free(text);
}

static void warn_of_cgroup_namespace(void)
{
	struct stat space;

	if (!stat("/proc/self/ns/cgroup", &space) && space.st_ino != HOST_CGROUP_NAMESPACE)
		warnx("warning: --cgroups shows only this cgroup namespace, not the host's");
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "listen", required_argument, NULL, 'l' },
		{ "textfile", required_argument, NULL, 't' },
		{ "interval", required_argument, NULL, 'i' },
		{ "once", no_argument, NULL, 'o' },
		{ "cgroups", no_argument, NULL, 'c' },
		{ "processes", no_argument, NULL, 'p' },
		{ "split", no_argument, NULL, 's' },
		{ "limit", required_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{}
	};
	struct scrape_options options = { .limit = DEFAULT_LIMIT };
	const char *address = NULL, *textfile = NULL;
	unsigned int interval = 0;
	bool once = false;
	sigset_t stop;
	int option;

	hold_standard_streams();
	while ((option = getopt_long(argc, argv, "hV", known, NULL)) != -1) {
		switch (option) {
		case 'l':
			address = optarg;
			break;
		case 't':
			textfile = optarg;
			break;
		case 'i':
			interval = parse_seconds(optarg);
			break;
		case 'o':
			once = true;
			break;
		case 'c':
			options.cgroups = true;
			break;
		case 'p':
			options.processes = true;
			break;
		case 's':
			options.split = true;
			break;
		case 'm':
			options.limit = parse_number(optarg, "--limit", 0, 100000);
			break;
		case 'h':
			print_usage();
			return 0;
		case 'V':
			puts("gpuio-exporter " GPUIO_VERSION);
			return 0;
		default:
			return EXIT_USAGE;
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; see --help", argv[optind]);
	if (address && (textfile || once))
		errx(EXIT_USAGE, "--listen cannot go with --textfile or --once");
	if (options.split && !options.cgroups && !options.processes)
		errx(EXIT_USAGE, "--split needs --cgroups or --processes");
	if (interval && (!textfile || once))
		errx(EXIT_USAGE, "--interval needs --textfile, without --once");
	if (options.cgroups)
		warn_of_cgroup_namespace();

	if (once && !textfile) {
		print_once(&options);
		return 0;
	}

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	if (once)
		textfile_write(&options, textfile);
	else if (textfile)
		textfile_serve(&options, textfile, interval ?: DEFAULT_INTERVAL, &stop);
	else
		http_serve(&options, address ?: DEFAULT_HOST ":" DEFAULT_PORT, &stop);
	return 0;
}
