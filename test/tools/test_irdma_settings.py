# SPDX-License-Identifier: BSD-3-Clause
"""What irdma's device arguments make it tell the card, read from the emulated card's trace."""

import re

import pytest


@pytest.fixture
def traced(emulator, run, tmp_path):
    """Runs a program on a card opened with those arguments, and gives the card's trace."""
    def trace_of(arguments, program, *options):
        package = tmp_path / "ice.pkg"
        card = emulator("e810", "--write-ddp", package)
        run(program, "--no-pci", "--vdev", f"{card.device},ddp={package},ip=192.0.2.1,{arguments}",
            "--", *options)
        return card.stop()
    return trace_of


def connected_qps(trace):
    lines = re.findall(r"^cqp MODIFY_QP .* qptype=3 nextiwstate=2 .*", trace, re.M)
    assert lines
    return [dict(re.findall(r"(\w+)=(\S+)", line)) for line in lines]


def last_tlv(trace):
    """The kind and the two bytes of the MIB's last TLV, which is that of PFC."""
    line = re.search(r"^admin LLDP_SET_LOCAL_MIB .*", trace, re.M)[0]
    mib = bytearray(2048)
    for offset, word in re.findall(r"buf@(\d+)=(\w+)", line):
        mib[int(offset):int(offset) + 4] = int(word, 16).to_bytes(4, "little")
    at, end = 0, int(re.search(r"datalen=(\d+)", line)[1])
    while (after := at + 2 + (int.from_bytes(mib[at:at + 2], "big") & 0x1ff)) < end:
        at = after
    assert after == end
    return mib[at + 2:end].hex()


@pytest.mark.parametrize("arguments, fields, mode, tlv", [
    ("qps=16", "insertvlantag=0 tos=0 dcqcnenable=0 sndmss=1024", None, None),
    ("vlan=7,dscp=46,mtu=9000", f"vlantag={5 << 13 | 7} tos={46 << 2} sndmss=4096", None, None),
    ("pfc=3,dcqcn=on", f"insertvlantag=0 tos={24 << 2 | 2} dcqcnenable=1", 2, "ffffff440808"),
    ("pfc=5,vlan=9", f"insertvlantag=1 vlantag={5 << 13 | 9} dcqcnenable=0", 1, "0080c20b0820"),
])
def test_fabric_settings_reach_the_card(traced, arguments, fields, mode, tlv):
    trace = traced(arguments, "rnic-perf", "write_bw", "--size", 64, "--iters", 2, "--warmup", 0)
    for context in connected_qps(trace):
        assert dict(field.split("=") for field in fields.split()).items() <= context.items()
    if mode is None:
        assert "LLDP" not in trace and "PFC" not in trace
    else:
        assert re.search(rf"LLDP_STOP.*\n.*SET_PFC_MODE.* pfc_mode={mode} ", trace)
        assert last_tlv(trace) == tlv


@pytest.mark.parametrize("setting, levels", [("off", {"0"}), ("on", {"0", "1"})])
def test_regions_work_with_and_without_page_lists(traced, setting, levels):
    trace = traced(f"page_lists={setting}", "rnic-selftest", "--light", "memory", "read.heap",
                   "write.heap")
    assert set(re.findall(r"^cqp REG_MR .* lpblsize=(\d)", trace, re.M)) == levels


def test_the_x722_has_room_for_any_segment_that_it_invites(emulator, run):
    card = emulator("x722")
    run("rnic-perf", "--no-pci", "--vdev", f"{card.device},ip=192.0.2.1,qps=16,mtu=4000", "--",
        "write_bw", "--size", 64, "--iters", 2, "--warmup", 0)
    sizes = re.findall(r"^cqp CREATE_QP .* qptype=2 .* sndmss=(\d+)", card.stop(), re.M)
    assert len(sizes) == 2 and all(int(size) >= 4000 + 18 for size in sizes)
