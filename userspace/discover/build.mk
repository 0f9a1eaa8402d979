# SPDX-License-Identifier: GPL-2.0
# The objects of this directory are part of gpuio-getstats.

MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

# It loads Capstone itself. The packages name that dependency by hand.
$(O)/discover/decode.o: packages += capstone

.PHONY: install-attach
install: install-attach

# $(call configure,FILE,DIRECTORY)
configure = sed 's|@BINDIR@|$(BINDIR)|' discover/$(1).in | \
	install -Dm644 /dev/stdin $(DESTDIR)$(2)/$(1)

# Left in place, the file of earlier versions would have modprobe place probes.
install-attach:
	rm -f $(DESTDIR)$(MODPROBEDIR)/gpuio_acct-attach.conf
	$(call configure,gpuio_acct-names.conf,$(MODPROBEDIR))
	$(call configure,70-gpuio-names.rules,$(UDEVDIR))
	$(call configure,gpuio-follow.service,$(UNITDIR))
	$(call configure,gpuio-names.service,$(UNITDIR))
