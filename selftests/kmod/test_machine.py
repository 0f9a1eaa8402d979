# SPDX-License-Identifier: GPL-2.0
"""The test machine does real peer-to-peer DMA. The other suites rest on that."""

import os

import pytest
from guest import GPU0, MIB, drive

pytestmark = pytest.mark.stock


@pytest.mark.sample("ext4")
@pytest.mark.p2pdma
@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_a_direct_read_puts_the_file_in_gpu_memory(filesystem, kind):
    data = os.urandom(MIB)
    path = filesystem(kind) / "data"
    path.write_bytes(data)
    with open(os.open(path, os.O_DIRECT)) as file, GPU0.map(MIB) as buffer:
        assert os.preadv(file.fileno(), [buffer], 0) == MIB
        assert buffer[:] == data


@pytest.mark.p2pdma
def test_the_far_drive_cannot_reach_gpu_memory():
    with open(os.open(drive("far"), os.O_DIRECT)) as file, GPU0.map(MIB) as buffer:
        with pytest.raises(OSError):
            os.preadv(file.fileno(), [buffer], 0)
