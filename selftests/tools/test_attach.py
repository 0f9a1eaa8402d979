# SPDX-License-Identifier: GPL-2.0
"""--attach, --detach and --libraries: what is found, what is refused, and what stays as it was."""

import json
import os
import signal
import struct
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import fuse_server
import libraries
import pytest
from client import background
from guest import NOBODY, PATIENCE_S, drive, getstats, load_module, run, unload_module, wait_for
from libraries import (DRIVE, STATIC, TINY, UNALIGNED, breakpoints, calls, container, copy,
                       fall_back, fallback, mapper, watched)
from netlink import Family
from vendors import CUFILE, HIPFILE, Library, Workload, parameter
from volumes import is_free

INSTALLED = str(CUFILE.resolve())
PER_USER, FOR_USERS, IN_ALL = 16, 192, 256


@pytest.fixture(scope="module", autouse=True)
def modules():
    with libraries.modules():
        yield


@pytest.fixture
def here():
    with libraries.playground() as directory:
        yield directory


def states(*arguments, **options):
    """What became of each file, by --attach --json."""
    done = run("gpuio-getstats", "--json", "--attach", *arguments, **options)
    return {entry["path"]: entry["state"] for entry in json.loads(done.stdout)["libraries"]}


def test_attach_list_and_detach(here):
    library = copy(HIPFILE, here / "libhipfile.so.0.2")
    (here / "link").symlink_to(library.name)
    assert run("gpuio-getstats", "--attach", "link", cwd=here).stdout == \
        f"watching {library} (hipfile)\n"
    assert states(library) == {str(library): "watched"}
    with Library(library) as program:
        fall_back(program)
        assert fallback(program.pid) == (UNALIGNED, "complete")
        assert calls(program.pid) == (1, "complete")
        [entry] = getstats("--libraries")["libraries"]
        assert (entry["path"], entry["api"], entry["mapped"]) == (str(library), "hipfile", True)
        assert run("gpuio-getstats", "--detach", here / "link").stdout == \
            f"no longer watching {library}\n"
        fall_back(program)
        assert fallback(program.pid) == (2 * UNALIGNED, "complete")
        assert calls(program.pid)[0] == 1 and not breakpoints(program.pid, library)
    assert run("gpuio-getstats", "--detach", library).stdout == "nothing to detach\n"
    assert run("gpuio-getstats", "--detach", here / "typo", check=False).returncode == 6


@pytest.mark.stock
def test_directory_and_detach_by_id_label_or_all(here):
    copies = [str(copy(TINY, here / f"env/lib/{name}/libhipfile.so")) for name in "abcd"]
    (here / "env/libcufile.so").symlink_to(CUFILE)
    assert states(here / "env") == dict.fromkeys(copies, "added")
    with mapper(copies[1]):
        os.unlink(copies[1])
        run("gpuio-getstats", "--detach", watched()[copies[0]]["id"], copies[1])
    assert set(watched()) == set(copies[2:])
    assert len(getstats("--detach")["libraries"]) == 2
    assert not watched()


@pytest.mark.stock
def test_bad_files_are_refused(here):
    image = HIPFILE.read_bytes()
    contents = {
        "text": (b"INPUT(libcufile.so.0)\n", "not an ELF file"),
        "empty": (b"", "not an ELF file"),
        "header": (image[:40], "truncated"),
        "half": (image[:len(image) // 2], "truncated"),
        "riscv": (image[:18] + struct.pack("H", 243) + image[20:], "another architecture"),
        "32-bit": (image[:4] + b"\1" + image[5:], "another architecture"),
        "object": (image[:16] + struct.pack("H", 1) + image[18:], "neither a shared library"),
    }
    for name, (content, _) in contents.items():
        (here / name).write_bytes(content)
    os.mkfifo(here / "fifo")
    (here / "folder").mkdir()
    reasons = {str(here / name): reason for name, (_, reason) in contents.items()} | {
        str(here / "fifo"): "not a regular file", "/dev/null": "not a regular file",
        str(here / "missing"): "No such file", str(here / "folder"): "holds no libcufile",
        f"{STATIC}-stripped": "stripped",
        # It calls cuFile, but does not define it.
        "/usr/local/bin/cufile-read": "defines no I/O function",
    }
    done = run("gpuio-getstats", "--attach", *reasons, TINY, check=False)
    assert done.returncode == 6
    lines = done.stderr.splitlines()
    assert len(lines) == len(reasons)
    for line, (path, reason) in zip(lines, reasons.items()):
        assert line.startswith(f"gpuio-getstats: {path}: ") and reason in line
    assert list(watched()) == [str(TINY)]


@pytest.mark.stock
def test_only_root_changes_probes(here):
    for command in (["--attach", TINY], ["--detach"], ["--follow"], ["--opt-out", "/"],
                    ["--name-gpus"], ["--follow-names"]):
        done = run("gpuio-getstats", *command, user=NOBODY, check=False)
        assert done.returncode == 5 and "sudo" in done.stderr
    done = run("unshare", "--map-root-user", "gpuio-getstats", "--attach", TINY, check=False)
    assert done.returncode == 5
    assert not watched()


@pytest.mark.stock
def test_finds_what_is_installed_or_mapped(here):
    folders = [Path("/usr/local/cuda-99.9"), Path("/opt/rocm-9.9"), Path("/opt/rocm")]
    installed = [copy(TINY, folders[0] / "targets/x86_64-linux/lib/libcufile.so.9"),
                 copy(TINY, folders[1] / "lib/libhipfile.so.9"),
                 copy(TINY, folders[2] / "core-10.1/lib/libhipfile.so.0"),
                 copy(TINY, here / "v[1]/lib/python3.13/site-packages/nvidia/x/lib/libcufile.so")]
    wheel = copy(TINY, here / "kvikio.libs/libcufile-1f2e3d.so", NOBODY)
    renamed, deleted = copy(TINY, here / "plugin.so"), copy(TINY, here / "libhipfile-old.so")
    static = copy(STATIC, here / "trainer")
    try:
        with (container(here) as boxed, Workload(static, DRIVE) as linked,
              mapper(wheel, renamed, deleted, user=NOBODY)):
            deleted.unlink()
            expected = [INSTALLED, *map(str, [*installed, wheel, renamed, static]),
                        f"{deleted} (deleted)", f"{here}/root/libhipfile.so"]
            environment = os.environ | {"VIRTUAL_ENV": str(here / "v[1]")}
            assert states(env=environment) == dict.fromkeys(expected, "added")
            assert states(env=environment) == dict.fromkeys(expected, "watched")
            assert watched()[str(wheel)]["uid"] == NOBODY
            fall_back(boxed)
            assert fallback(boxed.pid) == (UNALIGNED, "complete")
            assert calls(boxed.pid) == (1, "late-start")
            assert linked(3)[0] == fallback(linked.pid)[0] == 3 * UNALIGNED
            run("gpuio-getstats", "--detach")
    finally:
        run("rm", "-r", *folders)


@pytest.mark.stock
def test_container_filesystem_is_not_kept_busy(here, filesystem):
    image = filesystem()
    with container(image):
        assert states()[f"{image}/root/libhipfile.so"] == "added"
    run("umount", image)
    assert is_free(drive("near"))
    assert list(watched()) == [INSTALLED]
    run("mount", drive("near"), image)


@pytest.mark.stock
def test_a_name_with_control_characters_is_escaped(here):
    library = copy(HIPFILE, here / os.fsdecode(b'libhipfile\n"\x1b[2J\xff.so'), NOBODY)
    shown = f'{here}/libhipfile\\x0a"\\x1b[2J\\xff.so'
    with mapper(library, user=NOBODY):
        assert f"watching {shown} (hipfile)\n" in run("gpuio-getstats", "--attach").stdout
        assert shown in run("gpuio-getstats", "--libraries").stdout
        run("gpuio-getstats", "--detach", shown)
    assert list(watched()) == [INSTALLED]


@pytest.mark.stock
def test_a_path_is_shown_only_to_those_who_could_find_it(here):
    modes = {"open": 0o755, "private": 0o700, "unlisted": 0o711, "not-the-group": 0o705,
             "listed-out": 0o755}
    paths = {name: copy(TINY, here / name / "project/libhipfile.so", 1000) for name in modes}
    for name, mode in modes.items():
        (here / name).chmod(mode)
    # As after setfacl -m u:1000:---.
    entries = [(1, 7, -1), (2, 0, 1000), (4, 5, -1), (16, 5, -1), (32, 5, -1)]
    os.setxattr(here / "listed-out", "system.posix_acl_access",
                struct.pack("I" + "HHi" * len(entries), 2, *sum(entries, ())))
    hers = copy(TINY, here / "home/libhipfile.so", NOBODY)
    os.chown(hers.parent, NOBODY, NOBODY)
    hers.parent.chmod(0o700)
    run("gpuio-getstats", "--attach", *list(paths.values())[2:])
    # The host has another file where the container has its library.
    with container(here), mapper(paths["open"], paths["private"]), mapper(hers, user=NOBODY):
        copy(TINY, here / "root/libhipfile.so")
        run("gpuio-getstats", "--attach")

    def shown(user):
        lists = [{entry["path"] for entry in getstats(option, user=user)["libraries"]} - {"", None}
                 for option in ("--libraries", "--check")]
        assert lists[0] == lists[1]
        return lists[0]

    public = {INSTALLED, str(paths["open"])}
    assert shown(1000) == public
    assert shown(NOBODY) == public | {str(hers)}
    assert shown(None) == set(watched()) and len(watched()) == len(paths) + 3
    assert run("gpuio-getstats", "--libraries", user=1000).stdout.count("(hidden)") == 6


@pytest.mark.stock
def test_each_user_has_a_cap(here):
    """The files have many owners, as in a rootless container, but one user maps them."""
    copies = [copy(TINY, here / f"libhipfile{n}.so", 2000 + n) for n in range(PER_USER + 3)]
    with mapper(*copies[2:], user=NOBODY, prefix=["unshare", "--user"]), \
            mapper(copies[0], user=1000):
        found = states()
    assert found[str(copies[0])] == "added"
    assert sorted(found[str(path)] for path in copies[2:]) == ["added"] * PER_USER + ["skipped"]
    with mapper(copies[1], user=NOBODY):
        assert states()[str(copies[1])] == "added"
    assert [entry["uid"] for entry in watched().values()].count(NOBODY) == PER_USER


@pytest.mark.slow
@pytest.mark.stock
def test_users_leave_room_for_root(here):
    users = range(2000, 2000 + FOR_USERS // PER_USER)
    latecomer, own = copy(TINY, here / "libhipfile.so", NOBODY), copy(TINY, here / "libcufile.so")
    with ExitStack() as programs:
        for user in users:
            copies = [copy(TINY, here / f"{user}/libhipfile{n}.so", user) for n in range(PER_USER)]
            last = programs.enter_context(mapper(*copies, user=user))
        assert list(states().values()) == ["added"] * (FOR_USERS + 1)
        with mapper(latecomer, user=NOBODY), mapper(own):
            found = states()
            assert (found[str(latecomer)], found[str(own)]) == ("skipped", "added")
            last.finish()
            assert states()[str(latecomer)] == "added"
    assert sum(entry["uid"] != 0 for entry in watched().values()) == FOR_USERS


@pytest.mark.slow
@pytest.mark.stock
def test_a_full_table_refuses_or_drops_an_idle_library(here):
    copies = [str(copy(TINY, here / f"libhipfile{n}.so")) for n in range(IN_ALL + 1)]
    extra = copies.pop()
    assert states(*copies) == dict.fromkeys(copies, "added")
    done = run("gpuio-getstats", "--attach", extra, check=False)
    assert done.returncode == 6 and str(IN_ALL) in done.stderr
    assert set(watched()) == set(copies)
    with mapper(copies[-1], extra):
        assert states()[extra] == "added"
    assert len(watched()) == IN_ALL and {copies[0], copies[-1]} < set(watched())


@pytest.mark.stock
def test_an_overlay_does_not_hide_a_users_fuse_server(here):
    for name in "empty", "root":
        (here / name).mkdir()
    library = here / "root/libhipfile.so"
    # Until it is asked for, the mode of FUSE's root is 0, and the overlay would copy that.
    enter = ('stat fuse >/dev/null && '
             'mount -t overlay -o lowerdir=fuse:empty,userxattr overlay root && '
             f'LD_PRELOAD={library} exec "$@"')
    with fuse_server.fuse(here / "fuse", TINY.read_bytes()), \
            mapper(user=NOBODY, cwd=here, prefix=["unshare", "-rm", "sh", "-c", enter, "-"]):
        found = getstats("--attach")["libraries"]
    [entry] = [entry for entry in found if entry["path"] == str(library)]
    assert entry["state"] == "skipped" and "overlay on FUSE" in entry["reason"]
    assert list(watched()) == [INSTALLED]


@pytest.mark.stock
def test_remote_filesystems_need_leave(here):
    with fuse_server.fuse(here / "fuse", TINY.read_bytes()) as mount:
        library = str(mount / "libhipfile.so")
        with mapper(library, user=NOBODY):
            assert states()[library] == "skipped" and library not in watched()
            assert states("--allow-remote")[library] == "added"
            run("gpuio-getstats", "--detach", library)
            assert states(library) == {library: "added"}
            run("gpuio-getstats", "--detach", library)


@pytest.mark.stock
@pytest.mark.slow
def test_a_dead_filesystem_holds_up_nobody(here):
    others, own = copy(TINY, here / "libhipfile-1.so"), copy(TINY, here / "libhipfile-2.so")
    with fuse_server.fuse(here / "fuse", TINY.read_bytes(), fuse_server.STATFS) as mount, \
            mapper(mount / "libhipfile.so", user=NOBODY), mapper(own, user=NOBODY), \
            mapper(others, user=1000):
        done = run("gpuio-getstats", "--attach", check=False)
        assert done.returncode == 6
        assert done.stderr == f"gpuio-getstats: {mount}/libhipfile.so: does not answer\n"
        assert done.stdout.index(str(others)) < done.stdout.index(str(own))


def transcript(library):
    """What a program sees of good and bad calls, in a child, after exec, and under seccomp."""
    seen = []
    with Library(library) as program:
        for step in ("exec", "seccomp", None):
            handle, buffer = program.open(DRIVE), program.alloc(0, 8192)
            seen += [program("read", handle, buffer, size, offset)
                     for size, offset in ((8192, 0), (UNALIGNED, 1), (1, -1))]
            parameter("amdgpu", "fail_errno").write_text("5")
            seen.append(program("read", handle, buffer, 4096))
            parameter("amdgpu", "fail_errno").write_text("0")
            seen.append(program("fork", "read", handle, program.alloc("host", 4096), 7)[:-1])
            if step:
                program(step)
        counted = calls(program.pid)[0]
        program.process.terminate()
        return seen, program.finish(), counted


@pytest.mark.stock
@pytest.mark.smoke
def test_programs_see_no_difference(here):
    library, static = copy(HIPFILE, here / "libhipfile.so"), copy(STATIC, here / "static")

    def with_signals():
        with Workload(static, DRIVE) as program:
            return program(20), calls(program.pid)[0]

    seen, status, counted = transcript(library)
    assert (status, counted) == (-signal.SIGTERM, 0) and [UNALIGNED] in seen
    assert with_signals() == ([20 * UNALIGNED, 0, 1], 0)
    run("gpuio-getstats", "--attach", library, static)
    *outcome, counted = transcript(library)
    assert outcome == [seen, status] and counted >= 3
    assert with_signals() == ([20 * UNALIGNED, 0, 1], 20)


@pytest.mark.stock
@pytest.mark.smoke
def test_cgroup_can_opt_out(here):
    library = copy(HIPFILE, here / "libhipfile.so")
    cgroup = Path("/sys/fs/cgroup/checkpointed/job")
    cgroup.mkdir(parents=True)

    def job():
        enter = f'echo $$ >{cgroup}/cgroup.procs && exec "$@"'
        with Library(library, prefix=["sh", "-c", enter, "-"]) as program:
            fall_back(program)
            maps = Path(f"/proc/{program.pid}/maps").read_text()
            assert fallback(program.pid) == (UNALIGNED, "complete")
            return *calls(program.pid), "[uprobes]" in maps

    try:
        run("gpuio-getstats", "--attach", library)
        run("gpuio-getstats", "--opt-out", "/checkpointed")
        assert job() == (0, "opted-out", False)
        run("gpuio-getstats", "--opt-in", cgroup.parent)
        assert job() == (1, "complete", True)
        assert run("gpuio-getstats", "--opt-out", "/no/such", check=False).returncode == 4
    finally:
        wait_for(lambda: not subprocess.call(["rmdir", cgroup, cgroup.parent], timeout=PATIENCE_S))


def gpus_have_their_drivers_uuids():
    with Family() as family:
        gpus = family.dump("gpu-get")
    return len(gpus) == 2 and all(
        "uuid" in gpu and f"GPU-{uuid.UUID(bytes=gpu['uuid'])}" in
        Path("/proc/driver/nvidia/gpus", gpu["pci"], "information").read_text() for gpu in gpus)


@contextmanager
def bare_nvidia():
    """The driver, with nothing done for gpuio_acct's sake."""
    run("modprobe", "nvidia")
    try:
        yield
    finally:
        run("rmmod", "nvidia")


@pytest.mark.stock
def test_modprobe_names_the_gpus_and_places_no_probe(here):
    try:
        unload_module()
        done = run("gpuio-getstats", "--attach", check=False)
        assert done.returncode == 3 and "modprobe gpuio_acct" in done.stderr
        with bare_nvidia(), mapper(CUFILE) as program:
            done = run("modprobe", "gpuio_acct", "linger_secs=7")
            assert done.stdout + done.stderr == ""
            assert gpus_have_their_drivers_uuids()
            assert not watched() and not breakpoints(program.pid, CUFILE)
        assert parameter("gpuio_acct", "linger_secs").read_text() == "7\n"
    finally:
        load_module()


@pytest.mark.stock
def test_udev_names_the_gpus_of_a_driver_that_is_loaded_later(here):
    load_module()
    # The distribution's own rules would act on the guest's drives.
    only_ours = ("cp /usr/lib/udev/rules.d/70-gpuio-names.rules . && "
                 "mount --bind . /usr/lib/udev/rules.d && exec /usr/lib/systemd/systemd-udevd")
    with background("env", "-C", here, "unshare", "--mount", "sh", "-c", only_ours) as udevd:
        wait_for(Path("/run/udev/control").exists, "udev")
        run("udevadm", "control", "--ping", f"--timeout={PATIENCE_S}")
        with bare_nvidia():
            wait_for(gpus_have_their_drivers_uuids, "the GPUs' names")
        udevd.terminate()
        udevd.wait(PATIENCE_S)
    Path("/run/udev/control").unlink(missing_ok=True)
    assert not watched()
