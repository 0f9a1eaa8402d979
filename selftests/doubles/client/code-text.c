// SPDX-License-Identifier: GPL-2.0
/* code-text API CODE...: print the tools' words for each of a library's error codes. */
#include <stdio.h>
#include <stdlib.h>

#include "check/errors.h"

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++)
		puts(library_code_text(atoi(argv[1]), atoi(argv[i])));
	return 0;
}
