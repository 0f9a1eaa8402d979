# SPDX-License-Identifier: GPL-2.0
"""The first line and the verdict of a report, and the runs of a file."""

import csv
import random

import pytest
from client import words
from documents import SECOND, fail, log, report, route, shown, transfers
from guest import MIB


def gate(*documents, required="50"):
    return shown(*documents, options=(f"--require-fastpath={required}",))


def first_line(document):
    return words(shown(document).stdout).removeprefix("Fastpath share: ").split(" Process")[0]


def result(document, required="50"):
    done = shown(document, options=("--csv", f"--require-fastpath={required}"))
    verdict = next(csv.DictReader(done.stdout.splitlines()))["verdict"]
    assert done.returncode == (verdict != "met")
    return verdict


def probed(document):
    document["coverage"]["call"] = {"state": "complete"}
    return document | {"call": transfers(MIB), "batch": transfers()}


def made_good(document):
    document["routes"].append(route("fallback", errno="ENODEV", reason="refused", ops=1))
    return fail(document, "fastpath", 1, "ENODEV")


def gap(document, path, **coverage):
    document["coverage"][path] = coverage
    return document | ({path: None} if coverage["state"] == "none" else {})


def refused(document, files, served):
    return document | {"refused": {"starts": 0, "files": files, "made_good": served}}


@pytest.mark.parametrize("document, line, verdict", [
    (report(fastpath=MIB), "100% of 1.00 MiB", "met"),
    (report(), "no GPU I/O", "no-io"),
    (report(fastpath=MIB, bypass=3 * MIB), "25.0% of 4.00 MiB; 3.00 MiB did not use cuFile",
     "too-low"),
    (report(fastpath=MIB, unclassified=9 * MIB), "at least 10.0% of 10.0 MiB that was measured",
     "unknown"),
    (refused(report(fastpath=MIB), 1, 1), "100% of 1.00 MiB", "met"),
    (refused(report(fastpath=19 * MIB, bypass=MIB), 3, 1),
     "95.0% of 20.0 MiB; the library refused 2 files", "met"),
    (gap(report(fastpath=MIB), "fallback", state="none", cause="source-off"),
     "unknown, as the fallback is not measured; run gpuio-getstats --check", "unknown"),
    (gap(report(fastpath=MIB), "bypass", state="partial", cause="late-start",
         missed_bytes_max=8 * MIB),
     "100% of 1.00 MiB that was measured; up to 8.00 MiB came before, so measure from the start",
     "unknown"),
    # Importing Transformers reads this much, which must not hide where the data went.
    (gap(report(bypass=16384 * MIB), "bypass", state="partial", cause="late-start",
         missed_bytes_max=82 * MIB),
     "0% of 16.0 GiB that was measured; none of it used cuFile", "too-low"),
    (report() | {"ran_elsewhere": "srun"}, "unknown, as srun ran the work elsewhere; use --job ID",
     "no-io"),
])
def test_the_first_line_and_the_verdict(document, line, verdict):
    assert (first_line(document), result(document)) == (line, verdict)


@pytest.mark.parametrize("document, failed", [
    (fail(report(fastpath=MIB), "fastpath", 4), "4 reads failed with EIO"),
    (fail(report(fastpath=MIB), "fallback", 1, "ENOSPC"), "1 read failed with ENOSPC"),
    (fail(report(fastpath=MIB), "bypass", 2, "EINVAL"), "2 reads failed with EINVAL"),
    (fail(fail(probed(report(fastpath=MIB)), "fastpath", 4), "batch", 4),
     "4 reads failed with EIO"),
    (fail(probed(report(fastpath=MIB)), "call", 1, "library-error"), "1 read failed"),
    (fail(probed(report(fastpath=MIB)), "fastpath", 1, source="p2pdma"), "1 read failed with EIO"),
    (fail(made_good(report(fastpath=MIB)), "fastpath", 1), "1 read failed with EIO"),
    (made_good(report(fastpath=MIB)), None),
    (fail(probed(report(fastpath=MIB)), "fastpath", 1), None),
    (fail(report(fastpath=MIB), "bypass", 9, "EAGAIN"), None),
])
def test_only_what_failed_in_the_programs_sight_fails_the_gate(document, failed):
    assert first_line(document) == "100% of 1.00 MiB" + (f"; {failed}" if failed else "")
    assert result(document) == ("io-failed" if failed else "met")
    assert not failed or failed in gate(document).stderr


def test_intervals_are_judged_by_their_sum():
    chance = random.Random(15)
    for _ in range(15):
        sizes = [(chance.randrange(1, 1 << 40), chance.randrange(1 << 40))
                 for _ in range(chance.randint(1, 5))]
        intervals = log(*(report(fastpath=fast, fallback=slow) for fast, slow in sizes))
        share = 100 * sum(fast for fast, _ in sizes) // sum(map(sum, sizes))
        assert [gate(*intervals, required=f"{required}%").returncode
                for required in (share, share + 1)] == [0, 1]


def test_a_failure_or_a_gap_in_one_interval_is_in_the_sum():
    blind = gap(report(fastpath=MIB), "fallback", state="none", cause="source-off")
    for odd, said in ((blind, "the fallback is only partly measured"),
                      (fail(report(), "fastpath", 1), "1 read failed with EIO")):
        for intervals in log(odd, report(fastpath=MIB)), log(report(fastpath=MIB), odd):
            done = gate(*intervals)
            assert done.returncode == 1 and said in done.stderr


def test_a_log_that_is_in_a_file_twice_is_not_counted_double():
    intervals = log(report(fastpath=MIB), report(fastpath=2 * MIB))
    assert words(gate(*intervals, *intervals).stdout).count("met; 100% of 3.00 MiB") == 2


def test_the_logs_of_ranks_that_share_a_file_are_told_apart():
    busy_first = log(report(fastpath=MIB), report())
    busy_last = [each | {"pid": 8} for each in log(report(), report(fastpath=2 * MIB))]
    done = gate(*(each for pair in zip(busy_first, busy_last) for each in pair))
    assert done.returncode == 0
    assert "met; 100% of 1.00 MiB" in done.stdout and "met; 100% of 2.00 MiB" in done.stdout


def test_missing_intervals_get_a_warning():
    first, _, last = log(*[report(fastpath=MIB)] * 3)
    assert last["time_ns"] - first["time_ns"] == 2 * SECOND
    assert "1.00 s are missing" in shown(first, last).stderr
