// SPDX-License-Identifier: MIT
#include <string.h>

#include "common/base.h"
#include "words.h"

#define IN_SLURM	"use --job ID", \
			"Use --job ID, or run: srun " PROGRAM " -o report-%r -- COMMAND"
#define IN_CONTAINER	"use --container NAME", "Use --container NAME."

/* Each table ends with this. */
#define NEWER		{ NULL, "this version does not know why", "Update " PROGRAM "." }

static const struct explanation causes[] = {
	{ "no-library",
	  "libcufile or libhipfile was not being watched",
	  "Only calls need probes. To count them, run: sudo " PROGRAM " --attach" },
	{ "source-off",
	  "a source was switched off",
	  "Write Y to its file in /sys/module/gpuio_acct/parameters." },
	{ "source-failed",
	  "a source could not place its hooks",
	  "Run " PROGRAM " --check to see which, and why." },
	{ "opted-out",
	  "the cgroup takes no library probes",
	  "Run: sudo " PROGRAM " --opt-in CGROUP" },
	{ "late-start",
	  "I/O may have begun before it was counted",
	  "To count all of it, start the program with: " PROGRAM " -- COMMAND" },
	{ "detached",
	  "a library was detached while it was in use",
	  "Run: sudo " PROGRAM " --attach" },
	{ "lost",
	  "the module lost events",
	  "See the loss counters of --check; raise max_memory_kb if ops were lost." },
	{ "not-permitted",
	  "a process of the tree changed its user or may not be inspected",
	  "Run as root, or join the module's reader_gid group." },
	{ "deferred",
	  "a kernel worker submitted some of the I/O, as under io.max",
	  "Use -C: the cgroup's totals include it." },
	{ "unobservable",
	  "I/O may have gone a way that no hook sees, such as RDMA in user space",
	  "Use the vendor's own statistics for that part." },
	{ "object-storage",
	  "the program has loaded cuObject, whose transfers by RDMA no hook sees",
	  "Use the object store's or the network card's counters for that part." },
	{ "async",
	  "the bytes of some stream-ordered calls were not seen",
	  "Let streams finish before exiting; synchronous and batch calls count in full." },
	{ "interrupted",
	  "a call was not seen to return, or a batch's results were not collected",
	  "Let calls finish, and collect each batch before exiting." },
	{ "overlap",
	  "calls on both paths overlapped, so the fallback is approximate",
	  "Go by the fastpath's bytes and the calls', which are exact." },
	{ "unwatched-function",
	  "the program called a function whose return cannot be probed safely",
	  "See --libraries; if the call goes on to another library, attach that too." },
	{ "implausible",
	  "a library claimed more bytes than it can have moved",
	  "Those were left out. Check which libcufile or libhipfile it loads." },
	{ "unwatched-library",
	  "a process mapped a libcufile or libhipfile that was not being watched",
	  "Run: sudo " PROGRAM " --attach (on NFS or FUSE, with --allow-remote)" },
	{ "debugged",
	  "the probes left a process when a debugger or CRIU attached to it",
	  "Its bytes are still counted. For its calls, run it without a debugger." },
	{ "unnamed-library",
	  "a library is linked statically or has another name, so its fallback counts as bypass",
	  "Run this, and then the job again: sudo " PROGRAM " --attach FILE" },
	{ "unexamined",
	  "a process was stuck when the module looked for its libraries",
	  "Restart the program to tell its fallback from its bypass." },
	{ "unknown-gpu",
	  "some I/O is of no known GPU, and may have been for this one",
	  "Leave out -d, or add to it as in -d 0,unknown." },
	{ "forgotten",
	  "the cgroup was removed too long ago, or is outside our cgroup namespace",
	  "Ask from the host, and within the module's linger_secs of the removal." },
	{ "cache-uncounted",
	  "the version that saved this did not count all reads from the page cache",
	  "Measure the job again." },
	NEWER
};

static const struct explanation reasons[] = {
	{ "host-buffer",
	  "the buffer is host memory",
	  "Pass GPU memory, as from cudaMalloc or hipMalloc." },
	{ "refused",
	  "the fastpath was tried and refused",
	  "The driver may say more in dmesg; -l 3 shows the route." },
	{ "buffered",
	  "the driver was given a file without O_DIRECT, and so copied by CPU",
	  "Do not clear O_DIRECT on a file that is registered." },
	{ "no-driver",
	  "the drivers of this machine offer no fastpath",
	  "Run --check PATH to see what this machine lacks." },
	{ "filesystem",
	  "the filesystem has no fastpath",
	  "Move the data to xfs, or to ext4 with data=ordered, on an NVMe drive." },
	{ "device",
	  "the block device has no fastpath",
	  "Run --check PATH to see which device is in the way, and what to change." },
	{ "unaligned-offset",
	  "the file offset is not aligned",
	  "Use offsets that are multiples of 4 KiB. cuFile's reads rarely need it." },
	{ "unaligned-size",
	  "the size is not aligned",
	  "Use sizes that are multiples of 4 KiB. cuFile's reads rarely need it." },
	{ "unaligned-buffer",
	  "the buffer is not aligned",
	  "Align the buffer, with its offset, to 4 KiB. cuFile rarely needs it." },
	{ "undetermined",
	  "the library chose the fallback, and nothing shows why",
	  "Run --check PATH. With CUFILE_LOGGING_LEVEL=DEBUG, see cufile.log too." },
	{ "forced",
	  "the environment forces the library's compatibility mode",
	  "Unset CUFILE_FORCE_COMPAT_MODE or HIPFILE_FORCE_COMPAT_MODE." },
	{ "compat-mode",
	  "cuFile ran in its compatibility mode",
	  "Let the job open /dev/nvidia-fs*, and keep force_compat_mode false." },
	{ "p2pdma-unused",
	  "cuFile had no nvidia-fs for this storage, and did not use P2PDMA",
	  "Run --check PATH to see what each of the two fastpaths lacks." },
	{ "mount-options",
	  "a mount option rules the fastpath out",
	  "Run --check PATH. Mount ext4 with data=ordered, and NFS with proto=rdma." },
	{ "storage-driver",
	  "the storage driver has no hooks for nvidia-fs",
	  "Install that driver from DOCA or MLNX_OFED, or set up P2PDMA." },
	{ "configuration",
	  "one of the library's settings rules the fastpath out",
	  "Review the job's cufile.json and its CUFILE_ or HIPFILE_ variables." },
	NEWER
};

/*
 * AIS has one errno for a drive that it cannot reach, for storage with no PCI device above it
 * (NVMe multipath, md), and for a GPU on which it is off (SR-IOV, an APU, a small BAR, a kernel
 * without P2PDMA).
 */
static const struct explanation refusals[] = {
	{ "ENODEV",
	  "the fastpath was tried and refused",
	  "Storage, GPU, kernel or PCIe route may be unfit: run --check PATH." },
	{ "EREMOTEIO",
	  "the fastpath was tried and refused",
	  "Try a drive behind the GPU's PCIe switch; -l 3 shows the route." },
	NEWER
};

/* podman, apptainer and enroot are not here: their containers descend from them. */
static const struct explanation dispatchers[] = {
	{ "srun", IN_SLURM },
	{ "sbatch", IN_SLURM },
	{ "docker", IN_CONTAINER },
	{ "docker-compose", IN_CONTAINER },
	{ "nerdctl", IN_CONTAINER },
	{ "ctr", IN_CONTAINER },
	{ "kubectl", "use --pod NAMESPACE/NAME", "Use --pod NAMESPACE/NAME on the pod's node." },
	{ "systemd-run", "use -C UNIT", "Use -C UNIT." },
	{ "ssh", "measure it there", "Run " PROGRAM " on the other machine." },
	{ NULL, "measure it there", "Run " PROGRAM " where the work runs." },
};

static const struct explanation *find(const struct explanation *table, const char *name)
{
	while (table->name && strcmp(table->name, name))
		table++;
	return table;
}

const struct explanation *explain_cause(const char *cause, const char *path)
{
	static const struct explanation late_calls = {
		"late-start",
		"calls may have begun before the probes were there",
		"To count them all, first run: sudo " PROGRAM " --attach LIBRARY",
	};

	if (!strcmp(cause, late_calls.name) && !strcmp(path, "call"))
		return &late_calls;
	return find(causes, cause);
}

const struct explanation *explain_reason(const char *reason, const char *error)
{
	if (!strcmp(reason, "refused") && find(refusals, error)->name)
		return find(refusals, error);
	return find(reasons, reason);
}

const struct explanation *explain_dispatcher(const char *program)
{
	return find(dispatchers, program);
}
