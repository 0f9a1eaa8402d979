// SPDX-License-Identifier: GPL-2.0
/* --check */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "check.h"
#include "common/coverage.h"
#include "machine.h"

/* Keeps the text to one screen. */
#define LIBRARY_LINES		4

struct list {
	struct check *check;
	struct json_object *array;
	unsigned int count;
};

void check_line(struct check *check, const char *title, const char *format, ...)
{
	va_list arguments;

	if (check->options->json)
		return;
	printf("%-11s", check->title && !strcmp(check->title, title) ? "" : title);
	check->title = title;
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

static const char *kernel_has(struct json_object *kernel, const char *key, enum feature feature)
{
	if (!machine_lacks(FEATURE_HIDDEN_SYMBOLS)) {
		put_text(kernel, key, NULL);
		return "unknown";
	}
	put_flag(kernel, key, !machine_lacks(feature));
	return machine_lacks(feature) ? "no" : "yes";
}

static void describe_kernel(struct check *check)
{
	struct json_object *kernel = put_object(check->report, "kernel");
	const char *p2pdma, *uprobes;
	struct utsname names;

	uname(&names);
	put_text(kernel, "release", names.release);
	put_text(kernel, "machine", names.machine);
	p2pdma = kernel_has(kernel, "p2pdma", FEATURE_P2PDMA);
	uprobes = kernel_has(kernel, "uprobes", FEATURE_UPROBES);
	kernel_has(kernel, "kprobes", FEATURE_KPROBES);
	check_line(check, "Kernel", "%s %s; P2PDMA: %s, uprobes: %s", names.release, names.machine,
		   p2pdma, uprobes);
}

static void describe_module(struct check *check, const struct gpuio_status *status)
{
	struct json_object *module = put_object(check->report, "module");

	put_text(check->report, "version", GPUIO_VERSION);
	put_flag(module, "loaded", status);
	if (!status) {
		check_line(check, "Module", "%s", machine_lacks(FEATURE_KPROBES) ?
			   "cannot run on this kernel: boot one with CONFIG_KPROBES" :
			   "not loaded, so nothing is measured: sudo modprobe gpuio_acct");
		return;
	}
	put_text(module, "version", status->version);
	put_number(module, "memory_used", status->memory_used);
	put_number(module, "memory_limit", status->memory_limit);
	check_line(check, "Module", "%s (tools %s), using %" PRIu64 " of %" PRIu64 " KiB",
		   status->version, GPUIO_VERSION, status->memory_used >> 10,
		   status->memory_limit >> 10);
}

static void describe_gpu(struct list *gpus, int number, const char *pci, bool coherent)
{
	struct json_object *gpu = push_object(gpus->array);
	bool p2p = sysfs_exists(PCI_DEVICE "/p2pmem", pci);
	char name[16] = "", ids[16], link[PATH_MAX], driver[PATH_MAX] = "";

	if (number != GPUIO_NONE)
		snprintf(name, sizeof(name), "gpu%d", number);
	snprintf(ids, sizeof(ids), "%04hx:%04hx", (short)sysfs_number(PCI_DEVICE "/vendor", pci),
		 (short)sysfs_number(PCI_DEVICE "/device", pci));
	snprintf(link, sizeof(link), PCI_DEVICE "/driver", pci);
	if (readlink(link, driver, sizeof(driver) - 1) < 0)
		*driver = '\0';
	put_text(gpu, "name", name);
	put_text(gpu, "pci", pci);
	put_text(gpu, "pci_id", ids);
	put_text(gpu, "driver", basename(driver));
	put_flag(gpu, "p2p_memory", p2p);
	check_line(gpus->check, "GPUs", "%s%s%s  %s  %s, %s", name, *name ? "  " : "", pci, ids,
		   *driver ? basename(driver) : "no driver",
		   coherent ? "coherent memory" : p2p ? "P2P memory" : "no P2P memory");
}

static int describe_counted_gpu(struct gpuio_record *record, void *gpus)
{
	if (record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_PRESENT)
		describe_gpu(gpus, record->gpu, record->pci,
			     record->gpu_flags & GPUIO_ACCT_GPU_FLAGS_COHERENT);
	return 0;
}

/* Only the module gives numbers. */
static void describe_pci_gpus(struct list *gpus)
{
	const struct machine *machine = machine_get();

	for (size_t i = 0; i < machine->gpu_count; i++)
		describe_gpu(gpus, GPUIO_NONE, machine->gpus[i].pci, machine->gpus[i].coherent);
}

static __attribute__((format(printf, 3, 4)))
void append(char *text, size_t size, const char *format, ...)
{
	size_t length = strlen(text);
	va_list arguments;

	if (length)
		length += snprintf(text + length, size - length, ", ");
	va_start(arguments, format);
	if (length < size)
		vsnprintf(text + length, size - length, format, arguments);
	va_end(arguments);
}

/* The newest series of each whose source was held against the probes. */
static const struct driver {
	const char *name;
	const char *known;
} known_drivers[] = {
	{ "nvidia", "615" }, { "nvidia_uvm", "615" }, { "nvidia_fs", "2.28" }, { "amdgpu", "6.16" },
};

/* Only as many numbers count as @known has. */
static bool is_newer(const char *version, const char *known)
{
	unsigned int its[2] = { }, ours[2] = { };
	int count = sscanf(known, "%u.%u", &ours[0], &ours[1]);

	if (sscanf(version, "%u.%u", &its[0], &its[1]) < count)
		return false;
	return its[0] > ours[0] || (count > 1 && its[0] == ours[0] && its[1] > ours[1]);
}

static void describe_drivers(struct check *check)
{
	struct json_object *drivers = put_array(check->report, "drivers");
	char text[256] = "", newer[256] = "", version[SYSFS_TEXT];

	for (size_t i = 0; i < ARRAY_SIZE(known_drivers); i++) {
		const char *name = known_drivers[i].name, *known = known_drivers[i].known;
		struct json_object *driver;

		if (!sysfs_exists("/sys/module/%s", name))
			continue;
		sysfs_field(version, "", "/sys/module/%s/version", name);
		driver = push_object(drivers);
		put_text(driver, "name", name);
		put_text(driver, "version", version);
		put_text(driver, "newest_known", known);
		put_flag(driver, "newer_than_known", is_newer(version, known));
		append(text, sizeof(text), "%s%s%s", name, *version ? " " : "", version);
		if (is_newer(version, known))
			append(newer, sizeof(newer), "%s %s", name, known);
	}
	check_line(check, "Drivers", "%s", *text ? text : "neither NVIDIA's nor AMD's is loaded");
	if (!*newer)
		return;
	check_line(check, "Drivers", "newer than we know (%s);", newer);
	check_line(check, "Drivers", "confirm the counts with --self-check FILE");
}

/* Why a fastpath cannot work: "" if nobody would expect it here, or NULL if it can. */
static const char *fastpath_fault(const struct machine *machine, int source)
{
	bool p2p = false, ais = false;

	for (size_t i = 0; i < machine->gpu_count; i++) {
		const struct gpu_facts *gpu = &machine->gpus[i];

		p2p |= gpu->p2p_memory;
		ais |= gpu->vendors & VENDOR_AMD && (gpu->p2p_memory || gpu->ais_ready);
	}
	if (source == GPUIO_ACCT_SOURCE_NVFS && !machine->nvidia_fs)
		return "";
	if (source == GPUIO_ACCT_SOURCE_NVFS)
		return machine_lacks(FEATURE_ANY_HOOKS) ?
		       "no storage driver has hooks for nvidia-fs" : NULL;
	if (source == GPUIO_ACCT_SOURCE_AIS && !machine->amdgpu)
		return "";
	if (source == GPUIO_ACCT_SOURCE_AIS && !ais)
		return "no GPU of AMD's has P2P memory";
	if (source == GPUIO_ACCT_SOURCE_AIS)
		return machine_lacks(FEATURE_AIS) ? "this amdgpu has no AIS" : NULL;
	if (machine_lacks(FEATURE_P2PDMA))
		return "the kernel was built without CONFIG_PCI_P2PDMA";
	if (!p2p)
		return "no GPU has P2P memory";
	return kernel_predates_p2pdma_io() ? "it needs Linux 6.2 or RHEL 9.4" : NULL;
}

static void describe_fastpaths(struct check *check)
{
	static const int sources[] = {
		GPUIO_ACCT_SOURCE_P2PDMA, GPUIO_ACCT_SOURCE_AIS, GPUIO_ACCT_SOURCE_NVFS,
	};
	struct json_object *fastpaths = put_array(check->report, "fastpaths");
	struct json_object *unusable = put_object(check->report, "unusable_fastpaths");
	char text[256] = "";

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		const char *name = gpuio_name(GPUIO_NAMES_SOURCE, sources[i]);
		const char *fault = fastpath_fault(machine_get(), sources[i]);

		if (fault && *fault)
			put_text(unusable, name, fault);
		if (fault)
			continue;
		json_object_array_add(fastpaths, json_object_new_string(name));
		append(text, sizeof(text), "%s", name);
	}
	check_line(check, "Fastpaths", "%s%s", *text ? text : "none",
		   *text ? "; --check PATH says whether files can take one" : "");
	json_object_object_foreach(unusable, name, fault)
		check_line(check, "Fastpaths", "not %s: %s", name, json_object_get_string(fault));
}

static void describe_library(struct list *libraries, const struct finding *finding)
{
	json_object_array_add(libraries->array, finding_json(finding));
	if (json_object_array_length(libraries->array) > LIBRARY_LINES)
		return;
	check_line(libraries->check, "Libraries", "%-10s %s",
		   finding->verdict == VERDICT_ATTACHED ? "probed" : "no probes",
		   *finding->path ? safe(finding->path) : "(hidden)");
	if (*finding->reason)
		check_line(libraries->check, "Libraries", "  %s", finding->reason);
}

static int describe_attached(const struct gpuio_library *library, void *libraries)
{
	struct finding finding = { .verdict = VERDICT_ATTACHED };

	finding.api = library->api;
	finding.id = library->id;
	snprintf(finding.path, sizeof(finding.path), "%s", library->path);
	describe_library(libraries, &finding);
	return 0;
}

static void describe_unattached(const struct finding *finding, void *arg)
{
	struct list *libraries = arg;

	if (finding->verdict != VERDICT_ATTACHED)
		describe_library(libraries, finding);
	libraries->count += finding->verdict == VERDICT_UNATTACHED;
}

static int describe_libraries(struct check *check, struct gpuio *conn)
{
	struct list libraries = { check, put_array(check->report, "libraries"), 0 };
	struct search search = {
		.dry = true,
		.allow_remote = check->options->allow_remote,
		.report = describe_unattached,
		.arg = &libraries,
	};
	size_t total;
	int err;

	search_add(&search, &(struct lead){ .kind = LEAD_INSTALLED });
	search_finish(&search);
	search_add_processes(&search, LEAD_NAMED);
	search_finish(&search);
	err = conn ? gpuio_library_dump(conn, describe_attached, &libraries) : 0;

	total = json_object_array_length(libraries.array);
	if (!total)
		check_line(check, "Libraries", "no libcufile or libhipfile is installed or in use");
	if (total > LIBRARY_LINES)
		check_line(check, "Libraries", "and %zu more; --json has them all",
			   total - LIBRARY_LINES);
	if (libraries.count && conn)
		check_line(check, "Libraries",
			   "their bytes count without probes; --attach adds calls");
	return err;
}

static void describe_sources(struct check *check, const struct gpuio_status *status)
{
	struct json_object *sources = put_array(check->report, "sources");

	for (const struct gpuio_source *source = status->sources; source; source = source->next) {
		const char *state = gpuio_name(GPUIO_NAMES_SOURCE_STATE, source->state);
		struct json_object *object = push_object(sources);

		put_text(object, "name", source->name);
		put_text(object, "state", state);
		put_text(object, "detail", source->detail);
		check_line(check, "Sources", "%-8s %s%s%s", source->name, state,
			   *source->detail ? ": " : "", source->detail);
	}
	put_text(check->report, "binding_fault", status->binding_fault);
	if (!*status->binding_fault)
		return;
	check_line(check, "Sources", "%s,", status->binding_fault);
	check_line(check, "Sources", "so the GPU of a fallback may be unknown");
}

static void describe_coverage(struct check *check, struct gpuio_status *status)
{
	struct json_object *paths = put_object(check->report, "coverage");
	char text[256] = "";

	for (int i = 0; i < COVERAGES; i++) {
		const struct gpuio_coverage *coverage = status_coverage(status, covered_path(i));
		const char *name = gpuio_name(GPUIO_NAMES_PATH, covered_path(i));
		const char *state = gpuio_name(GPUIO_NAMES_COVERAGE_STATE, coverage->state);
		const char *cause = gpuio_name(GPUIO_NAMES_CAUSE, coverage->cause);
		struct json_object *object = put_object(paths, name);

		put_text(object, "state", state);
		if (coverage->cause != GPUIO_NONE)
			put_text(object, "cause", cause);
		if (coverage->state == GPUIO_ACCT_COVERAGE_STATE_NONE)
			state = "not measured";
		/* Calls are counted only on request. */
		if (coverage->cause == GPUIO_NONE && i < BYTE_COVERAGES)
			append(text, sizeof(text), "%s %s", name, state);
		else if (i < BYTE_COVERAGES)
			check_line(check, "Coverage", "%s %s (%s)", name, state, cause);
	}
	if (*text)
		check_line(check, "Coverage", "%s", text);
}

static void describe_losses(struct check *check, const struct gpuio_status *status)
{
	struct json_object *losses = put_object(check->report, "losses");
	char text[512] = "";

	for (const struct gpuio_loss *loss = status->losses; loss; loss = loss->next) {
		const char *kind = gpuio_name(GPUIO_NAMES_LOSS_KIND, loss->kind);

		put_number(losses, kind, loss->count);
		if (loss->count)
			append(text, sizeof(text), "%s %" PRIu64, kind, loss->count);
	}
	check_line(check, "Losses", "%s", *text ? text : "none");
}

static int describe(struct check *check, struct gpuio *conn, struct gpuio_status *status)
{
	struct list gpus = { .check = check };
	int err = 0;

	describe_kernel(check);
	describe_module(check, status);
	gpus.array = put_array(check->report, "gpus");
	if (conn)
		err = gpuio_dump(conn, GPUIO_GPU, 0, GPUIO_ACCT_WANT_NO_COUNTERS,
				 describe_counted_gpu, &gpus);
	else
		describe_pci_gpus(&gpus);
	if (!json_object_array_length(gpus.array))
		check_line(check, "GPUs", "none found");
	describe_drivers(check);
	describe_fastpaths(check);
	err = err ?: describe_libraries(check, conn);
	if (status) {
		describe_sources(check, status);
		describe_coverage(check, status);
		describe_losses(check, status);
	}
	return err;
}

int check_machine(struct check *check)
{
	struct gpuio_status *status = NULL;
	struct gpuio *conn = NULL;
	int err = gpuio_open(&conn);

	if (err && err != -ENOPKG)
		return connect_failed(err);
	err = conn ? gpuio_status_get(conn, &status) : 0;
	err = err ?: describe(check, conn, status);
	if (err)
		err = failure(err, "gpuio_acct", gpuio_error(conn));
	gpuio_status_free(status);
	gpuio_close(conn);
	return err;
}

int check_run(const struct attach_options *options)
{
	struct check check = { .options = options, .report = report_new() };
	int status = check_machine(&check);

	report_end(check.report, options->json && !status);
	return status;
}
