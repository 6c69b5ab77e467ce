#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Plots the JSON of rnic-perf by message size, with several runs side by side.

    rnic-perf write_bw --size all --json > shm.json
    rnic-perf write_bw --size all --json --link iwarp > iwarp.json
    rnic-plot.py shm.json iwarp.json -o write.png
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Runs = dict[str, list[Record]]

# What tells two runs of one file apart, unless it is the same in all of them.
SETTINGS = ("model", "type", "qps", "threads", "memory", "bidirectional", "verify")
PERCENTILES = {"p50": "-", "p99": "--", "p999": ":"}


def read_records(path: Path) -> list[Record]:
    """One record for each line that is not blank."""
    records = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            figures = [record["size"], record["mmsg_per_s"], record["gbit_per_s"]]
            if record["test"].endswith("_lat"):
                figures += [record["latency_ns"][key] for key in PERCENTILES]
            if not all(isinstance(figure, (int, float)) for figure in figures):
                raise TypeError
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ValueError(f"{path}:{number}: not a line of rnic-perf --json") from None
        records.append(record)
    if not records:
        raise ValueError(f"{path} holds no results")
    return records


def read_runs(paths: list[Path]) -> Runs:
    """The records by label. A size that comes again in a file starts another run."""
    runs: Runs = {}
    for path in paths:
        records = read_records(path)
        varying = [key for key in SETTINGS if len({str(each.get(key)) for each in records}) > 1]
        unique = [other.stem for other in paths].count(path.stem) == 1
        for record in records:
            notes = [f"{key} {record.get(key)}" for key in varying]
            notes += [str(record["latency_kind"])] if record.get("latency_kind") else []
            notes += ["emulated"] if record.get("emulated") else []
            label = ", ".join([f"{path.stem if unique else path}: {record['test']}", *notes])
            while any(each["size"] == record["size"] for each in runs.get(label, [])):
                label += "'"
            runs.setdefault(label, []).append(record)
    return runs


def size_label(size: float, _position: int) -> str:
    for shift, unit in ((30, "G"), (20, "M"), (10, "k")):
        if size >= 1 << shift:
            return f"{size / (1 << shift):g}{unit}"
    return f"{size:g}"


def draw(runs: Runs, output: Path) -> None:
    import matplotlib  # type: ignore
    from matplotlib.figure import Figure  # type: ignore

    # A file's name is text, whatever it holds.
    matplotlib.rcParams.update({"text.parse_math": False, "svg.fonttype": "none"})
    kinds = {records[0]["test"].endswith("_lat") for records in runs.values()}
    panels = {"mmsg_per_s": "Mmsg/s", "gbit_per_s": "Gbit/s"} if False in kinds else {}
    if True in kinds:
        panels["latency_ns"] = "latency, ns (solid p50, dashed p99, dotted p99.9)"
    figure = Figure(figsize=(6 * len(panels), 4.5), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, len(panels), squeeze=False)[0],
                                  panels.items()):
        legend: dict[str, Any] = {}
        for index, (label, records) in enumerate(runs.items()):
            if records[0]["test"].endswith("_lat") != (key == "latency_ns"):
                continue
            records.sort(key=lambda record: int(record["size"]))
            sizes = [record["size"] for record in records]
            for part, style in PERCENTILES.items() if key == "latency_ns" else [("", "-")]:
                values = [record[key][part] if part else record[key] for record in records]
                line, = axes.plot(sizes, values, style, color=f"C{index}", marker=".")
                legend.setdefault(f" {label}", line)
        axes.set_xscale("symlog", base=2, linthresh=1)
        axes.xaxis.set_major_formatter(size_label)
        if key != "gbit_per_s":
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.tick_params(axis="y", which="minor", labelleft=False)
        axes.set(xlabel="message size, bytes", ylabel=title)
        axes.grid(alpha=0.3)
        axes.legend(legend.values(), legend.keys(), fontsize="small")
    figure.savefig(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("rnic-perf.png"),
                        help="a .png, .svg or .pdf file (default: %(default)s)")
    args = parser.parse_args()
    try:
        draw(read_runs(args.files), args.output)
    except ImportError:
        sys.exit(f"{parser.prog}: this needs matplotlib: apt install python3-matplotlib")
    except (OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")
    print(f"wrote {args.output}")


if __name__ == "__main__":
    main()
