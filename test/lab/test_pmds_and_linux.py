# SPDX-License-Identifier: BSD-3-Clause
"""Each card's PMD beside Linux's stack: two cards in one guest, one for each."""

import re
from dataclasses import dataclass

import pytest

from cards import CARDS, Bench, guest_launcher
from selftest import Plan, Results
from selftest_suite import Suite

pytestmark = pytest.mark.long

PMD_SLOT, LINUX_SLOT = 0, 1
PMD_IP, LINUX_IP = "192.0.2.1", "192.0.2.2"
SEEDS = "--seed 20 --repeat 2"

# What crosses the wire differently: set-up, each opcode, closing and errors.
INTERWORKING = ("connect.states", "connect.*_data", "connect.reject", "connect.no_listener",
                "connect.acceptor_first", "endpoint", "*.sizes", "*.empty", "atomic", "uc", "ud",
                "order.both_*", "depth", "close.by_*", "close.destroy", "close.completed_sends",
                "error.receive_too_small", "error.no_receive", "remote_key.*_wrong_key",
                "wakeup.solicited")
# What kernel VFIO does differently from vfio-user: doorbells, and the mapping of memory.
UNDER_VFIO = ("*.large", "queue.wrap", "queue.long_bursts", "memory", "wakeup", "device")

ROCE_CARDS = [card for card in CARDS if CARDS[card].roce and CARDS[card].pmd_caps]
WITH_SOFTWARE = """connect.private_data connect.reject close.by_connector send_imm.sizes
    write_imm.sizes read.sizes endpoint.psn_wrap_write ud.reply
    remote_key.write_wrong_key""".split()
IWARP_PAIRS = [("x722", "t6"), ("t6", "x722")]
ACROSS_VENDORS = """connect.private_data connect.reject connect.acceptor_first close.by_connector
    close.by_acceptor send.sizes write.sizes read.sizes remote_key.write_wrong_key""".split()
# How each is set up on Linux's interface, named, and removed.
SOFTWARE_PEERS = {
    "rxe": ("modprobe rdma_rxe; rdma link add rxe0 type rxe netdev eth0",
            f"--vdev rnic_ibverbs0,dev=rxe0,ip={LINUX_IP}", "rdma link delete rxe0"),
    "soft": ("ip link set eth0 promisc on",
             "--vdev net_af_packet0,iface=eth0,framecnt=2048 "
             "--vdev rnic_soft0,link=roce,ethdev=net_af_packet0,ip=192.0.2.3/24",
             "ip link set eth0 promisc off"),
}


def devices(card):
    """The EAL options that name the PMD's card and Linux's."""
    kind = CARDS[card]
    ip = f",ip={PMD_IP}/24" if kind.ethernet else ""
    # With no -a, DPDK's own drivers would take the PMD's card.
    return {"pmd": f"-a {Bench.address(PMD_SLOT)},class=rdma{ip}",
            "linux": f"--no-pci --vdev rnic_ibverbs0{kind.ibverbs_arguments}"}


def plans(card):
    """The device that is named first listens."""
    kind, (pmd, linux) = CARDS[card], devices(card).values()
    beside = linux.removeprefix("--no-pci ")
    both = kind.pmd_caps & kind.linux_caps
    alone = {f"{card}-linux": Plan(f"{linux} -- --light", kind.linux_caps, (), kind.deviations)}
    return alone if not kind.pmd_caps else alone | {
        f"{card}-vfio": Plan(f"{pmd} -- --light", kind.pmd_caps, UNDER_VFIO),
        f"{card}-pmd_to_linux": Plan(f"{beside} {pmd} -- --light", both, INTERWORKING,
                                     kind.deviations),
        f"{card}-linux_to_pmd": Plan(f"{pmd} {beside} -- --light", both, INTERWORKING,
                                     kind.deviations),
    }


suite = Suite({name: plan for card in CARDS for name, plan in plans(card).items()})


@dataclass
class Benches:
    """One guest at a time, since the tests come card by card."""

    boot: object
    card: str = ""
    bench: Bench = None

    def __call__(self, card):
        if card != self.card:
            self.close()
            self.bench = Bench(self.boot(cards=[card, card], kernel="current"), card)
            self.bench.vfio(PMD_SLOT)
            self.bench.linux(LINUX_SLOT, LINUX_IP)
            self.card = card
        return self.bench

    def close(self):
        if self.bench:
            self.bench.guest.close()
        self.card, self.bench = "", None

    def launcher(self, plan):
        """Boots only when it is called."""
        return lambda command: guest_launcher(self(plan.partition("-")[0]).guest)(command)


@pytest.fixture(scope="module")
def benches(boot):
    return Benches(boot)


@suite.each_plan
def test_device(request, benches, plan):
    suite.results(request, plan, benches.launcher(plan)).check_run()


@suite.each_case
def test_case(request, benches, plan, case):
    suite.check_case(request, plan, case, benches.launcher(plan))


@pytest.mark.parametrize("card", [card for card in CARDS if CARDS[card].pmd_caps])
def test_random_program_gives_the_same_results(benches, card):
    guest, kind = benches(card).guest, CARDS[card]
    unshared = ",".join(sorted(kind.pmd_caps ^ kind.linux_caps | kind.misreported))
    transcripts = []
    for name, device in devices(card).items():
        guest.check(f"rnic-selftest {device} -- --light random {SEEDS} --without={unshared} "
                    f"{'--orderly' * kind.misreports_errors} --transcript /lab/{name}.txt")
        transcripts.append((guest.share / f"{name}.txt").read_text().splitlines())
    assert transcripts[0] == transcripts[1]
    seen = "\n".join(transcripts[0])
    assert all(word in seen for word in ("send", "write", "read", "recv", "flushed", "memory"))


@pytest.mark.parametrize("victim", ["pmd", "linux"])
@pytest.mark.parametrize("card", [card for card in CARDS if "connect" in CARDS[card].pmd_caps])
def test_killed_peer_is_noticed(benches, card, victim):
    bench, named = benches(card), devices(card)
    survivor = "linux" if victim == "pmd" else "pmd"
    # On RoCE nothing tells a passive target that its peer's card has stopped, so the writer lives.
    target, writer = ("pmd", "linux") if CARDS[card].roce else (survivor, victim)
    address = f"{PMD_IP if target == 'pmd' else LINUX_IP}:7000"
    jobs = {}

    def start(end, options):
        jobs[end] = bench.guest.start(
            f"echo $$ >/run/{end}.pid; exec rnic-perf {named[end]} -- write_bw {options} {address}")

    start(target, "--listen")
    while "listening" not in jobs[target].output():
        assert jobs[target].poll(0.1) is None, jobs[target].output()
    start(writer, "--size 64 --duration 200 --connect")
    # Linux's end has rnic-perf's control connection, and then the one that carries data.
    while bench.guest.check("rdma resource show qp").count("state RTS") < 2:
        assert jobs[writer].poll(0.2) is None, jobs[writer].output()
    bench.guest.check(f"kill -KILL $(cat /run/{victim}.pid)")
    assert jobs[victim].wait().returncode == 128 + 9
    done = jobs[survivor].wait()
    # A card that loses the dead process's memory before it is reset still answers, with a NAK.
    noticed = re.search("peer|closed|reset|retry|remote operation error", done.stderr)
    assert done.returncode == 1 and noticed, done.stderr


@pytest.mark.parametrize("card", ROCE_CARDS)
def test_perftest_under_rnic_run_meets_perftest_on_linux(benches, card):
    bench = benches(card)
    perftest = "ib_write_bw -R -F -n 20"
    _, output = bench.run_pair(
        perftest,
        f"rnic-run --device {bench.address(PMD_SLOT)},ip={PMD_IP}/24 {perftest} {LINUX_IP}")
    assert re.search(r"^ 65536 +20 +\d", output, re.M), output


@pytest.mark.parametrize("first", ["pmd", "peer"])
@pytest.mark.parametrize("peer", SOFTWARE_PEERS)
@pytest.mark.parametrize("card", ROCE_CARDS)
def test_software_peers(benches, card, peer, first):
    """Without its RDMA module, Linux's card is a plain NIC that carries the peer."""
    bench = benches(card)
    set_up, device, tear_down = SOFTWARE_PEERS[peer]
    named = [devices(card)["pmd"], device]
    plan = Plan(" ".join(named if first == "pmd" else reversed(named)) + " -- --light",
                bench.kind.pmd_caps - {"mr_rebind", "qp_reset"})
    bench.guest.check(f"set -e; rmmod {bench.kind.modules[-1]}; {set_up}")
    try:
        results = Results(plan, WITH_SOFTWARE, guest_launcher(bench.guest))
    finally:
        bench.guest.check(f"set -e; {tear_down}; modprobe {bench.kind.modules[-1]}")
    assert not results.trouble, results.trouble
    for case in WITH_SOFTWARE:
        assert results.check_case(case) is None, case


@pytest.mark.parametrize("card, other", IWARP_PAIRS)
def test_pmd_meets_linux_on_another_vendors_card(boot, benches, card, other):
    benches.close()  # its cards have the same addresses
    ours, theirs = devices(card)["pmd"], devices(other)["linux"].removeprefix("--no-pci ")
    both = CARDS[card].pmd_caps & CARDS[other].linux_caps
    with boot(cards=[card, other], kernel="current") as guest:
        Bench(guest, card).vfio(PMD_SLOT)
        Bench(guest, other).linux(LINUX_SLOT, LINUX_IP)
        for named in (f"{ours} {theirs}", f"{theirs} {ours}"):
            plan = Plan(f"{named} -- --light", both, (), CARDS[other].deviations)
            results = Results(plan, ACROSS_VENDORS, guest_launcher(guest))
            results.check_run()
            for case in ACROSS_VENDORS:
                assert results.check_case(case) is None, (named, case)
