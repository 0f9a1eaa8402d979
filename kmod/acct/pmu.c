// SPDX-License-Identifier: GPL-2.0
/*
 * The "gpuio" perf PMU.
 *
 * To perf this is an uncore PMU: an event belongs to one CPU and counts for
 * the whole system. Behind each event is a per-CPU sum, to which the CPU that
 * ends a transfer adds.
 */

#include <linux/bitfield.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "acct/pmu.h"
#include "base/gpu.h"

/* attr.config. config1 and config2 are the least and greatest size. */
#define FIELD_METRIC	GENMASK_ULL(3, 0)
#define FIELD_DIR	GENMASK_ULL(7, 4)
#define FIELD_PATH	GENMASK_ULL(15, 8)
#define FIELD_GPU	GENMASK_ULL(23, 16)
#define FIELDS		(FIELD_METRIC | FIELD_DIR | FIELD_PATH | FIELD_GPU)

#define FILTER_UNKNOWN_GPU	254
#define FILTER_ALL_GPUS		255

/* From 1, so that an event that names only filters is refused. */
enum metric {
	METRIC_BYTES = 1,
	METRIC_OPS,
	METRIC_ERRORS,
	METRIC_LATENCY,
	NR_METRICS
};

/* An open event. Transfers only read this. */
struct counter {
	struct hlist_node node;
	struct perf_event *event;
	u64 __percpu *sum;
	u64 min_size;
	u64 max_size;
	unsigned int gpu;
	enum metric metric;
};

/* Bypass has no events. */
#define NR_PATHS	GPUIO_ACCT_PATH_BYPASS

/* Read under RCU, changed under counters_lock. */
unsigned int gpuio_pmu_counters __read_mostly;
static struct hlist_head counters[NR_PATHS][GPUIO_NR_DIRECTIONS] __read_mostly;
static DEFINE_SPINLOCK(counters_lock);

/* Written only by hotplug callbacks. */
static int home_cpu = -1;
static bool moving_home __read_mostly;

static enum cpuhp_state hotplug_state;

/*
 * Counting does not follow ->add() and ->del(). perf takes events off their
 * CPU whenever it schedules another one there, and marks them disabled while
 * it moves them to a new CPU. Other CPUs go on ending transfers meanwhile.
 */
static bool counting(const struct perf_event *event)
{
	return READ_ONCE(moving_home) ||
	       (READ_ONCE(event->state) > PERF_EVENT_STATE_OFF &&
		READ_ONCE(READ_ONCE(event->group_leader)->state) > PERF_EVENT_STATE_OFF);
}

void gpuio_pmu_count(enum gpuio_acct_path path, enum gpuio_acct_direction dir, unsigned int gpu,
		     u64 bytes, u64 latency_ns, bool failed)
{
	const u64 amount[NR_METRICS] = {
		[METRIC_BYTES] = bytes,
		[METRIC_OPS] = !failed,
		[METRIC_ERRORS] = failed,
		[METRIC_LATENCY] = failed ? 0 : latency_ns,
	};
	struct counter *counter;

	if (path >= NR_PATHS)
		return;
	if (gpu == GPUIO_GPU_UNKNOWN)
		gpu = FILTER_UNKNOWN_GPU;

	hlist_for_each_entry_rcu(counter, &counters[path][dir], node, irqs_disabled()) {
		if (counter->gpu != gpu && counter->gpu != FILTER_ALL_GPUS)
			continue;
		if (bytes < counter->min_size || bytes > counter->max_size)
			continue;
		if (counting(counter->event))
			__this_cpu_add(*counter->sum, amount[counter->metric]);
	}
}

static void gpuio_event_read(struct perf_event *event)
{
	struct counter *counter = event->pmu_private;
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(*per_cpu_ptr(counter->sum, cpu));
	local64_add(total - local64_xchg(&event->hw.prev_count, total), &event->count);
}

static int gpuio_event_add(struct perf_event *event, int flags)
{
	return 0;
}

static void gpuio_event_sync(struct perf_event *event, int flags)
{
	gpuio_event_read(event);
}

static void gpuio_event_destroy(struct perf_event *event)
{
	struct counter *counter = event->pmu_private;

	spin_lock(&counters_lock);
	hlist_del_rcu(&counter->node);
	WRITE_ONCE(gpuio_pmu_counters, gpuio_pmu_counters - 1);
	spin_unlock(&counters_lock);

	synchronize_rcu();
	free_percpu(counter->sum);
	kfree(counter);
}

static int check_config(const struct perf_event_attr *attr)
{
	unsigned int metric = FIELD_GET(FIELD_METRIC, attr->config);
	unsigned int gpu = FIELD_GET(FIELD_GPU, attr->config);

	if (attr->config & ~FIELDS || !metric || metric >= NR_METRICS ||
	    FIELD_GET(FIELD_DIR, attr->config) >= GPUIO_NR_DIRECTIONS ||
	    FIELD_GET(FIELD_PATH, attr->config) >= NR_PATHS)
		return -EINVAL;
	if (attr->config2 && attr->config2 < attr->config1)
		return -EINVAL;
	/* The size that a failed transfer asked for is not known here. */
	if (metric == METRIC_ERRORS && (attr->config1 || attr->config2))
		return -EINVAL;
	if (gpu < FILTER_UNKNOWN_GPU && gpu >= GPUIO_MAX_GPUS)
		return -ENXIO;
	return 0;
}

static int gpuio_event_init(struct perf_event *event)
{
	u64 config = event->attr.config;
	struct counter *counter;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	/*
	 * Moving a stray event to the home CPU, as uncore drivers do, would
	 * make "perf stat -C 0,1" count everything twice.
	 */
	if (event->attach_state & PERF_ATTACH_TASK || event->cpu != READ_ONCE(home_cpu))
		return -EINVAL;
	if (event->group_leader->pmu != event->pmu)
		return -EINVAL;
	err = check_config(&event->attr);
	if (err)
		return err;

	counter = kzalloc(sizeof(*counter), GFP_KERNEL);
	if (!counter)
		return -ENOMEM;
	counter->sum = alloc_percpu(u64);
	if (!counter->sum) {
		kfree(counter);
		return -ENOMEM;
	}
	counter->event = event;
	counter->metric = FIELD_GET(FIELD_METRIC, config);
	counter->gpu = FIELD_GET(FIELD_GPU, config);
	counter->min_size = event->attr.config1;
	counter->max_size = event->attr.config2 ?: U64_MAX;
	event->pmu_private = counter;
	event->destroy = gpuio_event_destroy;

	spin_lock(&counters_lock);
	WRITE_ONCE(gpuio_pmu_counters, gpuio_pmu_counters + 1);
	hlist_add_head_rcu(&counter->node,
			   &counters[FIELD_GET(FIELD_PATH, config)][FIELD_GET(FIELD_DIR, config)]);
	spin_unlock(&counters_lock);
	return 0;
}

struct event_file {
	struct perf_pmu_events_attr attr;
	char name[40];
	char text[24];
};

/* Each named event has a file for its terms and one for its unit. */
#define NR_EVENT_FILES	(NR_PATHS * GPUIO_NR_DIRECTIONS * (NR_METRICS - 1) * 2)

static struct event_file event_files[NR_EVENT_FILES];
static struct attribute *event_attrs[NR_EVENT_FILES + 1];

static void add_event_file(unsigned int index, const char *event, const char *suffix,
			   const char *text)
{
	struct event_file *file = &event_files[index];
	struct device_attribute *attr = &file->attr.attr;

	snprintf(file->name, sizeof(file->name), "%s%s", event, suffix);
	strscpy(file->text, text, sizeof(file->text));
	file->attr.event_str = file->text;
	sysfs_attr_init(&attr->attr);
	attr->attr.name = file->name;
	attr->attr.mode = 0444;
	attr->show = perf_event_sysfs_show;
	event_attrs[index] = &attr->attr;
}

static void name_events(void)
{
	static const char * const directions[] = GPUIO_DIRECTION_NAMES;
	static const char * const paths[] = GPUIO_PATH_NAMES;
	static const struct {
		const char *name;
		const char *unit;
	} metrics[NR_METRICS] = {
		[METRIC_BYTES] = { "bytes", "bytes" },
		[METRIC_OPS] = { "ops", "ops" },
		[METRIC_ERRORS] = { "errors", "errors" },
		[METRIC_LATENCY] = { "latency", "ns" },
	};
	unsigned int i;

	for (i = 0; i < NR_EVENT_FILES / 2; i++) {
		unsigned int path = i % NR_PATHS;
		unsigned int dir = i / NR_PATHS % GPUIO_NR_DIRECTIONS;
		unsigned int metric = i / NR_PATHS / GPUIO_NR_DIRECTIONS + METRIC_BYTES;
		char name[32], terms[24];

		snprintf(name, sizeof(name), "%s_%s_%s", paths[path], directions[dir],
			 metrics[metric].name);
		/*
		 * perf ORs these terms with the user's, so "gpu=0" and no gpu
		 * term would reach the kernel as the same bits. "gpu=?" makes
		 * perf insist on one.
		 */
		snprintf(terms, sizeof(terms), "event=%#llx,gpu=?",
			 FIELD_PREP(FIELD_PATH, path) | FIELD_PREP(FIELD_DIR, dir) |
			 FIELD_PREP(FIELD_METRIC, metric));
		add_event_file(2 * i, name, "", terms);
		add_event_file(2 * i + 1, name, ".unit", metrics[metric].unit);
	}
}

static const struct attribute_group event_group = {
	.name = "events",
	.attrs = event_attrs,
};

PMU_FORMAT_ATTR(event, "config:0-15");
PMU_FORMAT_ATTR(gpu, "config:16-23");
PMU_FORMAT_ATTR(min_size, "config1:0-63");
PMU_FORMAT_ATTR(max_size, "config2:0-63");

static struct attribute *format_attrs[] = {
	&format_attr_event.attr,
	&format_attr_gpu.attr,
	&format_attr_min_size.attr,
	&format_attr_max_size.attr,
	NULL
};

static const struct attribute_group format_group = {
	.name = "format",
	.attrs = format_attrs,
};

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%d\n", READ_ONCE(home_cpu));
}
static DEVICE_ATTR_RO(cpumask);

static struct attribute *cpumask_attrs[] = {
	&dev_attr_cpumask.attr,
	NULL
};

static const struct attribute_group cpumask_group = {
	.attrs = cpumask_attrs,
};

static const struct attribute_group *attr_groups[] = {
	&event_group,
	&format_group,
	&cpumask_group,
	NULL
};

static struct pmu gpuio_pmu = {
	.module		= THIS_MODULE,
	.task_ctx_nr	= perf_invalid_context,
	.capabilities	= PERF_PMU_CAP_NO_INTERRUPT | PERF_PMU_CAP_NO_EXCLUDE,
	.attr_groups	= attr_groups,
	.event_init	= gpuio_event_init,
	.add		= gpuio_event_add,
	.del		= gpuio_event_sync,
	.start		= gpuio_event_sync,
	.stop		= gpuio_event_sync,
	.read		= gpuio_event_read,
};

static int gpuio_cpu_online(unsigned int cpu)
{
	if (home_cpu < 0)
		WRITE_ONCE(home_cpu, cpu);
	return 0;
}

static int gpuio_cpu_offline(unsigned int cpu)
{
	unsigned int target = cpumask_any_but(cpu_online_mask, cpu);

	if (cpu != home_cpu || target >= nr_cpu_ids)
		return 0;

	WRITE_ONCE(home_cpu, target);
	WRITE_ONCE(moving_home, true);
	/* No transfer may see the events disabled after it saw the flag clear. */
	synchronize_rcu();
	perf_pmu_migrate_context(&gpuio_pmu, cpu, target);
	synchronize_rcu();
	WRITE_ONCE(moving_home, false);
	return 0;
}

int gpuio_pmu_init(void)
{
	int ret;

	name_events();
	ret = perf_pmu_register(&gpuio_pmu, "gpuio", -1);
	if (ret)
		return ret;

	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perf/gpuio:online",
				gpuio_cpu_online, gpuio_cpu_offline);
	if (ret < 0) {
		perf_pmu_unregister(&gpuio_pmu);
		return ret;
	}
	hotplug_state = ret;
	return 0;
}

void gpuio_pmu_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	perf_pmu_unregister(&gpuio_pmu);
}
