// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "base/core.h"
#include "base/kprobes.h"

/* Calls that may sleep in one function at once. The kernel's default is twice the CPUs. */
#define MAX_SLEEPERS	1024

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

void gpuio_kprobes_count_missed_transfers(void)
{
	struct gpuio_kprobe_set *set;

	rcu_read_lock();
	list_for_each_entry_rcu(set, &armed_sets, armed) {
		if (set->missed &&
		    unlikely(misses(set) > atomic_long_read(&set->missed_seen)))
			count_missed(set);
	}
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
	if (likely(!in_nmi()))
		return container_of(kp, struct gpuio_kprobe, probe.kp)->hit(kp, regs);
	kp->nmissed++;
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

static bool stays_a_breakpoint(const struct gpuio_kprobe *probe, unsigned long deadline)
{
	while (IS_ENABLED(CONFIG_X86) && READ_ONCE(*(u8 *)probe->probe.kp.addr) == BREAKPOINT) {
		if (!IS_ENABLED(CONFIG_OPTPROBES) || time_after(jiffies, deadline))
			return true;
		msleep(20);
	}
	return false;
}

static int place(struct gpuio_kprobe_set *set, struct gpuio_kprobe *probe)
{
	char *symbol = kasprintf(GFP_KERNEL, "%s%s%s", set->module ?: "", set->module ? ":" : "",
				 probe->function);
	int err;

	if (!symbol)
		return -ENOMEM;
	probe->probe.kp.symbol_name = symbol;
	if (probe->hit) {
		probe->probe.kp.pre_handler = on_hit;
		err = register_kprobe(&probe->probe.kp);
	} else {
		probe->probe.entry_handler = on_enter;
		probe->probe.handler = probe->leave;
		probe->probe.data_size = probe->data_size;
		probe->probe.maxactive = MAX_SLEEPERS + num_possible_cpus();
		err = register_kretprobe(&probe->probe);
	}
	if (err)
		kfree(symbol);
	return err;
}

/* It waits for the handlers. */
static void remove_probe(struct gpuio_kprobe *probe)
{
	if (probe->error)
		return;
	if (probe->hit)
		unregister_kprobe(&probe->probe.kp);
	else
		unregister_kretprobe(&probe->probe);
	kfree(probe->probe.kp.symbol_name);
}

static void remove_probes(struct gpuio_kprobe_set *set)
{
	struct gpuio_kprobe *probe = set->probes;

	while (probe->function)
		probe++;
	while (probe-- != set->probes)
		remove_probe(probe);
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

static void arm(struct gpuio_kprobe_set *set)
{
	unsigned long deadline = jiffies + BREAKPOINT_PATIENCE;
	struct gpuio_kprobe *probe;

	set->loaded = true;
	atomic_long_set(&set->missed_seen, 0);

	for (probe = set->probes; probe->function; probe++) {
		memset(&probe->probe, 0, sizeof(probe->probe));
		probe->error = set->lacking ? -ECANCELED : place(set, probe);
		if (probe->error && !probe->optional && !set->lacking)
			set->lacking = probe;
	}
	for (probe = set->probes; probe->function && !set->lacking; probe++) {
		if (probe->error || !stays_a_breakpoint(probe, deadline))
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
