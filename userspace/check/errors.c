// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "common/base.h"
#include "errors.h"

/* @hipfile is NULL for a code that only cuFile has. */
struct error {
	int number;
	const char *cufile;
	const char *hipfile;
	const char *remedy;
};

#define BOTH(number, cufile, hipfile, meaning, remedy) \
	{ number, cufile ": " meaning, hipfile ": " meaning, remedy }
#define CUFILE(number, name, meaning, remedy) { number, name ": " meaning, NULL, remedy }
#define ERRNO(name, meaning, remedy) { name, #name ": " meaning, #name ": " meaning, remedy }

#define SEE_LOG		"cuFile's log has the details, and more with CUFILE_LOGGING_LEVEL=DEBUG."
#define SEE_CHECK	"Run gpuio-getstats --check FILE where the job runs. " SEE_LOG
#define SEE_DMESG	"dmesg has the driver's own message."
#define SEE_SERVER	"Check the drive, or the server and the network; dmesg says which."
#define SAME_RELEASE	"Install the library and the kernel's driver from one release."
#define STAY_INSIDE	"Keep the buffer's offset plus the size within the buffer."
#define KEEP_FIRST	"Keep using the first registration, or deregister it first."
#define TRY_AGAIN	"Make the call again, with less I/O in flight."
#define MORE_MEMORY	"Free memory, raise the job's limit on it, or keep less I/O in flight."
#define MAY_WRITE	"Check the file's permissions. On NFS with root_squash, root has fewest."

/*
 * The errnos that have a usual cause in storage I/O, and then the codes of cuFile 1.17 and of
 * hipFile. Each header ends with a name for its highest number, which no call returns.
 */
static const struct error errors[] = {
	ERRNO(ENOSPC, "the filesystem is full",
	      "Free space or inodes there, or write elsewhere."),
	ERRNO(EDQUOT, "the quota is used up",
	      "Delete files there, or have the quota raised."),
	ERRNO(EFBIG, "the file would grow beyond a limit",
	      "Raise ulimit -f, or write several smaller files."),
	ERRNO(EROFS, "the filesystem is read-only",
	      "Mount it for writing. If it was, dmesg has the error that changed that."),
	ERRNO(EIO, "the storage reported an error", SEE_SERVER),
	ERRNO(ENODATA, "the drive could not read its medium", SEE_SERVER),
	ERRNO(EILSEQ, "the data failed an integrity check", SEE_SERVER),
	ERRNO(ETIMEDOUT, "the storage did not answer in time", SEE_SERVER),
	ERRNO(ENOLINK, "the connection to the storage broke", SEE_SERVER),
	ERRNO(ENOTCONN, "the filesystem has lost its server", SEE_SERVER),
	ERRNO(ESHUTDOWN, "the server has evicted this client", SEE_SERVER),
	ERRNO(ENXIO, "the device is gone", SEE_SERVER),
	ERRNO(ESTALE, "the file was deleted or replaced on the server",
	      "Open it again, and do not replace files that a job has open."),
	ERRNO(EINVAL, "an argument or a setting is wrong",
	      "With O_DIRECT, align offset, size and buffer to 4 KiB. --check tests settings."),
	ERRNO(EBADF, "the descriptor is closed, or is not open for this direction",
	      "Keep the file open while it is in use, and open it for writing to write."),
	ERRNO(EFAULT, "the buffer is not mapped, or cannot be pinned",
	      "Free a buffer only after its I/O has ended. " STAY_INSIDE),
	ERRNO(EACCES, "access was denied", MAY_WRITE),
	ERRNO(EPERM, "the operation is not permitted", MAY_WRITE),
	ERRNO(ENOMEM, "memory ran out", MORE_MEMORY),
	ERRNO(EAGAIN, "the I/O would have had to wait", TRY_AGAIN),
	ERRNO(EBUSY, "the buffer or the device is in use", TRY_AGAIN),
	ERRNO(EINTR, "a signal interrupted it", "Make the call again."),
	ERRNO(ECANCELED, "it was cancelled",
	      "Wait for I/O to end before its buffer, batch or file is given up."),
	ERRNO(ENODEV, "the GPU's driver cannot reach this storage", SEE_CHECK),
	ERRNO(EREMOTEIO, "the kernel allows no peer-to-peer DMA with this storage", SEE_CHECK),
	ERRNO(EOPNOTSUPP, "the storage or its driver does not offer this", SEE_CHECK),
	BOTH(0, "CU_FILE_SUCCESS", "hipFileSuccess",
	     "nothing went wrong", NULL),
	BOTH(5001, "CU_FILE_DRIVER_NOT_INITIALIZED", "hipFileDriverNotInitialized",
	     "the library is not open, or found no driver and may not fall back",
	     "Let the library's DriverOpen succeed first; --check FILE says why it does not."),
	BOTH(5002, "CU_FILE_DRIVER_INVALID_PROPS", "hipFileDriverInvalidProps",
	     "a setting is wrong, or the configuration cannot be parsed",
	     SEE_CHECK),
	BOTH(5003, "CU_FILE_DRIVER_UNSUPPORTED_LIMIT", "hipFileDriverUnsupportedLimit",
	     "a setting is outside its limits",
	     SEE_CHECK),
	BOTH(5004, "CU_FILE_DRIVER_VERSION_MISMATCH", "hipFileDriverVersionMismatch",
	     "the library and the kernel's driver are of releases that do not fit",
	     SAME_RELEASE),
	BOTH(5005, "CU_FILE_DRIVER_VERSION_READ_ERROR", "hipFileDriverVersionReadError",
	     "the kernel's driver did not tell its version",
	     SAME_RELEASE),
	BOTH(5006, "CU_FILE_DRIVER_CLOSING", "hipFileDriverClosing",
	     "the library is closed, or is being closed",
	     "End all I/O before the library's DriverClose, and before exit()."),
	BOTH(5007, "CU_FILE_PLATFORM_NOT_SUPPORTED", "hipFilePlatformNotSupported",
	     "the library cannot work on this machine",
	     SEE_CHECK),
	BOTH(5008, "CU_FILE_IO_NOT_SUPPORTED", "hipFileIONotSupported",
	     "the library cannot serve this file or its storage",
	     SEE_CHECK),
	BOTH(5009, "CU_FILE_DEVICE_NOT_SUPPORTED", "hipFileDeviceNotSupported",
	     "the library cannot work with this GPU",
	     "Use a GPU that has the fastpath, or allow the compatibility mode."),
	BOTH(5010, "CU_FILE_NVFS_DRIVER_ERROR", "hipFileDriverError",
	     "a request to the kernel's driver failed",
	     SEE_DMESG),
	BOTH(5011, "CU_FILE_CUDA_DRIVER_ERROR", "hipFileHipDriverError",
	     "a call of the GPU's runtime failed",
	     "Look for an earlier failure on the GPU, or for a thread that has no context."),
	BOTH(5012, "CU_FILE_CUDA_POINTER_INVALID", "hipFileHipPointerInvalid",
	     "the GPU's runtime does not know this address",
	     "Pass memory from cudaMalloc or hipMalloc that has not been freed."),
	BOTH(5013, "CU_FILE_CUDA_MEMORY_TYPE_INVALID", "hipFileHipMemoryTypeInvalid",
	     "the library does not take this kind of memory",
	     "Pass memory from cudaMalloc or hipMalloc."),
	BOTH(5014, "CU_FILE_CUDA_POINTER_RANGE_ERROR", "hipFileHipPointerRangeError",
	     "the buffer ends beyond its allocation",
	     STAY_INSIDE),
	BOTH(5015, "CU_FILE_CUDA_CONTEXT_MISMATCH", "hipFileHipContextMismatch",
	     "the buffer belongs to another context of the GPU",
	     "Make the buffer's GPU the thread's current one before the call."),
	BOTH(5016, "CU_FILE_INVALID_MAPPING_SIZE", "hipFileInvalidMappingSize",
	     "the size is more than may be pinned",
	     "Register less at once, or raise max_device_pinned_mem_size_kb in cufile.json."),
	BOTH(5017, "CU_FILE_INVALID_MAPPING_RANGE", "hipFileInvalidMappingRange",
	     "the range ends beyond the registered buffer",
	     STAY_INSIDE),
	BOTH(5018, "CU_FILE_INVALID_FILE_TYPE", "hipFileInvalidFileType",
	     "the library does not take this kind of file",
	     "Use a regular file."),
	BOTH(5019, "CU_FILE_INVALID_FILE_OPEN_FLAG", "hipFileInvalidFileOpenFlag",
	     "the file is open with a flag that the library does not take",
	     "Open it without O_APPEND, O_NONBLOCK, O_NOFOLLOW and O_NOATIME."),
	BOTH(5020, "CU_FILE_DIO_NOT_SET", "hipFileDIONotSet",
	     "the file is not open with O_DIRECT",
	     "Open it with O_DIRECT."),
	BOTH(5022, "CU_FILE_INVALID_VALUE", "hipFileInvalidValue",
	     "an argument is wrong",
	     "Look for a null pointer, a negative offset, or a size or count out of range."),
	BOTH(5023, "CU_FILE_MEMORY_ALREADY_REGISTERED", "hipFileMemoryAlreadyRegistered",
	     "the buffer was registered before",
	     KEEP_FIRST),
	BOTH(5024, "CU_FILE_MEMORY_NOT_REGISTERED", "hipFileMemoryNotRegistered",
	     "the buffer has not been registered",
	     "Pass the very address that was registered, and deregister it only once."),
	BOTH(5025, "CU_FILE_PERMISSION_DENIED", "hipFilePermissionDenied",
	     "the program may not use the file or the driver",
	     "Open the file for writing to write, and let the job open the driver's nodes."),
	BOTH(5026, "CU_FILE_DRIVER_ALREADY_OPEN", "hipFileDriverAlreadyOpen",
	     "the library was opened before",
	     "Make settings before the library's first use."),
	BOTH(5027, "CU_FILE_HANDLE_NOT_REGISTERED", "hipFileHandleNotRegistered",
	     "the file has not been registered, or could not be",
	     "Register the file first. If that is what failed, --check FILE says why."),
	BOTH(5028, "CU_FILE_HANDLE_ALREADY_REGISTERED", "hipFileHandleAlreadyRegistered",
	     "the descriptor was registered before",
	     KEEP_FIRST),
	BOTH(5029, "CU_FILE_DEVICE_NOT_FOUND", "hipFileDeviceNotFound",
	     "the library did not find the GPU",
	     "Check CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES, and the container's GPUs."),
	BOTH(5030, "CU_FILE_INTERNAL_ERROR", "hipFileInternalError",
	     "something failed inside the library",
	     SEE_CHECK),
	BOTH(5031, "CU_FILE_GETNEWFD_FAILED", "hipFileGetNewFDFailed",
	     "the library could not open another descriptor",
	     "Raise ulimit -n, and mount /proc where the job runs."),
	BOTH(5033, "CU_FILE_NVFS_SETUP_ERROR", "hipFileDriverSetupError",
	     "the kernel's driver could not be set up",
	     SEE_DMESG),
	BOTH(5034, "CU_FILE_IO_DISABLED", "hipFileIODisabled",
	     "the configuration bars this file, its mount or its drive",
	     "Take it off the denylist in cufile.json."),
	BOTH(5035, "CU_FILE_BATCH_SUBMIT_FAILED", "hipFileBatchSubmitFailed",
	     "the batch could not be started",
	     "Check each entry's handle, buffer and size. " SEE_LOG),
	BOTH(5036, "CU_FILE_GPU_MEMORY_PINNING_FAILED", "hipFileGPUMemoryPinningFailed",
	     "GPU memory could not be pinned",
	     "Register less at once; nvidia-smi -q shows how much of BAR1 is free."),
	BOTH(5037, "CU_FILE_BATCH_FULL", "hipFileBatchFull",
	     "the batch has no room for more entries",
	     "Collect results before submitting more, or set up a larger batch."),
	BOTH(5038, "CU_FILE_ASYNC_NOT_SUPPORTED", "hipFileAsyncNotSupported",
	     "stream-ordered calls are not available",
	     "Use the plain read and write calls, or a newer release."),
	CUFILE(5039, "CU_FILE_INTERNAL_BATCH_SETUP_ERROR",
	       "a batch could not be set up for now",
	       TRY_AGAIN),
	CUFILE(5040, "CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR",
	       "a batch could not be started for now",
	       TRY_AGAIN),
	CUFILE(5041, "CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR",
	       "a batch's results could not be fetched for now",
	       TRY_AGAIN),
	CUFILE(5042, "CU_FILE_INTERNAL_BATCH_CANCEL_ERROR",
	       "a batch could not be cancelled for now",
	       TRY_AGAIN),
	CUFILE(5043, "CU_FILE_NOMEM_ERROR",
	       "the library is out of memory for now",
	       MORE_MEMORY),
	CUFILE(5044, "CU_FILE_IO_ERROR",
	       "a transfer failed",
	       SEE_DMESG),
	CUFILE(5045, "CU_FILE_INTERNAL_BUF_REGISTER_ERROR",
	       "registering the buffer failed inside the library",
	       SEE_LOG),
	CUFILE(5046, "CU_FILE_HASH_OPR_ERROR",
	       "one of the library's lookup tables failed",
	       SEE_LOG),
	CUFILE(5047, "CU_FILE_INVALID_CONTEXT_ERROR",
	       "the library has no usable context",
	       "Give the thread a context of the GPU before the call."),
	CUFILE(5048, "CU_FILE_NVFS_INTERNAL_DRIVER_ERROR",
	       "something failed inside nvidia-fs",
	       SEE_DMESG),
	CUFILE(5049, "CU_FILE_BATCH_NOCOMPAT_ERROR",
	       "the batch needs compatibility mode, which is not allowed",
	       "Set allow_compat_mode to true in cufile.json, or align every entry to 4 KiB."),
};

static const struct error *error_of(int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (errors[i].number == code)
			return &errors[i];
	return NULL;
}

const char *library_code_text(int api, int code)
{
	const struct error *error = error_of(code);

	if (error && api == GPUIO_ACCT_API_CUFILE)
		return error->cufile;
	if (error && api == GPUIO_ACCT_API_HIPFILE && error->hipfile)
		return error->hipfile;
	return (code > 0 ? strerrordesc_np(code) : NULL) ?:
	       "a code that this program does not know";
}

const char *error_remedy(int code)
{
	const struct error *error = code ? error_of(code) : NULL;

	return error ? error->remedy :
	       "The program's own message may say more, and so may dmesg and the library's log.";
}
