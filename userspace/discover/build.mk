# SPDX-License-Identifier: GPL-2.0
# The objects of this directory are part of gpuio-getstats.

MODPROBEDIR ?= $(PREFIX)/lib/modprobe.d
UNITDIR ?= $(PREFIX)/lib/systemd/system

.PHONY: install-attach
install: install-attach

# $(call configure,FILE,DIRECTORY)
configure = sed 's|@BINDIR@|$(BINDIR)|' discover/$(1).in | \
	install -Dm644 /dev/stdin $(DESTDIR)$(2)/$(1)

install-attach:
	$(call configure,gpuio_acct-attach.conf,$(MODPROBEDIR))
	$(call configure,gpuio-follow.service,$(UNITDIR))
