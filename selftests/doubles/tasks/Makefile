# SPDX-License-Identifier: GPL-2.0
include ../workload/rules.mk

PROGRAMS := task-workload netlink-noise

all: $(PROGRAMS)

task-workload: task-workload.c $(addprefix ../workload/,script.c script.h memory.c memory.h gpufile.h)
	$(CC) $(CFLAGS) -std=gnu17 -o $@ $(filter %.c,$^)

netlink-noise: netlink-noise.c
	$(CC) $(CFLAGS) -o $@ $<

install: all
	install -D -t $(DESTDIR)/usr/local/bin $(PROGRAMS)
