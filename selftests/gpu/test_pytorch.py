# SPDX-License-Identifier: GPL-2.0
"""What the module takes for granted of PyTorch and nvidia-smi, which the doubles cannot run."""

import os
import re
import subprocess
import sys

import pytest
from guest import MIB
from observer import UVM_MAP, has_context, moved, observed, uvm_covers

pytestmark = pytest.mark.real_gpu

GDS = """
import os, torch
first = torch.rand(1 << 22, device="cuda")
second = torch.empty_like(first)
file = torch.cuda.gds.GdsFile("data/tensor", os.O_CREAT | os.O_RDWR)
file.save_storage(first.untyped_storage(), 0)
file.load_storage(second.untyped_storage(), 0)
assert first.equal(second)
print(second.data_ptr(), flush=True)
os._exit(0)  # libcufile 1.15 can crash in its destructors
"""

CHECKPOINT = """
import torch
torch.save(torch.rand(1 << 22, device="cuda"), "data/model.pt")
assert torch.load("data/model.pt").is_cuda
"""


@pytest.fixture
def observe(tmp_path):
    (tmp_path / "data").mkdir()

    def run(*command, **environment):
        output = subprocess.check_output(["observe", "calls", *command], cwd=tmp_path, text=True,
                                         env=os.environ | environment)
        return observed(tmp_path / "calls"), output
    return run


def first(calls, name, pattern):
    return next((place for place, call in enumerate(calls)
                 if call.name == name and re.search(pattern, call.file)), None)


@pytest.mark.parametrize("command", [
    ["nvidia-smi"], [sys.executable, "-c", "import torch; assert torch.cuda.device_count()"],
], ids=["nvidia-smi", "device_count"])
def test_a_monitor_maps_nvml_before_it_opens_a_gpu_and_has_no_context(observe, command):
    calls, _ = observe(*command)
    assert first(calls, "mmap", "libnvidia-ml") < first(calls, "open", r"/dev/nvidia\d")
    assert has_context(calls) == (False, False)


def test_importing_torch_maps_the_library_early_and_opens_no_gpu(observe):
    calls, _ = observe(sys.executable, "-c", "import torch")
    before = calls[:first(calls, "mmap", r"/libcufile\.so") or 0]
    assert 0 < sum(call.result for call in before if call.name == "read") < 8 * MIB
    assert first(calls, "open", "/dev/nvidia") is None


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_torch_cuda_gds_under_each_allocator(observe, tmp_path, allocator):
    calls, address = observe(sys.executable, "-c", GDS, PYTORCH_CUDA_ALLOC_CONF=allocator,
                             CUFILE_FORCE_COMPAT_MODE="true")
    assert moved(calls, tmp_path / "data") == {"fallback tensor": 2 * 16 * MIB}
    assert uvm_covers(calls, UVM_MAP, int(address))


def test_a_checkpoint_passes_the_library_by(observe, tmp_path):
    calls, _ = observe(sys.executable, "-c", CHECKPOINT)
    assert moved(calls, tmp_path / "data") == {
        "bypass model.pt": pytest.approx(2 * 16 * MIB, rel=0.01)}
    assert has_context(calls) == (True, True)
