# SPDX-License-Identifier: GPL-2.0

obj-m := gpuio_acct.o

gpuio_acct-y := $(addprefix kmod/, main.o account.o cgroup.o client.o coverage.o driver.o gpu.o \
	identity.o ledger.o memory.o object.o op.o pending.o pmu.o reaper.o source.o storage.o \
	task.o totals.o tracepoint.o watch.o \
	library/batch.o library/binding.o library/buffer.o library/call.o library/pool.o \
	library/request.o \
	netlink/control.o netlink/dump.o netlink/family.o netlink/query.o netlink/record.o \
	netlink/status.o \
	sources/ais.o sources/library.o sources/nvfs.o sources/p2pdma.o)
gpuio_acct-$(GPUIO_KUNIT) += kmod/tests/kunit.o

version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(obj)/kmod -DGPUIO_VERSION='"$(version)"'

# compat.h reads what compile tests found out about this kernel.
quiet_cmd_conftest = CONFTEST $@
      cmd_conftest = sh $(src)/kmod/conftest $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) $(KBUILD_CFLAGS_MODULE) \
	$(call cc-option,-ftrack-macro-expansion=0) $(call cc-option,-ferror-limit=0) >$@

$(obj)/kmod/conftest.h: $(src)/kmod/conftest.in $(src)/kmod/conftest FORCE
	$(call if_changed,conftest)

$(addprefix $(obj)/, $(gpuio_acct-y)): $(obj)/kmod/conftest.h
targets += kmod/conftest.h
