/* SPDX-License-Identifier: GPL-2.0 */
/* Force-included into nvidia-fs, so that release 2.19.7 builds unedited on later kernels. */
#include "config-host.h"

/* Two fields that it knows by their former names. */
#define __folio_index	index
#include <linux/mm.h>
#define __vm_flags	vm_flags

/* On kernels without these helpers it compiles its I/O out, and then oopses. */
#ifndef HAVE_CALL_READ_WRITE_ITER
#define HAVE_CALL_READ_WRITE_ITER 1
#define call_read_iter(file, iocb, iter)	((file)->f_op->read_iter(iocb, iter))
#define call_write_iter(file, iocb, iter)	((file)->f_op->write_iter(iocb, iter))
#endif

/*
 * It pins pages of its own VM_IO mapping, which only the lockless page walk
 * allows. With CONFIG_SECRETMEM, Linux 6.12 leaves such pages to the other walk.
 */
#undef VM_IO
#define VM_IO 0

/* It allocates with GFP_KERNEL under a spinlock, which the debug kernel reports. */
#ifdef CONFIG_DEBUG_ATOMIC_SLEEP
#undef GFP_KERNEL
#define GFP_KERNEL GFP_ATOMIC
#endif

/* The Makefile leaves its fault injection out. */
#undef CONFIG_FAULT_INJECTION
