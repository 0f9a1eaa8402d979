# SPDX-License-Identifier: GPL-2.0
include rules.mk

PROGRAMS := library-workload nvfs-workload

all: $(PROGRAMS)

# Before C23, a pointer to a function with "()" takes any arguments.
$(PROGRAMS): %: %.c script.c memory.c script.h memory.h gpufile.h
	$(CC) $(CFLAGS) -std=gnu17 -o $@ $(filter %.c,$^)

install: all
	install -D -t $(DESTDIR)/usr/local/bin $(PROGRAMS)
