# SPDX-License-Identifier: GPL-2.0
include rules.mk

PROGRAMS := file-workload library-workload nvfs-workload
WRAPPERS := libwrapper-O0.so libwrapper-O2.so

all: $(PROGRAMS) $(WRAPPERS)

# Before C23, a pointer to a function with "()" takes any arguments.
$(PROGRAMS): %: %.c script.c memory.c files.c ring.c $(wildcard *.h)
	$(CC) $(CFLAGS) -std=gnu17 -o $@ $(filter %.c,$^)

libwrapper-%.so: wrapper.c
	$(LINK_LIBRARY) -$* $<

install: all
	install -Dm644 -t $(DOUBLES_DIR) $(WRAPPERS)
	install -D -t $(DESTDIR)/usr/local/bin $(PROGRAMS)
