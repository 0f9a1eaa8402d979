# SPDX-License-Identifier: GPL-2.0
# Libraries whose functions end in all sorts of ways, and a program that leaves calls in all sorts.
include ../workload/rules.mk

TOOLS := ../../../userspace
SCANNER := $(addprefix $(TOOLS)/discover/,scan.c image.c decode.c exits.c dispatch.c \
	arm64.c)
SHAPES := plain tail cold handler switch dispatch table exported elsewhere data liar
LIBRARIES := $(SHAPES:%=libhipfile-%.so)

all: $(LIBRARIES) unwinding-workload scan-file

libhipfile-%.so: shapes.cc
	$(CXX) $(CFLAGS) -s -shared -fPIC -fvisibility=hidden -Wl,--as-needed -DSHAPE_$* -o $@ $<

%.o: ../workload/%.c ../workload/script.h ../workload/memory.h
	$(CC) $(CFLAGS) -std=gnu17 -c -o $@ $<

# It exports its pread(), which the libraries then call.
unwinding-workload: unwinding-workload.cc script.o memory.o
	$(CXX) $(CFLAGS) -rdynamic -o $@ $^

scan-file: scan-file.c $(SCANNER) $(TOOLS)/lib/names.c $(wildcard $(TOOLS)/[dl]*/*.h)
	$(CC) $(CFLAGS) -Wno-missing-field-initializers -D_GNU_SOURCE -I$(TOOLS) -I$(TOOLS)/lib \
		-I$(TOOLS)/../uapi -o $@ $(filter %.c,$^) -lelf

install: all
	install -D -t $(DOUBLES_DIR)/returns $(LIBRARIES)
	install -D -t $(DESTDIR)/usr/local/bin unwinding-workload scan-file
