# SPDX-License-Identifier: GPL-2.0
%global module gpuio_acct
# Empty while the build's dependencies are not installed yet.
%global capstone_major %(pkg-config --silence-errors --modversion capstone | cut -d. -f1)
# For an rpm without Fedora's Python macros.
%{!?python3_sitearch:%global python3_sitearch %{_prefix}/lib/python3/dist-packages}

Name:           gpuio-acct
Version:        0.3.0
Release:        1%{?dist}
Summary:        Accounting of GPU storage I/O
License:        GPL-2.0-only AND MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make python3-devel
BuildRequires:  pkgconfig(capstone) pkgconfig(json-c) pkgconfig(libelf) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(mount) pkgconfig(smartcols)
BuildRequires:  pkgconfig(libnl-genl-3.0) pkgconfig(ncursesw)

%description
Counts the bytes that move between storage and GPUs, on the peer-to-peer
fastpath and on the fallback through host memory.

%package dkms
Summary:        Kernel module that accounts GPU storage I/O
BuildArch:      noarch
Requires:       dkms gcc make
Requires(posttrans): dkms
Requires(preun): dkms
Recommends:     gpuio-tools openssl

%description dkms
The source of the gpuio_acct kernel module, which DKMS builds for each kernel.

%package -n gpuio-tools
Summary:        Reports on GPU storage I/O
# gpuio-getstats loads it only when it needs it, so rpmbuild does not see that.
Requires:       libcapstone.so.%{capstone_major}()(64bit)

%description -n gpuio-tools
gpuio-getstats shows which way the bytes of a process, container or GPU went.

%package -n gpuio-exporter
Summary:        Prometheus exporter of GPU storage I/O
Requires(post): systemd
Recommends:     gpuio-tools

%description -n gpuio-exporter
Serves the counters of gpuio_acct to Prometheus, with alerts and a dashboard.

%package -n libgpuio
Summary:        Library that reads GPU storage I/O counters
License:        MIT

%description -n libgpuio
Reads the counters of the gpuio_acct kernel module.

%package -n libgpuio-devel
Summary:        Headers of libgpuio
License:        MIT
Requires:       libgpuio%{?_isa} = %{version}-%{release}

%description -n libgpuio-devel
Headers and the pkg-config file of libgpuio.

%package -n python3-gpuio
Summary:        Python package that measures and plots GPU storage I/O
License:        MIT
Requires:       python3-matplotlib
Recommends:     gpuio-tools >= %{version}

%description -n python3-gpuio
Measures a block of Python code, and turns saved runs into HTML pages and traces.

%prep
%setup -q

%build
%set_build_flags
%make_build tools WERROR=

%install
%make_install install-dkms-source PREFIX=%{_prefix} LIBDIR=%{_libdir}
# Copied, since RHEL 9's setuptools is too old for pyproject.toml.
install -Dm644 -t %{buildroot}%{python3_sitearch}/gpuio python/gpuio/*.*
mv %{buildroot}%{_libdir}/libgpuio_python.so %{buildroot}%{python3_sitearch}/gpuio
python3 -m compileall -q -s %{buildroot} -p / %{buildroot}%{python3_sitearch}

%preun dkms
# An upgrade leaves the old module running, since a reload would zero its counters.
if [ $1 -eq 0 ] && [ -d /run/systemd/system ] && [ -d /sys/module/%{module} ]; then
    rmmod %{module} || :
fi
dkms remove -m %{module} -v %{version} --all || :

%posttrans dkms
# By now the old package has left DKMS, even one of this version, and kernel-devel has come.
dkms add -m %{module} -v %{version} || :
for kernel in $(ls /lib/modules); do
    [ ! -d /lib/modules/$kernel/build ] || dkms install -m %{module} -v %{version} -k $kernel || :
done
dkms status -m %{module} -v %{version} -k $(uname -r) | grep -q installed ||
    echo "%{module} was not built for $(uname -r): install its kernel-devel, then run dkms autoinstall" >&2

%preun -n gpuio-tools
[ $1 -gt 0 ] || systemctl disable --now gpuio-follow.service gpuio-names.service >/dev/null 2>&1 || :

%postun -n gpuio-tools
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ $1 -eq 0 ] || systemctl try-restart gpuio-follow.service gpuio-names.service || :
fi

%post -n gpuio-exporter
systemd-sysusers gpuio.conf
# A module that is loaded already has missed the udev rule that names the reader group.
if [ -S /run/udev/control ] && [ -d /sys/module/%{module} ]; then
    udevadm control --reload || :
    udevadm trigger --action=add /sys/module/%{module} || :
fi

%preun -n gpuio-exporter
[ $1 -gt 0 ] || systemctl disable --now gpuio-exporter.service >/dev/null 2>&1 || :

%postun -n gpuio-exporter
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ $1 -eq 0 ] || systemctl try-restart gpuio-exporter.service || :
fi
# The group owns no file. Its number may be given out again, so the module must forget it.
if [ $1 -eq 0 ] && gid=$(getent group gpuio | cut -d: -f3) && [ -n "$gid" ]; then
    reader=/sys/module/%{module}/parameters/reader_gid
    ! grep -qsx "$gid" $reader || echo -1 >$reader || :
    groupdel gpuio || :
fi

%post -n libgpuio -p /sbin/ldconfig
%postun -n libgpuio -p /sbin/ldconfig

%files dkms
%license LICENSES/GPL-2.0
%{_usrsrc}/%{module}-%{version}

%files -n gpuio-tools
%license LICENSES/*
%doc CHANGELOG.md Documentation
%{_bindir}/gpuio-getstats
%{_mandir}/man1/gpuio-getstats.1*
%{_datadir}/bash-completion/completions/gpuio-getstats
%{_prefix}/lib/modprobe.d/*
%{_prefix}/lib/systemd/system/gpuio-follow.service
%{_prefix}/lib/systemd/system/gpuio-names.service
%{_prefix}/lib/udev/rules.d/70-gpuio-names.rules

%files -n gpuio-exporter
%license LICENSES/*
%{_bindir}/gpuio-exporter
%{_mandir}/man1/gpuio-exporter.1*
%{_datadir}/gpuio
%{_prefix}/lib/systemd/system/gpuio-exporter.service
%{_prefix}/lib/sysusers.d/gpuio.conf
%{_prefix}/lib/udev/rules.d/70-gpuio-reader.rules

%files -n libgpuio
%license LICENSES/MIT
%{_libdir}/libgpuio.so.0

%files -n libgpuio-devel
%{_includedir}/gpuio*.h
%{_libdir}/libgpuio.so
%{_libdir}/pkgconfig/gpuio.pc

%files -n python3-gpuio
%license LICENSES/MIT
%{python3_sitearch}/gpuio
