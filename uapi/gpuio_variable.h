/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the libraries read a flag in the environment, for the module and the tools. It is not
 * installed. The includer provides bool and the string functions.
 */
#ifndef GPUIO_VARIABLE_H
#define GPUIO_VARIABLE_H

/*
 * Whether a variable's value says @word, which is "true" or "false". Neither library minds the
 * case, and cuFile looks only at the beginning.
 */
static inline bool gpuio_variable_says(const char *name, const char *value, const char *word)
{
	bool whole = !strncmp(name, "HIPFILE_", strlen("HIPFILE_"));

	return !strncasecmp(value, word, strlen(word) + whole);
}

#endif /* GPUIO_VARIABLE_H */
