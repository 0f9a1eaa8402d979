// SPDX-License-Identifier: GPL-2.0
/*
 * A library whose hipFileRead() is a pread() into host memory, and ends in the way that
 * SHAPE_* names. A handle is a descriptor. A size of 1 takes each shape's rare way.
 */
#include <unistd.h>

#include "../workload/gpufile.h"

#define EXPORT		extern "C" __attribute__((visibility("default")))
#define APART		__attribute__((noipa))
#define PARAMETERS	long fd, char *buffer, size_t size, off_t offset
#define ARGUMENTS	fd, buffer, size, offset

EXPORT int hipInit(void) { return 0; }
EXPORT int hipSetDevice(void) { return 0; }
EXPORT long hipFileDriverOpen(void) { return 0; }

EXPORT long hipFileHandleRegister(long *handle, gpufile_descr *descr)
{
	*handle = descr->fd;
	return 0;
}

/* The result is worked on, so that the call is no jump. */
[[maybe_unused]] static APART ssize_t transfer(PARAMETERS)
{
	ssize_t done = pread(ARGUMENTS);

	return done < 0 ? -GPUFILE_INVALID_VALUE : done;
}

#if defined(SHAPE_plain)
EXPORT ssize_t hipFileRead(PARAMETERS)
{
	ssize_t done = pread(ARGUMENTS);

	return done < 0 ? -GPUFILE_INVALID_VALUE : done;
}

#elif defined(SHAPE_tail)
EXPORT ssize_t hipFileRead(PARAMETERS)
{
	return size ? transfer(ARGUMENTS) : 0;
}

#elif defined(SHAPE_cold)
static APART __attribute__((cold)) ssize_t rarely(PARAMETERS)
{
	return transfer(ARGUMENTS) & 1;
}

EXPORT ssize_t hipFileRead(PARAMETERS)
{
	return size == 1 ? rarely(ARGUMENTS) % 2 : transfer(ARGUMENTS) % (1L << 40);
}

#elif defined(SHAPE_handler)
static APART void check(size_t size)
{
	if (size == 1)
		throw size;
}

/* As all of hipFile's functions are written. */
EXPORT ssize_t hipFileRead(PARAMETERS)
try {
	check(size);
	return transfer(ARGUMENTS);
} catch (size_t) {
	return transfer(ARGUMENTS) & 1;
}

#elif defined(SHAPE_switch)
EXPORT ssize_t hipFileRead(PARAMETERS)
{
	switch (size) {
	case 1: return transfer(ARGUMENTS) & 1;
	case 2: return transfer(ARGUMENTS) & 2;
	case 3: return transfer(ARGUMENTS) % 4;
	case 4: return transfer(ARGUMENTS) % 5;
	case 5: return transfer(ARGUMENTS) % 7;
	case 6: return transfer(ARGUMENTS) % 9;
	default: return transfer(ARGUMENTS) % (1L << 40);
	}
}

#elif defined(SHAPE_dispatch) || defined(SHAPE_table)
struct table {
	size_t size;
	ssize_t (*read)(PARAMETERS);
};

#ifdef SHAPE_dispatch
/* As in the hipFile that has a dispatch table for profilers: it is filled at the first call. */
static APART table *fill(void)
{
	static table functions;

	functions = { sizeof(functions), transfer };
	return &functions;
}

static APART const table *get_table(void)
{
	static const table *filled = fill();

	return filled;
}
#else
static APART const table *get_table(void)
{
	static const table functions = { sizeof(functions), transfer };

	return &functions;
}
#endif

EXPORT ssize_t hipFileRead(PARAMETERS)
{
	return get_table()->read(ARGUMENTS);
}

#elif defined(SHAPE_exported)
EXPORT ssize_t exported(PARAMETERS)
{
	return transfer(ARGUMENTS) % (1L << 40);
}

EXPORT ssize_t hipFileRead(PARAMETERS)
{
	return exported(ARGUMENTS);
}

#elif defined(SHAPE_elsewhere)
EXPORT ssize_t hipFileRead(PARAMETERS)
{
	return pread(ARGUMENTS);
}

#elif defined(SHAPE_data)
/* Its result depends on data that looks like a return, and follows a call. */
asm(R"(
	.text
	.globl	hipFileRead
	.type	hipFileRead, @function
hipFileRead:
)"
#ifdef __aarch64__
R"(
	stp	x29, x30, [sp, -16]!
	bl	pread
	ldr	w1, 2f
	lsr	w1, w1, 24
	cmp	w1, 0xd6
	b.ne	1f
	ldp	x29, x30, [sp], 16
	ret
1:	bl	abort
2:	.word	0xd65f03c0
)"
#else
R"(
	push	%rax
	call	pread@PLT
	cmpb	$0xc3, 2f(%rip)
	jne	1f
	pop	%rcx
	ret
1:	call	abort@PLT
2:	.byte	0xc3
)"
#endif
R"(
	.size	hipFileRead, . - hipFileRead
)");

#elif defined(SHAPE_liar)
/* It moves nothing, and says that it has moved all. */
static gpufile_params submitted[256];
static unsigned int count;

EXPORT ssize_t hipFileRead(PARAMETERS) { return size; }
EXPORT long hipFileBufRegister(void) { return 0; }

EXPORT long hipFileBatchIOSetUp(long *batch)
{
	static long batches;

	*batch = ++batches;
	return 0;
}

EXPORT long hipFileBatchIOSubmit(long batch, unsigned int entries, gpufile_params *params)
{
	for (count = 0; count < entries; count++)
		submitted[count] = params[count];
	return 0;
}

EXPORT long hipFileBatchIOGetStatus(long batch, int min, unsigned int *got, gpufile_event *events)
{
	for (*got = 0; count; ++*got) {
		count--;
		events[*got] = { submitted[count].cookie, GPUFILE_COMPLETE,
				 (ssize_t)submitted[count].size };
	}
	return 0;
}

EXPORT void hipFileBatchIODestroy(void) { count = 0; }
#endif
