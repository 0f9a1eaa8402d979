# SPDX-License-Identifier: GPL-2.0
include ../workload/rules.mk

all: loader

loader: loader.c ../workload/gpufile.h
	$(CC) $(CFLAGS) -std=gnu17 -o $@ $<

install: all
	install -D -t $(DESTDIR)/usr/local/bin loader
