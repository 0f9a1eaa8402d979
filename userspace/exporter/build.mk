# SPDX-License-Identifier: GPL-2.0

UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

all: $(O)/gpuio-exporter
install: install-exporter

exporter := $(call objects,exporter)

$(exporter) $(O)/gpuio-exporter: private packages += json-c libelf libmicrohttpd
# libmicrohttpd's callbacks take more than they need.
$(O)/exporter/http.o: flags += -Wno-unused-parameter

# The linker takes from it only what a report on the system needs.
$(O)/collect.a: $(foreach layer,collect jobs check discover report common,$(call objects,$(layer)))
	rm -f $@
	$(AR) rcsT $@ $^

$(O)/gpuio-exporter: private LDFLAGS += -Wl,--as-needed
$(O)/gpuio-exporter: $(exporter) $(libgpuio) $(O)/collect.a
	$(link)

.PHONY: install-exporter
install-exporter: $(O)/gpuio-exporter
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<
	install -Dm644 -t $(DESTDIR)$(MANDIR)/man1 exporter/gpuio-exporter.1
	sed 's,@BINDIR@,$(BINDIR),' ../monitoring/systemd/gpuio-exporter.service.in | \
		install -Dm644 /dev/stdin $(DESTDIR)$(UNITDIR)/gpuio-exporter.service
	install -Dm644 ../monitoring/systemd/gpuio.sysusers $(DESTDIR)$(SYSUSERSDIR)/gpuio.conf
	install -Dm644 -t $(DESTDIR)$(UDEVDIR) ../monitoring/udev/70-gpuio-reader.rules
	install -Dm644 -t $(DESTDIR)$(DATADIR)/gpuio ../monitoring/prometheus/gpuio.rules.yml \
		../monitoring/grafana/gpuio.json
