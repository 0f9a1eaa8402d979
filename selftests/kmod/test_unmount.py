# SPDX-License-Identifier: GPL-2.0
"""A watched library keeps no file system busy for even a moment. Nothing here may wait."""

import os
import subprocess

import pytest
from guest import MIB, drive, make_filesystem, run
from libraries import watched
from meter import probed_bytes
from vendors import Library, attach
from volumes import call_once, install, is_free, remount_read_only, unmount

pytestmark = pytest.mark.usefixtures("shared_module")


@pytest.fixture
def mount(tmp_path):
    """mount(kind, device) makes a file system, which the test may unmount."""
    volume = tmp_path / "volume"
    volume.mkdir()

    def make(kind="ext4", device=drive("near")):
        make_filesystem(kind, device)
        run("mount", "-t", kind, device, volume)
        return volume

    yield make
    for directory in tmp_path / "merged", volume:
        run("umount", directory, check=False)


def use(library):
    attach(library)
    with Library(library) as program:
        call_once(program)
        assert probed_bytes(program.pid) == (1000, "complete")


@pytest.mark.stock
@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_the_drive_is_free_when_umount_returns(mount, kind):
    volume = mount(kind)
    use(install(volume))
    use(install(volume, "libhipfile-2.so"))
    unmount(volume)
    assert is_free(drive("near"))
    assert not watched()


@pytest.mark.stock
@pytest.mark.smoke
def test_what_was_written_is_on_the_drive_when_umount_returns(mount):
    data = os.urandom(MIB)
    run("modprobe", "dm_mod")
    run("dmsetup", "create", "--noudevsync", "volume", "--table",
        f"0 65536 linear {drive('near')} 0")
    volume = mount("ext4", "/dev/dm-0")
    use(install(volume))
    (volume / "data").write_bytes(data)
    # The device then fails every write, as if it had been pulled.
    run("dmsetup", "load", "volume", "--table", "0 65536 error")
    run("sh", "-c", f"umount {volume} && dmsetup resume --noudevsync --nolockfs --noflush volume")
    run("dmsetup", "remove", "--noudevsync", "--retry", "volume")
    run("mount", drive("near"), volume)
    assert (volume / "data").read_bytes() == data


@pytest.mark.sample("upper")
@pytest.mark.smoke
@pytest.mark.parametrize("layer", ["lower", "upper"])
def test_nor_does_one_in_an_overlay_hold_it(mount, tmp_path, layer):
    volume, merged = mount(), tmp_path / "merged"
    for directory in merged, *(volume / name for name in ("lower", "upper", "work")):
        directory.mkdir()
    install(volume / layer)
    run("mount", "-t", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work", "overlay",
        merged, cwd=volume)
    use(merged / "libhipfile.so")
    unmount(volume)
    assert not is_free(drive("near"))
    unmount(merged)
    assert is_free(drive("near"))


@pytest.mark.stock
def test_a_lazy_unmount_ends_with_the_last_program(mount):
    volume = mount()
    attach(install(volume))
    with Library(volume / "libhipfile.so") as program:
        run("umount", "--lazy", volume)
        call_once(program)
        assert probed_bytes(program.pid) == (1000, "complete")
        assert program.finish() == 0
        assert is_free(drive("near"))


@pytest.mark.stock
@pytest.mark.smoke
@pytest.mark.parametrize("mapped", [False, True], ids=["idle", "in-use"])
@pytest.mark.parametrize("fate", ["replaced", "deleted"])
def test_a_library_that_is_gone_does_not_keep_it_writable(mount, fate, mapped):
    volume = mount()
    library, new = install(volume), install(volume, "new")
    attach(library)
    with Library(library) as program:
        if not mapped:
            program.finish()
        os.replace(new, library) if fate == "replaced" else library.unlink()
        if mapped:
            call_once(program)
            assert probed_bytes(program.pid) == (1000, "complete")
            program.finish()
        remount_read_only(volume)


def test_a_library_that_has_lost_all_its_names_counts_on_and_holds_nothing(mount):
    """conda's environments are made of hard links."""
    volume = mount()
    library, other = install(volume), volume / "other"
    os.link(library, other)
    attach(library)
    with Library(library) as program:
        library.unlink()
        other.unlink()
        call_once(program)
        assert probed_bytes(program.pid) == (1000, "complete")
        program.finish()
        unmount(volume)
        assert is_free(drive("near"))


@pytest.mark.stock
def test_launch_mode_leaves_no_helper_with_a_file_open(mount):
    volume = mount()
    run("gpuio-getstats", "--", "library-workload", install(volume), stdin=subprocess.DEVNULL)
    unmount(volume)
    assert is_free(drive("near"))
