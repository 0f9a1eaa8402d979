# SPDX-License-Identifier: GPL-2.0
include ../doubles/workload/rules.mk

# Linked statically, a process is as cheap to fork as can be, which is hardest on the module.
bench-io: bench-io.c ../doubles/workload/script.c samples.c samples.h
	$(CC) $(CFLAGS) -static -o $@ $(filter %.c,$^)

bench-dump bench-query: %: %.c samples.c samples.h /usr/include/gpuio.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -lgpuio

install: bench-io bench-dump bench-query
	$(MAKE) -C $(KDIR) M=$(CURDIR) W=1 CONFIG_DEBUG_INFO_BTF_MODULES=
	install -D -t $(DESTDIR)/usr/local/bin $^
	install -D -m 644 -t $(DOUBLES_DIR) empty_probes.ko
