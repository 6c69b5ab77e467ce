# SPDX-License-Identifier: BSD-3-Clause
"""Runs rdma-core's tests from the current directory, and writes each one's outcome as JSON.

    pyverbs_runner.py REPORT MODULE...
"""

import importlib
import json
import sys
import unittest


def on_loopback(case, device: str, port: int, gid_index: int) -> None:  # type: ignore
    """The tests look for the device's address in sysfs, where a process cannot put one."""
    case.args.append([device, port, gid_index, "127.0.0.1", "00:00:00:00:00:00"])


def main(report: str, modules: list[str]) -> None:
    sys.path[:0] = [".", "tests"]
    importlib.import_module("args_parser").parser.parse_args()
    importlib.import_module("tests.base").RDMATestCase._get_ip_mac = on_loopback
    outcomes = {}
    for module in modules:
        for suite in unittest.defaultTestLoader.loadTestsFromName(f"tests.{module}"):
            assert isinstance(suite, unittest.TestSuite), suite
            for case in suite:
                assert isinstance(case, unittest.TestCase), case
                result = unittest.TestResult()
                case.run(result)
                trouble = [text for _, text in result.errors + result.failures + result.skipped]
                outcomes[f"{module}.{case.id().rpartition('.')[2]}"] = "".join(trouble) or "passed"
    with open(report, "w") as file:
        json.dump(outcomes, file)


if __name__ == "__main__":
    _, report, *modules = sys.argv
    del sys.argv[1:]
    main(report, modules)
