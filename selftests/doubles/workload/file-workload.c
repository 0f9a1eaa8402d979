// SPDX-License-Identifier: GPL-2.0
/* A program with no GPU and no library. It has the commands in script.h and files.h. */
#include "files.h"

int main(int argc, char **argv)
{
	script_run(file_commands, argv);
	return 0;
}
