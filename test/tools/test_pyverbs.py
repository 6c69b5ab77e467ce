# SPDX-License-Identifier: BSD-3-Clause
"""rdma-core's own tests, under rnic-run.

They skip whatever a device lacks, so each one that must pass is named in pyverbs_passes.txt.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SOURCE = Path("/usr/share/doc/rdma-core/tests")
PASSES = (HERE / "pyverbs_passes.txt").read_text().split()

# For kinds of device that ours is not: XRC, raw packets, device memory and dma-buf.
OTHER_DEVICES = r"xrc|raw_qp|_dm(_|$)|dmabuf"
LEFT = {
    "test_addr.test_create_ah_roce": "needs an Ethernet port; it is run on the RoCE link",
    "test_mr.test_mw_type2_invalidate_remote": "there is no SEND with invalidate",
    "test_qpex.test_qp_ex_rc_atomic_write": "there is no atomic WRITE",
    "test_rdmacm.test_rdmacm_async_ex_leave_multicast_traffic": "there is no multicast",
    "test_rdmacm.test_rdmacm_async_ex_multicast_traffic": "there is no multicast",
    "test_rdmacm.test_rdmacm_async_multicast_traffic": "there is no multicast",
}


@pytest.fixture(scope="module")
def run_modules(rnic_run, tmp_path_factory):
    if not (SOURCE / "run_tests.py").exists():
        absent = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        absent(f"python3-pyverbs has not installed {SOURCE}")
    work = tmp_path_factory.mktemp("pyverbs")
    shutil.copytree(SOURCE, work / "tests")
    for packed in (work / "tests").glob("*.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))

    def run(modules, *options):
        subprocess.run([rnic_run, *options, "/usr/bin/python3", HERE / "pyverbs_runner.py",
                        "report.json", *modules], cwd=work, check=True, timeout=600)
        return json.loads((work / "report.json").read_text())
    return run


@pytest.fixture(scope="module")
def outcomes(run_modules):
    return run_modules(sorted({name.partition(".")[0] for name in PASSES}))


@pytest.mark.parametrize("name", PASSES)
def test_passes(outcomes, name):
    assert outcomes[name] == "passed", outcomes[name]


def test_the_rest_are_accounted_for(outcomes):
    rest = {name for name in outcomes if name not in PASSES and not re.search(OTHER_DEVICES, name)}
    assert len(PASSES) >= 95 and rest == set(LEFT)


def test_address_handles_on_ethernet(run_modules):
    outcomes = run_modules(["test_addr"], "--eal", "--vdev net_ring0", "--device",
                           "rnic_soft0,link=roce,ethdev=net_ring0,ip=192.0.2.1/24")
    assert outcomes["test_addr.test_create_ah_roce"] == "passed"
