# SPDX-License-Identifier: GPL-2.0
# Targets that run in the test machine, which installs what it needs. Documentation/testing.md

MACHINE = selftests/machine/run
STRESS_SCALE ?= 100

.PHONY: demo test lint test-fuzz bench stress

# DKMS compiles in the guest, under emulation.
demo:
	$(MACHINE) --without module --timeout 1800 -- selftests/demo

test:
	selftests/run-all

lint:
	$(MACHINE) --kernel debug --chroot -- selftests/lint

test-fuzz:
	selftests/fuzz/run

bench:
	$(MACHINE) --icount --timeout 3600 -- python3 selftests/bench/bench.py $(BENCH)

stress:
	$(MACHINE) --kernel debug --cpus 4 --timeout 14400 -- \
		env GPUIO_STRESS_SCALE=$(STRESS_SCALE) pytest -v selftests/test_stress*.py
