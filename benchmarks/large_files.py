"""Writes tab-format files as large as the full Ubuntu V1, to measure memory: `large_files.py SLICE OUT_FOLDER`.

train.txt gets 1,000,000 pairs and test.txt 500,000 lines. The slice's groups are repeated with a serial number in
every text, so that nothing can be cached or shared. Accuracy on these files means nothing.
"""

import argparse
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from chatbot.records import Group
from chatbot.sources.benchmarks import read_groups


def write(path: Path, groups: Sequence[Group], lines: int, group_size: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for serial, group in zip(range(lines // group_size), cycle(groups), strict=False):
            context = "\t".join(f"{turn} {serial}" for turn in group.context)
            for place, reply in zip(range(group_size), cycle(group.candidates), strict=False):
                file.write(f"{int(place == 0)}\t{context}\t{reply} {serial * group_size + place}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slice", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    groups = list(read_groups(arguments.slice))
    arguments.out.mkdir(parents=True, exist_ok=True)
    write(arguments.out / "train.txt", groups, 1_000_000, 2)
    write(arguments.out / "test.txt", groups, 500_000, 10)


if __name__ == "__main__":
    main()
