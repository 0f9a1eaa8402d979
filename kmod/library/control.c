// SPDX-License-Identifier: GPL-2.0

#include "library/buffer.h"
#include "library/control.h"
#include "library/handle.h"
#include "library/stream.h"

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

/* By the return of a library's first call, it has opened the drivers that it will use. */
static void note_library(struct gpuio_call *call)
{
	struct gpuio_setup *setup = READ_ONCE(call->program->process->setup);

	if (setup)
		WRITE_ONCE(setup->api, call->site.api);
	gpuio_setup_note_drivers(setup);
}

/* Keep the code of a call that has failed. @size is what it asked for. */
static void note_failure(struct gpuio_call *call, struct gpuio_file *file,
			 enum gpuio_acct_event event, s32 code, u64 size)
{
	if (likely(!code))
		return;
	note_library(call);
	gpuio_refusal_count(call->program->process, file, event, code, size);
}

static void count_result(struct gpuio_call *call, enum gpuio_acct_event event, s32 code, u64 size)
{
	count_call(call, event, !code);
	note_failure(call, NULL, event, code, size);
}

/* No buffer is larger than the address space that its process has mapped. */
static void register_buffer(struct gpuio_call *call, s32 code)
{
	u64 mapped = (u64)READ_ONCE(current->mm->total_vm) << PAGE_SHIFT;
	struct gpuio_registration buffer = {
		.key = call->args[0],
		.size = min3((u64)call->args[1], mapped, GPUIO_MAX_REQUEST_SIZE),
		.kind = GPUIO_REG_BUFFER,
		.gpu = gpuio_buffer_gpu(gpuio_buffer_locate(call->program, call->args[0])),
	};

	gpuio_count_event(GPUIO_ACCT_EVENT_BUF_REGISTER, buffer.gpu, !code, buffer.size,
			  gpuio_now() - call->start);
	note_failure(call, NULL, GPUIO_ACCT_EVENT_BUF_REGISTER, code, call->args[1]);
	if (!code)
		gpuio_registration_add(registrations(call), &buffer);
}

static void deregister_buffer(struct gpuio_call *call, s32 code)
{
	struct gpuio_registration buffer = { .gpu = GPUIO_GPU_UNKNOWN };

	if (!code)
		gpuio_registration_take(registrations(call), GPUIO_REG_BUFFER, call->args[0],
					&buffer);
	gpuio_count_event(GPUIO_ACCT_EVENT_BUF_DEREGISTER, buffer.gpu, !code, buffer.size,
			  gpuio_now() - call->start);
	note_failure(call, NULL, GPUIO_ACCT_EVENT_BUF_DEREGISTER, code, 0);
}

static void submitted(struct gpuio_call *call, s32 code)
{
	u32 count = call->args[1];

	count_result(call, GPUIO_ACCT_EVENT_BATCH_SUBMIT, code, count);
	if (code) {
		gpuio_batch_retract(call->program, &call->submission);
		return;
	}
	gpuio_batch_confirm(call->program, &call->submission);
	if (count)
		gpuio_count_event(GPUIO_ACCT_EVENT_BATCH_ENQUEUE, GPUIO_GPU_UNKNOWN, count, 0, 0);
	if (call->submission.unread)
		gpuio_lose_unreadable(GPUIO_ACCT_PATH_BATCH);
}

/* The stream may come to it before the call returns. */
static void queue_async(struct gpuio_call *call)
{
	call->order = gpuio_stream_add(call->program, &call->site,
				       call->site.function == GPUIO_ACCT_FUNCTION_WRITE_ASYNC,
				       call->args);
}

static void queued_async(struct gpuio_call *call, enum gpuio_acct_event event, s32 code)
{
	unsigned int location = gpuio_buffer_locate(call->program, call->args[1]);
	struct gpuio_registration handle = {};

	gpuio_count_event(event, gpuio_buffer_gpu(location), !code, 0, gpuio_now() - call->start);
	if (!code)
		return;
	gpuio_control_retract(call);
	rcu_read_lock();
	gpuio_registration_find(registrations(call), GPUIO_REG_HANDLE, call->args[0], &handle);
	note_failure(call, handle.file, event, code, 0);
	rcu_read_unlock();
}

void gpuio_control_retract(struct gpuio_call *call)
{
	if (call->site.function == GPUIO_ACCT_FUNCTION_BATCH_SUBMIT)
		gpuio_batch_retract(call->program, &call->submission);
	else if (gpuio_is_stream_ordered(call->site.function) && call->order)
		gpuio_stream_retract(call->program, call->order);
}

void gpuio_control_enter(struct gpuio_call *call, bool wrapped)
{
	call->start = gpuio_now();

	/* What is freed goes now: by the return, another thread may have its address. */
	switch (call->site.function) {
	case GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER:
		gpuio_handle_deregister(call->program, call->args[0]);
		if (!wrapped)
			count_call(call, GPUIO_ACCT_EVENT_HANDLE_DEREGISTER, true);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_DESTROY:
		if (!wrapped)
			count_call(call, GPUIO_ACCT_EVENT_BATCH_DESTROY, true);
		gpuio_batch_destroy(call->program, call->args[0]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SUBMIT:
		call->submission.site = call->site;
		gpuio_batch_submit(call->program, &call->submission, call->args[0], call->args[1],
				   (void __user *)call->args[2]);
		break;
	case GPUIO_ACCT_FUNCTION_READ_ASYNC:
	case GPUIO_ACCT_FUNCTION_WRITE_ASYNC:
		queue_async(call);
		break;
	}
}

void gpuio_control_leave(struct gpuio_call *call, s32 code)
{
	switch (call->site.function) {
	case GPUIO_ACCT_FUNCTION_DRIVER_OPEN:
		count_result(call, GPUIO_ACCT_EVENT_DRIVER_OPEN, code, 0);
		break;
	case GPUIO_ACCT_FUNCTION_HANDLE_REGISTER:
		count_call(call, GPUIO_ACCT_EVENT_HANDLE_REGISTER, !code);
		note_library(call);
		gpuio_handle_registered(call->program, (void __user *)call->args[0],
					(void __user *)call->args[1], code);
		break;
	case GPUIO_ACCT_FUNCTION_HANDLE_DEREGISTER:
		add_time(call, GPUIO_ACCT_EVENT_HANDLE_DEREGISTER);
		break;
	case GPUIO_ACCT_FUNCTION_BUF_REGISTER:
		note_library(call);
		register_buffer(call, code);
		break;
	case GPUIO_ACCT_FUNCTION_BUF_DEREGISTER:
		deregister_buffer(call, code);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SETUP:
		count_result(call, GPUIO_ACCT_EVENT_BATCH_SETUP, code, (u32)call->args[1]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_SUBMIT:
		submitted(call, code);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_STATUS:
		count_result(call, GPUIO_ACCT_EVENT_BATCH_STATUS, code, 0);
		if (!code)
			gpuio_batch_collect(call->program, call->args[0],
					    (u32 __user *)call->args[2],
					    (void __user *)call->args[3]);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_CANCEL:
		count_result(call, GPUIO_ACCT_EVENT_BATCH_CANCEL, code, 0);
		break;
	case GPUIO_ACCT_FUNCTION_BATCH_DESTROY:
		add_time(call, GPUIO_ACCT_EVENT_BATCH_DESTROY);
		break;
	case GPUIO_ACCT_FUNCTION_READ_ASYNC:
		queued_async(call, GPUIO_ACCT_EVENT_READ_ASYNC, code);
		break;
	case GPUIO_ACCT_FUNCTION_WRITE_ASYNC:
		queued_async(call, GPUIO_ACCT_EVENT_WRITE_ASYNC, code);
		break;
	}
}
