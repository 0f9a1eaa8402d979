# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2054
#
# The guest's hardware, and one boot of it. Part of `run`, whose variables it reads.

# What the kernel prints when it finds fault with itself.
WARNINGS='WARNING:|BUG:|Oops|UBSAN:|Kernel panic|Call [Tt]race:|INFO: (task|rcu)|unreferenced object'

# switch_port N: a downstream port of the PCIe switch. What is plugged in there gets bus N + 3.
switch_port() {
	qemu+=(-device "xio3130-downstream,id=port$1,bus=switch,chassis=2,slot=$1")
}

medium() {
	truncate -s 512M "$guest/job/$1.img"
	qemu+=(-drive "if=none,id=$1,file=/job/$1.img,format=raw,discard=unmap")
}

# drive SERIAL BUS [OPTIONS]
drive() {
	medium "$1"
	qemu+=(-device "nvme,drive=$1,serial=$1,bus=$2,max_ioqpairs=4${3:+,$3}")
}

# socket N: a CPU, half of the memory, and a root complex whose one port is socketN.
socket() {
	qemu+=(-object "memory-backend-ram,id=memory$1,size=1G"
		-numa "node,nodeid=$1,cpus=$1,memdev=memory$1"
		-device "pxb-pcie,id=complex$1,bus=pcie.0,bus_nr=$((128 + 64 * $1)),numa_node=$1"
		-device "pcie-root-port,id=socket$1,bus=complex$1,chassis=$((4 + $1))")
}

add_hardware() {
	local port md1_at=port4 far_at=root1

	[[ ! $iommu ]] || qemu+=(-device intel-iommu,intremap=off)
	qemu+=(-device VGA,romfile=
		-device pcie-root-port,id=root0,chassis=1 -device x3130-upstream,id=switch,bus=root0
		-device pcie-root-port,id=root1,chassis=3)
	for port in {0..7}; do
		switch_port "$port"
	done
	add_gpu port0
	add_gpu port1
	if [[ $two_sockets ]]; then
		qemu+=(-smp 2,sockets=2)
		socket 0
		socket 1
		md1_at=socket0 far_at=socket1
	fi
	drive near port2
	drive md0 port3
	drive md1 "$md1_at"
	drive cmb port5 cmb_size_mb=16
	drive far "$far_at"
	medium multi
	qemu+=(-device nvme-subsys,id=subsystem,nqn=multi
		-device nvme,id=path0,serial=multi,subsys=subsystem,bus=port6,max_ioqpairs=4
		-device nvme,id=path1,serial=multi,subsys=subsystem,bus=port7,max_ioqpairs=4
		-device nvme-ns,drive=multi,bus=path0,shared=on)
}

add_network() {
	((${#ports[@]})) || return 0
	local port forwards=''

	for port in "${ports[@]}"; do
		forwards+=",hostfwd=tcp:127.0.0.1:$port-:$port"
	done
	qemu+=(-nic "user,model=virtio-net-pci,restrict=on$forwards")
}

# export_directory TAG PATH [OPTIONS]
export_directory() {
	qemu+=(-fsdev "local,id=fs-$1,path=$2,security_model=none,multidevs=remap${3:+,$3}"
		-device "virtio-9p-pci,bus=pcie.0,fsdev=fs-$1,mount_tag=$1")
}

make_initramfs() {
	# shellcheck disable=SC2016
	inside "$guest" bash -ec 'cd "$(mktemp -d)"
		cp "$1/usr/bin/busybox" .
		cp /src/selftests/machine/initramfs init
		modprobe -S "$0" -aD virtio_pci 9pnet_virtio 9p overlay |
			awk "\$1 == \"insmod\" && !seen[\$2]++ { print \$2 }" >/tmp/modules
		xargs -r cp -t . </tmp/modules
		sed "s,.*/,," /tmp/modules >modules
		find . | cpio --quiet -oH newc >/job/initramfs
		rm -r "$PWD" /tmp/modules' "$release" "$guest_root"
}

# boot [COMMAND...]: /job carries the command in, and its output and status out.
boot() {
	local job=$guest/job status=0 pid
	local qemu=("${board[@]}" -m 2G -nodefaults -display none -no-reboot
		-kernel "/boot/vmlinuz-$release" -initrd /job/initramfs -serial file:/job/console
		-append "$board_options loglevel=5 oops=panic panic=-1 mitigations=off nokaslr \
			cryptomgr.notests net.ifnames=0 audit=0 nowatchdog \
			rcupdate.rcu_cpu_stall_timeout=120 maxcpus=1 \
			GPUIO_KERNEL=$kernel GPUIO_SYSTEMD=$systemd")

	mkdir "$job"
	mount_guest_root
	mount -t tmpfs tmpfs "$job"
	touch "$job"/{stdout,stderr,console}
	make_initramfs
	add_processors
	add_hardware
	add_network
	export_directory root "$guest_root" readonly=on
	export_directory job /job
	export_directory bytecode /bytecode
	[[ $out ]] && export_directory out /out
	qemu+=("${more_qemu[@]}")

	if (($#)); then
		printf '%q ' "$@" >"$job/command"
		timeout --foreground "$timeout" chroot "$guest" "${qemu[@]}" </dev/null &
		pid=$!
		trap 'kill "$pid"' INT TERM
		tail -c +1 -s 0.1 -f --pid "$pid" "$job/stderr" >&2 &
		tail -c +1 -s 0.1 -f --pid "$pid" "$job/stdout" &
		wait "$pid" || status=$?
		wait
	else
		stty size >"$job/size" || die "a shell needs a terminal: give a command"
		echo "${TERM:-dumb}" >"$job/term"
		chroot "$guest" "${qemu[@]}" -chardev stdio,id=shell,signal=off -serial chardev:shell ||
			status=$?
	fi
	verdict "$job" "$status"
}

# verdict JOB QEMU_STATUS
verdict() {
	[[ $out ]] && cp --backup=numbered "$1/console" "$out/console-$kernel.log"
	if grep -aqE "$WARNINGS" "$1/console"; then
		grep -aE -m1 -B5 -A150 "$WARNINGS" "$1/console" >&2
		die "Linux $release warned"
	elif (($2 == 124)); then
		tail -n 100 "$1/console" >&2
		say "timed out after $timeout s"
		exit 124
	elif (($2)) || [[ ! -s $1/status ]]; then
		tail -n 100 "$1/console" >&2
		die "the guest stopped before the command ended"
	fi
	exit "$(<"$1/status")"
}
