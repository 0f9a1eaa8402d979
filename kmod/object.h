/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a process has registered with a library or a driver, by handle or
 * address. Lookups write nothing. All but gpuio_objects_sum() work in hooks.
 */
#ifndef GPUIO_OBJECT_H
#define GPUIO_OBJECT_H

#include <linux/seqlock.h>

#include "ledger.h"
#include "storage.h"

enum gpuio_object_kind {
	/* A library's handle for a file. */
	GPUIO_OBJECT_HANDLE,
	/* A buffer that is registered with a library. */
	GPUIO_OBJECT_BUFFER,
	/* Addresses that a GPU driver has bound to memory. */
	GPUIO_OBJECT_BINDING,
	/* UVM's range or KFD's allocation: freeing it frees the bindings from @address on. */
	GPUIO_OBJECT_UVM_RANGE,
	GPUIO_OBJECT_KFD_HANDLE,
	/* nvidia-fs's shadow buffer for the device memory at @address, and that memory. */
	GPUIO_OBJECT_NVFS_SHADOW,
	GPUIO_OBJECT_NVFS_MEMORY,
	GPUIO_NR_OBJECT_KINDS
};

#define GPUIO_ALL_OBJECTS	(BIT(GPUIO_NR_OBJECT_KINDS) - 1)

/**
 * struct gpuio_object - One registration.
 * @key: Its handle or first address.
 * @size: In bytes.
 * @kind: An enum gpuio_object_kind.
 * @gpu: A GPU's number, GPUIO_GPU_UNKNOWN or, for a binding, GPUIO_HOST_MEMORY.
 * @address: See the kinds.
 * @storage: Of a handle.
 */
struct gpuio_object {
	u64 key;
	u64 size;
	u8 kind;
	u8 gpu;
	union {
		u64 address;
		struct gpuio_storage storage;
	};
};

/**
 * struct gpuio_objects - A process's registrations.
 * @lock: Guards changes. It is never taken in an interrupt.
 * @tree: By kind, then key.
 * @gauges: How many buffers are registered, and their bytes.
 */
struct gpuio_objects {
	seqlock_t lock;
	struct rb_root tree;
	struct gpuio_ledger gauges;
};

void gpuio_objects_init(struct gpuio_objects *objects, unsigned int payer);

/**
 * gpuio_object_add() - Remember a registration, in place of one with its kind and key.
 * @objects: The process's.
 * @object: It is copied. For want of memory it goes to a loss counter.
 */
void gpuio_object_add(struct gpuio_objects *objects, const struct gpuio_object *object);

/**
 * gpuio_object_find() - Look a registration up.
 * @objects: The process's.
 * @kind: Which kind.
 * @key: Its key, or an address within its size of the key.
 * @object: Gets a copy.
 *
 * Return: Whether there is one.
 */
bool gpuio_object_find(struct gpuio_objects *objects, enum gpuio_object_kind kind, u64 key,
		       struct gpuio_object *object);

/**
 * gpuio_object_take() - Forget a registration.
 * @objects: The process's.
 * @kind: Which kind.
 * @key: Its key.
 * @object: Gets a copy.
 *
 * Return: Whether there was one.
 */
bool gpuio_object_take(struct gpuio_objects *objects, enum gpuio_object_kind kind, u64 key,
		       struct gpuio_object *object);

/**
 * gpuio_objects_unbind() - Forget the bindings that overlap a range of addresses.
 * @objects: The process's.
 * @address: Where it begins.
 * @size: Its length.
 */
void gpuio_objects_unbind(struct gpuio_objects *objects, u64 address, u64 size);

/**
 * gpuio_objects_clear() - Forget all registrations of some kinds.
 * @objects: The process's.
 * @kinds: A bit for each kind.
 */
void gpuio_objects_clear(struct gpuio_objects *objects, unsigned long kinds);

/* gpuio_objects_clear() for every process, when a hook goes. Sleeps. */
void gpuio_objects_clear_everywhere(unsigned long kinds);

/* Add the gauges to a reader's sum. Needs gpuio_lock. Return: 0 or -ENOMEM. */
int gpuio_objects_sum(struct gpuio_objects *objects, struct gpuio_ledger *sum, u32 want);

/* For a process that has ended. Needs gpuio_lock. */
void gpuio_objects_free(struct gpuio_objects *objects);

#endif /* GPUIO_OBJECT_H */
