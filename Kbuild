# SPDX-License-Identifier: GPL-2.0

obj-m := gpuio_acct.o

# Each layer uses only those after it.
gpuio_acct-y := $(addprefix kmod/, lifecycle.o main.o reaper.o)
gpuio_acct-y += $(addprefix kmod/netlink/, control.o dump.o encode.o family.o get.o \
	libraries.o message.o status.o subscriber.o)
gpuio_acct-y += $(addprefix kmod/query/, access.o cgroup_totals.o file_totals.o \
	members.o system_totals.o task_totals.o watch.o)
gpuio_acct-y += $(addprefix kmod/sources/, ais.o binding.o debugger.o file.o file_async.o \
	file_faults.o file_op.o library.o mappings.o nvfs.o p2pdma.o programs.o returns.o switch.o \
	uprobes.o)
gpuio_acct-y += $(addprefix kmod/library/, batch.o buffer.o call.o caller.o control.o \
	handle.o issuer.o order.o program.o request.o stream.o transfer.o)
gpuio_acct-y += $(addprefix kmod/acct/, account.o births.o busy.o cgroup.o files.o fold.o \
	gap.o io_time.o ledger.o lock.o op.o open_file.o pending.o pmu.o registration.o role.o \
	setup.o task.o task_info.o timeline.o walk.o)
gpuio_acct-y += $(addprefix kmod/base/, core.o coverage.o gpu.o inode_pin.o \
	kprobes.o memory.o mig.o source_state.o storage.o tracepoint.o)
gpuio_acct-$(CONFIG_X86) += kmod/base/x86_frame.o
gpuio_acct-$(GPUIO_KUNIT) += kmod/tests/kunit.o

version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/kmod -I$(src)/uapi -I$(obj)/kmod/base -DGPUIO_VERSION='"$(version)"'

# compat.h reads what compile tests found out about this kernel.
quiet_cmd_conftest = CONFTEST $@
      cmd_conftest = sh $(src)/kmod/base/conftest $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(KBUILD_CFLAGS_MODULE) \
	$(call cc-option,-ftrack-macro-expansion=0) $(call cc-option,-ferror-limit=0) >$@

$(obj)/kmod/base/conftest.h: $(src)/kmod/base/conftest.in $(src)/kmod/base/conftest FORCE
	$(call if_changed,conftest)

$(addprefix $(obj)/, $(gpuio_acct-y)): $(obj)/kmod/base/conftest.h
targets += kmod/base/conftest.h
