/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Visit any number of accounts, each once, without holding gpuio_lock throughout.
 *
 * A reader first takes the ledger of what was folded, and then walks the live
 * accounts. One that is folded during a pause would be in neither, so the fold
 * shows it to each walk that has not come to it yet.
 */
#ifndef GPUIO_WALK_H
#define GPUIO_WALK_H

#include "acct/account.h"

void gpuio_walks_before_fold(struct gpuio_account *account);

/* Must not pause. Return: 0 to go on. */
typedef int gpuio_visit_fn(struct gpuio_account *account, void *arg);

/*
 * Walk an owner's list. It pauses, and the owner may be gone afterwards.
 * Return: what the last visit gave.
 */
int gpuio_walk_list(struct list_head *list, enum gpuio_owner owner, gpuio_visit_fn *visit,
		    void *arg);

#endif /* GPUIO_WALK_H */
