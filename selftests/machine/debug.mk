# SPDX-License-Identifier: GPL-2.0
# Read before each makefile of the debug kernel. Modules are built without it, with every check.

# Where the guest spends most of its time. Code that holds the module's objects stays checked.
unchecked := arch/x86/mm/% arch/x86/kernel/apic/% arch/x86/kernel/fpu/% arch/x86/entry/%
unchecked += $(addprefix arch/x86/kernel/,alternative.o dumpstack_64.o process_64.o tsc.o)
unchecked += $(addprefix kernel/,context_tracking.o entry/% extable.o kallsyms.o stacktrace.o)
unchecked += $(addprefix kernel/,locking/lockdep.o module/% rcu/update.o)
unchecked += $(addprefix kernel/sched/,build_policy.o core.o fair.o)
unchecked += $(addprefix kernel/trace/,ftrace.o trace_preemptirq.o)
unchecked += $(addprefix fs/,9p/% binfmt_elf.o ext4/% jbd2/% namei.o netfs/% overlayfs/% xfs/%)
unchecked += drivers/virtio/% net/9p/% lib/maple_tree.o lib/smp_processor_id.o mm/%

KASAN_SANITIZE = $(if $(filter-out mm/util.o,$(filter $(unchecked),$@)),n)
UBSAN_SANITIZE = n
