# SPDX-License-Identifier: GPL-2.0
"""--check refuses a cufile.json if and only if NVIDIA's own library does."""

import json

import pytest
from causes import NEW
from client import TOOL
from guest import run
from machines import tree_of
from setups import saved_symbols
from vendors import nvidia

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma, pytest.mark.conda]

SAMPLE = {
    "properties.io_batchsize": [256, 512, "128"],
    "properties.max_direct_io_size_kb": [100, 1024],
}
EDGES = {
    "logging.level": ["NOISY", 3],
    "profile.nvtx": ["true"],
    "profile.cufile_stats": [4, -1],
    "execution": [1],
    "execution.max_io_queue_depth": [0, 256, 257],
    "execution.max_io_threads": [0, 128, 129],
    "execution.max_request_parallelism": [0, 8, 9],
    "execution.min_io_threshold_size_kb": [3, 4],
    "execution.parallel_io": [1],
    "properties.io_batchsize": [0, 1, 257, 1.5],
    "properties.io_priority": ["odd", 1],
    "properties.max_direct_io_size_kb": [512, 1088, 16384, 16448],
    "properties.max_device_cache_size_kb": [0, 6, 4096],
    "properties.max_device_pinned_mem_size_kb": [0, 60, 66, 1 << 20],
    "properties.per_buffer_cache_size_kb": [0, 64, 100, 16384, 32768],
    "properties.poll_mode_max_size_kb": [0, 4, 6],
    "properties.posix_pool_slab_size_kb": [[4, 8], [4, 8, 16], [4, 8, 18]],
    "properties.posix_pool_slab_count": [[1, 1, 0], [1, 1, 1]],
    "properties.use_poll_mode": ["false"],
    "properties.rdma_dev_addr_list": ["192.0.2.1", []],
    "properties.rdma_load_balancing_policy": ["odd"],
    "properties.rdma_dynamic_routing_order": [["SYS_MEM"], ["odd"]],
    "properties.rdma_peer_type": ["dmabuf", "peer_mem", "nvidia_peermem"],
    "properties.rdma_dc_key": ["0xffeeddcc", "z", 5],
    "properties.gpu_bounce_buffer_slab_config": [
        {"slab_size_kb": [1024], "slab_count": [4]}, {"slab_size_kb": [100], "slab_count": [4]},
        {"slab_size_kb": [1024, 4096], "slab_count": [4]}, 1],
    "block.nvme.use_pci_p2pdma": [0],
    "fs.generic.posix_unaligned_writes": [0],
    "fs.lustre.posix_gds_min_kb": [5, 1024, 1028],
    "fs.lustre.mount_table": [{"/nowhere": {"rdma_dev_addr_list": each}}
                              for each in ([], ["192.0.2.1"])],
    "fs.weka.rdma_write_support": [True, "true"],
    "fs.gpfs.gds_write_support": ["true"],
    "denylist.mounts": [["/nowhere"], "/tmp"],
    "denylist.devices": [["/dev/nowhere"]],
    "miscellaneous.api_check_aggressive": [1],
    "no.such.key": [1],
}
TEXTS = ["\ufeff{}", "{} more", "", "[1]", '{"a": 1, "a": 2}']

# cufile-read gets as far as the file only if the library has started.
BOTH = f"""
for file; do
    export CUFILE_ENV_PATH_JSON=$file
    timeout 60 cufile-read /no/such 4096 2>&1 | grep -c /no/such
    {TOOL} --check /dev/drive/near -d 0 | grep -c 'does not accept'
done
"""


def files_of(table):
    return [json.dumps(tree_of({key: value})) for key, values in table.items() for value in values]


@pytest.mark.sample("sample")
@pytest.mark.parametrize("texts", [files_of(SAMPLE), files_of(EDGES) + TEXTS],
                         ids=["sample", "edges"])
def test_check_refuses_what_the_library_refuses(texts, tmp_path):
    files = [tmp_path / str(number) for number in range(len(texts))]
    for file, text in zip(files, texts):
        file.write_text(text)
    with nvidia():
        answers = run(*saved_symbols(), "env", "-C", tmp_path, *map("=".join, NEW.items()),
                      "sh", "-c", BOTH, "sh", *files, check=False, timeout=None).stdout.split()
    pairs = list(zip(texts, answers[::2], answers[1::2], strict=True))
    assert {started for _, started, _ in pairs} == {"0", "1"}
    assert not "\n".join(f"started {started}: {text}" for text, started, refused in pairs
                         if started == refused)
