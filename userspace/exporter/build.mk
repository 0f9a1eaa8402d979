# SPDX-License-Identifier: GPL-2.0

UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

all: $(O)/gpuio-exporter
install: install-exporter

$(O)/gpuio-exporter: packages += libmicrohttpd json-c
# libmicrohttpd's callbacks take more than they need.
$(O)/exporter/http.o: flags += -Wno-unused-parameter

$(O)/gpuio-exporter: $(call objects,exporter) $(libgpuio) \
		$(addprefix $(O)/,common/format.o common/sysfs.o common/tool.o common/typed.o \
				  discover/containers.o discover/identity.o)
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
