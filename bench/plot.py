#!/usr/bin/env python3
"""Draws docs/speed.svg from the tables of kernels and applications in docs/performance.md."""

import math
import re
from itertools import accumulate
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
SHAPES = {
    "triad": "a combined loop",
    "teams-loop": "teams loop",
    "cyclic": "schedule(static, 1)",
    "rows": "parallel for inside teams distribute",
    "gpu-sized": "512 teams",
    "short-chain": "a chain of short nowait kernels",
    "long-chain": "a chain of long nowait kernels",
}
COLOURS = {"LLVM 22": "#a0aec0", "Lighter": "#2b6cb0", "with bitcode": "#2f9e6e"}
LEAST, LEFT, DECADE, TOP, BAR, GAP, WIDTH = 0.25, 250, 225, 48, 12, 7, 860

Rows = dict[str, list[float]]


def position(ratio: float) -> float:
    return round(LEFT + DECADE * math.log10(ratio / LEAST), 1)


def read_rows() -> Rows:
    page = (DOCS / "performance.md").read_text()
    shapes = {name: [float(theirs), float(ours)]
              for name, theirs, ours in re.findall(r"^\| `([\w-]+)` \|.*\| ([\d.]+) \| ([\d.]+) \|$", page, re.M)}
    section = page.partition("## Applications")[2].partition("\n## ")[0]
    programs = {name: [float(time) / float(host) for time in times] for name, host, *times
                in re.findall(r"^\| (\w+) \|.*\|" + r" ([\d.]+) s \|" * 4 + "$", section, re.M)}
    return {**{label: shapes[name] for name, label in SHAPES.items()}, **programs}


def main() -> None:
    rows = read_rows()
    *tops, bottom = accumulate((BAR * len(ratios) + GAP for ratios in rows.values()), initial=TOP)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             '<rect width="100%" height="100%" fill="white"/>',
             '<text x="12" y="24" font-weight="bold">Time on the CPU device, as a multiple of the host version\'s; '
             'shorter is better</text>']
    for index, (name, colour) in enumerate(COLOURS.items()):
        left = WIDTH - 275 + 85 * index
        parts.append(f'<rect x="{left}" y="13" width="12" height="12" fill="{colour}"/>'
                     f'<text x="{left + 17}" y="24">{name}</text>')
    for mark in (0.3, 1, 3, 10, 30):
        parts.append(f'<path d="M{position(mark)} {TOP - 6}V{bottom}" stroke="{"#666" if mark == 1 else "#ddd"}"/>'
                     f'<text x="{position(mark)}" y="{bottom + 18}" text-anchor="middle" fill="#666">{mark}×</text>')
    for top, (label, ratios) in zip(tops, rows.items()):
        parts.append(f'<text x="{LEFT - 10}" y="{top + BAR * len(ratios) // 2 + 4}" text-anchor="end">{label}</text>')
        for ratio, colour, y in zip(ratios, COLOURS.values(), range(top, bottom, BAR)):
            parts.append(f'<rect x="{LEFT}" y="{y}" width="{position(ratio) - LEFT:.1f}" height="{BAR - 1}" '
                         f'fill="{colour}"/><text x="{position(ratio) + 5:.1f}" y="{y + 10}" font-size="11">'
                         f'{ratio:.{2 if ratio < 10 else 0}f}</text>')
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
