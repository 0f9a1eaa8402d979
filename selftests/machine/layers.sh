# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The cached parts of the test machine. Each is a directory, named after a hash of its recipe, that
# overlayfs stacks on the Debian root. Needs root, a private mount namespace, $here and $cache.

SUITE=trixie
# What the guest may load from a stock kernel, where that kernel has it.
STOCK_MODULES="virtio_pci virtio_net 9p 9pnet_virtio overlay nvme ext4 xfs btrfs vfat nls_cp437
	nls_ascii fuse autofs4 loop brd raid0 raid1 dm_mod crc32c_generic efivarfs nfsd nfsv3 nfsv4
	unix_diag netlink_diag inet_diag tcp_diag udp_diag af_packet_diag veth tun
	dummy rdma_rxe rpcrdma nvmet_tcp nvme_tcp nvmet_rdma nvme_rdma"

say() {
	echo "machine: $*" >&2
}

die() {
	say "$@"
	exit 125
}

# The lines of the given files that are neither blank nor comments.
entries() {
	sed -e 's/#.*//' -e '/^\s*$/d' "$@" </dev/null
}

# stack TARGET UPPER LOWER...: mount the layers, topmost first, ready for chroot.
stack() {
	local target=$1 upper=$2 IFS=:

	shift 2
	mkdir -p "$target" "$upper" "$upper.work"
	mount -t overlay overlay "$target" -o \
		"lowerdir=$*,upperdir=$upper,workdir=$upper.work,index=off,metacopy=off,redirect_dir=off"
	mount -t proc proc "$target/proc"
	mount --rbind /dev "$target/dev"
}

# inside TARGET COMMAND...: run a command there with a clean environment.
inside() {
	local target=$1

	shift
	chroot "$target" env -i PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin HOME=/root \
		LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive ${http_proxy:+"http_proxy=$http_proxy"} "$@"
}

# cached NAME RECIPE ARG...: set $layer to the directory that `RECIPE DIRECTORY ARG...` fills.
cached() {
	local name=$1 recipe=$2 status

	shift 2
	layer=$cache/$name-$({ declare -f "$recipe"; echo "$@"; } | sha256sum | cut -c-12)
	[[ -d $layer ]] && return
	(
		flock -n 9 || { say "waiting for another run to make $name" && flock 9; }
		[[ -d $layer ]] && exit
		say "making $name, once (log: $layer.log)"
		rm -rf "$layer.new" "$layer.new.work"
		# A subshell whose status is tested would ignore errexit.
		set +e
		(set -e; "$recipe" "$layer.new" "$@") </dev/null &>"$layer.log"
		status=$?
		((status == 0)) || { tail -n 30 "$layer.log" >&2; die "could not make $name"; }
		rm -rf "$layer.new.work"
		mv "$layer.new" "$layer"
	) 9>"$layer.lock"
}

make_root() {
	local dir=$1 mirror

	shift
	if ! command -v mmdebstrap || [[ ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
		apt-get update
		apt-get install -y -o DPkg::Lock::Timeout=600 --no-install-recommends \
			mmdebstrap debian-archive-keyring
	fi
	# The host's Debian mirror. Ubuntu has none, and mmdebstrap then takes its default.
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	mmdebstrap --variant=apt --include="$*" --components=main,contrib,non-free \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
		--dpkgopt=force-unsafe-io "$SUITE" "$dir" ${mirror:+"$mirror"}
}

# begin_layer DIRECTORY [LAYER...]: changes under $new go to DIRECTORY, until end_layer.
begin_layer() {
	new=$1.mount
	stack "$new" "$@" "$root"
	mount -t tmpfs tmpfs "$new/tmp"
	mount -t tmpfs tmpfs "$new/var/lib/apt/lists"
	mount -t tmpfs tmpfs "$new/var/cache/apt"
	mount --bind /etc/resolv.conf "$new/etc/resolv.conf"
	mount -t tmpfs tmpfs "$new/etc/apt/sources.list.d"
	mount --bind /dev/null "$new/etc/apt/sources.list"
}

end_layer() {
	umount -l "$new"
	rmdir "$new"
}

# Let apt in $new see the given suite alone.
use_suite() {
	local mirror

	mirror=$(awk '$1 == "deb" { print $(NF - 4); exit }' "$root/etc/apt/sources.list")
	echo "deb $mirror $1 main contrib non-free" >"$new/etc/apt/sources.list.d/suite.list"
	inside "$new" apt-get update --error-on=any
}

# Put the files of the given packages in $new, with no dependencies and no maintainer scripts.
unpack() {
	# shellcheck disable=SC2016
	inside "$new" bash -ec 'cd "$(mktemp -d)"
		apt-get -o APT::Sandbox::User=root download "$@"
		for deb in *.deb; do
			dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C /
		done' - "$@"
}

# make_extras DIRECTORY ROOT LINES: the lines are "ACTION SUITE WORD...", and the actions
#	install		install these packages
#	unpack		put their files in place, without their dependencies
#	download	leave them in /opt/debs
#	architecture	let later lines name packages of this architecture
make_extras() {
	local action suite packages

	begin_layer "$1"
	set -o noglob
	# shellcheck disable=SC2086
	while read -r action suite packages; do
		[[ $action ]] || continue
		use_suite "$suite"
		case $action in
		install) inside "$new" apt-get install -y --no-install-recommends $packages ;;
		unpack) unpack $packages ;;
		download)
			mkdir -p "$new/opt/debs"
			inside "$new" env -C /opt/debs apt-get -o APT::Sandbox::User=root download $packages
			;;
		architecture) inside "$new" dpkg --add-architecture "$packages" ;;
		*) die "a package list has the unknown action '$action'" ;;
		esac </dev/null
	done <<<"$3"
	inside "$new" ldconfig
	end_layer
}

# make_stock_kernel DIRECTORY SUITE MODULES PACKAGE...
make_stock_kernel() {
	local dir=$1 modules=$3 file release parts=(linux-image-amd64 linux-headers-amd64) all=()

	begin_layer "$dir"
	use_suite "$2"
	shift 3
	while ((${#parts[@]})); do
		all+=("${parts[@]}")
		mapfile -t parts < <(inside "$new" apt-cache depends --important "${parts[@]}" |
			sed -nE '/unsigned/d; s/.*Depends: (linux-[a-z]+-[0-9].*)/\1/p' | sort -u)
	done
	unpack "${all[@]}" "$@"
	release=$(ls "$dir/usr/lib/modules")
	# Newer packages leave this to a maintainer script.
	for file in vmlinuz config; do
		[[ -e $new/boot/$file-$release ]] ||
			cp "$dir/usr/lib/modules/$release/$file" "$new/boot/$file-$release"
	done
	inside "$new" depmod "$release"
	# Each run calls depmod and loads these under emulation, so keep few, and uncompressed.
	# shellcheck disable=SC2086
	inside "$new" modprobe -S "$release" -qaD $modules | awk '$1 == "insmod" { print $2 }' \
		>"$new/tmp/wanted" || true
	inside "$new" find "/lib/modules/$release/kernel" -type f | grep -vxFf "$new/tmp/wanted" |
		inside "$new" xargs rm
	inside "$new" find "/lib/modules/$release/kernel" -name '*.xz' -exec xz -d {} +
	# Checking a module's BTF and signature takes longer than the rest of loading it. Both go.
	inside "$new" find "/lib/modules/$release/kernel" -name '*.ko' -exec objcopy -R .BTF {} ';'
	inside "$new" depmod "$release"
	end_layer
}

# make_built_kernel DIRECTORY SUITE CONFIG MAKEFILE PACKAGE [VARIABLE=VALUE...]
make_built_kernel() {
	local source=/usr/src/$5 objects=/usr/src/linux-objects release image
	local make=(inside "$1.mount" MAKEFILES=/tmp/settings.mk
		nice make -s -C "$source" "O=$objects" "-j$(nproc)" "${@:6}")

	# A cross-compiler is among the extras.
	begin_layer "$1" ${toolchain:+"$extras"}
	use_suite "$2"
	unpack "$5"
	inside "$new" tar -C /usr/src -xf "$source.tar.xz" --exclude="$5/drivers/gpu/drm/amd/include"
	rm "$new$source.tar.xz"
	echo "$3" >"$new/tmp/config"
	echo "$4" >"$new/tmp/settings.mk"
	"${make[@]}" KCONFIG_ALLCONFIG=/tmp/config allnoconfig
	if grep -vxFf "$new$objects/.config" "$new/tmp/config"; then
		die "the options above did not take effect"
	fi
	image=$("${make[@]}" image_name)
	"${make[@]}" "${image##*/}" modules
	"${make[@]}" modules_install
	release=$(<"$new$objects/include/config/kernel.release")
	cp "$new$objects/$image" "$new/boot/vmlinuz-$release"
	cp "$new$objects/.config" "$new/boot/config-$release"
	end_layer
}

# make_conda DIRECTORY PACKAGES: put conda-forge's packages in /opt/cufile, and none that they need.
make_conda() {
	local packages

	mapfile -t packages <<<"$2"
	umask 022
	mkdir "$1.work"
	HOME=$1.work "$micromamba" create --yes --always-copy --no-deps \
		--override-channels --channel conda-forge --root-prefix "$1.work" \
		--prefix "$1/opt/cufile" "${packages[@]}"
}

# make_environment DIRECTORY PACKAGES: the same with all that they need, in /opt/conda-env.
make_environment() {
	local packages

	mapfile -t packages <<<"$2"
	umask 022
	mkdir "$1.work"
	HOME=$1.work "$micromamba" create --yes --always-copy \
		--override-channels --channel conda-forge --root-prefix "$1.work" \
		--prefix "$1/opt/conda-env" --relocate-prefix /opt/conda-env "${packages[@]}"
}

# Set $root.
need_root() {
	# shellcheck disable=SC2046
	cached root make_root $(entries "$here/root.packages")
	root=$layer
}

# need_extras LIST...: set $extras, the layer for these and every guest.packages under selftests/.
need_extras() {
	local lists

	mapfile -t lists < <(find "$here/.." -name guest.packages | sort)
	cached extras make_extras "${root##*/}" "$(entries "${lists[@]}" "$@")"
	extras=$layer
}

# Set $conda to the layer for conda.packages, or to nothing if there is no $micromamba.
need_conda() {
	conda=''
	if [[ $micromamba ]]; then
		cached conda make_conda "$(entries "$here/conda.packages")"
		conda=$layer
	else
		say "no micromamba in PATH, so the guest has only Debian's libcufile, and no gds-tools"
	fi
}

# need_environment LIST: set $environment to its layer.
need_environment() {
	[[ $micromamba ]] || die "--environment needs micromamba in PATH"
	cached environment make_environment "$(entries "$1")"
	environment=$layer
}

# kernel_config NAME: common.config, less what NAME.config sets to n, and the rest of NAME.config.
kernel_config() {
	echo "CONFIG_LOCALVERSION=\"-$1\""
	entries "$here"/{common,"$1"}.config | grep -vf <(sed -n 's/=n$/=/p' "$here/$1.config")
}

# need_kernel NAME: set $kernel_layer and $release.
need_kernel() {
	local name suite packages

	read -r name suite packages < <(entries "$here/kernels" | awk -v name="$1" '$1 "" == name ""') ||
		die "no kernel '$1': choose from $(entries "$here/kernels" | cut -f1 | xargs)"
	# shellcheck disable=SC2086
	if [[ -e $here/$name.config ]]; then
		cached "kernel-$name" make_built_kernel "$suite" "$(kernel_config "$name")" \
			"$([[ ! -e $here/$name.mk ]] || entries "$here/$name.mk")" $packages
	else
		cached "kernel-$name" "$stock_kernel_recipe" "$suite" "$STOCK_MODULES" $packages
	fi
	kernel_layer=$layer
	release=$(ls "$layer/usr/lib/modules")
}
