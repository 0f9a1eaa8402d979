// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the guest alive through a race in QEMU's multi-threaded emulation.
 *
 * QEMU drops its translation of some code just before a store to that code, and another CPU can
 * translate the old bytes again in between. The kernel patches its code by way of an int3. If that
 * is the byte which stays translated, it traps after the patching has ended, and the kernel panics.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/pgtable.h>
#include <asm/text-patching.h>

/*
 * An int3 that is in memory may belong to the next patch, which the kernel will handle on a retry.
 * One that stays there uses these up at once, and is as fatal as ever.
 */
static atomic_t retries = ATOMIC_INIT(1000);

/* A store that changes nothing, even beside another CPU's. write_cr0() will not clear WP. */
static void drop_translation(u8 *code)
{
	unsigned long cr0 = read_cr0();
	unsigned int level;

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m" (*code) : "r" (cr0 & ~X86_CR0_WP), "r" (cr0) : "memory");
	/* To the kernel, a page that is dirty and read-only is a shadow stack. */
	clear_bit(_PAGE_BIT_DIRTY, (unsigned long *)lookup_address((unsigned long)code, &level));
}

static int on_trap(struct notifier_block *block, unsigned long trap, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (trap != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;

	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) != INT3_INSN_OPCODE)
		drop_translation(code);
	else if (atomic_dec_return(&retries) < 0)
		return NOTIFY_DONE;

	pr_warn_ratelimited(KBUILD_MODNAME ": running %pS again\n", code);
	regs->ip = (unsigned long)code;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap, .priority = INT_MIN };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Recovery from QEMU's stale breakpoints, for the gpuio_acct tests");
MODULE_LICENSE("GPL");
