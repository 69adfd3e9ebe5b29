#!/usr/bin/env python3
"""Draws docs/speed.svg from the table of overheads in docs/performance.md."""

import math
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
SHOWN = {
    "startup": "starting a program",
    "teams": "a short parallel loop on resident data",
    "teams-forked": "the same, made to wake a team every time",
    "resident": "a serial kernel on resident data",
    "transient": "map, launch and unmap",
    "mapper": "a deep copy through a mapper, each element",
    "strided": "a strided update, each element",
    "bulk": "a large copy there and back, each MiB",
}
LEFT, DECADE, TOP, ROW, WIDTH = 310, 170, 46, 28, 860


def position(speed_up: float) -> float:
    return round(LEFT + DECADE * math.log10(speed_up), 1)


def main() -> None:
    rows = {name: figures for name, *figures in re.findall(
        r"^\| `([\w-]+)` \|.*\| (.+?) \| (.+?) \| ([\d.]+)×", (DOCS / "performance.md").read_text(), re.M)}
    bottom = TOP + ROW * len(SHOWN)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             '<rect width="100%" height="100%" fill="white"/>',
             '<text x="12" y="24" font-weight="bold">Times faster than LLVM 22\'s runtime, on the CPU device</text>']
    for mark in (1, 3, 10, 30, 100):
        parts.append(f'<path d="M{position(mark)} {TOP - 6}V{bottom}" stroke="#ddd"/>'
                     f'<text x="{position(mark)}" y="{bottom + 18}" text-anchor="middle" fill="#666">{mark}×</text>')
    for index, (name, label) in enumerate(SHOWN.items()):
        theirs, ours, speed_up = rows[name]
        top, end = TOP + ROW * index, position(float(speed_up))
        parts.append(f'<text x="{LEFT - 10}" y="{top + 14}" text-anchor="end">{label}</text>'
                     f'<rect x="{LEFT}" y="{top}" width="{end - LEFT:.1f}" height="19" fill="#2b6cb0"/>'
                     f'<text x="{end + 6:.1f}" y="{top + 14}"><tspan font-weight="bold">{speed_up}×</tspan>'
                     f'<tspan dx="8" fill="#666">{theirs} → {ours}</tspan></text>')
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
