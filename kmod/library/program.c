// SPDX-License-Identifier: GPL-2.0

#include "base/memory.h"
#include "library/program.h"

static LLIST_HEAD(ended_programs);

static struct gpuio_program *new_program(struct gpuio_process *process, enum gpuio_acct_api api)
{
	struct gpuio_program *program, *rival;

	program = gpuio_alloc(sizeof(*program), process->payer, GPUIO_GFP_HOOK);
	if (!program)
		return NULL;
	refcount_set(&program->users, 1);
	program->process = process;
	program->payer = process->payer;
	spin_lock_init(&program->lock);
	INIT_LIST_HEAD(&program->streams.by_age);
	gpuio_process_setup(process, api);

	rival = cmpxchg(&process->library, NULL, program);
	if (rival) {
		gpuio_free(program, sizeof(*program), process->payer);
		return rival;
	}
	WRITE_ONCE(process->uses_library, true);
	return program;
}

/* The process's own hold lasts for as long as the current task runs this program. */
struct gpuio_program *gpuio_program_get(struct gpuio_process *process, enum gpuio_acct_api api)
{
	struct gpuio_program *program = READ_ONCE(process->library) ?: new_program(process, api);

	if (program)
		refcount_inc(&program->users);
	return program;
}

void gpuio_program_put(struct gpuio_program *program)
{
	if (!refcount_dec_and_test(&program->users))
		return;
	llist_add(&program->ended, &ended_programs);
	gpuio_settle_soon();
}

u32 gpuio_program_seen(struct gpuio_program *program, u64 inode)
{
	unsigned int i;
	u32 sum = 0;

	if (inode)
		return atomic_read(gpuio_seen_on(program, inode));
	for (i = 0; i < ARRAY_SIZE(program->seen); i++)
		sum += atomic_read(&program->seen[i]);
	return sum;
}

void gpuio_program_end(struct gpuio_process *process)
{
	struct gpuio_program *program = xchg(&process->library, NULL);

	if (program)
		gpuio_program_put(program);
}

void gpuio_programs_reap(void (*close_entries)(struct gpuio_program *program))
{
	struct gpuio_program *program, *next;

	llist_for_each_entry_safe(program, next, llist_del_all(&ended_programs), ended) {
		close_entries(program);
		gpuio_uncharge(sizeof(*program), program->payer);
		kfree_rcu(program, rcu);
		cond_resched();
	}
}
