# SPDX-License-Identifier: GPL-2.0
# Tarball and packages, in $(O)/packages, and their tests. Documentation/install.md

version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
dist := gpuio-acct-$(version)
results := $(abspath $(O))/packages
tarball := $(results)/$(dist).tar.gz
# A tree that came from a tarball has no git, but a list of its files.
list_files = $(if $(wildcard MANIFEST),cat MANIFEST,git ls-files)

.PHONY: dist deb rpm install-dkms-source

dist:
	mkdir -p $(results)
	$(list_files) > $(results)/MANIFEST
	tar -czf $(tarball) --owner=0 --group=0 --mode=go=rX --transform='s,^,$(dist)/,S' \
		-T $(results)/MANIFEST -C $(results) MANIFEST
	rm $(results)/MANIFEST

# Each builds a fresh copy, which must not inherit this make's variables.
deb: dist
	rm -rf $(results)/$(dist)
	tar -C $(results) -xf $(tarball)
	cd $(results)/$(dist) && env -u MAKEFLAGS -u O dpkg-buildpackage --build=binary --no-sign
	rm -rf $(results)/$(dist)

rpm: dist
	env -u MAKEFLAGS -u O rpmbuild -tb $(RPMFLAGS) --define '_topdir $(results)/rpmbuild' \
		--define '_rpmdir $(results)' $(tarball)
	rm -rf $(results)/rpmbuild

# What DKMS needs, for both kinds of package.
install-dkms-source:
	find dkms.conf Kbuild kmod uapi/*.h -path kmod/tests -prune -o -type f -print | \
		xargs -I{} install -Dm644 {} $(DESTDIR)/usr/src/gpuio_acct-$(version)/{}
	find kmod -type f -executable | \
		xargs -I{} chmod 755 $(DESTDIR)/usr/src/gpuio_acct-$(version)/{}

.PHONY: test-monitoring test-packages test-python test-install test-rpm test-secure-boot matrix

PYTEST_ALONE = pytest --noconftest -o pythonpath=/src/selftests/lib
PACKAGING = $(MACHINE) --without module --without userspace --packages selftests/packaging/packages

test-monitoring:
	selftests/monitoring/run $(PYTEST_ALONE) selftests/monitoring

test-packages:
	$(PACKAGING) --without vendors --chroot -- \
		$(PYTEST_ALONE) selftests/packaging/test_packages.py

test-python:
	$(MACHINE) --without module --without vendors \
		--packages selftests/python/packages --chroot -- \
		pytest --noconftest -o 'pythonpath=lib packaging' selftests/python

# $(call life,KIND,TESTS). Naming installed.py has pytest explain its assertions too.
life = $(PACKAGING) --systemd --timeout 7200 \
	--prepare 'PYTHONPATH=selftests/lib python3 selftests/packaging/builds.py $(1)' -- \
	pytest -xv --durations=0 $(addprefix selftests/packaging/,installed.py $(2))

test-install:
	$(call life,deb,test_install.py)

test-rpm:
	$(call life,rpm,test_rpm.py)

test-secure-boot:
	selftests/packaging/secure-boot

matrix:
	selftests/packaging/matrix
