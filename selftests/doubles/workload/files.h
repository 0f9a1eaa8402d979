/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program's own file I/O, with no library. A result is bytes or a negated errno.
 *
 *   fd PATH [direct|read-only|write-only]   opens it, by default for both; answers the descriptor
 *   host FORM read|write FD SIZE [OFFSET [BUFFER]]   one transfer; answers its result.
 *                      Vectors have three parts. FORM is one of
 *                        plain, vector    read(2) or readv(2) after a seek, or their writes
 *                        pread, preadv, preadv2, nowait
 *                        aio, aio-vector
 *                        uring, uring-vector, uring-fixed, uring-worker, uring-poller
 *   map FD SIZE        maps it shared; answers the address, for a BUFFER
 *   touch read|write FD SIZE OFFSET STRIDE [private|exec|keep]   maps a range and touches a byte in
 *                      each STRIDE; answers the bytes that are then mapped, and the faults
 *   paced FORM|fault FD COUNT PAUSE [BUFFER]   reads 4 KiB so many times, each at the process's
 *                      next 64 KiB and after a random pause of up to PAUSE microseconds; answers
 *                      when each began and ended
 *   send FD SIZE TO    by sendfile(2); answers its result
 */
#ifndef FILES_H
#define FILES_H

#include "script.h"

extern const struct script_command file_commands[];

#endif
