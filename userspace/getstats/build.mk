# SPDX-License-Identifier: GPL-2.0

getstats := $(foreach layer,getstats collect jobs check discover render report common, \
		      $(call objects,$(layer)))

all: $(O)/gpuio-getstats
install: install-getstats

$(getstats) $(O)/gpuio-getstats: private packages += json-c libelf ncursesw smartcols
$(O)/gpuio-getstats: $(getstats) $(libgpuio)
	$(link)

.PHONY: install-getstats
install-getstats: $(O)/gpuio-getstats
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<
	install -Dm644 -t $(DESTDIR)$(MANDIR)/man1 getstats/gpuio-getstats.1
	install -Dm644 getstats/completion.bash \
		$(DESTDIR)$(DATADIR)/bash-completion/completions/gpuio-getstats
