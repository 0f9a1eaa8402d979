# SPDX-License-Identifier: GPL-2.0
# make [O=DIR]; make install [PREFIX=DIR] [LIBDIR=DIR] [DESTDIR=DIR]
#
# Each directory has a build.mk. It gives "all" and "install" prerequisites,
# and adds the pkg-config names that its targets need to their "packages".

O ?= ../build/userspace
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

CFLAGS ?= -O2 -g
WERROR ?= -Werror
PKG_CONFIG ?= pkg-config

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' ../dkms.conf)

packages := libnl-genl-3.0
flags = -std=gnu11 -D_GNU_SOURCE -DGPUIO_VERSION='"$(VERSION)"' -I. -Ilib -I../uapi \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat-security \
	-Wno-missing-field-initializers $(WERROR) \
	$(shell $(PKG_CONFIG) --cflags $(packages))
libraries = $(shell $(PKG_CONFIG) --libs $(packages))

# $(call objects,DIR): an object for each C file in DIR
objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)/*.c))
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(libraries) $(LDLIBS)

# The tools hold their own copy of the library, so that they run from anywhere.
libgpuio := $(call objects,lib)

.PHONY: all install clean
.DELETE_ON_ERROR:

all:

install: all

clean:
	rm -rf $(O)

$(O)/%.o: %.c $(wildcard ../dkms.conf)
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

include $(wildcard */build.mk)
-include $(wildcard $(O)/*/*.d)
