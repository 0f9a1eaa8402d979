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
static bool read_word(unsigned long *word, unsigned long address)
{
	return !get_user(*word, (unsigned long __user *)address);
}

#ifdef CONFIG_X86_64

#define NR_KNOWN	47

/**
 * struct gpuio_chain - All that an unwinding has looked at. The same gives the same again.
 * @ip: Where it began, or 0.
 * @sp: Likewise.
 * @bp: Likewise, with @uses_bp.
 * @uses_bp: See above.
 * @text: What it found.
 * @end: Of @words.
 * @words: Those that it took from the stack.
 * @words.at: Where.
 * @words.value: What.
 */
struct gpuio_chain {
	unsigned long ip;
	unsigned long sp;
	unsigned long bp;
	bool uses_bp;
	const struct gpuio_text *text;
	struct word *end;
	struct word {
		unsigned long at;
		unsigned long value;
	} words[2 * GPUIO_MAX_FRAMES];
};

/**
 * struct gpuio_frames - The frames that a thread has worked out.
 * @map_version: Its process's then.
 * @turn: Which of its other slots an address takes if its first is taken.
 * @last: Its last unwinding. A loop makes the same call again and again.
 * @known: By a hash of @known.address, in that slot or one of the next two.
 * @known.address: In the code.
 * @known.frame: The frame there.
 * @known.valid: There is a way to a return.
 */
struct gpuio_frames {
	unsigned int map_version;
	unsigned int turn;
	struct gpuio_chain last;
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

static struct gpuio_frames *renew_frames(struct gpuio_thread *thread)
{
	struct gpuio_frames *frames = thread->io.frames;

	if (frames)
		memset(frames, 0, sizeof(*frames));
	else
		frames = gpuio_alloc(GPUIO_FRAMES_SIZE,
				     thread->process->payer | GPUIO_PAYER_OVERDRAW, GPUIO_GFP_HOOK);
	if (frames)
		frames->map_version = READ_ONCE(thread->process->map_version);
	else
		gpuio_lose_op(GPUIO_ACCT_PATH_FALLBACK, 0);
	thread->io.frames = frames;
	return frames;
}

static const struct known *work_out(struct gpuio_frames *frames, struct known *slot,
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

static const struct known *frame_at(struct gpuio_frames *frames, unsigned long address)
{
	struct known *slot = frames->known +
			     reciprocal_scale(__hash_32(address), NR_KNOWN - 2);

	if (likely(slot->address == address))
		return slot;
	if (slot[1].address == address)
		return slot + 1;
	return slot[2].address == address ? slot + 2 : work_out(frames, slot, address);
}

/* A stack that cannot be read is not the last word. */
static bool take_word(struct gpuio_chain *chain, unsigned long *value, unsigned long at)
{
	if (!read_word(value, at)) {
		chain->ip = 0;
		return false;
	}
	*chain->end++ = (struct word){ at, *value };
	return true;
}

/* RBP is read only where it is needed. Elsewhere it is any register, and differs each time. */
static void walk(struct gpuio_frames *frames, const struct gpuio_role *role,
		 const struct pt_regs *regs)
{
	unsigned long address = regs->ip, sp = regs->sp, bp_at = 0, base;
	struct gpuio_chain *chain = &frames->last;
	unsigned int left = GPUIO_MAX_FRAMES;
	const struct known *known;

	chain->ip = address;
	chain->sp = sp;
	chain->bp = regs->bp;
	chain->uses_bp = false;
	chain->end = chain->words;
	while (!(chain->text = gpuio_role_text(role, address)) && left--) {
		known = frame_at(frames, address);
		if (!known->address)
			chain->ip = 0;
		if (!known->valid)
			return;
		base = known->frame.from_bp ? regs->bp : sp;
		chain->uses_bp |= known->frame.from_bp && !bp_at;
		if (known->frame.from_bp && bp_at && !take_word(chain, &base, bp_at))
			return;
		if (known->frame.saves_bp)
			bp_at = base + known->frame.bp_at;
		sp = base + known->frame.return_at + sizeof(long);
		if (!take_word(chain, &address, sp - sizeof(long)))
			return;
	}
}

static noinline const struct gpuio_text *unwind_anew(struct gpuio_thread *thread,
						     const struct pt_regs *regs)
{
	struct gpuio_frames *frames = thread->io.frames;

	if (!frames || frames->map_version != READ_ONCE(thread->process->map_version))
		frames = renew_frames(thread);
	if (!frames)
		return NULL;
	walk(frames, &thread->process->role, regs);
	return frames->last.text;
}

/* Each address has passed get_user() before. */
static bool is_again(const struct gpuio_chain *chain, const struct pt_regs *regs)
{
	const struct word *word = chain->words;
	unsigned long value;

	if (chain->ip != regs->ip || chain->sp != regs->sp ||
	    (chain->uses_bp && chain->bp != regs->bp) ||
	    !user_access_begin((void __user *)chain->sp, sizeof(long)))
		return false;
	for (; word < chain->end; word++) {
		unsafe_get_user(value, (unsigned long __user *)word->at, differs);
		if (value != word->value)
			break;
	}
differs:
	user_access_end();
	return word == chain->end;
}

static const struct gpuio_text *unwind(struct gpuio_thread *thread, const struct pt_regs *regs)
{
	const struct gpuio_frames *frames = thread->io.frames;

	if (likely(frames && frames->map_version == READ_ONCE(thread->process->map_version) &&
		   is_again(&frames->last, regs)))
		return frames->last.text;
	return unwind_anew(thread, regs);
}

#else

/* A leaf has its return address in the link register. Every other function has a frame record. */
static const struct gpuio_text *unwind(struct gpuio_thread *thread, const struct pt_regs *regs)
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
