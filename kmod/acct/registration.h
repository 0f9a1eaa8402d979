/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a process has registered with a library or a driver, by handle or
 * address. Lookups write nothing. Nothing sleeps unless it says so.
 */
#ifndef GPUIO_REGISTRATION_H
#define GPUIO_REGISTRATION_H

#include <linux/seqlock.h>

#include "acct/ledger.h"

enum gpuio_registration_kind {
	/* A library's handle for a file. */
	GPUIO_REG_HANDLE,
	/* A buffer that is registered with a library. */
	GPUIO_REG_BUFFER,
	/* Addresses that a GPU driver has bound to memory. */
	GPUIO_REG_BINDING,
	/* UVM's range or KFD's allocation: freeing it frees the bindings from @address on. */
	GPUIO_REG_UVM_RANGE,
	GPUIO_REG_KFD_HANDLE,
	/* nvidia-fs's shadow buffer for the device memory at @address, and that memory. */
	GPUIO_REG_NVFS_SHADOW,
	GPUIO_REG_NVFS_MEMORY,
	GPUIO_NR_REG_KINDS
};

/**
 * struct gpuio_registration - One registration.
 * @key: Its handle or first address.
 * @size: In bytes.
 * @kind: An enum gpuio_registration_kind.
 * @gpu: A GPU's number, GPUIO_GPU_UNKNOWN or, for a binding, GPUIO_HOST_MEMORY.
 * @bounce: Of a shadow buffer: its memory is the library's own bounce buffer.
 * @address: See the kinds.
 * @device: Of a handle: its storage.
 * @filesystem: Likewise.
 * @inode: Of a handle: its file's number there.
 * @file: Of a handle: held in the process's files, or NULL.
 */
struct gpuio_registration {
	u64 key;
	u64 size;
	u8 kind;
	u8 gpu;
	bool bounce;
	union {
		u64 address;
		struct {
			dev_t device;
			u8 filesystem;
			u64 inode;
			struct gpuio_file *file;
		};
	};
};

/**
 * struct gpuio_registrations - A process's registrations.
 * @lock: Guards changes. It is never taken in an interrupt.
 * @tree: By kind, then key.
 * @version: Grows with each change of @tree.
 * @gauges: How many buffers are registered, and their bytes.
 */
struct gpuio_registrations {
	seqlock_t lock;
	struct rb_root tree;
	u64 version;
	struct gpuio_ledger gauges;
};

void gpuio_registrations_init(struct gpuio_registrations *table, unsigned int payer);

/* Copy it in, in place of one with its kind and key. Return: false, and a loss, without memory. */
bool gpuio_registration_add(struct gpuio_registrations *table,
			    const struct gpuio_registration *new);

/* @key may also be an address within the registration. Return: whether there is one. */
bool gpuio_registration_find(struct gpuio_registrations *table, enum gpuio_registration_kind kind,
			     u64 key, struct gpuio_registration *found);

/**
 * struct gpuio_hint - What a lookup found, for the next of its table and kind. Zeros at first.
 * @found: It may be gone unless @version is still the table's.
 * @version: The table's at the time.
 * @first: The least key that has the same answer.
 * @span: How many more keys have.
 */
struct gpuio_hint {
	const struct gpuio_registration *found;
	u64 version;
	u64 first;
	u64 span;
};

const struct gpuio_registration *gpuio_registration_seek(struct gpuio_registrations *table,
							 enum gpuio_registration_kind kind,
							 u64 key, struct gpuio_hint *hint);

/*
 * gpuio_registration_find() without the copy, and without the search if @hint still holds.
 * Needs RCU for as long as the result is used. Return: NULL if there is none.
 */
static inline const struct gpuio_registration *
gpuio_registration_recall(struct gpuio_registrations *table, enum gpuio_registration_kind kind,
			  u64 key, struct gpuio_hint *hint)
{
	if (likely(hint->version == READ_ONCE(table->version) && key - hint->first <= hint->span))
		return hint->found;
	return gpuio_registration_seek(table, kind, key, hint);
}

/* Find by the exact key, and forget. */
bool gpuio_registration_take(struct gpuio_registrations *table, enum gpuio_registration_kind kind,
			     u64 key, struct gpuio_registration *found);

/* Forget the bindings that overlap a range of addresses. */
void gpuio_registrations_unbind(struct gpuio_registrations *table, u64 address, u64 size);

/* Forget all of the kinds that have a bit in @kinds. Sleeps. */
void gpuio_registrations_clear(struct gpuio_registrations *table, unsigned long kinds);

/* Forget all at once, however many there are. The next function, which sleeps, frees them. */
void gpuio_registrations_discard(struct gpuio_registrations *table);
void gpuio_registrations_free_discarded(void);

/* Add one process's gauges, or everybody's, to a reader's sum. They sleep. Return: 0 or -ENOMEM. */
int gpuio_registrations_sum(struct gpuio_registrations *table, struct gpuio_ledger *sum, u32 want);
int gpuio_registrations_sum_all(struct gpuio_ledger *sum);

/* For a process that has ended. Needs gpuio_lock. */
void gpuio_registrations_free(struct gpuio_registrations *table);

#endif /* GPUIO_REGISTRATION_H */
