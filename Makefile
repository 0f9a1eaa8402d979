# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build
TOOLS = $(MAKE) -C userspace O=$(abspath $(O))/userspace

.PHONY: all module tools install clean
all: module tools

module:
	@test -d $(KDIR) || { echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

tools:
	$(TOOLS)

# The tools alone. `dkms install .` installs the module.
install:
	$(TOOLS) install

clean:
	test ! -d $(KDIR) || $(MAKE) -C $(KDIR) M=$(CURDIR) clean
	rm -rf $(O)/userspace

include selftests/selftests.mk
-include packaging/packaging.mk
