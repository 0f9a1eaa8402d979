# SPDX-License-Identifier: GPL-2.0
include ../doubles/workload/rules.mk

# Linked statically, a process is as cheap to fork as can be, which is hardest on the module.
bench-io: bench-io.c ../doubles/workload/script.c samples.c samples.h
	$(CC) $(CFLAGS) -static -o $@ $(filter %.c,$^)

bench-files: bench-files.c ../doubles/workload/script.c samples.c samples.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^)

bench-dump bench-query: %: %.c samples.c samples.h /usr/include/gpuio.h
	$(CC) $(CFLAGS) -o $@ $(filter %.c,$^) -lgpuio

install: bench-io bench-files bench-dump bench-query
	install -D -t $(DESTDIR)/usr/local/bin $^
