"""Fails if C files call each other in a circle. Usage: cycles.py FOLDER...

A file and the inline functions of its header count as one. Calls through a function that was handed over do not
count, since they do not tie the caller to the callee.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
# clang-format starts a definition in the first column, and ends its head with a brace.
DEFINITION = re.compile(r"^(?!static\b|typedef\b)\w[^;={}#]*?\b(lt_\w+)\([^;{}]*\) \{", re.M)
DECLARATION = re.compile(r"^\w[^;{}#]*\);", re.M)


def code_of(source: Path) -> str:
    header = source.with_suffix(".h")
    inline = DECLARATION.sub("", NOT_CODE.sub("", header.read_text())) if header.exists() else ""
    return inline + NOT_CODE.sub("", source.read_text())


def circles(folder: Path) -> list[list[Path]]:
    code = {source: code_of(source) for source in sorted(folder.rglob("*.c"))}
    defined = {source: set(DEFINITION.findall(text)) for source, text in code.items()}
    homes = {name: source for source, names in defined.items() for name in names}
    calls = {source: {homes[name] for name in set(re.findall(r"\blt_\w+", text)) - defined[source] if name in homes}
             for source, text in code.items()}
    found: list[list[Path]] = []
    while True:
        try:
            TopologicalSorter({source: sorted(callees) for source, callees in calls.items()}).prepare()
            return found
        except CycleError as error:
            circle = error.args[1][::-1]
            found.append(circle)
            calls[circle[-2]].remove(circle[-1])


def main() -> int:
    found = [circle for folder in sys.argv[1:] for circle in circles(Path(folder))]
    for circle in found:
        print("these call each other in a circle:", " -> ".join(map(str, circle)), file=sys.stderr)
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
