// SPDX-License-Identifier: GPL-2.0
/*
 * A double of libcuda.so.1 with enough of the driver API for the real libcufile.
 *
 * As with the real one, a device address lies in an inaccessible anonymous
 * mapping and is announced to UVM. Its contents are in a second mapping. With
 * DOUBLE_STATIC_BAR in the environment, that is of the GPU's BAR. With DOUBLE_NO_FORK, a child
 * that is forked after cuInit() finds CUDA uninitialized, as with the real one.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/const.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "abi.h"
#include "cuda.h"

#define ALLOC_UNIT	_BITUL(NV_ALLOC_SHIFT)
#define TOTAL_MEMORY	_BITUL(30)

enum {
	ERROR_INVALID_VALUE	= 1,
	ERROR_OUT_OF_MEMORY	= 2,
	ERROR_NOT_INITIALIZED	= 3,
	ERROR_NO_DEVICE		= 100,
	ERROR_INVALID_DEVICE	= 101,
	ERROR_INVALID_CONTEXT	= 201,
	ERROR_NOT_FOUND		= 500,
	ERROR_NOT_SUPPORTED	= 801,
};

/* A device is also its only context. */
struct device {
	struct nv_identity id;
	char path[16];
	unsigned int peers;	/* devices that map this one's memory, as a mask */
	bool active;		/* its context has been made */
};

struct allocation {
	LIST_ENTRY(allocation) node;
	char *address;
	char *memory;		/* what the driver knows */
	char *contents;
	size_t size;
	struct device *device;
	unsigned int id;
	bool pinned;		/* host memory */
};

static struct device devices[NV_MAX_GPUS];
static int nr_devices, uvm;
static bool forked;

static LIST_HEAD(, allocation) allocations;
static unsigned int last_id;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static __thread struct device *contexts[64];
static __thread int depth;

static void note_fork(void)
{
	forked = getenv("DOUBLE_NO_FORK");
}

/* CUDA_VISIBLE_DEVICES takes digits only here. */
static void open_devices(void)
{
	const char *visible = getenv("CUDA_VISIBLE_DEVICES") ?: "01234567";

	pthread_atfork(NULL, NULL, note_fork);
	uvm = open("/dev/nvidia-uvm", O_RDWR | O_CLOEXEC);
	for (; *visible && nr_devices < NV_MAX_GPUS; visible++) {
		struct device *device = &devices[nr_devices];
		struct uvm_register_params params = {};
		int fd;

		snprintf(device->path, sizeof(device->path), "/dev/nvidia%c", *visible);
		fd = open(device->path, O_RDWR | O_CLOEXEC);
		if (fd < 0 || ioctl(fd, NV_DOUBLE_IDENTIFY, &device->id))
			continue;
		memcpy(params.uuid, device->id.uuid, NV_UUID_LEN);
		if (!ioctl(uvm, UVM_REGISTER_GPU, &params) && params.status == NV_OK)
			nr_devices++;
	}
}

int cuInit(unsigned int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_devices);
	return forked ? ERROR_NOT_INITIALIZED : nr_devices ? 0 : ERROR_NO_DEVICE;
}

int cuGetProcAddress(const char *name, void **function)
{
	void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
	char newer[128];

	snprintf(newer, sizeof(newer), "%s_v2", name);
	*function = dlsym(self, newer) ?: dlsym(self, name);
	return *function ? 0 : ERROR_NOT_FOUND;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
	int missing = !!cuGetProcAddress(name, function);

	if (status)
		*status = missing;
	return 0;
}

/* Devices and contexts */

int cuDeviceGet(int *device, int ordinal)
{
	*device = ordinal;
	return ordinal >= 0 && ordinal < nr_devices ? 0 : ERROR_INVALID_DEVICE;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	const struct nv_identity *id = &devices[device].id;
	const int values[] = {
		[33] = id->bus, [34] = id->slot, [50] = id->domain,
		[41] = 1,	/* unified addressing */
		[75] = 9,	/* compute capability */
		[116] = 1,	/* GPUDirect RDMA */
	};

	*value = (size_t)attribute < sizeof(values) / sizeof(*values) ? values[attribute] : 0;
	return 0;
}

int cuDeviceGetPCIBusId(char *text, int size, int device)
{
	const struct nv_identity *id = &devices[device].id;

	snprintf(text, size, "%04x:%02x:%02x.0", id->domain, id->bus, id->slot);
	return 0;
}

int cuDeviceGetByPCIBusId(int *device, const char *text)
{
	unsigned int domain, bus;

	if (sscanf(text, "%x:%x", &domain, &bus) != 2)
		return ERROR_INVALID_VALUE;
	for (*device = 0; *device < nr_devices; ++*device)
		if (devices[*device].id.domain == domain && devices[*device].id.bus == bus)
			return 0;
	return ERROR_INVALID_DEVICE;
}

int cuDeviceGetName(char *text, int size, int device)
{
	snprintf(text, size, "Stand-in GPU");
	return 0;
}

int cuDeviceGetUuid_v2(void *uuid, int device)
{
	memcpy(uuid, devices[device].id.uuid, NV_UUID_LEN);
	return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
	struct uvm_va_space_params params = {};

	if (device < 0 || device >= nr_devices)
		return ERROR_INVALID_DEVICE;
	*context = &devices[device];
	if (__atomic_exchange_n(&devices[device].active, true, __ATOMIC_RELAXED))
		return 0;
	memcpy(params.uuid, devices[device].id.uuid, NV_UUID_LEN);
	if (ioctl(uvm, UVM_REGISTER_GPU_VASPACE, &params) || params.status != NV_OK ||
	    mmap(NULL, ALLOC_UNIT, PROT_READ | PROT_WRITE, MAP_SHARED, uvm, 0) == MAP_FAILED)
		return ERROR_INVALID_DEVICE;
	return 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned int *flags, int *active)
{
	*flags = 0;
	*active = __atomic_load_n(&devices[device].active, __ATOMIC_RELAXED);
	return 0;
}

int cuCtxSetCurrent(void *context)
{
	contexts[depth] = context;
	return 0;
}

int cuCtxPushCurrent_v2(struct device *context)
{
	contexts[++depth] = context;
	return 0;
}

int cuCtxPopCurrent_v2(struct device **context)
{
	if (context)
		*context = contexts[depth];
	contexts[depth] = NULL;
	if (depth)
		depth--;
	return 0;
}

int cuCtxCreate_v2(struct device **context, unsigned int flags, int device)
{
	return cuDevicePrimaryCtxRetain((void **)context, device) ?: cuCtxPushCurrent_v2(*context);
}

int cuCtxCreate_v3(struct device **context, void *limits, int count, unsigned int flags, int device)
{
	return cuCtxCreate_v2(context, flags, device);
}

int cuCtxDestroy_v2(struct device *context)
{
	return contexts[depth] == context ? cuCtxPopCurrent_v2(NULL) : 0;
}

int cuCtxGetDevice(int *device)
{
	if (!contexts[depth])
		return ERROR_INVALID_CONTEXT;
	*device = contexts[depth] - devices;
	return 0;
}

/* Memory */

static struct allocation *find(const void *address)
{
	struct allocation *a;

	pthread_mutex_lock(&lock);
	for (a = LIST_FIRST(&allocations); a; a = LIST_NEXT(a, node))
		if ((size_t)((const char *)address - a->address) < a->size)
			break;
	pthread_mutex_unlock(&lock);
	return a;
}

static char *contents(const void *address)
{
	struct allocation *a = find(address);

	return a ? a->contents + ((const char *)address - a->address) : (char *)address;
}

static int map_to_devices(const struct allocation *a, unsigned int mask)
{
	struct uvm_map_params params = {
		.base = (uintptr_t)a->address,
		.length = a->size,
		.memory = NV_HANDLE((uintptr_t)a->address),
	};

	for (int i = 0; i < nr_devices; i++)
		if (mask & 1U << i)
			memcpy(params.gpus[params.nr_gpus++].uuid, devices[i].id.uuid, NV_UUID_LEN);
	if (ioctl(uvm, UVM_MAP_EXTERNAL_ALLOCATION, &params) || params.status != NV_OK)
		return ERROR_INVALID_VALUE;
	return 0;
}

static int range_request(int request, const struct allocation *a)
{
	struct uvm_range_params params = { .base = (uintptr_t)a->address, .length = a->size };

	return ioctl(uvm, request, &params) || params.status != NV_OK ? ERROR_INVALID_VALUE : 0;
}

static char *reserve(size_t size)
{
	char *area = mmap(NULL, size + ALLOC_UNIT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t lead = -(uintptr_t)area % ALLOC_UNIT;

	munmap(area, lead);
	munmap(area + lead + size, ALLOC_UNIT - lead);
	return area + lead;
}

static bool has_static_bar(void)
{
	return getenv("DOUBLE_STATIC_BAR");
}

static void *map_file(const char *path, void *fixed, size_t size, off_t offset)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	void *area = mmap(fixed, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fixed ? MAP_FIXED : 0),
			  fd, offset);

	close(fd);
	return area;
}

/* The real one has UVM map such pages. The block layer cannot tell. */
static void *map_bar(const struct device *device, size_t size)
{
	char address[16], path[64];

	cuDeviceGetPCIBusId(address, sizeof(address), device - devices);
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/p2pmem/allocate", address);
	return map_file(path, NULL, size, 0);
}

static void release(struct allocation *a)
{
	if (a->contents != a->memory && a->contents != MAP_FAILED)
		munmap(a->contents, a->size);
	if (a->memory != a->address && a->memory != MAP_FAILED)
		munmap(a->memory, a->size);
	munmap(a->address, a->size);
	free(a);
}

static int allocate(void **address, size_t size, bool pinned)
{
	struct device *device = contexts[depth];
	struct allocation *a;

	if (!device)
		return ERROR_INVALID_CONTEXT;
	a = calloc(1, sizeof(*a));
	if (!a)
		return ERROR_OUT_OF_MEMORY;
	a->size = (size + ALLOC_UNIT - 1) & -ALLOC_UNIT;
	a->address = reserve(a->size);
	a->device = device;
	a->pinned = pinned;

	a->memory = map_file(pinned ? "/dev/nvidiactl" : device->path, pinned ? a->address : NULL,
			     a->size, (off_t)a->address);
	a->contents = !pinned && has_static_bar() ? map_bar(device, a->size) : a->memory;
	if (a->memory == MAP_FAILED || a->contents == MAP_FAILED) {
		release(a);
		return ERROR_OUT_OF_MEMORY;
	}

	pthread_mutex_lock(&lock);
	a->id = ++last_id;
	LIST_INSERT_HEAD(&allocations, a, node);
	pthread_mutex_unlock(&lock);
	*address = a->address;
	return range_request(UVM_CREATE_EXTERNAL_RANGE, a) ?:
	       map_to_devices(a, 1U << (device - devices) | device->peers);
}

int cuMemAlloc_v2(void **address, size_t size)
{
	return allocate(address, size, false);
}

int cuMemHostAlloc(void **address, size_t size)
{
	return allocate(address, size, true);
}

int cuMemFree_v2(void *address)
{
	struct allocation *a = find(address);
	int err;

	if (!a)
		return ERROR_INVALID_VALUE;
	pthread_mutex_lock(&lock);
	LIST_REMOVE(a, node);
	pthread_mutex_unlock(&lock);
	err = range_request(UVM_FREE, a);
	release(a);
	return err;
}

/* Maps the memory of @peer, present and future, to the current device as well. */
int cuCtxEnablePeerAccess(struct device *peer)
{
	unsigned int mask = 1U << (contexts[depth] - devices);
	int err = 0;

	pthread_mutex_lock(&lock);
	peer->peers |= mask;
	for (struct allocation *a = LIST_FIRST(&allocations); a && !err; a = LIST_NEXT(a, node))
		if (a->device == peer)
			err = map_to_devices(a, mask);
	pthread_mutex_unlock(&lock);
	return err;
}

static int pointer_attribute(void *value, int attribute, const struct allocation *a, void *address)
{
	switch (attribute) {
	case 1:		/* context */
		*(void **)value = a->device;
		return 0;
	case 2:		/* memory type: none, host or device */
		*(int *)value = a->device ? 2 - a->pinned : 0;
		return 0;
	case 3:		/* device and host pointer */
	case 4:
		*(void **)value = address;
		return 0;
	case 6:		/* synchronous operations, managed */
	case 8:
		*(bool *)value = false;
		return 0;
	case 7:		/* buffer ID, of which libcufile keeps 32 bits */
		*(uint64_t *)value = a->id;
		return 0;
	case 11:	/* start of the range */
		*(void **)value = a->address;
		return 0;
	case 9:		/* device ordinal */
		*(int *)value = a->device ? a->device - devices : -2;
		return 0;
	case 12:	/* size of the range */
		*(size_t *)value = a->size;
		return 0;
	case 15:	/* capable of GPUDirect RDMA */
		*(bool *)value = a->device && !a->pinned;
		return 0;
	default:
		return ERROR_NOT_SUPPORTED;
	}
}

int cuPointerGetAttribute(void *value, int attribute, void *address)
{
	struct allocation *a = find(address);

	if (forked)
		return ERROR_NOT_INITIALIZED;
	return a ? pointer_attribute(value, attribute, a, address) : ERROR_INVALID_VALUE;
}

int cuPointerGetAttributes(unsigned int count, int *attributes, void **values, void *address)
{
	static const struct allocation unknown;
	const struct allocation *a = find(address) ?: &unknown;
	int err = forked ? ERROR_NOT_INITIALIZED : 0;

	while (count-- && !err)
		err = pointer_attribute(values[count], attributes[count], a, address);
	return err;
}

int cuMemGetAddressRange_v2(void **base, size_t *size, void *address)
{
	struct allocation *a = find(address);

	if (!a)
		return ERROR_NOT_FOUND;
	if (base)
		*base = a->address;
	if (size)
		*size = a->size;
	return 0;
}

int cuMemGetInfo_v2(size_t *unused, size_t *total)
{
	*unused = TOTAL_MEMORY;
	*total = TOTAL_MEMORY;
	return 0;
}

int cuMemHostGetDevicePointer_v2(void **device_address, void *address)
{
	*device_address = address;
	return 0;
}

int cuMemcpy(void *to, const void *from, size_t size)
{
	memmove(contents(to), contents(from), size);
	return 0;
}

int cuMemcpyPeer(void *to, void *to_context, const void *from, void *from_context, size_t size)
{
	return cuMemcpy(to, from, size);
}

int cuMemsetD8_v2(void *address, unsigned char value, size_t size)
{
	memset(contents(address), value, size);
	return 0;
}

/*
 * P2PDMA. No header has this table: its UUID, its slots and their arguments are what libcufile
 * 1.17 was seen to ask of this double, and the names are from its log.
 */

static int get_host_address_for_dma(void **host, const char *address, size_t size)
{
	const struct allocation *a = find(address);

	if (!a || a->pinned || size > a->size - (address - a->address))
		return ERROR_INVALID_VALUE;
	*host = contents(address);
	return 0;
}

static int put_host_address_for_dma(void *host, size_t size)
{
	return 0;
}

int cuGetExportTable(const void **table, const void *uuid)
{
	static const char memutils_uuid[] =
		"\xb7\xf6\xf3\x46\xf0\x70\xba\x43\xab\x76\x4d\x00\xa3\xb2\xeb\x4f";
	static const struct {
		size_t size;
		void *unused[2];
		int (*get)(void **host, const char *address, size_t size);
		int (*put)(void *host, size_t size);
	} memutils = { sizeof(memutils), {}, get_host_address_for_dma, put_host_address_for_dma };

	if (!has_static_bar() || memcmp(uuid, memutils_uuid, NV_UUID_LEN))
		return ERROR_NOT_SUPPORTED;
	*table = &memutils;
	return 0;
}

/* The rest */

int cuGetErrorName(int error, const char **text)
{
	*text = "error in the libcuda double";
	return 0;
}

int cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
	*least = 0;
	*greatest = 0;
	return 0;
}

int cuCtxGetCurrent(void **out)
{
	*out = contexts[depth];
	return 0;
}

int cuCtxGetFlags(unsigned int *out)
{
	*out = 0;
	return 0;
}

int cuDeviceCanAccessPeer(int *out)
{
	*out = 1;
	return 0;
}

int cuDeviceGetCount(int *out)
{
	*out = nr_devices;
	return 0;
}

int cuDeviceTotalMem_v2(size_t *out)
{
	*out = TOTAL_MEMORY;
	return 0;
}

int cuDriverGetVersion(int *out)
{
	*out = 13000;
	return 0;
}

int cuEventCreate(void **out)
{
	*out = devices;
	return 0;
}

int succeeds(void)
{
	return 0;
}

int unsupported(void)
{
	return ERROR_NOT_SUPPORTED;
}

ALIAS(cuGetErrorString, cuGetErrorName);
ALIAS(cuMemAllocHost_v2, cuMemHostAlloc);
ALIAS(cuMemFreeHost, cuMemFree_v2);
ALIAS(cuMemcpyDtoD_v2, cuMemcpy);
ALIAS(cuMemcpyDtoH_v2, cuMemcpy);
ALIAS(cuMemcpyHtoD_v2, cuMemcpy);

ALIAS(cuCtxSetFlags, succeeds);
ALIAS(cuCtxSynchronize, succeeds);
ALIAS(cuDevicePrimaryCtxRelease_v2, succeeds);
ALIAS(cuDevicePrimaryCtxSetFlags_v2, succeeds);
ALIAS(cuEventDestroy_v2, succeeds);
ALIAS(cuEventQuery, succeeds);
ALIAS(cuEventRecord, succeeds);
ALIAS(cuEventSynchronize, succeeds);
ALIAS(cuMemHostRegister_v2, succeeds);
ALIAS(cuMemHostUnregister, succeeds);
ALIAS(cuPointerSetAttribute, succeeds);
ALIAS(cuStreamDestroy_v2, succeeds);
ALIAS(cuStreamWaitEvent, succeeds);

/* libcufile refuses to start if a name is missing, even one that it never calls. */
ALIAS(cuEventElapsedTime, unsupported);
ALIAS(cuIpcCloseMemHandle, unsupported);
ALIAS(cuIpcGetEventHandle, unsupported);
ALIAS(cuIpcGetMemHandle, unsupported);
ALIAS(cuIpcOpenEventHandle, unsupported);
ALIAS(cuIpcOpenMemHandle_v2, unsupported);
ALIAS(cuMemAddressFree, unsupported);
ALIAS(cuMemAddressReserve, unsupported);
ALIAS(cuMemAllocManaged, unsupported);
ALIAS(cuMemCreate, unsupported);
ALIAS(cuMemGetAllocationGranularity, unsupported);
ALIAS(cuMemGetHandleForAddressRange, unsupported);
ALIAS(cuMemMap, unsupported);
ALIAS(cuMemRelease, unsupported);
ALIAS(cuMemSetAccess, unsupported);
ALIAS(cuMemUnmap, unsupported);
