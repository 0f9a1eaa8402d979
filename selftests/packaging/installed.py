# SPDX-License-Identifier: GPL-2.0
"""What must hold at each stage of the packages' life, whichever kind they are."""

import grp
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest
from builds import NEXT_VERSION, VERSION, slow
from exporter import Page, scrape
from guest import GPU0, MIB, TOP, drive, fio, run, unload_beside_readers, wait_for
from libraries import watched
from vendors import CUFILE, Library, describe_to_udev, nvidia, parameter

UNITS = "gpuio-exporter.service", "gpuio-names.service", "gpuio-follow.service"


def unit(name: str, key: str) -> str:
    return run("systemctl", "show", "--value", f"--property={key}", name).stdout.strip()


def page_when_up() -> Page:
    def attempt() -> Page | None:
        try:
            page = scrape()
        except ConnectionError:
            return None
        return page if page.sum("gpuio_up") else None

    page = wait_for(attempt, "the exporter and the module")
    assert page
    return page


def wait_for_reader_group() -> None:
    wait_for(lambda: int(parameter("gpuio_acct", "reader_gid").read_text()) ==
             grp.getgrnam("gpuio").gr_gid, "udev to name the reader group")


def traces() -> list[object]:
    """Whatever bears the project's name, where packages, DKMS and systemd put things."""
    places = ["/etc", "/var/lib/dkms", "/var/lib/dpkg/info", "/var/lib/systemd", "/usr/lib/modules",
              "/usr/lib/modprobe.d", "/usr/lib/systemd/system", "/usr/lib/udev", "/sys/module"]
    found = run("find", *places, "-name", "*gpuio*", "!", "-name", "gpuio-job.service").stdout
    return [*found.split(), *Path("/usr/src").glob("gpuio*"),
            *run("grep", "-s", "gpuio", "/etc/group", "/etc/passwd", check=False).stdout.split()]


def assert_running() -> None:
    assert "/updates/dkms/" in run("modinfo", "-n", "gpuio_acct").stdout
    assert page_when_up().by("version", "gpuio_module_info") == {VERSION: 1}
    wait_for_reader_group()
    assert [unit(name, "ActiveState") for name in UNITS] == ["active", "active", "inactive"]

    status = Path("/proc", unit(UNITS[0], "MainPID"), "status").read_text()
    assert "CapBnd:\t0000000000000000" in status and "Uid:\t0\t" not in status


def assert_both_paths_count_after_a_reload(mount: Path, tmp_path: Path) -> None:
    Path("/etc/default/gpuio-exporter").write_text('ARGS="--cgroups --processes"\n')
    run("systemctl", "restart", UNITS[0])
    unload_beside_readers()
    run("modprobe", "gpuio_acct")
    wait_for_reader_group()

    [job] = fio({"filename": drive("md0"), "memory": GPU0, "rw": "read", "bs": "64k", "size": "1m"})
    path = mount / "data"
    path.write_bytes(bytes(MIB))
    run("udevadm", "settle")
    describe_to_udev(path.parent)
    copy = shutil.copy(CUFILE, tmp_path)
    with nvidia(), Library(copy) as program:
        [moved] = program("read", program.open(path), program.alloc(0, MIB), MIB - 1)
        page = page_when_up()
        assert not watched()
        run("systemctl", "start", UNITS[2])
        wait_for(lambda: str(copy) in watched(), "the follower")
    roster = Path("/run/gpuio").stat()
    assert (roster.st_mode & 0o777, roster.st_gid) == (0o750, grp.getgrnam("gpuio").gr_gid)
    expected = {"fastpath": job["read"]["io_bytes"], "fallback": moved}
    assert page.by("path", "gpuio_bytes_total") == expected
    assert page.by("path", "gpuio_cgroup_bytes_total",
                   cgroup="/system.slice/gpuio-job.service") == expected
    assert page.sum("gpuio_process_bytes_total", pid=str(program.pid)) == moved
    assert all("UUID" in labels for labels, _ in page.select("gpuio_gpu_info"))


def assert_an_agent_builds(tmp_path: Path) -> None:
    flags = run("pkg-config", "--cflags", "--libs", "gpuio").stdout.split()
    slow("cc", "-o", tmp_path / "agent", TOP / "userspace/examples/agent.c", *flags)
    assert "libgpuio.so.0 => /" in run("ldd", tmp_path / "agent").stdout


def assert_the_counters_outlive(upgrade: Callable[[], object]) -> None:
    before = page_when_up().sum("gpuio_cgroup_bytes_total")
    upgrade()
    page = page_when_up()
    assert page.by("version", "gpuio_exporter_build_info") == {NEXT_VERSION: 1}
    assert page.by("version", "gpuio_module_info") == {VERSION: 1}
    assert before and page.sum("gpuio_cgroup_bytes_total") == before
    for name in UNITS[1:]:
        program = Path("/proc", unit(name, "MainPID"), "exe")
        assert program.readlink() == Path("/usr/bin/gpuio-getstats")
    assert not Path("/var/lib/dkms/gpuio_acct", VERSION).exists()

    unload_beside_readers()
    run("modprobe", "gpuio_acct")
    assert page_when_up().by("version", "gpuio_module_info") == {NEXT_VERSION: 1}


def assert_gone(owned: str) -> None:
    assert not traces(), traces()
    assert not [path for path in owned.split() if "gpuio" in path and Path(path).exists()]
    assert [unit(name, "ActiveState") for name in UNITS] == ["inactive"] * len(UNITS)
    with pytest.raises(ConnectionRefusedError):
        scrape()
