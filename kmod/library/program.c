// SPDX-License-Identifier: GPL-2.0

#include "acct/gap.h"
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
	gpuio_unclaimed_init(&program->unclaimed);
	spin_lock_init(&program->batches.lock);
	spin_lock_init(&program->orders.lock);
	INIT_LIST_HEAD(&program->streams.by_age);
	gpuio_open_gpu_init(&program->open_gpu, get_pid(process->pid));
	program->files = gpuio_files_get(&process->files, process->payer, GPUIO_GFP_HOOK);
	program->setup = gpuio_setup_new(process->payer, api);
	if (!program->files || !program->setup)
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_DETAILS, 1);

	rival = cmpxchg(&process->library, NULL, program);
	if (rival) {
		gpuio_setup_put(program->setup);
		put_pid(process->pid);
		gpuio_free(program, sizeof(*program), process->payer);
		return rival;
	}
	WRITE_ONCE(process->uses_library, true);
	if (program->setup)
		gpuio_setup_announce(program->setup);
	/* A worker can then have the answer by the first read. */
	gpuio_open_gpu(&program->open_gpu);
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

bool gpuio_program_needs_slices(struct gpuio_program *program)
{
	int hits = atomic_read(&program->idle_hits);

	while (hits >= 0 && hits < GPUIO_MAX_IDLE_HITS &&
	       !atomic_try_cmpxchg(&program->idle_hits, &hits, -1))
		;
	return hits < GPUIO_MAX_IDLE_HITS;
}

/* If the library's way of serving them is known to be seen, no total lacks their bytes. */
static void give_up_orders(struct gpuio_program *program, struct gpuio_process *process)
{
	if (READ_ONCE(program->streams.any_served) || process->pid != task_tgid(current))
		gpuio_gaps_mark(&process->gaps, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC,
				gpuio_now());
	else
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
}

void gpuio_program_end(struct gpuio_process *process)
{
	struct gpuio_program *program = xchg(&process->library, NULL);

	if (!program)
		return;
	if (READ_ONCE(program->streams.count))
		give_up_orders(program, process);
	gpuio_program_put(program);
}

void gpuio_programs_reap(void (*close_entries)(struct gpuio_program *program))
{
	struct gpuio_program *program, *next;

	llist_for_each_entry_safe(program, next, llist_del_all(&ended_programs), ended) {
		close_entries(program);
		gpuio_lanes_free(&program->lanes, program->payer);
		gpuio_open_gpu_exit(&program->open_gpu);
		put_pid(program->open_gpu.pid);
		gpuio_setup_put(program->setup);
		gpuio_uncharge(sizeof(*program), program->payer);
		kfree_rcu(program, rcu);
		cond_resched();
	}
}
