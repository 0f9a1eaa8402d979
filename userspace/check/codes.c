// SPDX-License-Identifier: GPL-2.0
/* The error codes of cuFile 1.17 and of hipFile, which takes most of its numbers from cuFile. */

#include "common/tool.h"
#include "diagnosis.h"

struct code {
	int number;
	const char *cufile;
	const char *hipfile;
};

#define BOTH(number, cufile, hipfile, meaning) \
	{ number, cufile ": " meaning, hipfile ": " meaning }
#define CUFILE(number, name, meaning) { number, name ": " meaning, NULL }

/* Each header ends with a name for its highest number, which no call returns. */
static const struct code codes[] = {
	BOTH(0, "CU_FILE_SUCCESS", "hipFileSuccess",
	     "nothing went wrong"),
	BOTH(5001, "CU_FILE_DRIVER_NOT_INITIALIZED", "hipFileDriverNotInitialized",
	     "the library is not open, or found no driver and may not fall back"),
	BOTH(5002, "CU_FILE_DRIVER_INVALID_PROPS", "hipFileDriverInvalidProps",
	     "a setting is wrong, or the configuration cannot be parsed"),
	BOTH(5003, "CU_FILE_DRIVER_UNSUPPORTED_LIMIT", "hipFileDriverUnsupportedLimit",
	     "a setting is outside its limits"),
	BOTH(5004, "CU_FILE_DRIVER_VERSION_MISMATCH", "hipFileDriverVersionMismatch",
	     "the library and the kernel's driver are of releases that do not fit"),
	BOTH(5005, "CU_FILE_DRIVER_VERSION_READ_ERROR", "hipFileDriverVersionReadError",
	     "the kernel's driver did not tell its version"),
	BOTH(5006, "CU_FILE_DRIVER_CLOSING", "hipFileDriverClosing",
	     "the library is closed, or is being closed"),
	BOTH(5007, "CU_FILE_PLATFORM_NOT_SUPPORTED", "hipFilePlatformNotSupported",
	     "the library cannot work on this machine"),
	BOTH(5008, "CU_FILE_IO_NOT_SUPPORTED", "hipFileIONotSupported",
	     "the library cannot serve this file or its storage"),
	BOTH(5009, "CU_FILE_DEVICE_NOT_SUPPORTED", "hipFileDeviceNotSupported",
	     "the library cannot work with this GPU"),
	BOTH(5010, "CU_FILE_NVFS_DRIVER_ERROR", "hipFileDriverError",
	     "a request to the kernel's driver failed"),
	BOTH(5011, "CU_FILE_CUDA_DRIVER_ERROR", "hipFileHipDriverError",
	     "a call of the GPU's runtime failed"),
	BOTH(5012, "CU_FILE_CUDA_POINTER_INVALID", "hipFileHipPointerInvalid",
	     "the GPU's runtime does not know this address"),
	BOTH(5013, "CU_FILE_CUDA_MEMORY_TYPE_INVALID", "hipFileHipMemoryTypeInvalid",
	     "the library does not take this kind of memory"),
	BOTH(5014, "CU_FILE_CUDA_POINTER_RANGE_ERROR", "hipFileHipPointerRangeError",
	     "the buffer ends beyond its allocation"),
	BOTH(5015, "CU_FILE_CUDA_CONTEXT_MISMATCH", "hipFileHipContextMismatch",
	     "the buffer belongs to another context of the GPU"),
	BOTH(5016, "CU_FILE_INVALID_MAPPING_SIZE", "hipFileInvalidMappingSize",
	     "the size is more than may be pinned"),
	BOTH(5017, "CU_FILE_INVALID_MAPPING_RANGE", "hipFileInvalidMappingRange",
	     "the range ends beyond the registered buffer"),
	BOTH(5018, "CU_FILE_INVALID_FILE_TYPE", "hipFileInvalidFileType",
	     "the library does not take this kind of file"),
	BOTH(5019, "CU_FILE_INVALID_FILE_OPEN_FLAG", "hipFileInvalidFileOpenFlag",
	     "the file is open with a flag that the library does not take"),
	BOTH(5020, "CU_FILE_DIO_NOT_SET", "hipFileDIONotSet",
	     "the file is not open with O_DIRECT"),
	BOTH(5022, "CU_FILE_INVALID_VALUE", "hipFileInvalidValue",
	     "an argument is wrong"),
	BOTH(5023, "CU_FILE_MEMORY_ALREADY_REGISTERED", "hipFileMemoryAlreadyRegistered",
	     "the buffer was registered before"),
	BOTH(5024, "CU_FILE_MEMORY_NOT_REGISTERED", "hipFileMemoryNotRegistered",
	     "the buffer has not been registered"),
	BOTH(5025, "CU_FILE_PERMISSION_DENIED", "hipFilePermissionDenied",
	     "the program may not use the file or the driver"),
	BOTH(5026, "CU_FILE_DRIVER_ALREADY_OPEN", "hipFileDriverAlreadyOpen",
	     "the library was opened before"),
	BOTH(5027, "CU_FILE_HANDLE_NOT_REGISTERED", "hipFileHandleNotRegistered",
	     "the file has not been registered, or could not be"),
	BOTH(5028, "CU_FILE_HANDLE_ALREADY_REGISTERED", "hipFileHandleAlreadyRegistered",
	     "the descriptor was registered before"),
	BOTH(5029, "CU_FILE_DEVICE_NOT_FOUND", "hipFileDeviceNotFound",
	     "the library did not find the GPU"),
	BOTH(5030, "CU_FILE_INTERNAL_ERROR", "hipFileInternalError",
	     "something failed inside the library"),
	BOTH(5031, "CU_FILE_GETNEWFD_FAILED", "hipFileGetNewFDFailed",
	     "the library could not open another descriptor"),
	BOTH(5033, "CU_FILE_NVFS_SETUP_ERROR", "hipFileDriverSetupError",
	     "the kernel's driver could not be set up"),
	BOTH(5034, "CU_FILE_IO_DISABLED", "hipFileIODisabled",
	     "the configuration bars this file, its mount or its drive"),
	BOTH(5035, "CU_FILE_BATCH_SUBMIT_FAILED", "hipFileBatchSubmitFailed",
	     "the batch could not be started"),
	BOTH(5036, "CU_FILE_GPU_MEMORY_PINNING_FAILED", "hipFileGPUMemoryPinningFailed",
	     "GPU memory could not be pinned"),
	BOTH(5037, "CU_FILE_BATCH_FULL", "hipFileBatchFull",
	     "the batch has no room for more entries"),
	BOTH(5038, "CU_FILE_ASYNC_NOT_SUPPORTED", "hipFileAsyncNotSupported",
	     "stream-ordered calls are not available"),
	CUFILE(5039, "CU_FILE_INTERNAL_BATCH_SETUP_ERROR",
	       "a batch could not be set up for now"),
	CUFILE(5040, "CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR",
	       "a batch could not be started for now"),
	CUFILE(5041, "CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR",
	       "a batch's results could not be fetched for now"),
	CUFILE(5042, "CU_FILE_INTERNAL_BATCH_CANCEL_ERROR",
	       "a batch could not be cancelled for now"),
	CUFILE(5043, "CU_FILE_NOMEM_ERROR",
	       "the library is out of memory for now"),
	CUFILE(5044, "CU_FILE_IO_ERROR",
	       "a transfer failed"),
	CUFILE(5045, "CU_FILE_INTERNAL_BUF_REGISTER_ERROR",
	       "registering the buffer failed inside the library"),
	CUFILE(5046, "CU_FILE_HASH_OPR_ERROR",
	       "one of the library's lookup tables failed"),
	CUFILE(5047, "CU_FILE_INVALID_CONTEXT_ERROR",
	       "the library has no usable context"),
	CUFILE(5048, "CU_FILE_NVFS_INTERNAL_DRIVER_ERROR",
	       "something failed inside nvidia-fs"),
	CUFILE(5049, "CU_FILE_BATCH_NOCOMPAT_ERROR",
	       "the batch needs compatibility mode, which is not allowed"),
};

const char *library_code_text(int api, int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (codes[i].number != code)
			continue;
		if (api == GPUIO_ACCT_API_CUFILE)
			return codes[i].cufile;
		if (api == GPUIO_ACCT_API_HIPFILE && codes[i].hipfile)
			return codes[i].hipfile;
	}
	return "a code that this program does not know";
}
