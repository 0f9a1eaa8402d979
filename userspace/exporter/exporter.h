/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GPUIO_EXPORTER_H
#define GPUIO_EXPORTER_H

#include <signal.h>
#include <stdbool.h>

/* As gpuio-getstats's. */
#define EXIT_USAGE	2
#define EXIT_OTHER	6

#define DEFAULT_HOST	"127.0.0.1"
#define DEFAULT_PORT	"9449"

/**
 * struct scrape_options - What a page holds
 * @cgroups: series for each cgroup
 * @processes: series for each process
 * @split: those also by GPU and by reason
 * @limit: how many routes, cgroups and processes, each, have series of their own
 */
struct scrape_options {
	bool cgroups;
	bool processes;
	bool split;
	unsigned int limit;
};

/**
 * scrape() - Read the module, or find that it is absent. One thread at a time may call it.
 * @options: the same in each call
 *
 * Return: the page of metrics, to be freed.
 */
char *scrape(const struct scrape_options *options);

/**
 * parse_number() - Read a number from the command line, or end the program
 * @text: decimal digits
 * @what: its name, for the message
 * @min: the least allowed
 * @max: the most allowed
 *
 * Return: the number.
 */
unsigned int parse_number(const char *text, const char *what, unsigned int min, unsigned int max);

/**
 * http_serve() - Answer scrapes until a signal comes
 * @options: for scrape()
 * @address: as given to --listen
 * @stop: the signals, which the caller has blocked
 */
void http_serve(const struct scrape_options *options, const char *address, const sigset_t *stop);

/**
 * textfile_write() - Replace a file with a page, atomically, or end the program
 * @options: for scrape()
 * @path: the file
 */
void textfile_write(const struct scrape_options *options, const char *path);

/**
 * textfile_serve() - Keep a file up to date until a signal comes, and then remove it
 * @options: for scrape()
 * @path: the file
 * @seconds: the time between writes
 * @stop: the signals, which the caller has blocked
 */
void textfile_serve(const struct scrape_options *options, const char *path, unsigned int seconds,
		    const sigset_t *stop);

#endif
