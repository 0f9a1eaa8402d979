// SPDX-License-Identifier: GPL-2.0
/* The code is put back as a debugger would do it, which takes no lock but the process's own. */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/task_work.h>

#include "acct/role.h"
#include "base/kprobes.h"
#include "base/memory.h"
#include "library/call.h"
#include "sources/debugger.h"

/**
 * struct attachment - A ptrace() that may attach.
 * @after_call: Runs in the tracer, before it returns to user space.
 * @work: Runs instead, a moment later, on kernels that do not export task_work_add().
 * @tracee: Held.
 * @tracer: It is only compared. NULL if the tracee has asked.
 */
struct attachment {
	struct callback_head after_call;
	struct delayed_work work;
	struct pid *tracee;
	const struct task_struct *tracer;
};

/**
 * struct cleaning - A process that is losing its breakpoints.
 * @task: Held.
 * @mm: Held.
 * @probed: It may have some.
 * @maps_library: It has a file that has probes.
 */
struct cleaning {
	struct task_struct *task;
	struct mm_struct *mm;
	bool probed;
	bool maps_library;
};

/**
 * struct code - A mapping of a file that has private pages, as any breakpoint makes one.
 * @file: Held.
 * @start: Its first address.
 * @end: The one after its last.
 * @offset: Of @start in the file.
 */
struct code {
	struct file *file;
	unsigned long start;
	unsigned long end;
	loff_t offset;
};

static gpuio_sets_fn *visit_sets;
static int (*add_task_work)(struct task_struct *task, struct callback_head *work,
			    enum task_work_notify_mode mode);
static atomic_t nr_attachments;
static bool any_attachment;

/* Find the next from @code->end on, and let go of the last. Return: false if there is none. */
static bool next_code(struct mm_struct *mm, struct code *code)
{
	struct vm_area_struct *vma;

	if (code->file)
		fput(code->file);
	code->file = NULL;
	if (mmap_read_lock_killable(mm))
		return false;
	for (vma = find_vma(mm, code->end); vma && !code->file; vma = find_vma(mm, vma->vm_end)) {
		if (vma->vm_file && vma->vm_flags & VM_EXEC && vma->anon_vma)
			*code = (struct code){ get_file(vma->vm_file), vma->vm_start, vma->vm_end,
					       (loff_t)vma->vm_pgoff << PAGE_SHIFT };
	}
	mmap_read_unlock(mm);
	return code->file;
}

/**
 * struct patch - What a file has where a probe is.
 * @address: In the process.
 * @code: See above.
 */
struct patch {
	unsigned long address;
	u8 code[UPROBE_SWBP_INSN_SIZE];
};

/**
 * struct patches - Those of one mapping.
 * @code: The mapping.
 * @unnamed: As in its sites.
 * @count: How many.
 * @patch: Each.
 */
struct patches {
	const struct code *code;
	bool unnamed;
	unsigned int count;
	struct patch patch[2 * (GPUIO_MAX_PROBES + GPUIO_MAX_EXITS)];
};

/* Sets for several jobs have the same probes. */
static void add_patch(struct patches *patches, const struct gpuio_uprobe *probe)
{
	const struct code *code = patches->code;
	unsigned long address = code->start + (probe->offset - code->offset);
	unsigned int i = 0;

	if (probe->offset < code->offset || address >= code->end)
		return;
	while (i < patches->count && patches->patch[i].address != address)
		i++;
	if (i < patches->count || i == ARRAY_SIZE(patches->patch))
		return;
	patches->patch[i].address = address;
	memcpy(patches->patch[i].code, probe->code, sizeof(probe->code));
	patches->unnamed |= probe->site.unnamed;
	patches->count++;
}

static void collect_patches(const struct gpuio_uprobe_set *set, void *arg)
{
	struct patches *patches = arg;
	unsigned int i;

	for (i = 0; set->inode == file_inode(patches->code->file) && i < set->nr_placed; i++)
		add_patch(patches, &set->probes[i]);
}

static void mark(struct task_struct *task, bool unnamed)
{
	rcu_read_lock();
	if (pid_alive(task)) {
		gpuio_task_mark(task, GPUIO_CALLS, GPUIO_ACCT_CAUSE_DEBUGGED);
		if (unnamed)
			gpuio_task_mark(task, GPUIO_FALLBACK, GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY);
	}
	rcu_read_unlock();
}

static void restore(struct cleaning *cleaning, struct patches *patches)
{
	static const uprobe_opcode_t breakpoint = UPROBE_SWBP_INSN;
	struct patch *patch;
	uprobe_opcode_t now;

	for (patch = patches->patch; patch < patches->patch + patches->count; patch++) {
		if (access_process_vm(cleaning->task, patch->address, &now, sizeof(now),
				      FOLL_FORCE) != sizeof(now) || now != breakpoint)
			continue;
		access_process_vm(cleaning->task, patch->address, patch->code, sizeof(patch->code),
				  FOLL_FORCE | FOLL_WRITE);
	}
}

/* Whether nobody else has a breakpoint there. @pages has room for two. */
static bool is_as_in_file(struct task_struct *task, const struct code *code, u8 *pages)
{
	loff_t position = code->offset;
	unsigned long address;
	ssize_t size;

	for (address = code->start; address < code->end; address += PAGE_SIZE) {
		size = kernel_read(code->file, pages, PAGE_SIZE, &position);
		if (size < 0 ||
		    access_process_vm(task, address, pages + PAGE_SIZE, size, FOLL_FORCE) != size ||
		    memcmp(pages, pages + PAGE_SIZE, size))
			return false;
	}
	return true;
}

/* Return: whether the process is left without any breakpoint. */
static bool restore_all(struct cleaning *cleaning)
{
	struct patches *patches = kvmalloc(max(sizeof(*patches), 2 * PAGE_SIZE),
					   GFP_KERNEL | __GFP_NOWARN);
	struct code code = {};
	bool clean = true;

	while (patches && next_code(cleaning->mm, &code)) {
		patches->code = &code;
		patches->unnamed = false;
		patches->count = 0;
		visit_sets(collect_patches, patches);
		/* One that CRIU is restoring has the file, but has never had the breakpoints. */
		if (patches->count) {
			mark(cleaning->task, patches->unnamed);
			cleaning->maps_library = true;
		}
		if (!cleaning->probed)
			continue;
		restore(cleaning, patches);
		clean = clean && patches->count &&
			is_as_in_file(cleaning->task, &code, (u8 *)patches);
	}
	kvfree(patches);
	return clean && !fatal_signal_pending(current);
}

static void take_probes_out(struct task_struct *task)
{
	struct cleaning cleaning = { task, get_task_mm(task) };
	bool clean;

	if (!cleaning.mm)
		return;
	cleaning.probed = mm_flags_test(MMF_HAS_UPROBES, cleaning.mm);
	clean = restore_all(&cleaning);
	if (cleaning.probed && cleaning.maps_library && clean) {
		/* Without the flag, the debugger's own breakpoints reach it. Ours have trapped. */
		synchronize_rcu();
		mm_flags_clear(MMF_HAS_UPROBES, cleaning.mm);
	}
	mmput(cleaning.mm);
	if (cleaning.probed && cleaning.maps_library)
		gpuio_calls_abandon(NULL, task_tgid(task), GPUIO_ACCT_CAUSE_DEBUGGED);
}

static void finish(struct attachment *attachment)
{
	struct task_struct *task = get_pid_task(attachment->tracee, PIDTYPE_PID);

	if (task) {
		if (READ_ONCE(task->ptrace) &&
		    (!attachment->tracer || rcu_access_pointer(task->parent) == attachment->tracer))
			take_probes_out(task);
		put_task_struct(task);
	}
	put_pid(attachment->tracee);
	kfree(attachment);
	if (atomic_dec_and_test(&nr_attachments))
		wake_up_var(&nr_attachments);
}

static void after_call(struct callback_head *head)
{
	finish(container_of(head, struct attachment, after_call));
}

static void after_a_moment(struct work_struct *work)
{
	finish(container_of(work, struct attachment, work.work));
}

/* The system call's wrapper is given the program's registers. */
static void hit_ptrace(struct gpuio_regs *regs)
{
	struct pt_regs *user = (void *)gpuio_argument(regs, 0);
	unsigned long what = regs_get_kernel_argument(user, 0);
	struct attachment *attachment;

	if (what != PTRACE_ATTACH && what != PTRACE_SEIZE && what != PTRACE_TRACEME)
		return;
	attachment = kzalloc(sizeof(*attachment), GFP_ATOMIC);
	if (!attachment)
		return;
	attachment->tracee = what == PTRACE_TRACEME ? get_pid(task_pid(current)) :
			     find_get_pid(regs_get_kernel_argument(user, 1));
	attachment->tracer = what == PTRACE_TRACEME ? NULL : current;
	atomic_inc(&nr_attachments);
	WRITE_ONCE(any_attachment, true);
	init_task_work(&attachment->after_call, after_call);
	if (add_task_work && !add_task_work(current, &attachment->after_call, TWA_RESUME))
		return;
	INIT_DELAYED_WORK(&attachment->work, after_a_moment);
	queue_delayed_work(system_highpri_wq, &attachment->work, 1);
}

/* A program that drops its private pages of a library drops the breakpoints with them. */
static void hit_madvise(struct gpuio_regs *regs)
{
	struct pt_regs *user = (void *)gpuio_argument(regs, 0);
	unsigned long start = regs_get_kernel_argument(user, 0);
	struct gpuio_process *process = gpuio_process_find(task_tgid(current));

	if (process && (int)regs_get_kernel_argument(user, 2) == MADV_DONTNEED &&
	    gpuio_role_has_text_in(&process->role, start,
				   start + regs_get_kernel_argument(user, 1)))
		gpuio_task_mark(current, GPUIO_CALLS, GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY);
}

#define SYSTEM_CALL(name)	(IS_ENABLED(CONFIG_X86) ? "__x64_sys_" name : "__arm64_sys_" name)

static struct gpuio_kprobe probes[] = {
	{ SYSTEM_CALL("madvise"), .hit = hit_madvise, .optional = true },
	{ SYSTEM_CALL("ptrace"), .hit = hit_ptrace },
	{}
};

static struct gpuio_kprobe_set set = { .probes = probes };

void gpuio_debuggers_follow(gpuio_sets_fn *sets)
{
	if (set.loaded)
		return;
	visit_sets = sets;
	/* It is the kernel's own, so there is no module to let go of. */
	add_task_work = __symbol_get("task_work_add");
	gpuio_kprobes_follow(&set);
}

void gpuio_debuggers_unfollow(void)
{
	if (set.loaded)
		gpuio_kprobes_unfollow(&set);
}

void gpuio_debuggers_drain(void)
{
	wait_var_event(&nr_attachments, !atomic_read(&nr_attachments));
	/* The last of them has yet to return from this module's code. */
	if (any_attachment)
		synchronize_rcu_tasks();
	any_attachment = false;
}
