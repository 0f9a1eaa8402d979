# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154,SC2054
#
# An arm64 guest, with what amd64/guest.sh defines. It is built for and emulated in the x86-64 root.

# shellcheck source=selftests/machine/arm64/layers.sh
. "$here/arm64/layers.sh"

[[ ! $two_sockets$systemd ]] || die "an arm64 guest has one socket, and no systemd"
[[ ! $icount ]] || cpus=1

stock_kernel_recipe=make_arm64_stock_kernel
packages+=("$here/arm64/host.packages")
toolchain=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-
	CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++
	PKG_CONFIG_LIBDIR=/usr/lib/aarch64-linux-gnu/pkgconfig:/usr/lib/pkgconfig:/usr/share/pkgconfig)
# The ITS has interrupts enough for every drive's queues.
board=(qemu-system-aarch64 -M virt,gic-version=3,its=on)
# As on Grace, some of the memory is a node without CPUs.
board+=(-object memory-backend-ram,id=memory0,size=1792M
	-object memory-backend-ram,id=memory1,size=256M
	-numa "node,memdev=memory0,cpus=0-$((cpus - 1))" -numa node,memdev=memory1)
board_options=console=ttyAMA0
guest_root=/arm64

need_programs() {
	# shellcheck disable=SC2046
	cached root-arm64 make_arm64_root $(entries "$here/arm64/root.packages")
	arm64_root=$layer
}

# Lay the arm64 programs over the root in which the tree has been installed.
mount_guest_root() {
	local target=$guest$guest_root dir

	stack "$target" "$cache/scratch/arm64" "$arm64_root" "$guest"
	for dir in /src ${out:+/out}; do
		mount --bind "$guest$dir" "$target$dir"
	done
	mount -t tmpfs tmpfs "$target/usr/lib/x86_64-linux-gnu"
	chroot "$target" qemu-aarch64 /usr/sbin/ldconfig -f /dev/null /usr/local/lib
}

# A BAR of 32 bits would lie below the RAM, where arm64 can have no pages. This one has 64.
add_gpu() {
	qemu+=(-object "memory-backend-ram,id=memory-$1,size=128M"
		-device "ivshmem-plain,bus=$1,memdev=memory-$1")
}

# Grace's cores have pointer authentication and SVE, which are slow to emulate. These have neither.
add_processors() {
	qemu+=(-cpu neoverse-n1 -smp "$cpus")
	if [[ $icount ]]; then
		qemu+=(-accel tcg -icount shift=0,sleep=off)
	else
		qemu+=(-accel tcg,thread=multi)
	fi
}
