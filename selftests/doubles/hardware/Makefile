# SPDX-License-Identifier: GPL-2.0
.PHONY: install
install:
	$(MAKE) -C $(KDIR) M=$(CURDIR) W=1
	install -D -m 644 -t $(DESTDIR)/usr/lib/modules/$(KVER)/extra *.ko
