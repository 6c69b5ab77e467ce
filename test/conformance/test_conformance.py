# SPDX-License-Identifier: BSD-3-Clause
"""The conformance suite on every device that needs no guest."""

from devices import HOST_PLANS
from selftest_suite import Suite

suite = Suite(HOST_PLANS)


@suite.each_plan
def test_device(request, plan):
    suite.results(request, plan).check_run()


@suite.each_case
def test_case(request, plan, case):
    suite.check_case(request, plan, case)
