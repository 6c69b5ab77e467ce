# SPDX-License-Identifier: BSD-3-Clause
"""The manual's commands for a card, and perftest on our PMD through rnic-run."""

import re

import pytest

from cards import Bench
from guides import scripts

pytestmark = pytest.mark.long

CARD_SCRIPTS = scripts("sh card")


@pytest.fixture(scope="module")
def guest(boot):
    return boot(cards=["t6", "t6"])


@pytest.mark.parametrize("page", CARD_SCRIPTS)
def test_commands(guest, page):
    script = CARD_SCRIPTS[page].replace("01:00.4", "01:00.0")
    guest.check(f'USER=root; sudo() {{ "$@"; }}\n{script}')


@pytest.mark.parametrize("test", ["ib_write_bw", "ib_read_bw", "ib_send_lat"])
def test_perftest_runs_on_the_pmd(guest, test):
    bench = Bench(guest, "t6")
    server, client = (f"rnic-run --device {bench.vfio(slot)},ip=192.0.2.{slot + 1}/24 "
                      f"stdbuf -oL {test} -R -F -n 100" for slot in (0, 1))
    output = guest.check(f"""{server} >/tmp/server 2>&1 &
        until grep -qs Waiting /tmp/server; do kill -0 $! || exit; sleep 0.1; done
        {client} 192.0.2.1 && wait $!; status=$?; cat /tmp/server; rm /tmp/server; exit $status""")
    assert re.search(r"^ \d+ +100 ", output, re.MULTILINE)
