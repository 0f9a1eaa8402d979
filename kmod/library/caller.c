// SPDX-License-Identifier: GPL-2.0

#include <linux/hash.h>

#include "base/memory.h"
#include "library/caller.h"

#define STACK_BITS	12

/* Only a return that its own thread knows nothing of looks here. */
static struct hlist_bl_head by_stack[1 << STACK_BITS];

static struct hlist_bl_head *bucket_of(const struct gpuio_program *program, unsigned long stack)
{
	return &by_stack[hash_long((unsigned long)program + stack, STACK_BITS)];
}

static void unhash(struct gpuio_call *call)
{
	struct hlist_bl_head *bucket = bucket_of(call->program, call->stack);

	hlist_bl_lock(bucket);
	hlist_bl_del_init(&call->hash);
	hlist_bl_unlock(bucket);
}

struct gpuio_call *gpuio_call_rehash(struct gpuio_program *program, struct gpuio_call *call,
				     unsigned long stack)
{
	struct hlist_bl_head *bucket = bucket_of(program, stack);

	if (call)
		unhash(call);
	else
		call = gpuio_alloc(sizeof(*call), program->payer, GPUIO_GFP_HOOK);
	if (!call)
		return NULL;
	call->program = program;
	call->stack = stack;
	hlist_bl_lock(bucket);
	hlist_bl_add_head(&call->hash, bucket);
	hlist_bl_unlock(bucket);
	return call;
}

void __gpuio_call_free(struct gpuio_call *call)
{
	unhash(call);
	gpuio_free(call, sizeof(*call), call->program->payer);
}

struct gpuio_caller *__gpuio_caller_get(enum gpuio_acct_api api)
{
	struct gpuio_thread *thread = gpuio_thread_get();
	struct gpuio_caller *caller;

	if (!thread)
		return NULL;
	caller = gpuio_alloc(sizeof(*caller), thread->process->payer, GPUIO_GFP_HOOK);
	if (!caller)
		return NULL;
	caller->program = gpuio_program_get(thread->process, api);
	if (!caller->program) {
		gpuio_free(caller, sizeof(*caller), thread->process->payer);
		return NULL;
	}
	spin_lock_init(&caller->lock);
	caller->thread = thread;
	/* Pairs with the READ_ONCE() of whoever follows it. */
	smp_store_release(&thread->caller, caller);
	return caller;
}

void gpuio_caller_free(struct gpuio_caller *caller)
{
	struct gpuio_program *program = caller->program;

	WRITE_ONCE(caller->thread->caller, NULL);
	if (caller->spare)
		gpuio_call_free(caller->spare, NULL);
	gpuio_uncharge(sizeof(*caller), program->payer);
	kfree_rcu(caller, rcu);
	gpuio_program_put(program);
}

struct gpuio_call *gpuio_call_take_strayed(const struct gpuio_site *site, unsigned long stack)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(current));
	struct gpuio_program *program = process ? READ_ONCE(process->library) : NULL;
	struct hlist_bl_head *bucket = bucket_of(program, stack);
	struct gpuio_caller *caller = NULL;
	struct hlist_bl_node *node;
	struct gpuio_call *call;

	hlist_bl_lock(bucket);
	hlist_bl_for_each_entry(call, node, bucket, hash) {
		if (!caller && call->program == program && call->stack == stack)
			caller = READ_ONCE(call->caller);
	}
	hlist_bl_unlock(bucket);

	return caller ? gpuio_call_take_at(caller, site, stack) : NULL;
}

/* A library may register a file or a buffer from inside a read, which goes on running then. */
void gpuio_caller_moves_on(struct gpuio_caller *caller, unsigned long stack, bool transfer)
{
	struct gpuio_request *request;

	spin_lock(&caller->lock);
	if (caller->running && (transfer || stack > caller->running->stack)) {
		request = &caller->running->request;
		caller->running = NULL;
		if (!request->op->doubt)
			gpuio_op_set_doubt(request->op, GPUIO_DOUBT_LEFT);
	}
	spin_unlock(&caller->lock);
}
