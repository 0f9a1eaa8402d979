# SPDX-License-Identifier: GPL-2.0
%global module gpuio_acct

Name:           gpuio-acct
Version:        0.2.0
Release:        1%{?dist}
Summary:        Accounting of GPU storage I/O
License:        GPL-2.0-only AND MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make
BuildRequires:  pkgconfig(capstone) pkgconfig(json-c) pkgconfig(libelf) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libnl-genl-3.0) pkgconfig(ncursesw)

%description
Counts the bytes that move between storage and GPUs, on the peer-to-peer
fastpath and on the fallback through host memory.

%package dkms
Summary:        Kernel module that accounts GPU storage I/O
BuildArch:      noarch
Requires:       dkms gcc make
Requires(post): dkms
Requires(preun): dkms
Recommends:     gpuio-tools

%description dkms
The source of the gpuio_acct kernel module, which DKMS builds for each kernel.

%package -n gpuio-tools
Summary:        Reports on GPU storage I/O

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

%prep
%setup -q

%build
%set_build_flags
%make_build tools WERROR=

%install
%make_install install-dkms-source PREFIX=%{_prefix} LIBDIR=%{_libdir}

%post dkms
dkms add -m %{module} -v %{version} --rpm_safe_upgrade || :
dkms install -m %{module} -v %{version} --force ||
    echo "%{module} was not built: install kernel-devel, then run dkms autoinstall" >&2

%preun dkms
dkms remove -m %{module} -v %{version} --all --rpm_safe_upgrade || :

%preun -n gpuio-tools
[ $1 -gt 0 ] || systemctl disable --now gpuio-follow.service >/dev/null 2>&1 || :

%postun -n gpuio-tools
[ $1 -eq 0 ] || { systemctl daemon-reload && systemctl try-restart gpuio-follow.service; } || :

%post -n gpuio-exporter
systemd-sysusers gpuio.conf
[ ! -d /sys/module/%{module} ] ||
    { udevadm control --reload && udevadm trigger --action=add /sys/module/%{module}; } || :

%preun -n gpuio-exporter
[ $1 -gt 0 ] || systemctl disable --now gpuio-exporter.service >/dev/null 2>&1 || :

%postun -n gpuio-exporter
[ $1 -eq 0 ] || { systemctl daemon-reload && systemctl try-restart gpuio-exporter.service; } || :

%post -n libgpuio -p /sbin/ldconfig
%postun -n libgpuio -p /sbin/ldconfig

%files dkms
%license LICENSES/GPL-2.0
%{_usrsrc}/%{module}-%{version}

%files -n gpuio-tools
%license LICENSES/*
%doc Documentation
%{_bindir}/gpuio-getstats
%{_mandir}/man1/gpuio-getstats.1*
%{_datadir}/bash-completion/completions/gpuio-getstats
%{_prefix}/lib/modprobe.d/*
%{_prefix}/lib/systemd/system/gpuio-follow.service

%files -n gpuio-exporter
%license LICENSES/*
%{_bindir}/gpuio-exporter
%{_mandir}/man1/gpuio-exporter.1*
%{_datadir}/gpuio
%{_prefix}/lib/systemd/system/gpuio-exporter.service
%{_prefix}/lib/sysusers.d/gpuio.conf
%{_prefix}/lib/udev/rules.d/*

%files -n libgpuio
%license LICENSES/MIT
%{_libdir}/libgpuio.so.0

%files -n libgpuio-devel
%{_includedir}/gpuio*.h
%{_libdir}/libgpuio.so
%{_libdir}/pkgconfig/gpuio.pc
