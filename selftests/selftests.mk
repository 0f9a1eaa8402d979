# SPDX-License-Identifier: GPL-2.0
# Targets that run in the test machine, which installs what it needs. Documentation/testing.md

MACHINE = selftests/machine/run
STRESS_SCALE ?= 100
ARM64_TESTS ?= selftests/kmod selftests/vendors

.PHONY: demo test test-whole test-slow test-races test-host test-sockets test-scaling test-fuzz
.PHONY: test-iommu test-oldest test-clients test-gpu
.PHONY: test-arm64 test-released test-cluster test-kubernetes lint bench bench-iops stress

# DKMS runs in the guest's root before the boot: emulated, it takes many minutes.
demo:
	$(MACHINE) --without module --without amd --without tasks \
		--prepare 'dkms install . -k $$KVER' -- selftests/demo

test:
	selftests/run-all

test-whole:
	$(MACHINE) --timeout 14400 -- pytest selftests
	$(MACHINE) --kernel debug --timeout 14400 -- pytest selftests

test-slow:
	selftests/run-all --slow one-cpu debug newest 6.1 test-iommu

# The last command fails if KCSAN never watched anything.
test-races:
	$(MACHINE) --kernel kcsan --timeout 7200 -- sh -ec \
		"pytest $(addprefix selftests/,kmod vendors stress) -m 'not stock'; \
		grep '^setup_watchpoints: [1-9]' /sys/kernel/debug/kcsan"

test-arm64:
	$(MACHINE) --kernel debug --packages selftests/machine/arm64/host.packages --chroot -- \
		pytest --noconftest selftests/host/test_arm64_libcufile.py
	$(MACHINE) --kernel arm64 --timeout 14400 -- pytest $(ARM64_TESTS)
	$(MACHINE) --kernel arm64-64k --timeout 14400 -- pytest $(ARM64_TESTS)

test-released:
	selftests/released/run

test-cluster:
	$(MACHINE) --systemd --packages selftests/cluster/packages --timeout 3600 -- \
		pytest -v --durations=0 $(addprefix selftests/cluster/,test_slurm.py test_runtimes.py)

test-clients:
	$(MACHINE) --cpus 1 --environment selftests/clients/environment --timeout 7200 -- \
		pytest -v --durations=0 selftests/clients/test_frameworks.py

# On this machine's own GPU, and without the module.
test-gpu:
	rm -rf $(O)/gpu && mkdir -p $(O)/gpu && cp -r --parents kmod/base selftests/doubles $(O)/gpu
	$(MAKE) -sC $(O)/gpu/selftests/doubles/observer install DESTDIR=$(abspath $(O))/gpu
	$(MAKE) -sC $(O)/gpu/selftests/doubles/workload install DESTDIR=$(abspath $(O))/gpu
	PATH=$(abspath $(O))/gpu/usr/local/bin:$$PATH python3 -m pytest --noconftest selftests/gpu

test-kubernetes:
	selftests/cluster/kubernetes

test-host:
	$(MACHINE) --kernel debug --chroot -- \
		pytest --noconftest selftests/host --ignore selftests/host/test_arm64_libcufile.py

test-sockets:
	$(MACHINE) --two-sockets -- pytest selftests/tools/test_getstats_reports.py -m two_sockets

test-iommu:
	$(MACHINE) --iommu --cpus 1 -- pytest selftests/tools/test_failure_causes.py -m iommu

test-oldest:
	$(MACHINE) --packages selftests/oldest/packages --without module --chroot -- \
		selftests/oldest/run

lint:
	$(MACHINE) --kernel debug --chroot -- selftests/lint

test-fuzz:
	selftests/fuzz/run

bench:
	$(MACHINE) --icount --timeout 7200 --prepare 'make -sC /build/tree/selftests/bench install' \
		-- env PYTHONPATH=selftests/lib python3 selftests/bench/bench.py $(BENCH)
	$(if $(BENCH),,$(MAKE) --no-print-directory bench-iops bench-page)

.PHONY: bench-page
bench-page:
	$(MACHINE) --without module --without vendors --chroot -- \
		env PYTHONPATH=selftests/lib python3 selftests/bench/page.py

test-scaling:
	$(MAKE) --no-print-directory bench BENCH="hooks crowds"

bench-iops:
	$(MACHINE) --without vendors -- selftests/bench/iops /dev/drive/near \
		--iomem=mmapshared:/sys/bus/pci/devices/0000:03:00.0/p2pmem/allocate

stress:
	$(MACHINE) --kernel debug --cpus 4 --timeout 14400 -- \
		env GPUIO_STRESS_SCALE=$(STRESS_SCALE) pytest -vs --durations=0 selftests/stress
