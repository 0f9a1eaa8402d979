/* SPDX-License-Identifier: GPL-2.0 */
/* Read the kernel's small text files. A path is given as to printf(). */
#ifndef GPUIO_SYSFS_H
#define GPUIO_SYSFS_H

#include <stdbool.h>
#include <sys/types.h>

#define SYSFS_TEXT	128

/*
 * Read up to SYSFS_TEXT bytes of the first line that begins with @key, which may be "":
 * what follows it, without blanks around. Returns false, and "", if there is no such line.
 */
__attribute__((format(printf, 3, 4)))
bool sysfs_field(char *text, const char *key, const char *path, ...);

/* The same as a number, or -1. */
__attribute__((format(printf, 2, 3)))
long sysfs_value(const char *key, const char *path, ...);

/* Read a file that holds one number. */
#define sysfs_number(...)	sysfs_value("", __VA_ARGS__)

__attribute__((format(printf, 1, 2)))
bool sysfs_exists(const char *path, ...);

/* Up to @limit bytes, with blanks for NULs; "" if it cannot be read. For free(). */
char *read_text(int fd, off_t offset, size_t limit);
char *read_file(const char *path, size_t limit);

#endif
