# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154,SC2054
#
# What depends on the guest's architecture, for x86-64. Part of `run`, whose variables it reads.

stock_kernel_recipe=make_stock_kernel
# The build's environment.
toolchain=()
board=(qemu-system-x86_64 -M q35 -global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off)
# For the kernel's command line.
board_options='console=ttyS0 tsc=reliable no_timer_check'
# Where the guest's root is in the one that builds and runs QEMU.
guest_root=/

# Make the layers that only this architecture has.
need_programs() {
	need_conda
}

mount_guest_root() {
	:
}

# add_gpu BUS
add_gpu() {
	qemu+=(-device "bochs-display,bus=$1,vgamem=128M,romfile=")
}

add_processors() {
	if [[ $icount ]]; then
		qemu+=(-accel tcg -cpu max,la57=off -smp 1 -icount shift=0,sleep=off)
	elif [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		qemu+=(-accel kvm -cpu host -smp "$cpus")
	else
		# A model without AVX and XSAVE is a quarter cheaper to emulate.
		qemu+=(-accel tcg,thread=multi -smp "$cpus"
			-cpu Nehalem,vendor=AuthenticAMD,+rdrand,+rdtscp,+smap,+smep)
	fi
}
