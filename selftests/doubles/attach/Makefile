# SPDX-License-Identifier: GPL-2.0
# Files for the tests of probes and of --self-check.
include ../workload/rules.mk

HIPFILE := linked.h ../amd/hipfile.c ../amd/abi.h $(GPUFILE_DOUBLE)
FILES := libtiny.so static-reader static-reader-stripped libhipfile.so.0 caller

all: $(FILES)

# One probe, so that many copies are quick to attach.
libtiny.so:
	echo 'long hipFileRead(void) { return 0; }' | $(LINK_LIBRARY) -xc -

static-reader: static-reader.c $(HIPFILE)
	$(CC) $(CFLAGS) -static -DVENDOR=hipFile -o $@ $(filter %.c,$^)

caller: caller.c ../workload/gpufile.h
	$(CC) $(CFLAGS) -std=gnu17 -o $@ $<

static-reader-stripped: static-reader
	$(CROSS_COMPILE)strip -o $@ $<

libhipfile.so.0: statistics.c $(HIPFILE)
	$(LINK_LIBRARY) -fvisibility=hidden -DVENDOR=inner $(filter %.c,$^)

install: all
	install -D -t $(DOUBLES_DIR)/attach $(FILES)
