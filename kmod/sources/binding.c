// SPDX-License-Identifier: GPL-2.0
/*
 * Where the vendors' drivers bind a device address to a GPU. In both, an outer
 * function has the address, and an inner one on the same thread has the GPU.
 *
 * Every process is followed, since it may load a library only afterwards.
 */

#include "acct/gap.h"
#include "acct/role.h"
#include "base/amdgpu.h"
#include "base/kprobes.h"
#include "base/mig.h"
#include "sources/binding.h"

#define KFD_VRAM	BIT(0)
#define KFD_HOST	(BIT(1) | BIT(2))	/* GTT, USERPTR */

/* kfd_ioctl_alloc_memory_of_gpu_args */
struct kfd_alloc {
	u64 address;
	u64 size;
	u64 handle;
	u64 mmap_offset;
	u32 gpu_id;
	u32 flags;
};

/* The start of the parameters of UVM's requests on ranges. */
struct uvm_range {
	u64 base;
	u64 length;
};

/* The start of UvmGpuMemoryInfo. */
struct uvm_memory_info {
	u32 kind;
	u8 sysmem;
	u8 unread[35];
	u8 uuid[GPUIO_UUID_SIZE];
};

/* The start of UvmGpuInfo. */
struct uvm_gpu_info {
	char name[64];
	u8 uuid[GPUIO_UUID_SIZE];
};

/* The arguments of nvUvmInterfaceGetGpuInfo() that outlast it. */
struct gpu_query {
	const u8 *uuid;
	const struct uvm_gpu_info *info;
};

/* An older process may have memory that was not seen. */
static u64 followed_since;

static struct gpuio_registrations *own_registrations(void)
{
	struct gpuio_process *process = gpuio_process_find(task_tgid(current));

	return process && gpuio_current_is_owner() ? &process->registrations : NULL;
}

static int keep_argument(struct kretprobe_instance *instance, struct pt_regs *regs, unsigned int n)
{
	*(unsigned long *)instance->data = regs_get_kernel_argument(regs, n);
	return 0;
}

/* Return: whether the call succeeded, and @to holds what the kept argument points at. */
static bool read_kept(struct kretprobe_instance *instance, struct pt_regs *regs, void *to,
		      size_t size)
{
	if ((u32)regs_return_value(regs))
		return false;
	if (!copy_from_kernel_nofault(to, *(void **)instance->data, size))
		return true;
	gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
	return false;
}

static int enter_outer(struct kretprobe_instance *instance, struct pt_regs *regs, unsigned int n)
{
	struct gpuio_thread *thread = gpuio_thread_get();

	if (!thread)
		return 1;
	thread->binding = GPUIO_GPU_UNKNOWN;
	return keep_argument(instance, regs, n);
}

static void note_inner(unsigned int location)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);

	if (thread)
		thread->binding = location;
}

static void bind(struct gpuio_thread *thread, u64 address, u64 size, unsigned int location)
{
	struct gpuio_registration binding = { address, size, GPUIO_REG_BINDING, location };

	if (current->group_leader->start_time < READ_ONCE(followed_since))
		gpuio_process_bind_gpus(thread->process, GPUIO_ALL_GPUS);
	else if (location != GPUIO_HOST_MEMORY)
		gpuio_process_bind_gpus(thread->process, gpuio_gpu_bit(location));
	if (location != GPUIO_HOST_MEMORY)
		gpuio_role_use_gpu(current, GPUIO_GPU_MEMORY, location);
	gpuio_registrations_unbind(&thread->process->registrations, address, size);
	if (size && location != GPUIO_GPU_UNKNOWN)
		gpuio_registration_add(&thread->process->registrations, &binding);
}

static void free_holder(enum gpuio_registration_kind kind, u64 key)
{
	struct gpuio_registrations *table = own_registrations();
	struct gpuio_registration holder;

	if (table && gpuio_registration_take(table, kind, key, &holder))
		gpuio_registrations_unbind(table, holder.address, holder.size);
	else if (table && kind == GPUIO_REG_UVM_RANGE)
		gpuio_registrations_unbind(table, key, 1);
}

static int enter_kfd_alloc(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return enter_outer(instance, regs, 2);
}

static void hit_amdgpu_alloc(struct gpuio_regs *regs)
{
	note_inner(gpuio_amdgpu_gpu(gpuio_argument(regs, 0)));
}

static int leave_kfd_alloc(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);
	struct gpuio_registration holder = { .kind = GPUIO_REG_KFD_HANDLE };
	unsigned int location;
	struct kfd_alloc args;

	if (!thread || !read_kept(instance, regs, &args, sizeof(args)) ||
	    !(args.flags & (KFD_VRAM | KFD_HOST)))
		return 0;

	location = args.flags & KFD_VRAM ? thread->binding : GPUIO_HOST_MEMORY;
	if (location == GPUIO_GPU_UNKNOWN)
		location = gpuio_gpu_by_kfd_id(args.gpu_id);
	/* hipMemCreate() gives no address. Such memory is known by its mapping, later. */
	if (!args.address)
		args.size = 0;
	bind(thread, args.address, args.size, location);
	if (!args.size)
		return 0;

	holder.key = args.handle;
	holder.address = args.address;
	holder.size = args.size;
	gpuio_registration_add(&thread->process->registrations, &holder);
	return 0;
}

/* The ends are taken at entry: afterwards another thread may have the address again. */
static void hit_kfd_free(struct gpuio_regs *regs)
{
	u64 handle;

	if (!copy_from_kernel_nofault(&handle, (void *)gpuio_argument(regs, 2), sizeof(handle)))
		free_holder(GPUIO_REG_KFD_HANDLE, handle);
}

static int enter_uvm(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return enter_outer(instance, regs, 0);
}

static int leave_uvm_create(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);
	struct gpuio_registration holder = { .kind = GPUIO_REG_UVM_RANGE };
	struct uvm_range range;

	if (!thread || !read_kept(instance, regs, &range, sizeof(range)))
		return 0;
	holder.key = range.base;
	holder.address = range.base;
	holder.size = range.length;
	gpuio_registration_add(&thread->process->registrations, &holder);
	return 0;
}

static int enter_gpu_info(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gpu_query *query = (void *)instance->data;

	query->uuid = (void *)regs_get_kernel_argument(regs, 0);
	query->info = (void *)regs_get_kernel_argument(regs, 2);
	return 0;
}

/* Each process that takes up a GPU asks this. Under MIG, the answer names its instance. */
static int leave_gpu_info(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct gpu_query *query = (void *)instance->data;
	u8 asked[GPUIO_UUID_SIZE], answered[GPUIO_UUID_SIZE];

	if ((u32)regs_return_value(regs))
		return 0;
	if (copy_from_kernel_nofault(asked, query->uuid, sizeof(asked)) ||
	    copy_from_kernel_nofault(answered, query->info->uuid, sizeof(answered)))
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_UNREADABLE, 1);
	else if (memcmp(asked, answered, sizeof(asked)))
		gpuio_mig_note(answered, asked);
	return 0;
}

static unsigned int gpu_named(const u8 *uuid)
{
	unsigned int gpu = gpuio_gpu_by_uuid(uuid);

	return gpu == GPUIO_GPU_UNKNOWN ? gpuio_mig_gpu(uuid) : gpu;
}

static int enter_dup_memory(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return gpuio_thread_find(current) ? keep_argument(instance, regs, 4) : 1;
}

/* The request names the GPUs that get a mapping. Only this names the one that has the memory. */
static int leave_dup_memory(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct uvm_memory_info info;

	if (read_kept(instance, regs, &info, sizeof(info)))
		note_inner(info.sysmem == 1 ? GPUIO_HOST_MEMORY : gpu_named(info.uuid));
	return 0;
}

static int leave_uvm_map(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct gpuio_thread *thread = gpuio_thread_find(current);
	struct uvm_range range;

	if (thread && read_kept(instance, regs, &range, sizeof(range)))
		bind(thread, range.base, range.length, thread->binding);
	return 0;
}

static void hit_uvm_free(struct gpuio_regs *regs)
{
	u64 base;

	if (!copy_from_kernel_nofault(&base, (void *)gpuio_argument(regs, 0), sizeof(base)))
		free_holder(GPUIO_REG_UVM_RANGE, base);
}

/* CUDA does this for each context. The parameters begin with the GPU's UUID. */
static void hit_uvm_context(struct gpuio_regs *regs)
{
	u8 uuid[GPUIO_UUID_SIZE];

	if (gpuio_current_is_owner() &&
	    !copy_from_kernel_nofault(uuid, (void *)gpuio_argument(regs, 0), sizeof(uuid)))
		gpuio_role_use_gpu(current, GPUIO_GPU_CONTEXT, gpu_named(uuid));
}

static void removed(void)
{
	gpuio_tasks_forget_registrations(BIT(GPUIO_REG_BINDING) | BIT(GPUIO_REG_UVM_RANGE) |
					 BIT(GPUIO_REG_KFD_HANDLE));
	gpuio_processes_bind_all_gpus();
}

#define BOTH_ENDS(first, second)	.enter = first, .leave = second, .data_size = sizeof(long)

static struct gpuio_kprobe amdgpu_probes[] = {
	{ "kfd_ioctl_free_memory_of_gpu", .hit = hit_kfd_free },
	{ "amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu", .hit = hit_amdgpu_alloc, .optional = true },
	{ "kfd_ioctl_alloc_memory_of_gpu", BOTH_ENDS(enter_kfd_alloc, leave_kfd_alloc) },
	{}
};

static struct gpuio_kprobe nvidia_probes[] = {
	{ "nvUvmInterfaceDupMemory", BOTH_ENDS(enter_dup_memory, leave_dup_memory) },
	{ "nvUvmInterfaceGetGpuInfo", .enter = enter_gpu_info, .leave = leave_gpu_info,
	  .data_size = sizeof(struct gpu_query), .optional = true },
	{}
};

static struct gpuio_kprobe uvm_probes[] = {
	{ "uvm_api_free", .hit = hit_uvm_free },
	{ "uvm_api_register_gpu_va_space", .hit = hit_uvm_context, .optional = true },
	{ "uvm_api_create_external_range", BOTH_ENDS(enter_uvm, leave_uvm_create) },
	{ "uvm_api_map_external_allocation", BOTH_ENDS(enter_uvm, leave_uvm_map) },
	{}
};

static struct gpuio_kprobe_set sets[] = {
	{ "amdgpu", amdgpu_probes, .removed = removed },
	{ "nvidia", nvidia_probes },
	{ "nvidia_uvm", uvm_probes, .removed = removed },
};

void gpuio_bindings_start(void)
{
	unsigned int i;

	WRITE_ONCE(followed_since, U64_MAX);
	for (i = 0; i < ARRAY_SIZE(sets); i++)
		gpuio_kprobes_follow(&sets[i]);
	WRITE_ONCE(followed_since, gpuio_now());
}

void gpuio_bindings_stop(void)
{
	unsigned int i = ARRAY_SIZE(sets);

	while (i--)
		gpuio_kprobes_unfollow(&sets[i]);
}

bool gpuio_bindings_fault(char *text, size_t size)
{
	const struct gpuio_kprobe *probe;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(sets); i++) {
		probe = READ_ONCE(sets[i].failed);
		if (!probe)
			continue;
		snprintf(text, size, "cannot probe %s's %s", sets[i].module, probe->function);
		return true;
	}
	return false;
}
