// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "acct/op.h"
#include "base/memory.h"
#include "base/x86_frame.h"
#include "library/issuer.h"

/* Page faults are off. */
static __always_inline bool read_word(unsigned long *word, unsigned long address)
{
	return !get_user(*word, (unsigned long __user *)address);
}

#ifdef CONFIG_X86_64

#define NR_KNOWN	31

/**
 * struct gpuio_frames - The frames that a thread has worked out.
 * @code_version: Its process's then.
 * @turn: Which of its other slots an address takes if its first is taken.
 * @known: By a hash of @known.address, in that slot or one of the next two.
 * @known.address: In the code.
 * @known.frame: The frame there.
 * @known.valid: There is a way to a return.
 */
struct gpuio_frames {
	unsigned int code_version;
	unsigned int turn;
	struct known {
		unsigned long address;
		struct gpuio_frame frame;
		bool valid;
	} known[NR_KNOWN];
};

static_assert(sizeof(struct gpuio_frames) <= GPUIO_FRAMES_SIZE);

/* The next page may not be there, and is not needed then. */
static bool read_code(u8 *to, unsigned long address)
{
	size_t here = min_t(size_t, GPUIO_X86_LONGEST, PAGE_SIZE - offset_in_page(address));

	if (copy_from_user_nofault(to, (void __user *)address, here))
		return false;
	if (here < GPUIO_X86_LONGEST &&
	    copy_from_user_nofault(to + here, (void __user *)address + here,
				   GPUIO_X86_LONGEST - here))
		memset(to + here, 0, GPUIO_X86_LONGEST - here);
	return true;
}

static noinline struct gpuio_frames *renew_frames(struct gpuio_thread *thread)
{
	struct gpuio_frames *frames = thread->io.frames;

	if (frames)
		memset(frames, 0, sizeof(*frames));
	else
		frames = gpuio_alloc(GPUIO_FRAMES_SIZE,
				     thread->process->payer | GPUIO_PAYER_OVERDRAW, GPUIO_GFP_HOOK);
	if (frames)
		frames->code_version = READ_ONCE(thread->process->code_version);
	else
		gpuio_lose_op(GPUIO_ACCT_PATH_FALLBACK, 0);
	thread->io.frames = frames;
	return frames;
}

static noinline const struct known *work_out(struct gpuio_frames *frames, struct known *slot,
					     unsigned long address)
{
	int err;

	if (slot->address)
		slot += 1 + frames->turn++ % 2;
	err = gpuio_frame_at(address, read_code, &slot->frame);
	slot->valid = !err;
	/* Code that is not in memory yet will be by the next time. */
	slot->address = err == -EFAULT ? 0 : address;
	return slot;
}

static __always_inline const struct known *frame_at(struct gpuio_frames *frames,
						    unsigned long address)
{
	struct known *slot = frames->known +
			     reciprocal_scale(__hash_32(address), NR_KNOWN - 2);

	if (likely(slot->address == address))
		return slot;
	if (slot[1].address == address)
		return slot + 1;
	return slot[2].address == address ? slot + 2 : work_out(frames, slot, address);
}

static __always_inline const struct gpuio_text *unwind(struct gpuio_thread *thread,
						       const struct pt_regs *regs)
{
	unsigned long address = regs->ip, sp = regs->sp, bp = regs->bp, base;
	const struct gpuio_role *role = &thread->process->role;
	struct gpuio_frames *frames = thread->io.frames;
	unsigned int left = GPUIO_MAX_FRAMES;
	const struct gpuio_text *text;
	const struct known *known;

	if (unlikely(!frames || frames->code_version != READ_ONCE(thread->process->code_version))) {
		frames = renew_frames(thread);
		if (!frames)
			return NULL;
	}
	while (!(text = gpuio_role_text(role, address)) && left--) {
		known = frame_at(frames, address);
		if (!known->valid)
			break;
		base = known->frame.from_bp ? bp : sp;
		sp = base + known->frame.return_at + sizeof(long);
		if (!read_word(&address, sp - sizeof(long)) ||
		    (known->frame.saves_bp && !read_word(&bp, base + known->frame.bp_at)))
			break;
	}
	return text;
}

#else

/* A leaf has its return address in the link register. Every other function has a frame record. */
static __always_inline const struct gpuio_text *unwind(struct gpuio_thread *thread,
						       const struct pt_regs *regs)
{
	unsigned long address = regs->regs[30], record = regs->regs[29], next;
	const struct gpuio_role *role = &thread->process->role;
	const struct gpuio_text *text = gpuio_role_text(role, regs->pc);
	unsigned int left = GPUIO_MAX_FRAMES;

	/* The high bits may hold a signature. */
	while (!text && !(text = gpuio_role_text(role, address & (TASK_SIZE_64 - 1))) && left--) {
		if (!read_word(&address, record + sizeof(long)) || !read_word(&next, record))
			break;
		record = next;
	}
	return text;
}

#endif

const struct gpuio_text *gpuio_issuer(struct gpuio_thread *thread)
{
	const struct gpuio_text *text;

	pagefault_disable();
	text = unwind(thread, current_pt_regs());
	pagefault_enable();
	return text;
}
