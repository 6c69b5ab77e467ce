# SPDX-License-Identifier: BSD-3-Clause
"""Compares what two drivers said to an emulated card, from the lines of its --trace.

A line is "SOURCE NAME field=value ...". Lines of one kind, such as "mbox VI alloc", are gathered,
and a difference is one of:

    missing KIND        only Linux sends it
    extra KIND          only the PMD does
    KIND: FIELD         the PMD gives the field a value that Linux never does
    order KIND          the PMD first sends it at another point than Linux
"""

import difflib
import fnmatch
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Sequence

LINE = re.compile(r"^(\w+) (\w+)((?: \S+=\S+)*)(?: -> -?\d+)?$", re.M)

Fields = dict[str, str]


@dataclass(frozen=True)
class Dialect:
    """How to read one card's trace."""

    guide: str  # under doc/drivers/; it lists the differences
    sources: Sequence[str]  # whose lines count
    ordered: Sequence[str]  # those whose order is the driver's choice, and not the program's
    # Given a line's name and fields: for each command in it, what sets its kind apart from others
    # of that name, and its fields.
    commands: Callable[[str, Fields], Iterable[tuple[str, Fields]]]


def read(trace: str, dialect: Dialect) -> dict[str, list[Fields]]:
    """The commands by kind, in the order in which the kinds first appear."""
    kinds = defaultdict(list)
    for source, name, text in LINE.findall(trace):
        if source in dialect.sources:
            for variant, fields in dialect.commands(name, dict(re.findall(r"(\S+)=(\S+)", text))):
                kinds[f"{source} {name} {variant}".strip()].append(fields)
    return dict(kinds)


def _field_differences(kind: str, linux: list[Fields], ours: list[Fields]) -> dict[str, str]:
    found = {}
    for field in sorted({name for fields in linux + ours for name in fields}):
        theirs, mine = ({fields.get(field, "none") for fields in side} for side in (linux, ours))
        if not mine <= theirs:
            found[f"{kind}: {field}"] = f"ours {sorted(mine)[:4]}, Linux's {sorted(theirs)[:4]}"
    return found


def _out_of_order(linux: list[str], ours: list[str]) -> set[str]:
    blocks = difflib.SequenceMatcher(None, linux, ours, autojunk=False).get_matching_blocks()
    return set(ours) - {kind for block in blocks for kind in ours[block.b:block.b + block.size]}


def differences(linux_trace: str, our_trace: str, dialect: Dialect) -> dict[str, str]:
    """Each difference, with details for a person."""
    linux, ours = read(linux_trace, dialect), read(our_trace, dialect)
    found = {f"missing {kind}": str(linux[kind][0]) for kind in linux if kind not in ours}
    found |= {f"extra {kind}": str(ours[kind][0]) for kind in ours if kind not in linux}
    shared = linux.keys() & ours.keys()
    for kind in sorted(shared):
        found |= _field_differences(kind, linux[kind], ours[kind])
    for source in dialect.ordered:
        theirs, mine = ([kind for kind in side if kind in shared and kind.split()[0] == source]
                        for side in (linux, ours))
        found |= {f"order {kind}": f"ours at {mine.index(kind)}, Linux's {theirs.index(kind)}"
                  for kind in _out_of_order(theirs, mine)}
    return found


def _expand(pattern: str) -> list[str]:
    """As a shell expands braces."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    return [each for choice in braces[1].split(",") for each in
            _expand(pattern[:braces.start()] + choice.strip() + pattern[braces.end():])]


def listed(guide: Path) -> list[str]:
    """The patterns in the first column of the tables under "Differences from Linux"."""
    section = guide.read_text().partition("\n## Differences from Linux\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \| \S.* \|$", section, re.M)
    return [each for row in rows for pattern in re.findall("`(.*?)`", row)
            for each in _expand(pattern)]


def unlisted(found: dict[str, str], patterns: Sequence[str]) -> dict[str, str]:
    return {name: details for name, details in found.items()
            if not any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)}


def unused(found: dict[str, str], patterns: Sequence[str]) -> list[str]:
    """Patterns that match nothing. One with a * is for what varies from run to run."""
    return [pattern for pattern in patterns if "*" not in pattern and pattern not in found]
