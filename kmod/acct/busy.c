// SPDX-License-Identifier: GPL-2.0

#include "acct/busy.h"
#include "base/memory.h"

#define PERIOD_NS	(100 * NSEC_PER_USEC)
#define MAX_BACKOFF	4

/* Interrupts are off, which also stands for RCU. */
static void tell(struct gpuio_busy *busy, struct gpuio_spell *spell)
{
	bool and_all = spell == &busy->all && spell->device != GPUIO_ALL_STORAGE, waited = false;
	u64 end = spell->end, start = end - spell->length;
	struct gpuio_process *process = busy->process;
	struct gpuio_watch_link *link;
	struct gpuio_cgroup *cgroup;
	dev_t device = spell->device;

	if (!spell->length)
		return;
	spell->length = 0;

	for (cgroup = busy->cgroup; cgroup; cgroup = cgroup->parent)
		waited |= gpuio_io_time_add(&cgroup->io_time, device, and_all, start, end);
	if (process) {
		waited |= gpuio_io_time_add(&process->io_time, device, and_all, start, end);
		hlist_for_each_entry_rcu(link, &process->watches, node, irqs_disabled()) {
			if (!READ_ONCE(link->hidden))
				waited |= gpuio_io_time_add(link->io_time, device, and_all, start,
							    end);
		}
	}

	if (waited && busy->backoff < MAX_BACKOFF)
		busy->backoff++;
	else if (!waited && busy->backoff)
		busy->backoff--;
}

static void add(struct gpuio_busy *busy, struct gpuio_spell *spell, u64 start, u64 now)
{
	/* What came before a pause stays there. */
	if (start > spell->end + PERIOD_NS)
		tell(busy, spell);
	gpuio_spell_extend(spell, start, now);
	if (now < spell->due)
		return;
	tell(busy, spell);
	spell->due = now + (PERIOD_NS << busy->backoff);
}

/* Return: NULL for want of memory. When there are too many, the last changes its device. */
static struct gpuio_spell *spell_of(struct gpuio_busy *busy, dev_t device)
{
	struct gpuio_spell *spell = &busy->all;
	unsigned int count;

	for (count = 0; spell->next; count++) {
		spell = spell->next;
		if (spell->device == device)
			return spell;
	}
	if (count < GPUIO_TIMED_DEVICES) {
		spell->next = gpuio_alloc(sizeof(*spell), busy->payer, GPUIO_GFP_HOOK);
		spell = spell->next;
	} else {
		tell(busy, spell);
	}
	if (spell)
		*spell = (struct gpuio_spell){ .device = device };
	return spell;
}

void __gpuio_busy_add(struct gpuio_busy *busy, dev_t device, u64 start, u64 now)
{
	struct gpuio_spell *all = &busy->all, *spell;

	if (!all->end) {
		all->device = device;
	} else if (all->device != device && all->device != GPUIO_ALL_STORAGE) {
		tell(busy, all);
		all->device = GPUIO_ALL_STORAGE;
	}
	add(busy, all, start, now);
	if (all->device == device)
		return;

	spell = spell_of(busy, device);
	if (spell)
		add(busy, spell, start, now);
	else
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);
}

void gpuio_busy_flush(struct gpuio_busy *busy)
{
	struct gpuio_spell *spell;

	for (spell = &busy->all; spell; spell = spell->next)
		tell(busy, spell);
}

void gpuio_busy_free(struct gpuio_busy *busy)
{
	struct gpuio_spell *spell, *next;

	for (spell = busy->all.next; spell; spell = next) {
		next = spell->next;
		gpuio_free(spell, sizeof(*spell), busy->payer);
	}
}
