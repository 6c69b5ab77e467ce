# SPDX-License-Identifier: BSD-3-Clause
"""Turns plans into pytest's parameters. One run of rnic-selftest serves all of a plan's tests."""

from typing import Any, Mapping

import pytest

from selftest import Launcher, Plan, Results, on_host


class Suite:
    """The plans of one test module, by name."""

    def __init__(self, plans: Mapping[str, Plan]) -> None:
        self._plans = plans
        self._results: dict[str, Results] = {}
        self.each_plan = pytest.mark.parametrize("plan", plans)
        self.each_case = pytest.mark.parametrize(
            "plan, case", [(name, case) for name, plan in plans.items() for case in plan.cases()])

    def results(self, request: Any, plan: str, launch: Launcher = on_host) -> Results:
        """On first use, runs those of the plan's cases that pytest has selected."""
        if plan not in self._results:
            selected = [item.callspec.params for item in request.session.items
                        if item.module is request.module and hasattr(item, "callspec")]
            cases = [params["case"] for params in selected
                     if params.get("plan") == plan and "case" in params]
            self._results[plan] = Results(self._plans[plan], cases, launch)
        return self._results[plan]

    def check_case(self, request: Any, plan: str, case: str, launch: Launcher = on_host) -> None:
        """The body of a test under `each_case`."""
        if reason := self.results(request, plan, launch).check_case(case):
            pytest.skip(reason)
