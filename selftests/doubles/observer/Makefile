# SPDX-License-Identifier: GPL-2.0
include ../workload/rules.mk

KMOD := ../../../kmod
PROGRAMS := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),observe)

all: $(PROGRAMS)

observe: observe.c $(wildcard $(KMOD)/base/x86_frame.[ch])
	$(CC) $(CFLAGS) -Wno-missing-field-initializers -D_GNU_SOURCE -I$(KMOD) -o $@ $<

install: all
	$(if $(PROGRAMS),install -D -t $(DESTDIR)/usr/local/bin $(PROGRAMS))
