# SPDX-License-Identifier: MIT

include report/build.mk

binding := $(O)/libgpuio_python.so

all: $(binding)
install: install-binding

$(call objects,python) $(report): flags += -fPIC -fno-semantic-interposition

$(call objects,python) $(binding): packages := json-c
$(binding): $(call objects,python) $(report) python/binding.map
	$(link) -shared -Wl,--version-script=python/binding.map,-z,defs

.PHONY: install-binding
install-binding: $(binding)
	install -Dm755 -t $(DESTDIR)$(LIBDIR) $<
