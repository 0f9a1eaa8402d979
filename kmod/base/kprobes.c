// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/core.h"
#include "base/kprobes.h"

/* Calls that may sleep in one function at once. The kernel's default is twice the CPUs. */
#define MAX_SLEEPERS	1024
#define MAX_ENTRIES	16

static DEFINE_MUTEX(sets_lock);
static LIST_HEAD(armed_sets);

static long misses(const struct gpuio_kprobe_set *set)
{
	const struct gpuio_kprobe *probe;
	long missed = 0;

	for (probe = set->probes; probe->function; probe++)
		missed += READ_ONCE(probe->probe.nmissed) + READ_ONCE(probe->probe.kp.nmissed);
	return missed;
}

static noinline void count_missed(struct gpuio_kprobe_set *set)
{
	long seen = atomic_long_read(&set->missed_seen), missed = misses(set);

	if (likely(missed <= seen))
		return;

	/* Every caller that sees a miss has it on record when it returns. */
	if (set->missed)
		set->missed();
	if (atomic_long_try_cmpxchg(&set->missed_seen, &seen, missed))
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_PROBES, missed - seen);
}

void gpuio_kprobes_count_missed(void)
{
	struct gpuio_kprobe_set *set;

	rcu_read_lock();
	list_for_each_entry_rcu(set, &armed_sets, armed)
		count_missed(set);
	rcu_read_unlock();
}

/*
 * On x86 a probe that ftrace does not serve is a breakpoint until the kernel has
 * made a jump of it. A breakpoint's handler runs as an NMI, and may take no lock.
 */
#define BREAKPOINT		0xcc
#define BREAKPOINT_PATIENCE	(20 * HZ)

static int on_hit(struct kprobe *kp, struct pt_regs *regs)
{
	if (unlikely(in_nmi()))
		kp->nmissed++;
#ifndef GPUIO_FTRACE_FLAGS
	else
		container_of(kp, struct gpuio_kprobe, probe.kp)->hit(regs);
#endif
	return 0;
}

static int on_enter(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *rp = get_kretprobe(instance);

	if (unlikely(!rp))
		return 1;
	if (likely(!in_nmi()))
		return container_of(rp, struct gpuio_kprobe, probe)->enter(instance, regs);
	rp->nmissed++;
	return 1;
}

#ifdef GPUIO_FTRACE_FLAGS
static bool is_traced(const struct gpuio_kprobe *probe)
{
	return probe->hit;
}

static notrace void on_trace(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			     struct gpuio_regs *regs)
{
	gpuio_kprobes_hit(container_of(ops, struct gpuio_kprobe_set, ops)->probes, ip, regs);
}

/* The kprobe is never enabled. It finds the address, which ftrace would take long to. */
static int add_to_filter(struct gpuio_kprobe_set *set, struct gpuio_kprobe *probe)
{
	unsigned long address = (unsigned long)probe->probe.kp.addr, offset;
	int err = -ENOENT;

	for (offset = 0; err && offset <= GPUIO_FTRACE_REACH; offset += 4)
		err = ftrace_set_filter_ip(&set->ops, address + offset, 0, 0);
	probe->address = err ? 0 : address;
	return err;
}

/* An empty filter would trace every function. The flag keeps a sysctl from muting the hooks. */
static void start_tracing(struct gpuio_kprobe_set *set)
{
	struct gpuio_kprobe *probe = set->probes;

	while (probe->function && !probe->address)
		probe++;
	if (!probe->function)
		return;
	set->ops.func = set->callback ?: on_trace;
	set->ops.flags |= GPUIO_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT;
	probe->error = register_ftrace_function(&set->ops);
	if (probe->error) {
		set->ops.func = NULL;
		set->lacking = probe;
	}
}

static void stop_tracing(struct gpuio_kprobe_set *set)
{
	if (set->ops.func)
		unregister_ftrace_function(&set->ops);
	/* An empty filter takes no memory. Older kernels do not export ftrace_free_filter(). */
	ftrace_set_filter(&set->ops, NULL, 0, 1);
	memset(&set->ops, 0, sizeof(set->ops));
}
#else
static bool is_traced(const struct gpuio_kprobe *probe)
{
	return false;
}

static int add_to_filter(struct gpuio_kprobe_set *set, struct gpuio_kprobe *probe)
{
	return 0;
}

static void start_tracing(struct gpuio_kprobe_set *set)
{
}

static void stop_tracing(struct gpuio_kprobe_set *set)
{
}
#endif

static bool stays_a_breakpoint(const struct gpuio_kprobe *probe, unsigned long deadline)
{
	while (IS_ENABLED(CONFIG_X86) && READ_ONCE(*(u8 *)probe->probe.kp.addr) == BREAKPOINT) {
		if (!IS_ENABLED(CONFIG_OPTPROBES) || time_after(jiffies, deadline))
			return true;
		msleep(20);
	}
	return false;
}

static int place_as(struct gpuio_kprobe_set *set, struct gpuio_kprobe *probe, const char *suffix)
{
	char *symbol = kasprintf(GFP_KERNEL, "%s%s%s%s", set->module ?: "", set->module ? ":" : "",
				 probe->function, suffix);
	int err;

	if (!symbol)
		return -ENOMEM;
	probe->probe.kp.symbol_name = symbol;
	if (probe->hit) {
		probe->probe.kp.pre_handler = on_hit;
		probe->probe.kp.flags = is_traced(probe) ? KPROBE_FLAG_DISABLED : 0;
		err = register_kprobe(&probe->probe.kp);
	} else {
		probe->probe.entry_handler = on_enter;
		probe->probe.handler = probe->leave;
		probe->probe.data_size = probe->data_size;
		probe->probe.maxactive = MAX_SLEEPERS + num_possible_cpus();
		err = register_kretprobe(&probe->probe);
	}
	if (err) {
		kfree(symbol);
		probe->probe.kp.symbol_name = NULL;
		return err;
	}
	return is_traced(probe) ? add_to_filter(set, probe) : 0;
}

static int place(struct gpuio_kprobe_set *set, struct gpuio_kprobe *probe)
{
	int err = place_as(set, probe, "");

	if (err && probe->or_clone && !probe->probe.kp.addr)
		err = place_as(set, probe, ".constprop.0");
	return err;
}

/* It waits for the handlers. */
static void remove_probe(struct gpuio_kprobe *probe)
{
	const char *symbol = probe->probe.kp.symbol_name;

	if (!symbol)
		return;
	if (probe->hit)
		unregister_kprobe(&probe->probe.kp);
	else
		unregister_kretprobe(&probe->probe);
	kfree(symbol);
	probe->probe.kp.symbol_name = NULL;
}

/* Several at once take one grace period. */
static void remove_entries(struct gpuio_kprobe_set *set)
{
	struct kprobe *entries[MAX_ENTRIES];
	struct gpuio_kprobe *probe;
	int count = 0;

	for (probe = set->probes; probe->function; probe++) {
		if (probe->hit && probe->probe.kp.symbol_name && !WARN_ON(count == MAX_ENTRIES))
			entries[count++] = &probe->probe.kp;
	}
	unregister_kprobes(entries, count);
	while (count--) {
		kfree(entries[count]->symbol_name);
		entries[count]->symbol_name = NULL;
	}
}

static void remove_probes(struct gpuio_kprobe_set *set)
{
	struct gpuio_kprobe *probe = set->probes;

	while (probe->function)
		probe++;
	while (probe-- != set->probes) {
		if (!probe->hit)
			remove_probe(probe);
	}
	stop_tracing(set);
	remove_entries(set);
	if (set->removed)
		set->removed();
}

static const struct gpuio_kprobe *first_failed(const struct gpuio_kprobe_set *set)
{
	const struct gpuio_kprobe *probe = set->probes;

	while (probe->function && !probe->error)
		probe++;
	return probe->function ? probe : NULL;
}

static void place_each(struct gpuio_kprobe_set *set, bool entries)
{
	struct gpuio_kprobe *probe;

	for (probe = set->probes; probe->function; probe++) {
		if (!probe->hit == entries)
			continue;
		memset(&probe->probe, 0, sizeof(probe->probe));
		probe->address = 0;
		probe->error = set->lacking ? -ECANCELED : place(set, probe);
		if (probe->error && !probe->optional && !set->lacking)
			set->lacking = probe;
	}
}

static void arm(struct gpuio_kprobe_set *set)
{
	unsigned long deadline = jiffies + BREAKPOINT_PATIENCE;
	struct gpuio_kprobe *probe;
	int err;

	set->loaded = true;
	atomic_long_set(&set->missed_seen, 0);

	err = set->placing ? set->placing() : 0;
	set->lacking = err ? set->probes : NULL;
	place_each(set, true);
	if (err)
		set->probes->error = err;
	if (!set->lacking)
		start_tracing(set);
	place_each(set, false);
	for (probe = set->probes; probe->function && !set->lacking; probe++) {
		if (probe->error || is_traced(probe) || !stays_a_breakpoint(probe, deadline))
			continue;
		remove_probe(probe);
		probe->error = -EOPNOTSUPP;
		if (!probe->optional)
			set->lacking = probe;
	}

	WRITE_ONCE(set->failed, set->lacking ?: first_failed(set));
	if (set->lacking)
		remove_probes(set);
	else
		list_add_rcu(&set->armed, &armed_sets);
}

static void disarm(struct gpuio_kprobe_set *set)
{
	if (set->loaded && !set->lacking) {
		list_del_rcu(&set->armed);
		remove_probes(set);
		count_missed(set);
		synchronize_rcu();
	}
	set->loaded = false;
	set->lacking = NULL;
	WRITE_ONCE(set->failed, NULL);
}

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct gpuio_kprobe_set *set = container_of(block, struct gpuio_kprobe_set, notifier);
	const struct module *module = data;
	bool there = state != MODULE_STATE_GOING;

	if (!set->module || strcmp(module->name, set->module))
		return NOTIFY_DONE;

	mutex_lock(&sets_lock);
	if (there != set->loaded) {
		if (there)
			arm(set);
		else
			disarm(set);
		if (set->changed)
			set->changed(set);
	}
	mutex_unlock(&sets_lock);
	return NOTIFY_OK;
}

/* find_module() is not exported. A module that is still coming will tell the notifier. */
static bool is_live(const char *name)
{
	struct kobject *kobj = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, name);
	struct module *module = kobj ? container_of(kobj, struct module_kobject, kobj)->mod : NULL;
	bool live = module && READ_ONCE(module->state) == MODULE_STATE_LIVE;

	kobject_put(kobj);
	return live;
}

void gpuio_kprobes_follow(struct gpuio_kprobe_set *set)
{
	/* Ahead of the kprobes core, which kills the probes of a module that is going. */
	set->notifier.priority = 1;
	set->notifier.notifier_call = module_changed;
	register_module_notifier(&set->notifier);

	mutex_lock(&sets_lock);
	if (!set->loaded && (!set->module || is_live(set->module)))
		arm(set);
	if (set->changed)
		set->changed(set);
	mutex_unlock(&sets_lock);
}

void gpuio_kprobes_unfollow(struct gpuio_kprobe_set *set)
{
	unregister_module_notifier(&set->notifier);
	mutex_lock(&sets_lock);
	disarm(set);
	mutex_unlock(&sets_lock);
}
