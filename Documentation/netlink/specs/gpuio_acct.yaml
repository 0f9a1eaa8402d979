# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT)
---
name: gpuio_acct
protocol: genetlink
uapi-header: gpuio_acct.h

doc: |
  Storage I/O of GPU programs, by task, cgroup and GPU. Times are nanoseconds
  on the clock that status-get names. A counter that is left out is zero; only
  the coverage attribute says that a path was not measured.

definitions:
  - name: path
    type: enum
    doc: What a row of counters describes. The first three never overlap.
    entries:
      - name: fastpath
        doc: Peer-to-peer DMA between storage and GPU memory.
      - name: fallback
        doc: File I/O with host memory that libcufile or libhipfile issued.
      - name: unclassified
        doc: Returned by a probed call, although the kernel moved nothing for it.
      - name: call
        doc: The libraries' synchronous calls, whichever path they took.
      - name: batch
        doc: Entries of the libraries' batches, whichever path they took.
      - name: bypass
        doc: |
          All other file I/O with host memory of a GPU program or of a watched
          process. Bypass rows leave out the bytes that are on the path cache.
      - name: cache
        doc: In bypass rows. The bytes of such reads that were in the page cache already.
  - name: source
    type: enum
    doc: |
      A kind of hook. Rows of the fallback have the source library, which issued
      the I/O, although it is the source file that sees it.
    entries: [p2pdma, ais, nvfs, library, file]
  - name: direction
    type: enum
    doc: A read moves data from storage to the GPU.
    entries: [read, write]
  - name: source-state
    type: enum
    doc: Whether a source counts. Only off and failed can hide I/O.
    entries:
      - name: active
        doc: Counting.
      - name: idle
        doc: Its driver is not loaded, or no library is attached.
      - name: unsupported
        doc: >-
          This kernel lacks the fastpath itself, or the hook for libraries.
          A fastpath that exists without its hook is failed.
      - name: "off"
        doc: Switched off by the administrator.
      - name: failed
        doc: The path exists but cannot be observed.
  - name: coverage-state
    type: enum
    doc: How much of a path's I/O a record holds.
    entries: [complete, partial, none]
  - name: cause
    type: enum
    doc: Why coverage is not complete. Of several, the gravest is sent.
    entries:
      - name: no-library
        doc: No library was attached.
      - name: source-off
        doc: A source was switched off.
      - name: source-failed
        doc: A source could not place its probes.
      - name: opted-out
        doc: The process is in a cgroup that takes no library probes.
      - name: late-start
        doc: The process ran before the module's load, the attach, or its first GPU.
      - name: detached
        doc: A library was detached while it was mapped.
      - name: lost
        doc: Events were lost; see the loss counters.
      - name: not-permitted
        doc: A watched tree holds a process that the watcher may not see.
      - name: deferred
        doc: A kernel worker submitted I/O for this cgroup, as under io.max.
      - name: unobservable
        doc: I/O went a way whose result no hook sees, such as RDMA in user space.
      - name: async
        doc: Not sent. Saved reports may name it.
      - name: interrupted
        doc: A call never returned, or a batch's results were not collected.
      - name: overlap
        doc: Not sent. Saved reports may name it.
      - name: unwatched-function
        doc: The process called a function whose return cannot be probed.
      - name: implausible
        doc: A library claimed more bytes than it can have moved in the time.
      - name: unwatched-library
        doc: The process maps a library that has no probes.
      - name: debugged
        doc: The probes have left the process, because a debugger or CRIU came.
      - name: unnamed-library
        doc: |
          The process has a library that is linked statically or has another
          name, and has no probes. Its fallback is counted as bypass.
      - name: unexamined
        doc: The process's mappings were locked when the module looked for libraries.
      - name: unknown-gpu
        doc: Of a GPU. There was I/O of no known GPU, which may have been this one's.
      - name: forgotten
        doc: The cgroup was removed too long ago, or is outside the caller's namespace.
      - name: object-storage
        doc: The process maps cuObject's client, whose bytes no hook sees.
  - name: reason
    type: enum
    doc: Why bytes took the fallback. Of several, the deciding one is counted.
    entries:
      - name: host-buffer
        doc: The buffer is host memory.
      - name: refused
        doc: The fastpath was tried and failed; errno and device say how.
      - name: buffered
        doc: The driver was given a file without O_DIRECT.
      - name: no-driver
        doc: No driver or kernel support offers this library a fastpath.
      - name: filesystem
        doc: The filesystem has no fastpath. Only the tools' diagnosis gives this.
      - name: device
        doc: The block device, such as a device-mapper stack, has no fastpath.
      - name: unaligned-offset
        doc: The file offset is not aligned.
      - name: unaligned-size
        doc: The size is not aligned.
      - name: unaligned-buffer
        doc: The buffer address is not aligned.
      - name: undetermined
        doc: There is no evidence for another reason.
      - name: forced
        doc: The environment forces the library's compatibility mode.
      - name: compat-mode
        doc: nvidia-fs is loaded, but the library did not open it.
      - name: p2pdma-unused
        doc: nvidia-fs is not loaded, and the library did not use P2PDMA.
      - name: mount-options
        doc: The filesystem is mounted with options that the library refuses.
      - name: storage-driver
        doc: The drive's driver has no hooks for nvidia-fs.
      - name: configuration
        doc: A setting of the library's. Only the tools' diagnosis gives this.
  - name: via
    type: enum
    doc: How the transfers of a route or bypass row were made.
    entries:
      - name: plain
        doc: In none of the other ways. Not sent.
      - name: fault
        doc: Bypass by page faults. Its bytes are those that they mapped.
      - name: bounce-buffer
        doc: |
          The fastpath through nvidia-fs, with a GPU buffer that libcufile has
          declared to the driver as its own bounce buffer.
  - name: event
    type: enum
    doc: Operations other than transfers, and two gauges.
    entries:
      - name: handle-register
      - name: handle-deregister
      - name: buf-register
      - name: buf-deregister
      - name: batch-setup
      - name: batch-submit
      - name: batch-status
      - name: batch-cancel
      - name: batch-destroy
      - name: batch-enqueue
        doc: An entry was submitted.
      - name: batch-fallback
        doc: An entry completed with fallback bytes.
      - name: read-async
      - name: write-async
      - name: nvfs-map
      - name: nvfs-unmap
      - name: buf-registered
        doc: Gauge of buffers registered with a library now.
      - name: nvfs-mapped
        doc: Gauge of buffers registered with nvidia-fs now.
      - name: driver-open
        doc: A call that starts the library.
  - name: loss-kind
    type: enum
    doc: What was not counted, or not attributed.
    entries:
      - name: ops
        doc: Transfers and events not counted, for want of memory.
      - name: bytes
        doc: The bytes that those transfers asked for.
      - name: details
        doc: Routes, handles or buffers that were not recorded.
      - name: probes
        doc: Probe hits that the kernel missed.
      - name: completions
        doc: Transfers whose end was not seen.
      - name: unreadable
        doc: Arguments or results that could not be read or made no sense.
      - name: records
        doc: Exit records that listeners missed.
  - name: want
    type: flags
    doc: What a record holds beside its identity, coverage and stats rows.
    entries:
      - name: histograms
      - name: details
        doc: Route and event rows.
      - name: no-counters
        doc: Leave out all rows.
      - name: files
        doc: For listen. A file-ntf for each of the worst few precedes exit-ntf.
      - name: starts
        doc: For listen. Send start-ntf. Alone, send nothing else and need no privilege.
      - name: bypass
        doc: Bypass and bypass-stats rows, and the processes and files that have no others.
      - name: cgroup-user
        doc: For cgroup-get. Send the uid of a cgroup's one user, and let that user read it.
      - name: time
        doc: Io-time and storage-time rows.
  - name: share
    type: enum
    doc: |
      Which part of a cgroup's I/O to give. Own and expired, summed over all
      cgroups, are the system total.
    entries:
      - name: subtree
        doc: The cgroup and all below it, removed ones included.
      - name: own
        doc: Submitted in this cgroup itself.
      - name: expired
        doc: Removed descendants that no longer have a record.
  - name: gpu-flags
    type: flags
    doc: What is known of a GPU.
    entries:
      - name: present
      - name: p2p
        doc: Its driver has registered peer-to-peer memory.
      - name: coherent
        doc: Its memory is system memory, in a node that has no CPUs.
  - name: api
    type: enum
    doc: The interface that a library implements.
    entries: [cufile, hipfile]
  - name: function
    type: enum
    doc: A library's entry point.
    entries:
      - name: read
      - name: write
      - name: handle-register
      - name: handle-deregister
      - name: buf-register
      - name: buf-deregister
      - name: batch-setup
      - name: batch-submit
      - name: batch-status
      - name: batch-cancel
      - name: batch-destroy
      - name: read-async
      - name: write-async
      - name: other-io
        doc: Moves data in a way that is not decoded; coverage turns partial.
      - name: driver-open
      - name: readv
      - name: writev
  - name: ending
    type: enum
    doc: How the module learns that a library's function has returned.
    entries:
      - name: return-probe
        doc: Refused. It would break thread cancellation, exceptions and fibers.
      - name: exits
        doc: It always returns through one of the exits that were sent.
      - name: jumps
        doc: |
          It may also jump to code that is not known. The call counts if that
          code returns through an exit, or is another library's entry point.
      - name: unknown
        doc: It does not. A call turns the process's coverage partial.
  - name: features
    type: flags
    doc: What the module accepts beyond the first release's requests.
    entries:
      - name: exits
        doc: library-add takes exits, and an ending for each probe.
      - name: files
        doc: file-get, the wants files and starts, and the function driver-open.
      - name: mappings
        doc: A library is noticed by its name when it is mapped.
      - name: bypass
        doc: The want bypass.
      - name: slices
        doc: Not sent.
      - name: descendants
        doc: watch-add takes descendants.
      - name: cgroup-users
        doc: The want cgroup-user.
      - name: file-io
        doc: The source file, the coverage of calls and bypass, and probes for one job.
      - name: time
        doc: The want time; via, fetched, files and latency-sum in routes; a file's size.
  - name: file-flags
    type: flags
    doc: What a file's record stands for.
    entries:
      - name: rest
        doc: All files without a record, and refusals that concern no file.
      - name: hidden
        doc: The receiver may not inspect the process, so names are left out.
  - name: setup-flags
    type: flags
    doc: What held when a program was first seen to use a library.
    entries:
      - name: hidden
        doc: The receiver may not inspect the process, so text is left out.
      - name: nvfs-loaded
      - name: nvfs-open
        doc: It had a device of nvidia-fs open.
      - name: nvfs-closed
        doc: It had none. With neither flag that is not known.
      - name: nvme-hooks
        doc: An NVMe driver with hooks for nvidia-fs was loaded.
      - name: environment-cut
        doc: Variables may be missing.
      - name: same-mounts
        doc: It had the receiver's mount namespace and root directory.
      - name: forked
        doc: |
          It was forked, with no exec since, from a process that had used the
          library, or had it mapped and had a context or memory on a GPU.

attribute-sets:
  - name: status
    attributes:
      - {name: pad, type: pad}
      - {name: load-id, type: u64, doc: Random; differs at each load.}
      - {name: version, type: string}
      - {name: clock, type: u32, doc: "A clockid_t: CLOCK_MONOTONIC."}
      - {name: time, type: u64}
      - {name: load-time, type: u64}
      - name: size-edges
        type: binary
        sub-type: u64
        doc: Each bucket's lowest value, in bytes. The last has no upper end.
      - name: latency-edges
        type: binary
        sub-type: u64
        doc: Each bucket's lowest value, in nanoseconds.
      - {name: source, type: nest, nested-attributes: source, multi-attr: true}
      - {name: loss, type: nest, nested-attributes: loss, multi-attr: true}
      - name: coverage
        type: nest
        nested-attributes: coverage
        multi-attr: true
        doc: What a process that started now would get.
      - {name: memory-used, type: u64}
      - {name: memory-limit, type: u64}
      - {name: features, type: u32, enum: features}
      - {name: bypass-since, type: u64, doc: Absent while bypass is not counted.}
      - {name: cache-since, type: u64, doc: The same.}
      - name: binding-fault
        type: string
        doc: A probe for the GPUs of buffers that could not be placed, if any.
  - name: source
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32, enum: source}
      - {name: name, type: string}
      - {name: state, type: u32, enum: source-state}
      - {name: detail, type: string, doc: Why it is in this state.}
      - {name: since, type: u64}
  - name: loss
    attributes:
      - {name: pad, type: pad}
      - {name: kind, type: u32, enum: loss-kind}
      - {name: count, type: u64}
  - name: coverage
    attributes:
      - {name: pad, type: pad}
      - {name: path, type: u32, enum: path}
      - {name: state, type: u32, enum: coverage-state}
      - {name: cause, type: u32, enum: cause, doc: Absent when complete.}
      - {name: since, type: u64, doc: When the state began.}
  - name: record
    attributes:
      - {name: pad, type: pad}
      - {name: want, type: u32, enum: want}
      - name: since
        type: u64
        doc: |
          Dump only processes that changed or ended at or after this time. Take
          it from status-get before the previous dump, and send 0 with the
          first. ESTALE means that an ended process was forgotten; start again.
      - {name: share, type: u32, enum: share}
      - {name: unowned, type: flag, doc: Only I/O that has no known process.}
      - {name: tree, type: flag, doc: Also watch what it forks from now on.}
      - name: more
        type: flag
        doc: The next message of the dump holds further rows of this record.
      - {name: load-id, type: u64}
      - {name: time, type: u64, doc: When the counters were read.}
      - {name: pid, type: u32, doc: In the receiver's PID namespace.}
      - {name: tid, type: u32}
      - {name: start-time, type: u64}
      - {name: end-time, type: u64, doc: When it exited or was removed.}
      - {name: uid, type: u32, doc: In the receiver's user namespace.}
      - {name: comm, type: string, checks: {max-len: 15}, doc: Any bytes but NUL.}
      - {name: exit-code, type: u32, doc: A wait status.}
      - {name: cgroup-id, type: u64}
      - {name: cgroup-parent-id, type: u64}
      - name: cgroup-path
        type: string
        doc: From the root of the receiver's cgroup namespace. Any bytes but NUL.
      - {name: opt-out, type: u8, checks: {max: 1}, doc: 1 keeps library probes out.}
      - {name: fd, type: u32, doc: The sender's descriptor of a cgroup.}
      - {name: gpu, type: u32}
      - name: pci
        type: string
        checks: {max-len: 19}
        doc: "As in sysfs: 0000:03:00.0."
      - {name: pci-vendor, type: u32}
      - {name: pci-device, type: u32}
      - {name: gpu-flags, type: u32, enum: gpu-flags}
      - {name: uuid, type: binary, checks: {exact-len: 16}}
      - name: node
        type: u32
        multi-attr: true
        doc: A character device of this GPU alone, as st_rdev.
      - {name: kfd-id, type: u32, multi-attr: true, doc: A gpu_id of AMD's KFD.}
      - {name: lost, type: u64, doc: Records that this listener has missed.}
      - {name: members, type: u32, doc: Watched processes still running.}
      - name: coverage
        type: nest
        nested-attributes: coverage
        multi-attr: true
        doc: One each for the paths fastpath, fallback, call and bypass. Call speaks for batch too.
      - name: stats
        type: nest
        nested-attributes: row
        multi-attr: true
        doc: Transfers by path, source, direction and GPU.
      - name: route
        type: nest
        nested-attributes: row
        multi-attr: true
        doc: The same transfers, also by storage, errno and reason.
      - name: event
        type: nest
        nested-attributes: row
        multi-attr: true
        doc: Other operations by event and GPU.
      - {name: file, type: nest, nested-attributes: file}
      - {name: setup, type: nest, nested-attributes: setup}
      - name: gap
        type: nest
        nested-attributes: gap
        multi-attr: true
        doc: One for each path and cause, the gravest first.
      - name: bypass
        type: nest
        nested-attributes: row
        multi-attr: true
        doc: |
          The paths bypass and cache, by direction, GPU, storage and errno. Ops
          and errors are all on the first.
      - {name: descendants, type: flag, doc: Also watch those that it has now.}
      - name: bypass-stats
        type: nest
        nested-attributes: row
        multi-attr: true
        doc: Like stats, for the path bypass. Its bytes include those from the cache.
      - name: probes
        type: flag
        doc: Let library-add probe this watch's processes alone. Needs CAP_SYS_ADMIN.
      - {name: job, type: u64, doc: Of a watch with probes. For library-add.}
      - name: io-time
        type: u64
        doc: |
          Wall-clock time in which any transfer was under way, on any path. Of
          the system, a process, a watch, a cgroup's subtree or a file. It never
          falls, and is less than the sum over parts that overlap.
      - name: storage-time
        type: nest
        nested-attributes: row
        multi-attr: true
        doc: Io-time by device. Those beyond the first 16 share the row without one.
  - name: row
    attributes:
      - {name: pad, type: pad}
      - {name: path, type: u32, enum: path}
      - {name: source, type: u32, enum: source}
      - {name: direction, type: u32, enum: direction}
      - {name: event, type: u32, enum: event}
      - {name: gpu, type: u32, doc: Absent when the GPU is unknown.}
      - {name: device, type: u32, doc: As st_dev. Absent when unknown.}
      - name: filesystem
        type: string
        checks: {max-len: 15}
        doc: The filesystem's type.
      - {name: reason, type: u32, enum: reason}
      - name: errno
        type: u32
        doc: |
          Of the errors or, with the reason refused, of the refusal that the
          library made good. 4095 stands for any other error. A file's rows on
          the path call may have a library's code instead, from 5001 up. Its
          event rows have that code, or for nvfs-map an errno, and their bytes
          are the sum of the sizes, or of a batch's entries, that were asked for.
      - {name: ops, type: u64, doc: Successes.}
      - {name: errors, type: u64}
      - {name: bytes, type: u64, doc: Also those moved before a failure.}
      - {name: unaligned, type: u64, doc: Successes not aligned to 4 KiB.}
      - {name: latency-sum, type: u64, doc: Over successes.}
      - {name: latency-max, type: u64}
      - {name: first-time, type: u64, doc: When the first transfer began.}
      - {name: last-time, type: u64, doc: When the last transfer ended.}
      - {name: in-flight, type: u64}
      - {name: oldest-age, type: u64, doc: Of the transfers in flight.}
      - name: size-hist
        type: binary
        sub-type: u64
        doc: Successes by bucket. Zeros at the end are left out.
      - name: latency-hist
        type: binary
        sub-type: u64
        doc: Successes by bucket. Zeros at the end are left out.
      - {name: via, type: u32, enum: via}
      - name: fetched
        type: u64
        doc: In bypass rows of reads. What storage moved for them, read-ahead included.
      - name: files
        type: u64
        doc: In route and bypass rows. Files whose first success in a process is in this row.
      - {name: io-time, type: u64, doc: In storage-time rows.}
  - name: library
    attributes:
      - {name: pad, type: pad}
      - {name: id, type: u32}
      - {name: fd, type: u32, doc: The sender's descriptor of the file.}
      - {name: api, type: u32, enum: api}
      - name: path
        type: string
        checks: {max-len: 4095}
        doc: A label. Unless it is public, only its user and CAP_SYS_PTRACE get it.
      - {name: probe, type: nest, nested-attributes: probe, multi-attr: true}
      - name: uid
        type: u32
        doc: The user on whose behalf it is watched; by default, its owner.
      - {name: attach-time, type: u64}
      - {name: mapped, type: flag, doc: Some process maps it now.}
      - {name: existing, type: flag, doc: It was watched already.}
      - name: held
        type: u32
        doc: Not accepted.
      - {name: exit, type: nest, nested-attributes: exit, multi-attr: true}
      - {name: return-probes, type: flag, doc: Not sent.}
      - name: unwatched
        type: u32
        doc: A bit for each function whose ending is unknown.
      - {name: pid, type: u32, doc: A process that maps the file.}
      - name: job
        type: u64
        doc: From watch-get. Only that watch's processes get the probes, which end with it.
      - {name: public, type: flag, doc: Every user could find the path.}
  - name: probe
    attributes:
      - {name: pad, type: pad}
      - {name: function, type: u32, enum: function}
      - {name: offset, type: u64, doc: Of its first instruction in the file.}
      - {name: ending, type: u32, enum: ending, doc: Required.}
  - name: exit
    attributes:
      - {name: pad, type: pad}
      - {name: function, type: u32, enum: function, doc: Absent if it serves any.}
      - {name: offset, type: u64, doc: Of a return instruction in the file.}
  - name: file
    attributes:
      - {name: pad, type: pad}
      - {name: flags, type: u32, enum: file-flags}
      - {name: path, type: string, doc: From the process's root. Any bytes but NUL.}
      - {name: mount, type: string, doc: Its mount point. Likewise.}
      - {name: options, type: string, doc: "Of ext4 alone, as in /proc/mounts."}
      - {name: device, type: u32, doc: "As st_dev, or a block device's st_rdev."}
      - {name: filesystem, type: string, checks: {max-len: 15}}
      - {name: inode, type: u64}
      - {name: mode, type: u32, doc: As st_mode.}
      - {name: open-flags, type: u32, doc: When it was first used.}
      - {name: size, type: u64, doc: When a transfer on it last began.}
  - name: setup
    attributes:
      - {name: pad, type: pad}
      - {name: flags, type: u32, enum: setup-flags}
      - {name: api, type: u32, enum: api}
      - {name: inner-pid, type: u32, doc: In the process's own PID namespace.}
      - {name: gid, type: u32, doc: In the receiver's user namespace.}
      - {name: directory, type: string, doc: The working directory.}
      - name: environment
        type: string
        doc: |
          The variables that it was started with and that begin with CUFILE_ or
          HIPFILE_. Each is NAME=VALUE and a newline.
  - name: gap
    attributes:
      - {name: pad, type: pad}
      - {name: path, type: u32, enum: path}
      - {name: cause, type: u32, enum: cause}
      - {name: until, type: u64, doc: When the last one ended. Absent while one is open.}
      - name: bytes-max
        type: u64
        doc: Of a late start of the fallback or of bypass, what it may hide. Absent if unknown.

operations:
  list:
    - name: status-get
      doc: The module's identity, bucket edges, sources and loss counters.
      attribute-set: status
      do:
        reply:
          attributes: [load-id, version, clock, time, load-time, size-edges,
                       latency-edges, source, loss, coverage, memory-used,
                       memory-limit, features, bypass-since, cache-since,
                       binding-fault]
    - name: system-get
      doc: All I/O since the module was loaded.
      attribute-set: record
      do:
        request:
          attributes: [want, unowned]
        reply:
          attributes: [load-id, time, start-time, coverage, stats, route, event,
                       gap, bypass, bypass-stats, io-time, storage-time]
    - name: gpu-get
      doc: One GPU or all. ENODEV if there is no such GPU.
      attribute-set: record
      do:
        request:
          attributes: [want, gpu]
        reply: &gpu-reply
          attributes: [load-id, time, start-time, gpu, pci, pci-vendor,
                       pci-device, gpu-flags, uuid, coverage, stats, route,
                       event, more, gap, bypass, bypass-stats]
      dump:
        request:
          attributes: [want]
        reply: *gpu-reply
    - name: task-get
      doc: |
        The process that has a thread pid, or the one thread tid. ESRCH or
        EPERM on failure. A dump gives each visible process that did GPU I/O
        or, with pid, each live thread of that process that did.
      attribute-set: record
      do:
        request:
          attributes: [want, pid, tid]
        reply: &task-reply
          attributes: [load-id, time, pid, tid, start-time, end-time, uid, comm,
                       exit-code, cgroup-id, coverage, stats, route, event, more,
                       gap, bypass, bypass-stats, io-time, storage-time]
      dump:
        request:
          attributes: [want, pid, since]
        reply: *task-reply
    - name: cgroup-get
      doc: |
        Needs CAP_NET_ADMIN or the reader group. An ID in whose subtree no GPU
        I/O is known gives a record without a path or rows. So does one outside
        the sender's cgroup namespace, with the cause forgotten. A dump gives live
        and lately removed cgroups, parents first. With the want cgroup-user,
        anyone may read a subtree in which no user but the sender and root has
        done I/O, unless root alone has; a dump gives those in which the sender has.
      attribute-set: record
      do:
        request:
          attributes: [want, share, cgroup-id]
        reply: &cgroup-reply
          attributes: [load-id, time, start-time, end-time, cgroup-id,
                       cgroup-parent-id, cgroup-path, coverage, stats, route,
                       event, more, gap, bypass, bypass-stats, uid, io-time,
                       storage-time]
      dump:
        request:
          attributes: [want, share]
        reply: *cgroup-reply
    - name: watch-add
      doc: |
        Keep the totals of a process that the sender may see until this socket
        is closed. Its bypass is counted meanwhile, with or without a GPU. A
        socket has one watch; a second gets EBUSY.
      attribute-set: record
      do:
        request:
          attributes: [pid, tree, descendants, probes]
    - name: watch-get
      doc: |
        The totals of this socket's watch. ENOENT if it has none. A dump gives
        the 128 members, past or present, with the longest io-time, in that order.
      attribute-set: record
      do:
        request:
          attributes: [want]
        reply:
          attributes: [load-id, time, pid, start-time, end-time, uid, comm,
                       exit-code, cgroup-id, members, coverage, stats, route,
                       event, gap, bypass, bypass-stats, job, io-time,
                       storage-time]
      dump:
        request:
          attributes: [want]
        reply:
          attributes: [load-id, time, pid, start-time, end-time, uid, comm,
                       exit-code, cgroup-id, stats, route, event, more, bypass,
                       bypass-stats, io-time]
    - name: listen
      doc: |
        Send exit-ntf and cgroup-ntf to this socket until it is closed. Needs
        CAP_NET_ADMIN or the reader group. Repeat it to read the loss count.
      attribute-set: record
      do:
        request:
          attributes: [want]
        reply:
          attributes: [lost]
    - name: exit-ntf
      doc: A process that did GPU I/O has exited, and its I/O has settled.
      attribute-set: record
      event:
        attributes: [load-id, time, lost, pid, start-time, end-time, uid, comm,
                     exit-code, cgroup-id, cgroup-path, coverage, stats, route,
                     event, gap, bypass, bypass-stats, io-time, storage-time]
    - name: cgroup-ntf
      doc: A cgroup was removed. These are its subtree's final totals.
      attribute-set: record
      event:
        attributes: [load-id, time, lost, start-time, end-time, cgroup-id,
                     cgroup-parent-id, cgroup-path, coverage, stats, route,
                     event, gap, bypass, bypass-stats, io-time, storage-time]
    - name: library-add
      doc: |
        Place probes in a file opened for reading. EBUSY while a process that
        maps it is stuck; try again. Needs CAP_SYS_ADMIN.
      attribute-set: library
      do:
        request:
          attributes: [fd, api, path, probe, uid, exit, job, public]
        reply: &library-reply
          attributes: [id, api, path, uid, attach-time, mapped, existing,
                       unwatched, job]
    - name: library-del
      doc: |
        Remove a library's probes. EINPROGRESS if a process that maps it is stuck;
        they count nothing more then, and go when it has moved on. Needs CAP_SYS_ADMIN.
      attribute-set: library
      do:
        request:
          attributes: [id]
    - name: library-get
      doc: |
        The watched libraries, or the one that fd is; ENOENT if it is none. One
        that is watched for all comes before one that is watched for a job.
      attribute-set: library
      do:
        request:
          attributes: [fd]
        reply: *library-reply
      dump:
        reply: *library-reply
    - name: gpu-set
      doc: |
        Tell the module the names that the vendor's driver has for a GPU, so
        that it can find the GPU of a fallback call. They replace earlier ones.
        Needs CAP_SYS_ADMIN.
      attribute-set: record
      do:
        request:
          attributes: [gpu, uuid, node, kfd-id]
    - name: cgroup-set
      doc: Keep library probes out of a subtree, or not. Needs CAP_SYS_ADMIN.
      attribute-set: record
      do:
        request:
          attributes: [fd, opt-out]
    - name: file-get
      doc: |
        The files of the process with a thread pid or, without pid, those of
        this socket's watch; worst first. Rows count transfers by path, and on
        the path call the errors that only a library saw. The identity is that of
        the process that fared worst, and the setup comes if it used a library.
      attribute-set: record
      dump:
        request:
          attributes: [want, pid]
        reply: &file-reply
          attributes: [load-id, time, pid, start-time, uid, comm, cgroup-id,
                       file, setup, stats, route, event, more, bypass, io-time]
    - name: file-ntf
      doc: A file of the process whose exit-ntf follows.
      attribute-set: record
      event: *file-reply
    - name: start-ntf
      doc: A process that the listener may see was first seen to use a library.
      attribute-set: record
      event:
        attributes: [load-id, time, pid, start-time, uid, comm, cgroup-id,
                     setup]
    - name: library-skip
      doc: |
        Say that a file which a process maps is a library and will not be
        watched. That is a gap until it is, or the program ends. ESRCH if there
        is no such process. Needs CAP_SYS_ADMIN.
      attribute-set: library
      do:
        request:
          attributes: [fd, pid]
    - name: cache-add
      doc: Succeeds if the path cache is counted, which it is whenever bypass is.
      attribute-set: record
      do:
        request:
          attributes: []
