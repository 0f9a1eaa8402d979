// SPDX-License-Identifier: GPL-2.0
/*
 * scan-file FILE [arm64]: print what the tools' scanner finds, for this architecture or that one:
 * "entry FUNCTION OFFSET ENDING" and "exit FUNCTION OFFSET", with the function's name or "any".
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "discover/scan.h"

static const char *name(int function)
{
	return function == GPUIO_ANY ? "any" : gpuio_name(GPUIO_NAMES_FUNCTION, function);
}

int main(int argc, char **argv)
{
	static const char *const endings[] = { "return-probe", "exits", "jumps", "unknown" };
	int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	enum scan_result result;
	struct scan scan;

	if (fd < 0)
		err(2, "usage: scan-file FILE [arm64]");
	result = scan_file(fd, lseek(fd, 0, SEEK_END), argc > 2 ? EM_AARCH64 : SCAN_NATIVE, &scan);
	if (result)
		errx(1, "%s", scan_message(result));
	for (struct gpuio_probes *api = scan.apis; api < scan.apis + SCAN_APIS; api++) {
		for (struct gpuio_entry *at = api->entries; api->entry_count--; at++)
			printf("entry %s %" PRIu64 " %s\n", name(at->function), at->offset,
			       endings[at->ending]);
		for (struct gpuio_exit *at = api->exits; api->exit_count--; at++)
			printf("exit %s %" PRIu64 "\n", name(at->function), at->offset);
	}
	return 0;
}
