# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The cached parts of an arm64 guest. No arm64 program runs while they are made.

# make_arm64_stock_kernel DIRECTORY SUITE MODULES
make_arm64_stock_kernel() {
	local release file parts=(linux-{image,headers}-arm64:arm64) all=()

	begin_layer "$1"
	inside "$new" dpkg --add-architecture arm64
	use_suite "$2"
	# Kbuild's own programs run on the host, and the common headers have no architecture.
	while ((${#parts[@]})); do
		all+=("${parts[@]}")
		mapfile -t parts < <(inside "$new" apt-cache depends --important "${parts[@]}" |
			sed -nE '/unsigned/d; /kbuild|common/s/:arm64//; s/.*Depends: <?(linux-[a-z]+-[0-9][^>]*).*/\1/p' |
			sort -u)
	done
	unpack "${all[@]}"
	release=$(ls "$1/usr/lib/modules")
	for file in vmlinuz config; do
		ln -sf "/usr/lib/modules/$release/$file" "$new/boot/$file-$release"
	done
	# As on x86-64, few modules are kept, and without what makes them slow to load.
	# shellcheck disable=SC2016
	inside "$new" bash -ec 'depmod "$0"
		modprobe -S "$0" -qaD $1 | awk "/^insmod/ { print \$2 }" | sort -u >/tmp/wanted
		find "/lib/modules/$0/kernel" -type f | grep -vxFf /tmp/wanted | xargs rm
		xargs xz -d </tmp/wanted
		sed "s/.xz$//" /tmp/wanted | xargs -n1 aarch64-linux-gnu-objcopy -R .BTF
		depmod "$0"' "$release" "$3"
	end_layer
}

# make_arm64_root DIRECTORY PACKAGE...: their files and their dependencies', with no script run.
make_arm64_root() {
	local dir=$1

	shift
	mmdebstrap --variant=extract --architectures=arm64 --include='?essential' --include="$*" \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
		"$SUITE" "$dir" "$root/etc/apt/sources.list"
	rm -r "${dir:?}"/{etc,var,usr/share/{doc,locale,man}}
}
