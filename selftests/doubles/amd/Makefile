# SPDX-License-Identifier: GPL-2.0
include ../workload/rules.mk

MODULES := $(patsubst %,amdgpu-%.ko,current early mainline)

all: $(MODULES) libhipfile.so.0

# Each variant is a module named amdgpu, so each needs a directory of its own.
amdgpu-%.ko: Kbuild kfd.c memory.c topology.c ais.c amdgpu.h abi.h $(KDIR)/Module.symvers
	mkdir -p $*
	cp -p $(filter-out $(KDIR)/%,$^) $*
	$(MAKE) -C $(KDIR) M=$(CURDIR)/$* VARIANT=$* modules
	cp $*/amdgpu.ko $@

libhipfile.so.0: hipfile.c abi.h $(GPUFILE_DOUBLE)
	$(LINK_LIBRARY) -fvisibility=hidden -DVENDOR=hipFile $(filter %.c,$^)

install: all
	install -Dm644 -t $(DOUBLES_DIR) $(MODULES) libhipfile.so.0
