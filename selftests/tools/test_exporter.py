# SPDX-License-Identifier: GPL-2.0
"""gpuio-exporter's totals, server and textfile. monitoring/ puts a real Prometheus on top."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import nfs
import pytest
from exporter import PORT, Exporter, Page, request, scrape
from guest import (GPU0, GPU1, KIB, MIB, PATIENCE_S, drive, fio, getstats, load_module, run,
                   unload_beside_readers, unload_module, wait_for)
from vendors import (CUFILE, CUFILE_P2PDMA, Library, attach, data_file, describe_to_udev, nvidia,
                     nvidia_fs, parameter)

pytestmark = pytest.mark.stock

READERS = 4242


def test_up_follows_the_module_which_is_never_pinned():
    unload_module()
    with Exporter() as exporter:
        for _ in range(2):
            for _ in range(2):
                page = scrape()
                assert page.sum("gpuio_up") == 0
                assert {name for name, *_ in page.samples} == {"gpuio_up",
                                                               "gpuio_exporter_build_info"}
            load_module()
            page = scrape()
            assert page.sum("gpuio_up") == 1
            assert page.by("source", "gpuio_source_state") == dict.fromkeys(
                ["p2pdma", "ais", "nvfs", "library", "file"], 1)
            assert page.sum("gpuio_lost_events_total") == 0
            unload_module()
    assert exporter.log.count("not loaded") == 2


def test_fastpath_series_equal_fios_report(module):
    near, far = drive("near"), drive("far")
    reads, writes, refused = fio(
        {"filename": near, "memory": GPU0, "rw": "read", "bs": "4k", "size": "128k"},
        {"filename": near, "memory": GPU1, "rw": "write", "bs": "64k", "size": "1m"},
        {"filename": far, "memory": GPU1, "rw": "read", "bs": "4k", "size": "4k"}, check=False)
    with Exporter():
        page = scrape()

    for gpu, direction, job, le, below in (("gpu0", "read", reads, "8191", "4095"),
                                           ("gpu1", "write", writes, "131071", "65535")):
        done, labels = job[direction], {"gpu": gpu, "direction": direction}
        assert done["io_bytes"]
        assert page.sum("gpuio_bytes_total", path="fastpath", **labels) == done["io_bytes"]
        assert page.sum("gpuio_operations_total", **labels) == done["total_ios"]
        assert page.sum("gpuio_route_bytes_total", device=Path(near).name, relation="same-switch",
                        **labels) == done["io_bytes"]
        assert page.sum("gpuio_operation_size_bytes_bucket", le=below, **labels) == 0
        assert page.sum("gpuio_operation_size_bytes_bucket", le=le, **labels) == done["total_ios"]

        buckets = [(float(found["le"]), count) for found, count in
                   page.select("gpuio_operation_duration_seconds_bucket", **labels)]
        assert buckets[-1] == (float("inf"), done["total_ios"])
        assert all(a[0] < b[0] and a[1] <= b[1] for a, b in zip(buckets, buckets[1:]))
        # fio's clock runs from before ours starts until after it stops.
        mean = page.sum("gpuio_operation_duration_seconds_sum", **labels) / done["total_ios"]
        assert 1e-6 < mean <= done["lat_ns"]["mean"] / 1e9
        assert max(edge for edge, count in buckets if not count) < mean

    # Each job has one transfer in flight, and fio's clock encloses ours.
    spent = [page.sum("gpuio_operation_duration_seconds_sum", gpu=gpu) for gpu in ("gpu0", "gpu1")]
    most = sum(job["job_runtime"] + 1 for job in (reads, writes, refused)) / 1000
    assert 0.99 * max(spent) <= page.sum("gpuio_storage_io_seconds_total", device=Path(near).name) \
        <= page.sum("gpuio_io_seconds_total") <= most

    assert refused["error"]
    assert page.by("pci_bus_id", "gpuio_errors_total") == {"00000000:04:00.0": 1}
    assert page.by("device", "gpuio_route_errors_total") == {Path(far).name: 1}

    page = Page(run("gpuio-exporter", "--once", "--limit=1").stdout)
    routes = page.by("device", "gpuio_route_bytes_total")
    assert "overflow" in routes
    assert sum(routes.values()) == reads["read"]["io_bytes"] + writes["write"]["io_bytes"]


def test_calls_have_series_only_once_they_are_measured(module, filesystem):
    path = filesystem() / "data"
    path.write_bytes(bytes(MIB + 1000))
    describe_to_udev(path.parent)
    with Exporter(), nvidia():
        page = scrape()
        assert page.sum("gpuio_bytes_total", path="fallback") == 0
        assert page.by("path", "gpuio_coverage_info", state="none") == {"call": 1}
        assert page.sum("gpuio_library_calls_total") is None

        attach(CUFILE)
        with Library(CUFILE) as program:
            handle, buffer = program.open(path), program.alloc(1, MIB)
            assert program("register", buffer, 64 * KIB) == [0]
            assert scrape().sum("gpuio_registered_bytes") == 64 * KIB
            assert program("deregister", buffer) == [0]
            moved = sum(program("read", handle, buffer, MIB, offset)[0] for offset in (0, MIB))
            page = scrape()
        information = Path("/proc/driver/nvidia/gpus", GPU1.pci, "information").read_text()

    assert moved == MIB + 1000
    assert page.by("path", "gpuio_bytes_total") == {"fallback": moved}
    assert page.sum("gpuio_fallback_reason_bytes_total") == moved
    assert page.sum("gpuio_path_bytes_total", path="fallback") == moved
    assert page.by("fstype", "gpuio_route_bytes_total") == {"ext4": moved}
    assert page.by("kind", "gpuio_library_calls_total") == {"call": 2}
    assert page.sum("gpuio_events_total", event="handle-register") == 1
    assert page.by("api", "gpuio_watched_libraries") == {"cufile": 1}
    [(names, _)] = page.select("gpuio_gpu_info", gpu="gpu1", pci=GPU1.pci)
    assert names["UUID"] in information.split()


def test_the_share_counts_unclassified_bytes_and_follows_recent_io(module):
    def read_fast(size):
        fio({"filename": drive("near"), "memory": GPU0, "rw": "read", "bs": "4k", "size": size})

    with nvidia(), Exporter():
        assert scrape().sum("gpuio_fastpath_share_ratio") is None
        attach(CUFILE_P2PDMA)
        read_fast(100 * KIB)
        with Library(CUFILE_P2PDMA, env={"DOUBLE_RDMA": "1"}) as program:
            target = program.open(drive("near")), program.alloc(0, MIB)
            assert program("read", *target, 900 * KIB) == [900 * KIB]
        page = scrape()
    assert page.sum("gpuio_fastpath_share_ratio") == pytest.approx(0.1, abs=0.001)
    assert page.sum("gpuio_fastpath_share_exact") == page.sum("gpuio_fallback_share_ratio") == 0

    fio({"filename": drive("far"), "memory": GPU1, "rw": "read", "bs": "4k", "size": "4k"},
        check=False)
    with Exporter():
        assert scrape().sum("gpuio_failed_operations") == 1
        read_fast(4 * KIB)
        page = scrape()
    assert page.sum("gpuio_fastpath_share_ratio") == page.sum("gpuio_fastpath_share_exact") == 1
    assert page.sum("gpuio_failed_operations") == 0


@pytest.mark.slow
def test_io_leaves_the_share_after_five_minutes(module):
    with Exporter():
        scrape()
        fio({"filename": drive("near"), "memory": GPU0, "rw": "read", "bs": "4k", "size": "4k"})
        start = time.monotonic()
        while scrape().sum("gpuio_fastpath_share_ratio") and time.monotonic() < start + 400:
            time.sleep(1)
    assert 295 < time.monotonic() - start < 320


def test_a_fallback_on_nfs_keeps_its_cause_after_the_unmount(module, filesystem):
    with nvidia(), nvidia_fs(), Exporter("--cgroups", "--split", groups=[READERS]):
        parameter("gpuio_acct", "reader_gid").write_text(str(READERS))
        with nfs.mounted(filesystem()) as remote, Library(CUFILE) as program:
            target = program.open(data_file(remote, MIB)), program.alloc(0, MIB)
            for _ in range(2):
                assert program("read", *target, MIB) == [MIB]
                mounted = scrape()
            report = getstats("-p", program.pid)
        pages = mounted, scrape()
    [cause] = [each for each in report["diagnosis"] if each["deciding"]]
    assert "NFS" in cause["finding"] + cause["remedy"]
    for page in pages:
        for name in "fallback_reason", "fallback_cause", "cgroup_fallback_reason":
            assert page.by("reason", f"gpuio_{name}_bytes_total") == {cause["reason"]: 2 * MIB}
        assert page.by("device", "gpuio_storage_io_seconds_total").keys() >= \
            page.by("device", "gpuio_route_bytes_total").keys()
        assert page.select("gpuio_fallback_cause_info") == \
            [({"cause": cause["name"], "remedy": cause["remedy"]}, 1)]


@pytest.mark.parametrize("arguments, answers, refuses", [
    ([], ("127.0.0.1", PORT), ("127.0.0.2", PORT)),
    (["--listen", "9000"], ("127.0.0.1", 9000), ("127.0.0.2", 9000)),
    (["--listen", "127.0.0.2"], ("127.0.0.2", PORT), ("127.0.0.1", PORT)),
    (["--listen", ":9000"], ("127.0.0.2", 9000), ("127.0.0.1", PORT)),
    # The debug kernel has no IPv6.
    pytest.param(["--listen", "[::1]:9000"], ("::1", 9000), ("127.0.0.1", 9000),
                 marks=pytest.mark.kernels("newest")),
])
def test_it_listens_only_where_told(arguments, answers, refuses):
    with Exporter(*arguments):
        assert scrape(*answers).sum("gpuio_exporter_build_info") == 1
        with pytest.raises(ConnectionRefusedError):
            scrape(*refuses)


def test_slow_idle_and_malformed_clients_do_not_stop_scrapes(module):
    unfinished = [b"", b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: a\r\n"]
    malformed = [b"\0\xff\xfe junk\r\n\r\n", b"GET /metrics HTTP/9.9\r\n\r\n",
                 b"GET /" + b"a" * 40000 + b" HTTP/1.1\r\n\r\n",
                 b"GET /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: -1\r\n\r\n"]
    with Exporter(), ExitStack() as clients:
        def connect(data):
            client = socket.create_connection(("127.0.0.1", PORT), PATIENCE_S)
            clients.enter_context(client).sendall(data)
            return client

        # More than the server has room for.
        for data in unfinished * 50:
            connect(data)
        connect(b"GET /metrics HTTP/1.0\r\n\r\n")
        connect(b"GET /metrics HTTP/1.0\r\n\r\n").close()
        for data in malformed:
            try:
                assert b" 200 " not in connect(data).recv(20)
            except ConnectionResetError:
                pass
        assert scrape().sum("gpuio_up") == 1
        assert request("/other")[0] == 404
        assert request(method="POST")[0] == 405
        assert request(method="HEAD") == (200, "")
        unload_module()
        assert scrape().sum("gpuio_up") == 0


def test_the_textfile_is_replaced_whole_and_removed_at_the_end(module, tmp_path):
    path = tmp_path / "gpuio.prom"
    with subprocess.Popen(["gpuio-exporter", "--textfile", path, "--interval=1"],
                          umask=0o077) as exporter:
        try:
            wait_for(path.exists)
            assert path.stat().st_mode & 0o777 == 0o644
            with path.open() as old:
                unload_beside_readers()
                wait_for(lambda: Page(path.read_text()).sum("gpuio_up") == 0)
                assert Page(old.read()).sum("gpuio_up") == 1
        finally:
            exporter.terminate()
    assert exporter.returncode == 0
    assert not os.listdir(tmp_path)


def test_a_full_disk_leaves_the_old_textfile(tmp_path):
    path = tmp_path / "gpuio.prom"
    run("mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", tmp_path)
    try:
        path.write_text("old\n")
        done = run("gpuio-exporter", "--textfile", path, "--once", check=False)
        assert done.returncode == 6 and "No space left" in done.stderr
        assert os.listdir(tmp_path) == [path.name] and path.read_text() == "old\n"
    finally:
        run("umount", tmp_path)


@pytest.mark.parametrize("arguments, status, message", [
    ("--listen 127.0.0.1:65536", 2, "port must be"),
    ("--listen 127.0.0.1:9449", 6, "already in use"),
    ("--limit -1", 2, "--limit must be"),
    ("--textfile x --interval 0", 2, "--interval must be"),
    ("--interval 5", 2, "needs --textfile"),
    ("--listen 9000 --once", 2, "cannot go with"),
    ("--textfile .", 2, "not a regular file"),
    ("--textfile missing/gpuio.prom", 6, "No such file"),
    ("9000", 2, "unexpected argument"),
])
def test_a_mistake_is_named(arguments, status, message, tmp_path):
    with socket.create_server(("127.0.0.1", PORT)):
        done = run("gpuio-exporter", *arguments.split(), check=False, cwd=tmp_path)
    assert done.returncode == status
    assert message in done.stderr.splitlines()[-1]
