// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers could sleep, but read the program's memory without faulting all
 * the same: a fault can be made to last for ever, and would block a detach.
 */

#include <linux/uaccess.h>

#include "../op.h"
#include "../task.h"
#include "call.h"

/* The start of CUfileDescr_t and hipFileDescr_t. */
struct user_descriptor {
	u32 type;
	u32 padding;
	s32 fd;
};

#define HANDLE_USER_SPACE_FS	3

/* User space and the kernel pass arguments in the same registers. */
#define argument(regs, n)	regs_get_kernel_argument(regs, n)

static bool is_transfer(unsigned int function)
{
	return function <= GPUIO_ACCT_FUNCTION_WRITE;
}

static void open_request(struct gpuio_thread *thread, struct pt_regs *regs)
{
	struct gpuio_call *call = &thread->call;
	struct gpuio_request *request = &call->request;

	request->handle = argument(regs, 0);
	request->address = argument(regs, 1) + argument(regs, 4);
	request->size = argument(regs, 2);
	request->offset = argument(regs, 3);
	request->api = call->api;
	WRITE_ONCE(request->direction, call->function == GPUIO_ACCT_FUNCTION_WRITE);

	if (gpuio_batches_execute(thread->process, request) ||
	    !gpuio_request_begin(thread, request, GPUIO_ACCT_PATH_CALL))
		return;
	call->last_serial = call->last_serial + 1 ?: 1;
	/* Pairs with least_rival_mark(). */
	smp_store_release(&call->serial, call->last_serial);
}

static void close_request(struct gpuio_thread *thread, long result)
{
	struct gpuio_call *call = &thread->call;
	unsigned int error = 0;

	if (!call->serial)
		return;
	/* The errno that goes with -1 is in the program's thread-local storage. */
	if (unlikely(result < 0))
		error = result == -1 ? GPUIO_ERRNO_UNKNOWN : GPUIO_ERRNO_OTHER;
	gpuio_request_end(thread->process, &call->request, error ? 0 : result, error);
	WRITE_ONCE(call->serial, 0);
}

static void count_call(struct gpuio_call *call, enum gpuio_acct_event event, bool ok)
{
	gpuio_count_event(event, GPUIO_GPU_UNKNOWN, ok, 0, gpuio_now() - call->start);
}

static void register_handle(struct gpuio_thread *thread)
{
	struct gpuio_object handle = { .kind = GPUIO_OBJECT_HANDLE };
	const unsigned long *args = thread->call.args;
	struct user_descriptor descriptor;

	if (copy_from_user_nofault(&handle.key, (void __user *)args[0], sizeof(handle.key)) ||
	    copy_from_user_nofault(&descriptor, (void __user *)args[1], sizeof(descriptor))) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		return;
	}
	gpuio_storage_of(descriptor.fd, &handle.storage);
	handle.storage.user_space = descriptor.type == HANDLE_USER_SPACE_FS;
	gpuio_object_add(&thread->process->objects, &handle);
}

static void register_buffer(struct gpuio_thread *thread, bool ok)
{
	const struct gpuio_call *call = &thread->call;
	struct gpuio_object buffer = {
		.key = call->args[0],
		.size = min_t(u64, call->args[1], GPUIO_MAX_REQUEST_SIZE),
		.kind = GPUIO_OBJECT_BUFFER,
		.gpu = gpuio_buffer_gpu(gpuio_buffer_locate(thread, call->args[0])),
	};

	gpuio_count_event(GPUIO_ACCT_EVENT_BUF_REGISTER, buffer.gpu, ok, buffer.size,
			  gpuio_now() - call->start);
	if (ok)
		gpuio_object_add(&thread->process->objects, &buffer);
}

static void deregister_buffer(struct gpuio_thread *thread, bool ok)
{
	struct gpuio_object buffer = { .gpu = GPUIO_GPU_UNKNOWN };
	const struct gpuio_call *call = &thread->call;

	if (ok)
		gpuio_object_take(&thread->process->objects, GPUIO_OBJECT_BUFFER, call->args[0],
				  &buffer);
	gpuio_count_event(GPUIO_ACCT_EVENT_BUF_DEREGISTER, buffer.gpu, ok, buffer.size,
			  gpuio_now() - call->start);
}

static void submitted(struct gpuio_thread *thread, bool ok)
{
	struct gpuio_call *call = &thread->call;
	u32 count = call->args[1];

	count_call(call, GPUIO_ACCT_EVENT_BATCH_SUBMIT, ok);
	if (!ok) {
		gpuio_batch_retract(thread, call->args[0]);
		return;
	}
	if (count)
		gpuio_count_event(GPUIO_ACCT_EVENT_BATCH_ENQUEUE, GPUIO_GPU_UNKNOWN, count, 0, 0);
	if (call->unread)
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
}

/* Its sizes and result are read and written later, in stream order, where no probe is. */
static void queued_async(struct gpuio_thread *thread, enum gpuio_acct_event event, bool ok)
{
	struct gpuio_call *call = &thread->call;
	unsigned int location = gpuio_buffer_locate(thread, call->args[1]);

	gpuio_count_event(event, gpuio_buffer_gpu(location), ok, 0, gpuio_now() - call->start);
	if (ok)
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
}

static noinline void enter_other(struct gpuio_thread *thread, struct pt_regs *regs)
{
	struct gpuio_call *call = &thread->call;
	struct gpuio_object handle;

	call->args[0] = argument(regs, 0);
	call->args[1] = argument(regs, 1);
	call->args[2] = argument(regs, 2);
	call->args[3] = argument(regs, 3);
	call->start = gpuio_now();

	/* What is freed goes now: by the return, another thread may have its address. */
	switch (call->function) {
	case GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER:
		gpuio_object_take(&thread->process->objects, GPUIO_OBJECT_HANDLE, call->args[0],
				  &handle);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_DESTROY:
		gpuio_batch_destroy(thread->process, call->args[0]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SUBMIT:
		gpuio_batch_submit(thread, call->args[0], call->args[1],
				   (void __user *)call->args[2]);
		break;
	case GPUIO_ACCT_FUNCTION_OTHER_IO:
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
		break;
	}
}

/* @ok: for those that return an error structure, whose first word is the code. */
static noinline void leave_other(struct gpuio_thread *thread, bool ok)
{
	struct gpuio_call *call = &thread->call;

	switch (call->function) {
	case GPUIO_ACCT_FUNCTION_HANDLE_REGISTER:
		count_call(call, GPUIO_ACCT_EVENT_HANDLE_REGISTER, ok);
		if (ok)
			register_handle(thread);
		break;
	case GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER:
		count_call(call, GPUIO_ACCT_EVENT_HANDLE_DEREGISTER, true);
		break;
	case GPUIO_ACCT_FUNCTION_BUF_REGISTER:
		register_buffer(thread, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BUF_DEREGISTER:
		deregister_buffer(thread, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SETUP:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_SETUP, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SUBMIT:
		submitted(thread, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_STATUS:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_STATUS, ok);
		if (ok)
			gpuio_batch_collect(thread->process, call->args[0],
					    (u32 __user *)call->args[2],
					    (void __user *)call->args[3]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_CANCEL:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_CANCEL, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_DESTROY:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_DESTROY, true);
		break;
	case GPUIO_ACCT_FUNCTION_READ_ASYNC:
		queued_async(thread, GPUIO_ACCT_EVENT_READ_ASYNC, ok);
		break;
	case GPUIO_ACCT_FUNCTION_WRITE_ASYNC:
		queued_async(thread, GPUIO_ACCT_EVENT_WRITE_ASYNC, ok);
		break;
	}
}

static void abandon(struct gpuio_call *call, enum gpuio_acct_cause cause)
{
	if (call->serial) {
		WRITE_ONCE(call->serial, 0);
		gpuio_op_abandon(call->request.op, cause);
	}
	call->library = NULL;
}

/*
 * hipFile wraps cuFile on NVIDIA's GPUs, perhaps by a tail call. No function
 * calls itself, so to enter the same one again means that a jump has left it.
 */
static bool is_nested(const struct gpuio_call *call, const struct gpuio_library *library,
		      unsigned int api, unsigned int function, unsigned long stack)
{
	if (stack == call->stack)
		return api != call->api && function == call->function;
	return stack < call->stack && (library != call->library || function != call->function);
}

void gpuio_call_enter(const struct gpuio_library *library, enum gpuio_acct_api api,
		      enum gpuio_acct_function function, struct pt_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_get();
	unsigned long stack = user_stack_pointer(regs);
	struct gpuio_call *call;

	if (unlikely(!thread)) {
		gpuio_lose_op(GPUIO_ACCT_PATH_CALL, is_transfer(function) ? argument(regs, 2) : 0);
		return;
	}
	if (unlikely(!READ_ONCE(thread->process->uses_library)))
		WRITE_ONCE(thread->process->uses_library, true);

	call = &thread->call;
	spin_lock(&call->lock);
	if (unlikely(call->library) && is_nested(call, library, api, function, stack)) {
		/* The inner library's rules decide the path. */
		call->request.api = api;
	} else {
		if (unlikely(call->library))
			abandon(call, GPUIO_ACCT_CAUSE_INTERRUPTED);
		call->library = library;
		call->api = api;
		call->function = function;
		call->stack = stack;
		if (likely(is_transfer(function)))
			open_request(thread, regs);
		else
			enter_other(thread, regs);
	}
	spin_unlock(&call->lock);
}

void gpuio_call_leave(struct pt_regs *regs)
{
	long result = regs_return_value(regs);
	struct gpuio_thread *thread;
	struct gpuio_call *call;

	rcu_read_lock();
	thread = gpuio_thread_find(current);
	rcu_read_unlock();
	if (unlikely(!thread))
		return;

	call = &thread->call;
	spin_lock(&call->lock);
	if (likely(call->library && user_stack_pointer(regs) >= call->stack)) {
		if (likely(is_transfer(call->function)))
			close_request(thread, result);
		else
			leave_other(thread, !(s32)result);
		call->library = NULL;
	}
	spin_unlock(&call->lock);
}

void gpuio_call_abandon(struct gpuio_thread *thread, const struct gpuio_library *library,
			enum gpuio_acct_cause cause)
{
	spin_lock(&thread->call.lock);
	if (!library || thread->call.library == library)
		abandon(&thread->call, cause);
	spin_unlock(&thread->call.lock);
}
