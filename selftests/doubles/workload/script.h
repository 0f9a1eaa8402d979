/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A workload reads one command a line and answers each with one line of
 * integers, so that a test can examine the live process between commands.
 * A command is a name and up to SCRIPT_ARGS words; missing numbers are 0.
 *
 * Every workload has these:
 *   spawn N COMMAND...  start N threads that each run COMMAND; answers their IDs
 *   join                wait for them; answers what they answered
 *   abandon             end them, wherever they are, when they next leave the kernel
 *   fork COMMAND...     run COMMAND in a child, which lives as long as the workload;
 *                       answers COMMAND's answer and the child's ID
 *   repeat N COMMAND... run COMMAND N times
 *   timed COMMAND...    answers COMMAND's answer and its nanoseconds
 *   pause               never end; for a thread
 *   exec                start afresh in the same process
 *   seccomp             die on any system call that the workload does not know
 */
#ifndef SCRIPT_H
#define SCRIPT_H

#include <stdbool.h>

#define SCRIPT_ARGS	10

struct script_args {
	char **word;			/* ends in NULL */
	long number[SCRIPT_ARGS];	/* the same words as numbers */
};

struct script_command {
	const char *name;
	void (*run)(const struct script_args *args);
};

/**
 * script_answer() - add a number to the running command's answer
 * @value: the number
 */
void script_answer(long value);

/**
 * script_offer() - serve one more table of commands
 * @commands: ending in an empty entry
 */
void script_offer(const struct script_command *commands);

/**
 * script_run() - announce readiness with an empty line, and serve standard input
 * @commands: the workload's own, ending in an empty entry
 * @argv: for "exec"
 */
void script_run(const struct script_command *commands, char **argv);

/**
 * script_is() - test a word
 * @args: of the running command
 * @index: which word; it may be missing
 * @text: to compare with
 *
 * Return: whether the word is @text.
 */
bool script_is(const struct script_args *args, int index, const char *text);

#endif
