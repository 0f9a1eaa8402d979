// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <pwd.h>

#include "cli.h"
#include "explain.h"
#include "saved.h"

static const struct explanation newer = {
	"the module gives a cause that this program does not know",
	"Update " PROGRAM ".",
};

static const struct explanation causes[] = {
	[GPUIO_ACCT_CAUSE_NO_LIBRARY] = {
		"libcufile or libhipfile was not being watched",
		"Only calls need probes. To count them, run: sudo " PROGRAM " --attach" },
	[GPUIO_ACCT_CAUSE_SOURCE_OFF] = {
		"a source was switched off",
		"Write Y to its file in /sys/module/gpuio_acct/parameters." },
	[GPUIO_ACCT_CAUSE_SOURCE_FAILED] = {
		"a source could not place its hooks",
		"Run " PROGRAM " --check to see which, and why." },
	[GPUIO_ACCT_CAUSE_OPTED_OUT] = {
		"the cgroup takes no library probes",
		"Run: sudo " PROGRAM " --opt-in CGROUP" },
	[GPUIO_ACCT_CAUSE_LATE_START] = {
		"I/O may have begun before it was counted",
		"To count all of it, start the program with: " PROGRAM " -- COMMAND" },
	[GPUIO_ACCT_CAUSE_DETACHED] = {
		"a library was detached while it was in use",
		"Run: sudo " PROGRAM " --attach" },
	[GPUIO_ACCT_CAUSE_LOST] = {
		"the module lost events",
		"See the loss counters of --check; raise max_memory_kb if ops were lost." },
	[GPUIO_ACCT_CAUSE_NOT_PERMITTED] = {
		"a process of the tree changed its user or may not be inspected",
		"Run as root, or join the module's reader_gid group." },
	[GPUIO_ACCT_CAUSE_DEFERRED] = {
		"a kernel worker submitted some of the I/O, as under io.max",
		"Use -C: the cgroup's totals include it." },
	[GPUIO_ACCT_CAUSE_UNOBSERVABLE] = {
		"I/O may have gone a way that no hook sees, such as RDMA in user space",
		"Use the vendor's own statistics for that part." },
	[GPUIO_ACCT_CAUSE_ASYNC] = {
		"the bytes of some stream-ordered calls were not seen",
		"Let streams finish before exiting; synchronous and batch calls count in full." },
	[GPUIO_ACCT_CAUSE_INTERRUPTED] = {
		"a call was not seen to return, or a batch's results were not collected",
		"Let calls finish, and collect each batch before exiting." },
	[GPUIO_ACCT_CAUSE_OVERLAP] = {
		"calls on both paths overlapped, so the fallback is approximate",
		"Go by the fastpath's bytes and the calls', which are exact." },
	[GPUIO_ACCT_CAUSE_UNWATCHED_FUNCTION] = {
		"the program called a function whose return cannot be probed safely",
		"See --libraries; if the call goes on to another library, attach that too." },
	[GPUIO_ACCT_CAUSE_IMPLAUSIBLE] = {
		"a library claimed more bytes than it can have moved",
		"Those were left out. Check which libcufile or libhipfile it loads." },
	[GPUIO_ACCT_CAUSE_UNWATCHED_LIBRARY] = {
		"a process mapped a libcufile or libhipfile that was not being watched",
		"Run: sudo " PROGRAM " --attach (on NFS or FUSE, with --allow-remote)" },
	[GPUIO_ACCT_CAUSE_DEBUGGED] = {
		"the probes left a process when a debugger or CRIU attached to it",
		"Its bytes are still counted. For its calls, run it without a debugger." },
	[GPUIO_ACCT_CAUSE_UNNAMED_LIBRARY] = {
		"a library is linked statically or has another name, so its fallback counts as bypass",
		"Run this, and then the job again: sudo " PROGRAM " --attach FILE" },
	[GPUIO_ACCT_CAUSE_UNEXAMINED] = {
		"a process was stuck when the module looked for its libraries",
		"Restart the program to tell its fallback from its bypass." },
	[GPUIO_ACCT_CAUSE_UNKNOWN_GPU] = {
		"some I/O is of no known GPU, and may have been for this one",
		"Leave out -d, or add to it as in -d 0,unknown." },
	[GPUIO_ACCT_CAUSE_FORGOTTEN] = {
		"the cgroup was removed too long ago, or is outside our cgroup namespace",
		"Ask from the host, and within the module's linger_secs of the removal." },
};

static const struct explanation reasons[] = {
	[GPUIO_ACCT_REASON_HOST_BUFFER] = {
		"the buffer is host memory",
		"Pass GPU memory, as from cudaMalloc or hipMalloc." },
	[GPUIO_ACCT_REASON_REFUSED] = {
		"the fastpath was tried and refused",
		"The driver may say more in dmesg; -l 3 shows the route." },
	[GPUIO_ACCT_REASON_BUFFERED] = {
		"the driver was given a file without O_DIRECT, and so copied by CPU",
		"Do not clear O_DIRECT on a file that is registered." },
	[GPUIO_ACCT_REASON_NO_DRIVER] = {
		"no driver offers a fastpath: cuFile needs P2PDMA, or nvidia-fs and hooks for it in the storage driver; hipFile needs an amdgpu with AIS",
		"Run --check PATH to see what this machine lacks." },
	[GPUIO_ACCT_REASON_FILESYSTEM] = {
		"the filesystem has no fastpath",
		"Move the data to xfs, or to ext4 with data=ordered, on an NVMe drive." },
	[GPUIO_ACCT_REASON_DEVICE] = {
		"the block device has no fastpath",
		"Run --check PATH to see which device is in the way, and what to change." },
	[GPUIO_ACCT_REASON_UNALIGNED_OFFSET] = {
		"the file offset is not aligned",
		"Use offsets that are multiples of 4 KiB. cuFile's reads rarely need it." },
	[GPUIO_ACCT_REASON_UNALIGNED_SIZE] = {
		"the size is not aligned",
		"Use sizes that are multiples of 4 KiB. cuFile's reads rarely need it." },
	[GPUIO_ACCT_REASON_UNALIGNED_BUFFER] = {
		"the buffer is not aligned",
		"Align the buffer, with its offset, to 4 KiB. cuFile rarely needs it." },
	[GPUIO_ACCT_REASON_UNDETERMINED] = {
		"the library chose the fallback, and nothing shows why",
		"Run --check PATH. With CUFILE_LOGGING_LEVEL=DEBUG, see cufile.log too." },
	[GPUIO_ACCT_REASON_FORCED] = {
		"the environment forces the library's compatibility mode",
		"Unset CUFILE_FORCE_COMPAT_MODE or HIPFILE_FORCE_COMPAT_MODE." },
	[GPUIO_ACCT_REASON_COMPAT_MODE] = {
		"nvidia-fs is loaded, but cuFile did not open it",
		"Let the job open /dev/nvidia-fs*, and keep force_compat_mode false." },
	[GPUIO_ACCT_REASON_P2PDMA_UNUSED] = {
		"nvidia-fs is not loaded, and cuFile did not use P2PDMA, which needs CUDA 12.8 and settings in both cufile.json and the nvidia driver",
		"Run --check PATH to see what each of the two fastpaths lacks." },
	[GPUIO_ACCT_REASON_MOUNT_OPTIONS] = {
		"ext4 is not mounted with data=ordered, which cuFile needs spelled out",
		"Unmount it, and mount it with -o data=ordered." },
	[GPUIO_ACCT_REASON_STORAGE_DRIVER] = {
		"nvidia-fs is loaded, but the NVMe driver has no hooks for it",
		"Install the NVMe driver of DOCA or MLNX_OFED, or set up P2PDMA." },
	[GPUIO_ACCT_REASON_CONFIGURATION] = {
		"one of the library's settings rules the fastpath out",
		"Review the job's cufile.json and its CUFILE_ or HIPFILE_ variables." },
};

struct explanation explain_cause(int cause, int path)
{
	if (cause == GPUIO_ACCT_CAUSE_LATE_START && path == GPUIO_ACCT_PATH_CALL)
		return (struct explanation){
			"calls may have begun before the probes were there",
			"To count them all, first run: sudo " PROGRAM " --attach LIBRARY",
		};
	if (cause == CAUSE_CACHE_UNCOUNTED)
		return (struct explanation){
			"the version that saved this did not count all reads from the page cache",
			"Measure the job again.",
		};
	return (size_t)cause < ARRAY_SIZE(causes) ? causes[cause] : newer;
}

struct explanation explain_reason(int reason, int error)
{
	struct explanation words = (size_t)reason < ARRAY_SIZE(reasons) ? reasons[reason] : newer;

	/*
	 * AIS has one errno for a drive that it cannot reach, for storage with no PCI device above
	 * it (NVMe multipath, md), and for a GPU on which it is off (SR-IOV, an APU, a small BAR,
	 * a kernel without P2PDMA).
	 */
	if (reason == GPUIO_ACCT_REASON_REFUSED && error == ENODEV)
		words.remedy = "Storage, GPU, kernel or PCIe route may be unfit: run --check PATH.";
	if (reason == GPUIO_ACCT_REASON_REFUSED && error == EREMOTEIO)
		words.remedy = "Try a drive behind the GPU's PCIe switch; -l 3 shows the route.";
	return words;
}

/* The path whose gaps leave the verdict open. */
static int doubted_path(const struct report *report, struct share share, bool reached)
{
	bool slow = report_coverage(report, GPUIO_ACCT_PATH_FALLBACK).state !=
		    GPUIO_ACCT_COVERAGE_STATE_COMPLETE;

	if (!report_measures(report, GPUIO_ACCT_PATH_FASTPATH))
		return GPUIO_ACCT_PATH_FASTPATH;
	if (share.unknown)
		return GPUIO_ACCT_PATH_FALLBACK;
	if (!share.unseen || (share.may_be_higher && !reached))
		return GPUIO_ACCT_PATH_FASTPATH;
	return slow ? GPUIO_ACCT_PATH_FALLBACK : GPUIO_ACCT_PATH_BYPASS;
}

static struct text why_unknown(const struct report *report, struct share share,
			       struct requirement required)
{
	bool reached = share.total && share_millionths(share) >= required.millionths;
	int path = doubted_path(report, share, reached);
	struct gpuio_coverage coverage = report_coverage(report, path);
	struct text most = { };

	if (coverage.state == GPUIO_ACCT_COVERAGE_STATE_COMPLETE)
		return text_of("the share cannot be known: some bytes are %s",
			       report->rows.unplaced ? "on storage that is not known" :
						       "unclassified");
	if (path != GPUIO_ACCT_PATH_FASTPATH && share.unseen != UINT64_MAX)
		most = text_of("; up to %s is missing", human_bytes(share.unseen).s);
	return text_of("the share cannot be known: the %s is %s measured, as %s%s",
		       gpuio_name(GPUIO_NAMES_PATH, path),
		       report_measures(report, path) ? "only partly" : "not",
		       explain_cause(coverage.cause, path).meaning, most.s);
}

struct text explain_verdict(const struct report *report, struct requirement required)
{
	struct share share = report_share(report);
	enum outcome verdict = verdict_on(share, required);
	struct text past = { };

	if (verdict == OUTCOME_UNKNOWN)
		return why_unknown(report, share, required);
	if (verdict == OUTCOME_NO_IO)
		return text_of("there was no GPU I/O%s",
			       report_is_idle(report) ? "" : " that moved any bytes");
	if (share.bypass && verdict != OUTCOME_MET)
		past = text_of("; %s did not use the library", human_bytes(share.bypass).s);
	return text_of("%s of %s took the fastpath, and %g%% is required%s%s",
		       human_percent(share.fast, share.total).s, human_bytes(share.total).s,
		       required.millionths / 1e4, required.no_fallback ? " with no fallback" : "",
		       past.s);
}

struct text gpu_name(int gpu)
{
	return gpu < 0 ? text_of("unknown") : text_of("gpu%d", gpu);
}

struct text user_name(uid_t uid)
{
	/* A list asks for the same user again and again, and each look-up may go to a server. */
	static struct text name;
	static uid_t known;

	if (!*name.s || uid != known) {
		const struct passwd *user = getpwuid(uid);

		name = user ? escaped(user->pw_name) : text_of("%u", uid);
		known = uid;
	}
	return name;
}

struct text storage_name(const struct report *report, const struct gpuio_row *route)
{
	char name[PATH_MAX];

	if (report->saved)
		snprintf(name, sizeof(name), "%s",
			 saved_place(report->saved, route->device, GPUIO_ANY)->name);
	else
		gpuio_storage_name(route, name, sizeof(name));
	return escaped(*route->filesystem ? text_of("%s (%s)", name, route->filesystem).s : name);
}
