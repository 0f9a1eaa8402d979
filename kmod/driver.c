// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "core.h"
#include "driver.h"

/* Calls that may sleep in one function at once. The kernel's default is twice the CPUs. */
#define MAX_SLEEPERS	1024

static DEFINE_MUTEX(drivers_lock);
static LIST_HEAD(armed_drivers);

static long misses(const struct gpuio_driver *driver)
{
	const struct gpuio_kprobe *probe;
	long missed = 0;

	for (probe = driver->probes; probe->function; probe++)
		missed += READ_ONCE(probe->probe.nmissed) + READ_ONCE(probe->probe.kp.nmissed);
	return missed;
}

static noinline void count_missed(struct gpuio_driver *driver)
{
	long seen = atomic_long_read(&driver->missed_seen), missed = misses(driver);

	if (likely(missed <= seen))
		return;

	/* Every caller that sees a miss has it on record when it returns. */
	if (driver->missed)
		driver->missed();
	if (atomic_long_try_cmpxchg(&driver->missed_seen, &seen, missed))
		gpuio_lose(GPUIO_ACCT_LOSS_KIND_PROBES, missed - seen);
}

void gpuio_drivers_count_missed(void)
{
	struct gpuio_driver *driver;

	rcu_read_lock();
	list_for_each_entry_rcu(driver, &armed_drivers, armed)
		count_missed(driver);
	rcu_read_unlock();
}

void gpuio_drivers_count_missed_transfers(void)
{
	struct gpuio_driver *driver;

	rcu_read_lock();
	list_for_each_entry_rcu(driver, &armed_drivers, armed) {
		if (driver->missed &&
		    unlikely(misses(driver) > atomic_long_read(&driver->missed_seen)))
			count_missed(driver);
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

static int place(struct gpuio_driver *driver, struct gpuio_kprobe *probe)
{
	char *symbol = kasprintf(GFP_KERNEL, "%s:%s", driver->module, probe->function);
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

static void remove_probes(struct gpuio_driver *driver)
{
	struct gpuio_kprobe *probe = driver->probes;

	while (probe->function)
		probe++;
	while (probe-- != driver->probes)
		remove_probe(probe);
	if (driver->removed)
		driver->removed();
}

static void arm(struct gpuio_driver *driver)
{
	unsigned long deadline = jiffies + BREAKPOINT_PATIENCE;
	struct gpuio_kprobe *probe;

	driver->loaded = true;
	atomic_long_set(&driver->missed_seen, 0);

	for (probe = driver->probes; probe->function; probe++) {
		memset(&probe->probe, 0, sizeof(probe->probe));
		probe->error = driver->lacking ? -ECANCELED : place(driver, probe);
		if (probe->error && !probe->optional && !driver->lacking)
			driver->lacking = probe;
	}
	for (probe = driver->probes; probe->function && !driver->lacking; probe++) {
		if (probe->error || !stays_a_breakpoint(probe, deadline))
			continue;
		remove_probe(probe);
		probe->error = -EOPNOTSUPP;
		if (!probe->optional)
			driver->lacking = probe;
	}

	if (driver->lacking)
		remove_probes(driver);
	else
		list_add_rcu(&driver->armed, &armed_drivers);
}

static void disarm(struct gpuio_driver *driver)
{
	if (driver->loaded && !driver->lacking) {
		list_del_rcu(&driver->armed);
		remove_probes(driver);
		count_missed(driver);
		synchronize_rcu();
	}
	driver->loaded = false;
	driver->lacking = NULL;
}

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct gpuio_driver *driver = container_of(block, struct gpuio_driver, notifier);
	const struct module *module = data;
	bool there = state != MODULE_STATE_GOING;

	if (strcmp(module->name, driver->module))
		return NOTIFY_DONE;

	mutex_lock(&drivers_lock);
	if (there != driver->loaded) {
		if (there)
			arm(driver);
		else
			disarm(driver);
		if (driver->changed)
			driver->changed(driver);
	}
	mutex_unlock(&drivers_lock);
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

void gpuio_driver_follow(struct gpuio_driver *driver)
{
	/* Ahead of the kprobes core, which kills the probes of a module that is going. */
	driver->notifier.priority = 1;
	driver->notifier.notifier_call = module_changed;
	register_module_notifier(&driver->notifier);

	mutex_lock(&drivers_lock);
	if (!driver->loaded && is_live(driver->module))
		arm(driver);
	if (driver->changed)
		driver->changed(driver);
	mutex_unlock(&drivers_lock);
}

void gpuio_driver_unfollow(struct gpuio_driver *driver)
{
	unregister_module_notifier(&driver->notifier);
	mutex_lock(&drivers_lock);
	disarm(driver);
	mutex_unlock(&drivers_lock);
}
