// SPDX-License-Identifier: GPL-2.0
/*
 * A double of DALI's libdali.so, which exports some of cuFile's functions. As in DALI's
 * stub generator, each looks up the real one at its first call, and ends in a jump there.
 * DOUBLE_CUFILE is the path of the real library.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "cuda.h"

#define NOT_FOUND	((struct gpufile_error){ .err = 5011, .driver_err = 302 })

#define REAL(name)								\
({										\
	static typeof(name) *real;						\
										\
	real = real ?: dlsym(dlopen(getenv("DOUBLE_CUFILE"), RTLD_NOW), #name);	\
})

struct gpufile_error cuFileDriverOpen(void)
{
	typeof(cuFileDriverOpen) *real = REAL(cuFileDriverOpen);

	return real ? real() : NOT_FOUND;
}

struct gpufile_error cuFileHandleRegister(void **handle, struct gpufile_descr *descr)
{
	typeof(cuFileHandleRegister) *real = REAL(cuFileHandleRegister);

	return real ? real(handle, descr) : NOT_FOUND;
}

ssize_t cuFileRead(void *handle, void *buffer, size_t size, off_t offset, off_t skip)
{
	typeof(cuFileRead) *real = REAL(cuFileRead);

	return real ? real(handle, buffer, size, offset, skip) : -1;
}
