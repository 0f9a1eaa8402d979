/* SPDX-License-Identifier: GPL-2.0 */
/* Whose memory a buffer of the current task's is. Nothing here sleeps. */
#ifndef GPUIO_BUFFER_H
#define GPUIO_BUFFER_H

#include "base/gpu.h"
#include "library/program.h"

/* Beside a GPU, GPUIO_GPU_UNKNOWN and GPUIO_HOST_MEMORY: nothing can be said at this moment. */
#define GPUIO_NO_ANSWER	(GPUIO_HOST_MEMORY + 1)

/* By its page or its mapping alone. @coherent gets whether it is a GPU's ordinary page. */
unsigned int gpuio_memory_at(const struct gpuio_process *process, unsigned long address,
			     bool *coherent);

unsigned int gpuio_buffer_locate_unbound(struct gpuio_program *program, u64 address);

/* Return: a GPU, GPUIO_GPU_UNKNOWN or GPUIO_HOST_MEMORY. */
static inline unsigned int gpuio_buffer_recall(struct gpuio_program *program, u64 address,
					       struct gpuio_hint *hint)
{
	const struct gpuio_registration *binding;
	unsigned int location;

	rcu_read_lock_sched();
	binding = gpuio_registration_recall(&program->process->registrations, GPUIO_REG_BINDING,
					    address, hint);
	location = binding ? binding->gpu : 0;
	rcu_read_unlock_sched();
	return likely(binding) ? location : gpuio_buffer_locate_unbound(program, address);
}

static inline unsigned int gpuio_buffer_locate(struct gpuio_program *program, u64 address)
{
	return gpuio_buffer_recall(program, address, &(struct gpuio_hint){});
}

/* The GPU under which a buffer's counts go. */
static inline unsigned int gpuio_buffer_gpu(unsigned int location)
{
	return min_t(unsigned int, location, GPUIO_GPU_UNKNOWN);
}

#endif /* GPUIO_BUFFER_H */
