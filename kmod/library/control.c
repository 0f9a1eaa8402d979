// SPDX-License-Identifier: GPL-2.0

#include <linux/uaccess.h>

#include "library/buffer.h"
#include "library/control.h"

/* The start of CUfileDescr_t and hipFileDescr_t. */
struct user_descriptor {
	u32 type;
	u32 padding;
	s32 fd;
};

#define HANDLE_USER_SPACE_FS	3

static struct gpuio_registrations *registrations(const struct gpuio_call *call)
{
	return &call->program->process->registrations;
}

static void count_call(struct gpuio_call *call, enum gpuio_acct_event event, bool ok)
{
	gpuio_count_event(event, GPUIO_GPU_UNKNOWN, ok, 0, gpuio_now() - call->start);
}

/* One that has no result often ends in a jump, so it counts at its entry. This adds its time. */
static void add_time(struct gpuio_call *call, enum gpuio_acct_event event)
{
	gpuio_event_count(&(struct gpuio_event){
		.event = event,
		.gpu = GPUIO_GPU_UNKNOWN,
		.latency = gpuio_now() - call->start,
	});
}

static void register_handle(struct gpuio_call *call)
{
	struct gpuio_registration handle = { .kind = GPUIO_REG_HANDLE };
	const unsigned long *args = call->args;
	struct user_descriptor descriptor;

	if (copy_from_user_nofault(&handle.key, (void __user *)args[0], sizeof(handle.key)) ||
	    copy_from_user_nofault(&descriptor, (void __user *)args[1], sizeof(descriptor))) {
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
		return;
	}
	gpuio_storage_of(descriptor.fd, &handle.storage);
	handle.storage.user_space = descriptor.type == HANDLE_USER_SPACE_FS;
	gpuio_registration_add(registrations(call), &handle);
}

/* No buffer is larger than the address space that its process has mapped. */
static void register_buffer(struct gpuio_call *call, bool ok)
{
	u64 mapped = (u64)READ_ONCE(current->mm->total_vm) << PAGE_SHIFT;
	struct gpuio_registration buffer = {
		.key = call->args[0],
		.size = min3((u64)call->args[1], mapped, GPUIO_MAX_REQUEST_SIZE),
		.kind = GPUIO_REG_BUFFER,
		.gpu = gpuio_buffer_gpu(gpuio_buffer_locate(call->program, call->args[0])),
	};

	gpuio_count_event(GPUIO_ACCT_EVENT_BUF_REGISTER, buffer.gpu, ok, buffer.size,
			  gpuio_now() - call->start);
	if (ok)
		gpuio_registration_add(registrations(call), &buffer);
}

static void deregister_buffer(struct gpuio_call *call, bool ok)
{
	struct gpuio_registration buffer = { .gpu = GPUIO_GPU_UNKNOWN };

	if (ok)
		gpuio_registration_take(registrations(call), GPUIO_REG_BUFFER, call->args[0],
					&buffer);
	gpuio_count_event(GPUIO_ACCT_EVENT_BUF_DEREGISTER, buffer.gpu, ok, buffer.size,
			  gpuio_now() - call->start);
}

static void submitted(struct gpuio_call *call, bool ok)
{
	u32 count = call->args[1];

	count_call(call, GPUIO_ACCT_EVENT_BATCH_SUBMIT, ok);
	if (!ok) {
		gpuio_batch_retract(call->program, &call->submission);
		return;
	}
	gpuio_batch_confirm(call->program, &call->submission);
	if (count)
		gpuio_count_event(GPUIO_ACCT_EVENT_BATCH_ENQUEUE, GPUIO_GPU_UNKNOWN, count, 0, 0);
	if (call->submission.unread)
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
}

/* Its sizes and result are read and written later, in stream order, where no probe is. */
static void queued_async(struct gpuio_call *call, enum gpuio_acct_event event, bool ok)
{
	unsigned int location = gpuio_buffer_locate(call->program, call->args[1]);

	gpuio_count_event(event, gpuio_buffer_gpu(location), ok, 0, gpuio_now() - call->start);
	if (ok)
		gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
}

void gpuio_control_enter(struct gpuio_call *call, bool wrapped)
{
	struct gpuio_registration handle;

	call->start = gpuio_now();

	/* What is freed goes now: by the return, another thread may have its address. */
	switch (call->site.function) {
	case GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER:
		gpuio_registration_take(registrations(call), GPUIO_REG_HANDLE, call->args[0],
					&handle);
		if (!wrapped)
			count_call(call, GPUIO_ACCT_EVENT_HANDLE_DEREGISTER, true);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_DESTROY:
		if (!wrapped)
			count_call(call, GPUIO_ACCT_EVENT_BATCH_DESTROY, true);
		gpuio_batch_destroy(call->program, call->args[0]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SUBMIT:
		call->submission.library = call->site.library;
		call->submission.api = call->site.api;
		gpuio_batch_submit(call->program, &call->submission, call->args[0], call->args[1],
				   (void __user *)call->args[2]);
		break;
	case GPUIO_ACCT_FUNCTION_READ_ASYNC:
	case GPUIO_ACCT_FUNCTION_WRITE_ASYNC:
		/* Its return may not be seen. */
		if (call->site.ending == GPUIO_ACCT_ENDING_JUMPS)
			gpuio_task_mark(current, GPUIO_ACCT_PATH_FALLBACK, GPUIO_ACCT_CAUSE_ASYNC);
		break;
	}
}

void gpuio_control_leave(struct gpuio_call *call, bool ok)
{
	switch (call->site.function) {
	case GPUIO_ACCT_FUNCTION_HANDLE_REGISTER:
		count_call(call, GPUIO_ACCT_EVENT_HANDLE_REGISTER, ok);
		if (ok)
			register_handle(call);
		break;
	case GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER:
		add_time(call, GPUIO_ACCT_EVENT_HANDLE_DEREGISTER);
		break;
	case GPUIO_ACCT_FUNCTION_BUF_REGISTER:
		register_buffer(call, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BUF_DEREGISTER:
		deregister_buffer(call, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SETUP:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_SETUP, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SUBMIT:
		submitted(call, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_STATUS:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_STATUS, ok);
		if (ok)
			gpuio_batch_collect(call->program, call->args[0],
					    (u32 __user *)call->args[2],
					    (void __user *)call->args[3]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_CANCEL:
		count_call(call, GPUIO_ACCT_EVENT_BATCH_CANCEL, ok);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_DESTROY:
		add_time(call, GPUIO_ACCT_EVENT_BATCH_DESTROY);
		break;
	case GPUIO_ACCT_FUNCTION_READ_ASYNC:
		queued_async(call, GPUIO_ACCT_EVENT_READ_ASYNC, ok);
		break;
	case GPUIO_ACCT_FUNCTION_WRITE_ASYNC:
		queued_async(call, GPUIO_ACCT_EVENT_WRITE_ASYNC, ok);
		break;
	}
}
