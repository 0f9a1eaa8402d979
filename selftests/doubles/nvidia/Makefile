# SPDX-License-Identifier: GPL-2.0
include ../workload/rules.mk

MODULES := nvidia.ko nvidia-uvm.ko nvfs-disk.ko
LIBRARIES := libcufile.so.0 libhipfile-nvidia.so libdali.so libgpu-kernels.so libnvidia-ml.so.1
NVFS_SOURCE := $(lastword $(wildcard /usr/src/nvidia-fs-*))
NVFS_CONFIG := /cache/$(notdir $(NVFS_SOURCE))-$(KVER).h

all: $(MODULES) nvfs/nvidia-fs.ko libcuda.so.1 $(LIBRARIES) cufile-read

$(MODULES) &: Kbuild $(wildcard nv*.[ch] uvm*.[ch]) abi.h disk-compat.h $(KDIR)/Module.symvers
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules
	touch $(MODULES)

# The script takes a minute, so its result is kept for every checkout.
$(NVFS_CONFIG):
	dir=$$(mktemp -d /cache/configure.XXXXXX) && cd $$dir && \
	env -u MAKEFLAGS -u MAKELEVEL $(NVFS_SOURCE)/configure $(KVER) > /dev/null && \
	mv config-host.h $@ && rm -r $$dir

# NVIDIA's own "make" but for nv-p2p.h and the symbols, which are the double's.
# Without ftrace, a kprobe stays a breakpoint in a function that has a jump table.
nvfs/nvidia-fs.ko: $(NVFS_CONFIG) nv-p2p.h nvfs-compat.h Makefile $(KDIR)/Module.symvers | nvidia.ko
	rm -rf nvfs
	cp -r $(NVFS_SOURCE) nvfs
	cp $(NVFS_CONFIG) nvfs/config-host.h
	cp nv-p2p.h nvfs-compat.h nvfs
	$(MAKE) -C $(KDIR) M=$(CURDIR)/nvfs modules NVIDIA_SRC_DIR=$(CURDIR)/nvfs \
		KBUILD_EXTRA_SYMBOLS=$(CURDIR)/Module.symvers \
		CONFIG_NVFS_BATCH_SUPPORT=y CONFIG_NVFS_STATS=y CONFIG_FAULT_INJECTION= \
		KCFLAGS=-fno-jump-tables \
		KCPPFLAGS="-w -include $(CURDIR)/nvfs/nvfs-compat.h -DCONFIG_NVFS_STATS=y \
			-DNVFS_BATCH_SUPPORT=y -DNVFS_ENABLE_KERN_RDMA_SUPPORT \
			-DGDS_VERSION=$$(cat nvfs/GDS_VERSION)"

libcuda.so.1: libcuda.c libcuda-streams.c abi.h cuda.h
	$(LINK_LIBRARY) $(filter %.c,$^)

libcufile.so.0: cufile-p2pdma.c cuda.h $(GPUFILE_DOUBLE) libcuda.so.1
	$(LINK_LIBRARY) -fvisibility=hidden -DVENDOR=cuFile $(filter-out %.h,$^)

libhipfile-nvidia.so: hipfile-on-cufile.c cuda.h libcufile.so.0
	$(LINK_LIBRARY) -Wl,-rpath,'$$ORIGIN' $(filter-out %.h,$^)

libnvidia-ml.so.1: nvml.c cuda.h
	$(LINK_LIBRARY) $<

libdali.so: dali.c cuda.h
	$(LINK_LIBRARY) $<

libgpu-kernels.so: cufile-kernels.c cuda.h libcuda.so.1
	$(LINK_LIBRARY) $(filter-out %.h,$^)

cufile-read: cufile-read.c cuda.h libcuda.so.1 ../workload/gpufile.h
	$(CC) $(CFLAGS) -o $@ $< libcuda.so.1 -l:libcufile.so.0

install: all
	install -Dm644 -t $(DESTDIR)/usr/lib/modules/$(KVER)/extra $(MODULES) nvfs/nvidia-fs.ko
	install -Dm644 -t $(DESTDIR)/usr/local/lib libcuda.so.1
	install -Dm644 -t $(DOUBLES_DIR) $(LIBRARIES)
	install -Dm644 -t $(DESTDIR)/etc cufile.json
	install -Dm644 -t $(DESTDIR)/etc/modprobe.d nvidia.conf
	install -D -t $(DESTDIR)/usr/local/bin cufile-read describe-to-udev
