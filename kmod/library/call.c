// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers could sleep, but read the program's memory without faulting all
 * the same: a fault can be made to last for ever, and would block a detach.
 */

#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "library/buffer.h"
#include "library/call.h"
#include "library/control.h"
#include "library/stream.h"

/* User space and the kernel pass arguments in the same registers. */
#define argument(regs, n)	regs_get_kernel_argument(regs, n)

/* No wrapper keeps more than this on the stack. */
#define WRAPPER_FRAMES		SZ_64K

/* The libraries' vectors are laid out as struct iovec. Without all of one, the result decides. */
static noinline void read_vector(struct gpuio_call *call, const struct iovec __user *next,
				 unsigned long count)
{
	struct gpuio_request *request = &call->request;
	unsigned int location;
	struct iovec part;
	unsigned long i;

	request->address = 0;
	request->size = 0;
	request->location = GPUIO_GPU_UNKNOWN;
	for (i = 0; i < count; i++) {
		if (i == UIO_MAXIOV || copy_from_user_nofault(&part, next++, sizeof(part))) {
			request->size = GPUIO_MAX_REQUEST_SIZE;
			request->scattered = true;
			break;
		}
		if (!part.iov_len)
			continue;
		location = gpuio_buffer_recall(call->program, (unsigned long)part.iov_base,
					       &call->buffer);
		if (!request->size) {
			request->address = (unsigned long)part.iov_base;
			request->location = location;
		}
		request->scattered |= location != request->location;
		request->size += min_t(u64, part.iov_len, GPUIO_MAX_REQUEST_SIZE);
		cond_resched();
	}
	if (request->scattered)
		request->location = GPUIO_GPU_UNKNOWN;
}

static void read_arguments(struct gpuio_call *call, struct pt_regs *regs)
{
	struct gpuio_request *request = &call->request;
	unsigned int function = call->site.function;

	if (likely(gpuio_is_transfer(function))) {
		request->handle = argument(regs, 0);
		request->offset = argument(regs, 3);
		request->api = call->site.api;
		request->unnamed = call->site.unnamed;
		request->direction = function == GPUIO_ACCT_FUNCTION_WRITE ||
				     function == GPUIO_ACCT_FUNCTION_WRITEV;
		request->scattered = false;
		if (unlikely(gpuio_is_vectored(function))) {
			read_vector(call, (void __user *)argument(regs, 1), argument(regs, 2));
			return;
		}
		request->address = argument(regs, 1) + argument(regs, 4);
		request->size = argument(regs, 2);
		request->location = gpuio_buffer_recall(call->program, request->address,
							&call->buffer);
	} else {
		call->args[0] = argument(regs, 0);
		call->args[1] = argument(regs, 1);
		call->args[2] = argument(regs, 2);
		call->args[3] = argument(regs, 3);
		call->args[4] = argument(regs, 4);
	}
}

static void note_return(const struct gpuio_call *call)
{
	if (unlikely(call->site.ending == GPUIO_ACCT_ENDING_JUMPS) &&
	    !test_bit(call->site.function, &call->program->returned))
		set_bit(call->site.function, &call->program->returned);
}

/* Does not sleep. A submission's entries may well be running, and stay open. */
static void abandon(struct gpuio_call *call, enum gpuio_acct_cause cause)
{
	if (gpuio_is_transfer(call->site.function))
		gpuio_request_abandon(call->program, &call->request, cause);
	else if (call->site.function == GPUIO_ACCT_FUNCTION_BATCH_SUBMIT)
		gpuio_batch_confirm(call->program, &call->submission);
	gpuio_call_free(call, NULL);
}

/* As DALI wraps cuFile, and hipFile does on NVIDIA's GPUs, by a call or by a jump. */
static bool is_wrapper_of(const struct gpuio_call *outer, const void *arg)
{
	const struct gpuio_call *inner = arg;

	if (outer->site.library == inner->site.library ||
	    outer->site.function != inner->site.function ||
	    outer->stack - inner->stack > WRAPPER_FRAMES)
		return false;
	return !gpuio_is_transfer(inner->site.function) ||
	       inner->request.address - outer->request.address <= outer->request.size;
}

/* A library may serve a vectored call by calling its own plain function for each part. */
static noinline bool is_part_of_vector(struct gpuio_caller *caller, const struct gpuio_call *call)
{
	const struct gpuio_call *outer;
	bool is_part;

	spin_lock(&caller->lock);
	outer = caller->running;
	is_part = outer && gpuio_is_vectored(outer->site.function) &&
		  !gpuio_is_vectored(call->site.function) &&
		  outer->site.library == call->site.library && outer->stack > call->stack &&
		  outer->stack - call->stack <= WRAPPER_FRAMES &&
		  outer->request.handle == call->request.handle &&
		  outer->request.direction == call->request.direction;
	spin_unlock(&caller->lock);
	return is_part;
}

static bool has_stack_of(const struct gpuio_call *old, const void *new)
{
	return old->stack == ((const struct gpuio_call *)new)->stack;
}

static bool is_oldest(const struct gpuio_call *call, const void *unused)
{
	return !call->node.next;
}

/* Deal with the calls that the thread has open already. Return: whether one wrapped @call. */
static noinline bool make_way(struct gpuio_caller *caller, const struct gpuio_call *call)
{
	struct gpuio_call *wrapper = gpuio_call_take_if(caller, is_wrapper_of, call), *old;

	/* The inner library's rules decide the path, so its call is the one that counts. */
	if (wrapper) {
		note_return(wrapper);
		if (gpuio_is_transfer(wrapper->site.function))
			gpuio_request_cancel(wrapper->program, &wrapper->request);
		else
			gpuio_control_retract(wrapper);
		gpuio_call_free(wrapper, caller);
	}

	old = gpuio_call_take_if(caller, has_stack_of, call);
	if (!old && READ_ONCE(caller->nr_calls) >= GPUIO_MAX_OPEN_CALLS)
		old = gpuio_call_take_if(caller, is_oldest, NULL);
	if (old)
		abandon(old, GPUIO_ACCT_CAUSE_INTERRUPTED);

	gpuio_caller_moves_on(caller, call->stack, gpuio_is_transfer(call->site.function));
	return wrapper;
}

static bool begin_transfer(struct gpuio_caller *caller, struct gpuio_call *call)
{
	struct gpuio_program *program = call->program;

	if (gpuio_batches_execute(program, &call->request) ||
	    !gpuio_request_begin_call(program, &call->request, caller->thread))
		return false;
	if (unlikely(call->site.ending == GPUIO_ACCT_ENDING_JUMPS) &&
	    !test_bit(call->site.function, &program->returned))
		gpuio_op_set_doubt(call->request.op, GPUIO_DOUBT_JUMPS);
	return true;
}

/* Return: whether all that can be known of the call is that it moves data unseen. */
static bool mark_if_unseen(const struct gpuio_site *site)
{
	if (likely(site->function != GPUIO_ACCT_FUNCTION_OTHER_IO &&
		   site->ending != GPUIO_ACCT_ENDING_UNKNOWN))
		return false;
	gpuio_task_mark(current, GPUIO_CALLS, GPUIO_ACCT_CAUSE_UNWATCHED_FUNCTION);
	if (site->unnamed)
		gpuio_task_mark(current, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY);
	return true;
}

void gpuio_call_enter(const struct gpuio_site *site, struct pt_regs *regs)
{
	bool transfer = gpuio_is_transfer(site->function), wrapped = false;
	struct gpuio_caller *caller;
	struct gpuio_call *call;

	if (mark_if_unseen(site))
		return;
	caller = gpuio_caller_get(site->api);
	call = caller ? gpuio_call_new(caller, user_stack_pointer(regs)) : NULL;
	if (unlikely(!call)) {
		gpuio_lose_op(GPUIO_ACCT_PATH_CALL, transfer ? argument(regs, 2) : 0);
		return;
	}
	if (unlikely(site->unnamed) && !READ_ONCE(caller->program->has_unnamed))
		WRITE_ONCE(caller->program->has_unnamed, true);
	call->site = *site;
	read_arguments(call, regs);
	if (unlikely(READ_ONCE(caller->nr_calls))) {
		if (transfer && is_part_of_vector(caller, call)) {
			gpuio_call_free(call, caller);
			return;
		}
		wrapped = make_way(caller, call);
	}

	if (unlikely(!transfer)) {
		gpuio_control_enter(call, wrapped);
	} else if (!begin_transfer(caller, call)) {
		gpuio_call_free(call, caller);
		return;
	}
	gpuio_call_open(caller, call);
}

/* For a return that its thread knows nothing of. */
static noinline struct gpuio_call *find_elsewhere(const struct gpuio_site *site,
						  unsigned long stack, bool has_caller)
{
	struct gpuio_call *call;

	rcu_read_lock();
	call = gpuio_call_take_strayed(site, stack);
	if (!call && !has_caller && gpuio_is_transfer(site->function))
		gpuio_task_returns_late();
	rcu_read_unlock();
	return call;
}

void gpuio_call_leave(const struct gpuio_site *site, unsigned long stack, long result)
{
	struct gpuio_thread *thread = gpuio_own_thread();
	struct gpuio_caller *caller = thread ? thread->caller : NULL;
	struct gpuio_call *call = caller ? gpuio_call_take_at(caller, site, stack) : NULL;
	unsigned int error = 0;

	if (unlikely(!call))
		call = find_elsewhere(site, stack, caller);
	if (unlikely(!call))
		return;
	note_return(call);
	if (likely(gpuio_is_transfer(call->site.function))) {
		/* hipFile's small numbers are errors of the HIP runtime. */
		if (unlikely(result < 0))
			error = gpuio_error_of(result, call->site.api == GPUIO_ACCT_API_CUFILE);
		gpuio_request_end(call->program, &call->request, error ? 0 : result, error);
	} else {
		gpuio_control_leave(call, result);
	}
	gpuio_call_free(call, caller);
}

static bool is_in(const struct gpuio_call *call, const void *library)
{
	return !library || call->site.library == library;
}

static void abandon_calls(struct gpuio_caller *caller, const struct gpuio_library *library,
			  enum gpuio_acct_cause cause)
{
	struct gpuio_call *call;

	while (caller && (call = gpuio_call_take_if(caller, is_in, library)))
		abandon(call, cause);
}

static bool is_transfer(const struct gpuio_call *call, const void *unused)
{
	return gpuio_is_transfer(call->site.function);
}

/* Its process has been killed, or another thread has called exit(). */
static void cut_calls_short(struct gpuio_caller *caller)
{
	struct gpuio_call *call;

	while ((call = gpuio_call_take_if(caller, is_transfer, NULL))) {
		gpuio_request_cut_short(call->program, &call->request);
		gpuio_call_free(call, NULL);
	}
}

void gpuio_calls_end(struct gpuio_thread *thread)
{
	struct gpuio_caller *caller = thread->caller;

	if (!caller)
		return;
	/* The flag is set before any thread of the group is made to exit. */
	if (data_race(current->signal->flags) & SIGNAL_GROUP_EXIT)
		cut_calls_short(caller);
	abandon_calls(caller, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);
	gpuio_caller_free(caller);
}

void gpuio_calls_abandon(const struct gpuio_library *library, const struct pid *pid,
			 enum gpuio_acct_cause cause)
{
	struct gpuio_program *program;
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	mutex_lock(&gpuio_reaper_lock);
	gpuio_for_each(process, &gpuio_processes, all) {
		program = READ_ONCE(process->library);
		if (!program || (pid && process->pid != pid))
			continue;
		gpuio_for_each(thread, &process->threads, in_process) {
			rcu_read_lock();
			abandon_calls(READ_ONCE(thread->caller), library, cause);
			rcu_read_unlock();
			cond_resched();
		}
		gpuio_batches_abandon(program, library, cause);
	}
	mutex_unlock(&gpuio_reaper_lock);
}

static void abandon_entries(struct gpuio_program *program)
{
	gpuio_batches_abandon(program, NULL, GPUIO_ACCT_CAUSE_INTERRUPTED);
	gpuio_streams_free(program);
}

void gpuio_calls_reap(void)
{
	gpuio_programs_reap(abandon_entries);
}

/* No hook is left. */
void gpuio_calls_exit(void)
{
	struct gpuio_process *process;
	struct gpuio_thread *thread;

	mutex_lock(&gpuio_reaper_lock);
	gpuio_for_each(process, &gpuio_processes, all) {
		gpuio_for_each(thread, &process->threads, in_process)
			gpuio_calls_end(thread);
		gpuio_program_end(process);
	}
	gpuio_calls_reap();
	mutex_unlock(&gpuio_reaper_lock);
}
