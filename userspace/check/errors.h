/* SPDX-License-Identifier: GPL-2.0 */
/* What an error's number alone says: an errno, or a library's own code. */
#ifndef GPUIO_ERRORS_H
#define GPUIO_ERRORS_H

/* The libraries number their own codes from here. */
#define FIRST_LIBRARY_CODE	5000

/* Those that rules ask for. Both libraries share them. */
enum code {
	DRIVER_NOT_INITIALIZED = 5001,
	CUDA_DRIVER_ERROR = 5011,
	MEMORY_TYPE_INVALID = 5013,
	POINTER_RANGE_ERROR = 5014,
	CONTEXT_MISMATCH = 5015,
	INVALID_MAPPING_SIZE = 5016,
	INVALID_FILE_OPEN_FLAG = 5019,
	DIO_NOT_SET = 5020,
	INVALID_VALUE = 5022,
	MEMORY_ALREADY_REGISTERED = 5023,
	HANDLE_NOT_REGISTERED = 5027,
	HANDLE_ALREADY_REGISTERED = 5028,
	INTERNAL_ERROR = 5030,
	PINNING_FAILED = 5036,
	BATCH_FULL = 5037,
	INVALID_CONTEXT = 5047,
};

/* Either kind in words: "CU_FILE_HANDLE_NOT_REGISTERED: ...", "ENOSPC: ...". Never NULL. */
const char *library_code_text(int api, int code);

/* What to do about it. Never NULL. */
const char *error_remedy(int code);

#endif
