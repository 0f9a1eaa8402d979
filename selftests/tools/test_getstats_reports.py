# SPDX-License-Identifier: GPL-2.0
"""Reports of gpuio-getstats on what runs now, checked against what a workload was told to do."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from client import FAR, NEAR, TOOL, amd_server, moved, read, refusal, text, tool, untimed, words
from guest import GPU0, GPU1, KIB, MIB, NOBODY, drive, getstats, run, wait_for
from vendors import HIPFILE, Library, nvidia, parameter, setting

# These start many programs, and test the client rather than the kernel.
pytestmark = pytest.mark.stock

FAST = 6 * MIB
WRITTEN = 64 * KIB
UNALIGNED = 3 * 1000
REFUSED = 2 * MIB


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


@pytest.fixture(scope="module")
def mixed(server):
    """The PID of a process with both paths on gpu0, and a drive that refuses gpu1."""
    with Library(HIPFILE) as program:
        read(program, MIB, times=6)
        read(program, 1000, times=3)
        read(program, MIB, gpu=1, path=FAR, times=2)
        assert program("write", program.open(NEAR), program.alloc(0, MIB), WRITTEN) == [WRITTEN]
        yield program.pid


def test_json_has_the_totals_of_each_path_source_and_reason(mixed):
    report = getstats("-p", mixed)
    assert (report["schema"], report["scope"], report["pid"]) == (1, "process", mixed)
    assert {path["state"] for path in report["coverage"].values()} == {"complete"}
    assert moved(report) == (FAST, UNALIGNED + REFUSED)
    fast = report["fastpath"]["read"]
    assert (fast["ops"], fast["errors"], report["fastpath"]["write"]["bytes"]) == (6, 2, WRITTEN)
    assert report["fastpath_sources"] == {"ais": report["fastpath"]}
    assert (report["call"]["read"]["ops"], report["call"]["read"]["errors"]) == (11, 0)
    assert report["events"]["handle-register"]["ops"] == 4
    assert [(reason["reason"], reason["ops"], reason["bytes"]) for reason in report["reasons"]] == [
        ("refused", 2, REFUSED), ("unaligned-size", 3, UNALIGNED)]
    assert [(failure["gpu"], failure["errno"]) for failure in report["failures"]] == [
        ("gpu1", "ENODEV")]
    assert report["fastpath_percent"] == pytest.approx(
        100 * (FAST + WRITTEN) / (FAST + WRITTEN + UNALIGNED + REFUSED), abs=0.001)
    assert "size_hist" not in fast and "gpus" not in report
    assert getstats("-t", f" {mixed}\n", "-i")["fastpath"] == report["fastpath"]


def test_level_2_adds_histograms(mixed):
    report = getstats("-p", mixed, "-l", 2)
    fast = report["fastpath"]["read"]
    assert fast["size_hist"] == [0] * 9 + [6] + [0] * 6 and report["size_edges"][9] == MIB
    assert sum(fast["latency_hist"]) == 6
    assert len(fast["latency_hist"]) == len(report["latency_edges_ns"])
    assert 0 < fast["latency_p50_ns"] <= fast["latency_p99_ns"] <= fast["latency_max_ns"]
    assert "gpus" not in report


def test_level_3_adds_gpus_and_their_routes(mixed):
    first, second = getstats("-p", mixed, "-l", 3)["gpus"]
    assert (first["name"], first["pci"], moved(first)) == ("gpu0", GPU0.pci, (FAST, UNALIGNED))
    assert (second["name"], second["pci"], moved(second)) == ("gpu1", GPU1.pci, (0, REFUSED))
    for gpu, serial, relation in (first, "near", "same-switch"), (second, "far",
                                                                  "same-root-complex"):
        assert {(route["storage"], route["pcie"]) for route in gpu["routes"]} == {
            (Path(drive(serial)).name, relation)}


@pytest.mark.two_sockets
@pytest.mark.parametrize("node, relations", [
    (-1, {"near": "same-switch", "md1": "unknown", "far": "unknown"}),
    (0, {"near": "same-switch", "md1": "same-socket", "far": "across-sockets"}),
    (1, {"near": "same-switch", "md1": "across-sockets", "far": "same-socket"})])
def test_routes_place_a_drive_on_its_socket(node, relations):
    """QEMU's firmware gives the GPUs' root complex no node, so the test names one."""
    root_port = Path("/sys/bus/pci/devices", GPU0.pci).resolve().parents[2]
    (root_port / "numa_node").write_text(str(node))
    with Library(HIPFILE) as program:
        for serial in relations:
            read(program, 4096, path=drive(serial))
        routes = getstats("-p", program.pid, "-l", 3)["gpus"][0]["routes"]
        assert {(route["storage"], route["pcie"]) for route in routes} == {
            (Path(drive(serial)).name, relation) for serial, relation in relations.items()}
        assert ("across sockets" in text("-p", program.pid, "-l", 3)) == (node >= 0)


def test_routes_name_a_mount_and_place_a_multipath_drive(tmp_path):
    (tmp_path / "data").write_bytes(bytes(4096))
    with Library(HIPFILE) as program:
        read(program, 4096, path="/dev/drive/multi")
        handle = program.open(tmp_path / "data", "buffered")
        assert program("read", handle, program.alloc(0, 4096), 4096) == [4096]
        routes = getstats("-p", program.pid, "-l", 3)["gpus"][0]["routes"]
    assert {(route["storage"], route["filesystem"], route["pcie"]) for route in routes} == {
        (Path(drive("multi")).name, None, "same-switch"), ("/tmp", "tmpfs", "unknown")}


def test_text_leads_with_the_share_and_explains_the_rest(mixed):
    report = untimed(text("-p", mixed))
    assert report.startswith(f"Fastpath share: 75.2% of 8.07 MiB\nProcess {mixed} (library-work")
    for expected in ("fastpath 6.00 MiB 6 2", "fallback 2.00 MiB 5 0",
                     "library calls 8.00 MiB 11 0", "fastpath 64.0 KiB 1 0",
                     f"2.00 MiB in 2 ops between gpu1 and {Path(drive('far')).name}",
                     "ENODEV (No such device)", "Use a drive behind the GPU's PCIe switch",
                     "0.1% unaligned-size", "Use sizes that are multiples of 4 KiB."):
        assert expected in words(report), report
    assert "#" not in report and "Routes" not in report


def test_text_draws_histograms_and_routes(mixed):
    report = text("-p", mixed, "-l", 3)
    assert re.search(r"^ +1 MiB - 2 MiB +6 \|#{40} p50 p99$", report, re.MULTILINE), report
    bars = re.search(r"Latency of fastpath reads: p50 .*, p99 .*\n((  .*\n)+)", report)[1]
    assert sum(map(int, re.findall(r"(\d+) \|", bars))) == 6
    assert bars.count("p50") == bars.count("p99") == 1
    first, second = words(report).split("== gpu")[1:]
    assert GPU0.pci in first and "same switch" in first
    assert "Fastpath share: 0% of 2.00 MiB" in second and "same root complex" in second


def test_the_system_report_has_a_line_for_each_gpu_and_source(mixed):
    report = text()
    assert re.findall(r"^(gpu\d \S+) ", report, re.MULTILINE) == [f"gpu0 {GPU0.pci}",
                                                                  f"gpu1 {GPU1.pci}"]
    assert re.search(r"^gpu1 .* 2.00 MiB .* 0% .* refused$", report, re.MULTILINE), report
    for state in ("block layer active", "amdgpu active", "nvidia-fs idle", "library probes active",
                  "file I/O active"):
        assert state in words(report)


def test_a_gpu_is_found_by_any_usual_name(mixed):
    serial = Path("/sys/bus/pci/devices", GPU1.pci, "unique_id").read_text().strip()
    for name in ("gpu1", " GPU1\r\n", "1", GPU1.pci, "04:00.0", "00000000:04:00.0", "4:0",
                 "pci@0000:04:00.0", f"GPU-{serial}", f"0x{serial.upper()}"):
        report = getstats("-p", mixed, "-d", name, "-l", 3)
        assert (report["gpu"]["uuid"], moved(report)) == (f"GPU-{serial}", (0, REFUSED)), name
        assert [gpu["name"] for gpu in report["gpus"]] == ["gpu1"]
    assert moved(getstats("-d", 1)) == (0, REFUSED)
    assert "same root complex" in text("-d", 1, "-l", 3)
    with nvidia():
        information = Path("/proc/driver/nvidia/gpus", GPU1.pci, "information").read_text()
        uuid = re.search(r"GPU-\S+", information)[0]
        assert getstats("-d", uuid.upper())["gpu"] == {"name": "gpu1", "pci": GPU1.pci,
                                                       "uuid": uuid, "present": True}


@pytest.mark.parametrize("arguments, status, named", [
    ("-p 4000000", 4, "no process 4000000"), ("--tid 4000000", 4, "no thread 4000000"),
    ("-d gpu2", 4, "no GPU 'gpu2'"), ("-d 00:01.0", 4, "no GPU"), ("-d gpu", 2, "not a GPU"),
    ("-d 03:00.0x", 2, "not a GPU"), ("-C /no/such", 4, "no cgroup '/no/such'"),
    ("-C /tmp", 4, "no cgroup"), ("-o /no/such", 6, "cannot write to /no/such"),
    ("-o /dev/full", 6, "No space left"), ("--top", 2, "needs a terminal"),
])
def test_what_is_not_there_is_named(arguments, status, named):
    actual, message = refusal(*arguments.split())
    assert actual == status and named in message


def test_a_user_sees_only_totals_and_their_own_processes(mixed):
    for arguments in ["-p", mixed], ["-p", mixed, "--wait"], ["-C", "/"], ["--listen"]:
        status, message = refusal(*arguments, user=NOBODY)
        assert status == 5 and "reader_gid" in message
    with Library(HIPFILE, user=NOBODY) as own:
        read(own, 4096)
        report = getstats("--all", user=NOBODY)
        assert [(each["pid"], moved(each)) for each in report["processes"]] == [
            (own.pid, (4096, 0))]
        assert moved(report) == moved(getstats())
        assert re.findall(r"^ +(\d+) library-work", text("--all"), re.MULTILINE) == [
            str(mixed), str(own.pid)]
        assert text("--all", "-l", 2, "-d", 1).count("\nProcess ") == 1


def test_namespaces_give_no_privilege_and_their_own_pids(mixed):
    unshare = ["unshare", "--user", "--map-root-user", "--net"]
    assert run(*unshare, TOOL, "-p", mixed, check=False, user=NOBODY).returncode == 5
    with Library(HIPFILE, prefix=[*unshare, "--pid", "--kill-child"], user=NOBODY) as inside:
        read(inside, 8192)
        pid = Path(f"/proc/{inside.pid}/task/{inside.pid}/children").read_text().strip()
        enter = ["nsenter", "-t", pid, "--user", "--net", "--pid", "--preserve-credentials", TOOL]
        listed = json.loads(run(*enter, "--json", "--all", user=NOBODY).stdout)["processes"]
        assert [(each["pid"], each["uid"], moved(each)) for each in listed] == [(1, 0, (8192, 0))]
        # /proc is still the host's, where 1 is another process.
        report = json.loads(run(*enter, "--json", "-p", 1, user=NOBODY).stdout)
        assert moved(report) == (8192, 0) and "ordinary_io" not in report


def test_threads_are_listed_while_they_live_and_their_io_outlives_them():
    with Library(HIPFILE) as program:
        read(program, 4096)
        handle, buffer = program.open(NEAR), program.alloc(0, MIB)
        program("spawn", 2, "read", handle, buffer, MIB)
        assert program("join") == [MIB, MIB]

        def report_of_one_thread():
            report = getstats("-p", program.pid, "--threads")
            return len(report["threads"]) == 1 and report

        report = wait_for(report_of_one_thread)
        assert moved(report) == (4096 + 2 * MIB, 0)
        assert [(each["tid"], moved(each)) for each in report["threads"]] == [
            (program.pid, (4096, 0))]
        assert moved(getstats("--tid", program.pid)) == (4096, 0)
        assert f"{program.pid} library-workloa 4.00 KiB" in words(text("-p", program.pid,
                                                                       "--threads"))


def test_hung_io_shows():
    with Library(HIPFILE) as program:
        handle, buffer = program.open(NEAR), program.alloc(0, MIB)
        parameter("amdgpu", "hold").write_text("1")
        try:
            program.send("read", handle, buffer, MIB)
            wait_for(lambda: int(parameter("amdgpu", "held").read_text()))
            assert text("-p", program.pid).count("1 in flight, the oldest for") == 2
        finally:
            parameter("amdgpu", "hold").write_text("0")


def test_ordinary_io_is_that_of_proc(mixed):
    counters = dict(line.split(": ") for line in Path(f"/proc/{mixed}/io").read_text().splitlines())
    assert getstats("-p", mixed)["ordinary_io"] == {
        name: int(counters[name]) for name in ("rchar", "wchar", "read_bytes", "write_bytes")}
    assert int(counters["rchar"]) > REFUSED and "/proc/PID/io" in text("-p", mixed, "-l", 2)


def test_a_library_without_probes_lacks_only_its_calls(mixed, tmp_path):
    with Library(shutil.copy(HIPFILE, tmp_path)) as program:
        idle = getstats("-p", program.pid)
        read(program, 1000)
        read(program, 4096)
        report, shown = getstats("-p", program.pid), text("-p", program.pid)
        assert tool("-p", program.pid, "--require-fastpath=80").returncode == 0
    assert idle["unwatched_library"] == str(tmp_path / HIPFILE.name)
    assert idle["needs_probes"]["command"].startswith(f"{TOOL} --attach")
    assert (moved(report), report["call"], report["batch"]) == ((4096, 1000), None, None)
    assert "measured" not in shown and "--attach" not in shown
    assert "needs_probes" not in report | getstats("-p", mixed)


def test_a_job_that_may_use_rdma_is_told_so_in_the_first_line(mixed, tmp_path):
    """The tool gets a mount table that has WekaFS."""
    table = tmp_path / "mountinfo"
    table.write_text(Path("/proc/self/mountinfo").read_text()
                     + "999 1 0:999 / /weka rw - wekafs default rw\n")

    def report_on(pid):
        return run("unshare", "-m", "sh", "-c", 'mount --bind $0 /proc/$$/mountinfo && exec "$@"',
                   table, TOOL, "-p", pid).stdout

    with Library(shutil.copy(HIPFILE, tmp_path)) as program:
        read(program, 1000)
        first, *rest = report_on(program.pid).splitlines()
    assert first == "Fastpath share: 0% of 1000 B; any RDMA is missing, as that needs probes"
    assert f"    {TOOL} --attach --allow-remote" in rest and "RDMA" not in report_on(mixed)


def test_a_hostile_name_stays_text():
    name = b'\n"\033[2J\xff\\\xc2\x9b\xc3\xa9'
    shown = '\\x0a"\\x1b[2J\\xff\\x5c\\xc2\\x9b\u00e9'
    link = b"/tmp/" + name
    os.symlink(shutil.which("library-workload"), link)
    try:
        with Library(HIPFILE, executable=link) as program:
            read(program, 4096)
            assert getstats("-p", program.pid)["comm"] == shown
            assert f"({shown})" in text("-p", program.pid, "--threads")
            assert shown[:12] in text("--all")
    finally:
        os.unlink(link)
    assert refusal("-d", os.fsdecode(name))[1].count(shown) == 1


@pytest.mark.parametrize("arguments, result, named", [
    ("--require-fastpath=75.1%", "met", ""),
    ("--require-fastpath 75.2", "too-low", "75.2% is required"),
    ("--require-fastpath", "too-low", "fell back: refused (2.00 MiB), unaligned-size (2.93 KiB)"),
    ("--require-fastpath=99.9 -d 0", "met", ""),
])
def test_the_verdict_follows_the_share(mixed, arguments, result, named):
    done = tool("-p", mixed, "--json", *arguments.split())
    assert json.loads(done.stdout)["verdict"]["result"] == result
    assert done.returncode == (result != "met") and named in done.stderr


def test_no_io_fails_the_verdict():
    with Library(HIPFILE) as program:
        done = tool("-p", program.pid, "--require-fastpath=0")
    assert done.returncode == 1 and "there was no GPU I/O" in done.stderr
    assert done.stdout.startswith("Fastpath share: no GPU I/O\n")


def test_what_is_not_measured_is_not_zero():
    with setting("gpuio_acct", file_io="N"), Library(HIPFILE) as program:
        read(program, MIB)
        read(program, 1000)
        report = getstats("-p", program.pid, "-l", 3)
        done = tool("-p", program.pid, "--require-fastpath=1%")
    assert report["fastpath"]["read"]["bytes"] == MIB
    assert report["fallback"] is report["bypass"] is report["gpus"][0]["fallback"] is None
    assert report["fastpath_percent"] is report["share_percent"] is None
    assert report["coverage"]["fallback"]["cause"] == "source-off"
    assert done.stdout.startswith("Fastpath share: unknown, as the fallback is not measured")
    assert "The fallback and the bypass are not measured" in words(done.stdout)
    assert done.returncode == 1 and "cannot be known" in done.stderr
