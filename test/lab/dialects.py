# SPDX-License-Identifier: BSD-3-Clause
"""How to read each emulated card's trace, for the comparison with Linux. A new card is an entry."""

from typing import Callable, Iterator

from conversation import Dialect, Fields

# The fields that tell apart commands of one name: flags by their names, the others with values.
T6_FLAGS = ("alloc", "free", "cfvalid", "iqasynch", "fl0packen", "ien", "valid", "mpareqbit")
T6_CHOICES = ("action", "table", "iqtype", "restype0", "op0")
T6_QUEUE_PARAMETERS = 0x04  # these have a queue's id in their low half


def _t6_parameters(fields: Fields) -> Iterator[tuple[str, Fields]]:
    """Each parameter counts as a command, since drivers batch them as they like."""
    for name in fields:
        if name.startswith("mnem"):
            mnemonic = int(fields[name], 16)
            if mnemonic >> 24 == T6_QUEUE_PARAMETERS:
                mnemonic &= 0xffff0000
            own = {key: fields[key] for key in fields if not key.startswith(("mnem", "val"))}
            yield (f"{'set' if fields['write'] == '1' else 'get'} {mnemonic:08x}",
                   own | {"val": fields["val" + name.removeprefix("mnem")]})


def _t6_commands(name: str, fields: Fields) -> Iterator[tuple[str, Fields]]:
    if name == "PARAMS":
        yield from _t6_parameters(fields)
        return
    words = ["read"] if fields.get("read") == "1" else []
    words += [flag for flag in T6_FLAGS if fields.get(flag) == "1"]
    words += [f"{key}={fields[key]}" for key in T6_CHOICES if fields.get(key, "0") != "0"]
    yield " ".join(words), fields


def _by_choice(*choices: str) -> Callable[[str, Fields], Iterator[tuple[str, Fields]]]:
    """For a card with one command on a line, whose kinds those fields tell apart."""
    def commands(_name: str, fields: Fields) -> Iterator[tuple[str, Fields]]:
        yield " ".join(f"{key}={fields[key]}" for key in choices if key in fields), fields
    return commands


DIALECTS = {
    "infinihost": Dialect("mthca.md", sources=("hcr",), ordered=("hcr",),
                          commands=_by_choice("service", "attribute")),
    "t6": Dialect("cxgb4.md", sources=("mbox", "ctrl", "ofld", "eth"), ordered=("mbox", "ofld"),
                  commands=_t6_commands),
    "e810": Dialect("irdma.md", sources=("reg", "admin", "cqp", "eth"),
                    ordered=("reg", "admin", "cqp"),
                    commands=_by_choice("res_id", "recipe_id", "qptype", "nextiwstate", "nodeop")),
    "x722": Dialect("irdma-x722.md", sources=("reg", "admin", "cqp", "eth"),
                    ordered=("reg", "admin", "cqp"),
                    commands=_by_choice("qptype", "nextiwstate", "manage", "entrytype")),
}
