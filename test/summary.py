#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Sums up JUnit reports: each test that failed or was skipped, and then the counts."""

import sys
from collections import Counter
from xml.etree import ElementTree

OUTCOMES = {"failure": "failed", "error": "failed", "skipped": "skipped"}


def main(reports: list[str]) -> int:
    counts: Counter[str] = Counter()
    for report in reports:
        for case in ElementTree.parse(report).iter("testcase"):
            verdict = next((child for child in case if child.tag in OUTCOMES), None)
            outcome = "passed" if verdict is None else OUTCOMES[verdict.tag]
            counts[outcome] += 1
            if verdict is not None:
                reason = (verdict.get("message") or verdict.text or "").partition("\n")[0]
                print(f"{outcome}: {case.get('classname')} {case.get('name')}: {reason}")
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
