# SPDX-License-Identifier: MIT

soname := libgpuio.so.0

# For every program, since each holds the library.
packages += mount

all: $(O)/$(soname)
install: install-lib

$(libgpuio): flags += -fPIC -fno-semantic-interposition

$(O)/$(soname): $(libgpuio) lib/libgpuio.map
	$(link) -shared -Wl,-soname,$(soname),--version-script=lib/libgpuio.map,-z,defs

.PHONY: install-lib
install-lib: $(O)/$(soname)
	install -Dm644 -t $(DESTDIR)$(INCLUDEDIR) $(wildcard lib/gpuio*.h) ../uapi/gpuio_acct.h
	install -Dm755 -t $(DESTDIR)$(LIBDIR) $<
	ln -sf $(soname) $(DESTDIR)$(LIBDIR)/libgpuio.so
	sed -e 's,@LIBDIR@,$(LIBDIR),; s,@INCLUDEDIR@,$(INCLUDEDIR),; s,@VERSION@,$(VERSION),' \
		lib/gpuio.pc.in | install -Dm644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/gpuio.pc
