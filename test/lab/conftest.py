# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures that let one guest serve many separately reported checks.

    @pytest.fixture(scope="module")
    def guest(boot):
        return boot(cards=["t6"], kernel="current")

    def test_card_is_there(guest):
        assert "Chelsio" in guest.check("lspci")
"""

from contextlib import ExitStack

import pytest

from cards import CARDS
from lab import Guest, Machine


def pytest_collection_modifyitems(items):
    """A test of something that a card does not have is no test of that card."""
    items[:] = [item for item in items
                if all(mark.kwargs["where"](CARDS[item.callspec.params["pair"][0]])
                       for mark in item.iter_markers("only_cards"))]


@pytest.fixture(scope="module")
def boot():
    """Boots guests from Machine's fields. They stop with the module, or at their close().

    A card's fault is an error then, unless the guest was booted with allow_faults=True.
    """
    with ExitStack() as guests:
        def start(allow_faults=False, **machine):
            return guests.enter_context(Guest(Machine(**machine), allow_faults))

        yield start
