#!/usr/bin/env python3
"""Turns a program's final device bitcode into the x86-64 object that the stand-in drivers run.

Usage: retarget.py PROGRAM [BITCODE...]   writes PROGRAM.ARCH.code for each; by default it reads what
                                          toolchain.py or clang 19's -Wl,--save-temps left beside it

Whatever is particular to a GPU becomes a call to a name that starts with "gpu.", which
drivers/simulator answers. No optimizer runs afterwards, so the code does what the bitcode says.

What drivers/simulator then models:
- A kernel sees its parameters, grid, shared memory and device memory, and on AMD the dispatch packet and hidden arguments. It faults on the
  host's unpinned memory, unless the GPU has `hmm` or XNACK. Shared memory is garbage at the start of each team.
- Threads are fibres, one team at a time, in warps of 32 or 64. NVIDIA's driver gives them `vprintf`, `malloc`, `free` and `__assertfail`;
  its heap has the context's limit.
- Warps join again as on hardware. The places where a lane may wait are numbered in reverse post-order, with each loop's own number after its
  body's. When all lanes wait, those at the earliest place go on together. NVIDIA's `*.sync` operations wait for their mask.
- A thread that spins lets other warps and the host run. On NVIDIA its own warp goes on too; on AMD it does not.
- A deadlock, a trap, or an intrinsic or assembly that is not modelled stops the kernel, with a line on stderr that names it.
  The reason for a memory fault is in the trace.
"""

import functools
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

sys.dont_write_bytecode = True  # it runs from the source folder
from toolchain import AMD, NVIDIA, BuildError, Missing, bitcode_of

NAME = r'(?:"[^"]*"|[-\w.$]+)'
CALL = re.compile(rf"  (?:%{NAME} = )?(?:\w*tail )?call .*?([@%]{NAME}|\))\(")
ASSEMBLY = re.compile(r'asm (?:sideeffect |alignstack )*"([^"]*)", "[^"]*"(?=\()')
ATTACHMENTS = re.compile(r"(?: #\d+)?(?:,? ![-\w.]+ !\d+)*$")
HINTS = re.compile(r"@llvm\.(assume|lifetime|dbg|experimental\.noalias|donothing|sideeffect)\b")
FOREIGN = re.compile(r' addrspace\(\d+\)| syncscope\("[^"]*"\)|\b(?:must|no)?tail (?=call)|, comdat(?:\([^)]*\))?'
                     r"| (?:ptx_\w+|amdgpu_\w+|fastcc|coldcc|inreg|immarg)(?= |,|\))")

# These act on the lanes that reach them together. AMD's runtime also counts on a wave being whole
# at a fence: its named barrier holds only one lane.
CONVERGENT = re.compile(r"nvvm\.activemask|amdgcn\.(ballot|ds\.bpermute|read(first)?lane|(wave|s)\.barrier|icmp)")
POLLS = re.compile(r" = (load (atomic|volatile)|cmpxchg) |@\S*(nanosleep|s\.sleep|sreg\.clock)")

# The inline assembly in device runtimes and in libdevice, by the intrinsic that does the same.
KNOWN_ASSEMBLY = {
    r"activemask\.b32 \$0;": "nvvm.activemask",
    r"bar(rier)?\.sync \$0;": "nvvm.barrier.sync",
    r"bar(rier)?\.sync \$0, \$1;": "nvvm.barrier.sync.cnt",
    r"mov\.u\d\d \$0, %(lanemask)_(\w+);": r"nvvm.read.ptx.sreg.\1.\2",
    r"mov\.u\d\d \$0, %(\w+);": r"nvvm.read.ptx.sreg.\1",
    r"mov\.b64 \$0, \{\$1,\$2\};": "nvvm.pack",
    r"mov\.b64 \{\$0,\$1\}, \$2;": "nvvm.unpack",
    r"exit;": "nvvm.exit",
    r"nanosleep\.u32 \$0;": "nvvm.nanosleep",
    r"((?:rcp|rsqrt|sub)[.a-z]*)\.f32 [$\d, ]*;": r"nvvm.\1.f",
    r"((?:rcp|rsqrt|sub)[.a-z]*)\.f64 [$\d, ]*;": r"nvvm.\1.d",
    r"\{ mad\.lo\.cc\.u32 \$0, \$2, \$3, \$4; madc\.hi\.u32 \$1, \$2, \$3, 0; \}": "nvvm.mad.wide",
    r"\{ \.reg \.u32 r0, r1, r2, r3, a0, .* (add|sub)\.cc\.u32 r0, a0, b0; .*": r"nvvm.\1.128",
    r"\{ \.reg \.u32 r0, r1, r2, r3, alo, ahi, blo, bhi; .*": "nvvm.mul.128",
    r"\{ \.reg \.u32 r0, r1, r2, r3, alo, ahi, blo, bhi, clo, chi; .*": "nvvm.mad.128",
}
# NVIDIA's arithmetic names its rounding. These are the same modes in MXCSR.
MODES = {"rn": 0, "approx": 0, "rm": 0x2000, "rp": 0x4000, "rz": 0x6000, "ftz": 0x8040}

PRELUDE = """target triple = "x86_64-pc-linux-gnu"
@gpu.site = external global i32
@gpu.kernel_id = external global i32
declare void @gpu.enter(i32)
declare void @gpu.leave()
declare void @gpu.loop(i32, i32, i32)
declare void @gpu.converge(i32)
declare void @gpu.give_way()
declare void @gpu.read(ptr)
declare void @gpu.write(ptr)
declare void @gpu.reach(ptr, i64)
declare void @gpu.round(i32)"""

Graph = dict[str, list[str]]


def split_list(text: str) -> tuple[list[str], int]:
    """The items up to the bracket that closes the list, and where that is."""
    items, depth, start, end = [], 0, 0, len(text)
    for token in re.finditer(r'"[^"]*"|[][(){}<>,]', text):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if depth < 0:
            end = token.start()
            break
        if token[0] == "," and depth == 0:
            items.append(text[start:token.start()].strip())
            start = token.end()
    return [item for item in [*items, text[start:end].strip()] if item], end


def leading_type(text: str) -> str:
    if text[0] not in "[{<":
        return str(re.findall(rf"%?{NAME}", text)[0])
    return text[:split_list(text[1:])[1] + 2]


def components(graph: Graph, blocks: list[str]) -> list[list[str]]:
    """The strongly connected ones in topological order, each led by a block that enters it."""
    inside, seen = set(blocks), set[str]()

    def post_order(root: str, edges: Graph) -> Iterator[str]:
        stack = [(root, iter(edges[root]))] if root not in seen else []
        seen.add(root)
        while stack:
            found = next((other for other in stack[-1][1] if other in inside and other not in seen), None)
            if found is None:
                yield stack.pop()[0]
            else:
                seen.add(found)
                stack.append((found, iter(edges[found])))

    order = [block for root in blocks for block in post_order(root, graph)]
    backward: Graph = {block: [] for block in graph}
    for block in blocks:
        for successor in graph[block]:
            backward[successor].append(block)
    seen.clear()
    return [list(post_order(block, backward))[::-1] for block in reversed(order) if block not in seen]


@dataclass
class Function:
    name: str
    head: str
    blocks: dict[str, list[str]] = field(default_factory=lambda: {"": []})  # "" is the entry


class Module:
    """Rewrites the text of one module."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_amd = 'target triple = "amdgcn' in text
        self.output = [PRELUDE]
        self.functions: list[Function] = []
        self.renamed: dict[str, str] = {}
        self.imports: dict[str, str] = {}  # the declaration of each "gpu." function
        self.sites = count(1)
        # The functions in which a lane may wait for others. "*" stands for calls through pointers.
        self.convergent: set[str] = set()
        self.polling: set[str] = set()

    def rewritten(self) -> str:
        variables = []
        lines = iter(self.text.splitlines())
        for line in lines:
            if line.startswith("define "):
                self.read_function(line, lines)
            elif line.startswith("declare "):
                self.read_declaration(line)
            elif line.startswith("@"):
                variables.append(line)
            elif line.startswith("%"):
                self.output.append(self.plain(line))
        for line in sorted(variables, key=lambda line: " external " not in line):
            self.add_variable(line)
        for function in self.functions:
            for body in function.blocks.values():
                body[:] = [new for line in body for new in self.with_imports(line)]
        self.classify()
        for function in self.functions:
            self.add_function(function)
        return "\n".join([*self.output, *self.imports.values(), ""])

    def plain(self, line: str) -> str:
        """With one address space, one calling convention, and imports by their new names."""
        code, quote, text = line.partition(' c"')
        if quote:
            text, _, rest = text.partition('"')
            return f'{self.plain(code)} c"{text}"{self.plain(rest)}'
        line = FOREIGN.sub("", line).replace("addrspacecast ", "bitcast ")
        return re.sub(rf"@{NAME}", lambda name: self.renamed.get(name[0], name[0]), line) if "@" in line else line

    def read_function(self, head: str, lines: Iterator[str]) -> None:
        function = Function(re.findall(rf"@{NAME}", head)[0], head)
        body = function.blocks[""]
        for line in lines:
            if line == "}":
                break
            if label := re.match(rf"({NAME}):", line):
                body = function.blocks[label[1]] = []
            elif line and not HINTS.search(line):
                body.append(ATTACHMENTS.sub("", line, 1) if "!" in line or "#" in line else line)
        self.functions.append(function)

    def read_declaration(self, line: str) -> None:
        found = re.search(rf"(@{NAME})\(", line)
        assert found
        name = found[1]
        line = self.plain(line[:found.end() + split_list(line[found.end():])[1] + 1])
        if re.match(r"@llvm\.(?!nvvm|amdgcn|trap|debugtrap|readcyclecounter|readsteadycounter)", name):
            self.output += [line] * (not HINTS.match(name))
            return
        words = name[1:].strip('"').removeprefix("llvm.").split(".")
        if words[0] == "nvvm":
            words = [word for word in words if word not in MODES]
        new = self.renamed[name] = f'@"gpu.{".".join(words)}"'
        self.imports[new] = line.replace(name, new)

    def add_variable(self, line: str) -> None:
        name, _, rest = line.partition(" = ")
        line = ATTACHMENTS.sub("", line, 1)
        line = re.sub(r"^(\S+) = common ", r"\1 = weak ", line)
        is_shared = re.match(r"[a-z_ ]*addrspace\(3\)", rest)
        if name in ("@llvm.global_ctors", "@llvm.global_dtors"):
            entries = re.findall(rf"\{{ i32 (\d+), [^@]*(@{NAME})", rest)
            cells = [f"ptr {function}" for _, function in sorted(entries, key=lambda entry: int(entry[0]))]
            self.output.append(f"@gpu.{name[-5:]} = constant [{len(cells)} x ptr] [{', '.join(cells)}]")
        elif is_shared and rest.startswith("external "):
            self.renamed[name] = "@gpu.dynamic_shared"
            self.imports["@gpu.dynamic_shared"] = "@gpu.dynamic_shared = external global i8"
        elif is_shared:
            line = re.sub(r', section "[^"]*"', "", self.plain(line))
            self.output.append(line + ', section ".bss.shared"')
        elif not name.startswith(("@llvm.used", "@llvm.compiler.used", "@llvm.embedded")):
            self.output.append(self.plain(line))

    def with_imports(self, line: str) -> list[str]:
        """The instruction, with assembly as a call, and with the rounding that it names."""
        name = line.partition("@llvm.")[2].partition("(")[0]
        if found := ASSEMBLY.search(line):
            text = " ".join(re.sub(r"\\\w\w", " ", found[1]).split())
            if not text and " call void " in line:
                return []
            known = (match.expand(name) for pattern, name in KNOWN_ASSEMBLY.items()
                     if (match := re.fullmatch(pattern, text)))
            name = next(known, f"asm {text[:200]}")
            new = '@"gpu.' + ".".join(word for word in name.split(".") if word not in MODES or " " in name) + '"'
            self.imports.setdefault(new, f"declare void {new}()")
            line = line[:found.start()] + new + line[found.end():]
        mode = sum(MODES.get(word, 0) for word in name.split(".")) if name.startswith("nvvm.") else 0
        return [f"  call void @gpu.round(i32 {mode})", line, "  call void @gpu.round(i32 0)"] if mode else [line]

    @staticmethod
    def callee(line: str) -> str | None:
        found = CALL.match(line) if "call " in line else None
        if not found:
            return None
        return found[1] if found[1][0] == "@" else "*"

    def converges(self, line: str) -> bool:
        callee = self.callee(line)
        if callee is None:
            return self.is_amd and line.startswith("  fence ")
        return callee in self.convergent or bool(CONVERGENT.search(callee))

    def polls(self, line: str, uses: Counter[str]) -> bool:
        """Whether a loop with this instruction may be waiting for another thread."""
        if " = atomicrmw " in line:
            return uses[line.split()[0]] > 1
        return bool(POLLS.search(line)) or self.callee(line) in self.polling

    @staticmethod
    def uses(function: Function) -> Counter[str]:
        return Counter(re.findall(rf"%{NAME}", "\n".join(map("\n".join, function.blocks.values()))))

    def classify(self) -> None:
        callers: dict[str, set[str]] = {}
        for function in self.functions:
            uses = self.uses(function)
            callers.setdefault(function.name, set()).add("*")
            for line in (line for body in function.blocks.values() for line in body):
                if callee := self.callee(line):
                    callers.setdefault(callee, set()).add(function.name)
                if self.converges(line):
                    self.convergent.add(function.name)
                if self.polls(line, uses):
                    self.polling.add(function.name)
        for marked in self.convergent, self.polling:
            while more := {caller for name in marked for caller in callers.get(name, ())} - marked:
                marked |= more

    def number_sites(self, function: Function, graph: Graph, blocks: list[str], uses: Counter[str]) -> None:
        """Numbers the places where a lane may wait, in the order in which a warp would pass them.

        A loop's own number follows its body's, so lanes start each round together.
        """
        for header, *rest in components(graph, blocks):
            if not rest and header not in graph[header]:
                function.blocks[header] = [new for line in function.blocks[header] for new in self.with_site(line)]
                continue
            lines = [line for block in (header, *rest) for line in function.blocks[block]]
            converges, polls = any(map(self.converges, lines)), any(self.polls(line, uses) for line in lines)
            if not converges and not polls:
                continue
            opened = {block: [other for other in graph[block] if other != header] for block in (header, *rest)}
            opened |= {other: [] for block in (header, *rest) for other in graph[block] if other not in opened}
            self.number_sites(function, opened, [header, *rest], uses)
            body = function.blocks[header]
            body.insert(sum(" = phi " in line for line in body),
                        f"  call void @gpu.loop(i32 {next(self.sites)}, i32 {converges:d}, i32 {polls:d})")

    def with_site(self, line: str) -> list[str]:
        callee = self.callee(line)
        if callee in self.convergent or callee in self.polling:
            return [f"  call void @gpu.enter(i32 {next(self.sites)})", line, "  call void @gpu.leave()"]
        if not self.converges(line):
            return [line]
        if callee:
            return [f"  store i32 {next(self.sites)}, ptr @gpu.site", line]
        return [f"  call void @gpu.converge(i32 {next(self.sites)})", line]

    def with_checks(self, line: str, private: set[str]) -> list[str]:
        """A GPU faults on most of the host's memory, which x86 code could use freely."""
        found = re.match(rf"  (%{NAME} = )?(load|store|atomicrmw|cmpxchg|.*@llvm\.mem(?:cpy|move|set)\S*\()", line)
        if not found:
            return [line]
        kind, operands = found[2], split_list(line[found.end():])[0]
        is_block = kind.endswith("(")
        checks = ["  call void @gpu.give_way()"] if kind == "store" and "addrspace(3)" in operands[1] else []
        for operand in operands[:2] if is_block else [operands[kind in ("load", "store")]]:
            pointer = re.search(rf"\bptr (?!.*addrspace\([35]\))[^@%]*(%{NAME})( [a-z]|$)", operand)
            if not pointer or pointer[1] in private:
                continue
            if not is_block:
                checks.append(f"  call void @gpu.{'write' if kind == 'store' else 'read'}(ptr {pointer[1]})")
            elif operands[2].startswith("i64"):
                checks.append(f"  call void @gpu.reach(ptr {pointer[1]}, {operands[2]})")
        return checks + self.with_short_pointers(line)

    def with_short_pointers(self, line: str) -> list[str]:
        """AMD's shared and private pointers take four bytes in memory. Those addresses are low here too."""
        short, spare = r"ptr addrspace\([35]\)", f"%gpu.short{next(self.sites)}"
        if self.is_amd and (found := re.match(rf"  (%{NAME}) = (load (?:atomic |volatile )*){short}(,.*)", line)):
            return [f"  {spare} = {found[2]}i32{found[3]}", f"  {found[1]} = inttoptr i32 {spare} to ptr"]
        if self.is_amd and (found := re.match(rf"  (store (?:atomic |volatile )*)({short} .*)", line)):
            value, *rest = split_list(found[2])[0]
            return [f"  {spare} = ptrtoint {value} to i32", f"  {found[1]}i32 {spare}, {', '.join(rest)}"]
        return [line]

    def add_function(self, function: Function) -> None:
        graph = {label: re.findall(rf"label %({NAME})", "\n".join(body)) for label, body in function.blocks.items()}
        self.number_sites(function, graph, list(graph), self.uses(function))
        opening = function.head.index(function.name + "(") + len(function.name) + 1
        parameters, length = split_list(function.head[opening:])
        head = re.sub(r" byref\(", " byval(", function.head[:opening + length + 1])
        self.output.append(self.plain(head) + ' nounwind "probe-stack"="inline-asm" {')
        private = {line.split()[0] for body in function.blocks.values() for line in body if " = alloca " in line}
        for label, body in function.blocks.items():
            self.output += [f"{label}:"] * bool(label)
            for line in body:
                line = re.sub(r", addrspace\(\d+\)$", "", line)
                self.output += map(self.plain, self.with_checks(line, private))
        self.output.append("}")
        if re.search(r" (ptx|amdgpu)_kernel ", function.head) or f'ptr {function.name}, !"kernel"' in self.text:
            self.add_entry(function, [self.plain(parameter) for parameter in parameters])

    def add_entry(self, kernel: Function, parameters: list[str]) -> None:
        """Calls the kernel with the parameters in a buffer, each at its natural alignment."""
        copied = [re.search(r" by(?:val|ref)\((.*)", parameter) for parameter in parameters]
        types = [leading_type(found[1] if found else parameter) for found, parameter in zip(copied, parameters)]
        self.output.append(f'define void @"gpu.kernel.{kernel.name[1:].strip(chr(34))}"(ptr %all) nounwind {{')
        if found := re.search(r"!llvm\.amdgcn\.lds\.kernel\.id (!\d+)", kernel.head):
            number = re.findall(rf"^{found[1]} = !\{{(i32 \d+)", self.text, re.M)[0]
            self.output.append(f"  store {number}, ptr @gpu.kernel_id")
        arguments = []
        for index, kind in enumerate(types):
            self.output.append(f"  %at{index} = getelementptr {{{', '.join(types)}}}, ptr %all, i32 0, i32 {index}")
            if copied[index]:
                arguments.append(f"ptr byval({kind}) %at{index}")
            else:
                self.output.append(f"  %value{index} = load {kind}, ptr %at{index}, align 1")
                extension = "".join(re.findall(" (?:sign|zero)ext", parameters[index]))
                arguments.append(f"{kind}{extension} %value{index}")
        self.output += [f"  call void {kernel.name}({', '.join(arguments)})", "  ret void", "}"]


@functools.cache
def tool(name: str) -> str:
    """The newest, since LLVM reads all older bitcode."""
    for candidate in [*(f"{name}-{version}" for version in range(30, 18, -1)), name]:
        if shutil.which(candidate):
            return candidate
    raise Missing(f"LLVM's {name} is missing; it is in the package llvm-19 or a later one")


def run(command: list[str], given: bytes) -> bytes:
    done = subprocess.run(command, input=given, capture_output=True)
    if done.returncode != 0:
        raise BuildError(done.stderr.decode(errors="replace"))
    return done.stdout


def retarget(program: Path, bitcode: Path) -> Path:
    """Returns the object's path. The bitcode may be text too."""
    # A GPU's back end passes variable arguments in a buffer, and its va_list is a plain pointer.
    text = run([tool("opt"), "-S", "-strip-debug", "-passes=expand-variadics",
                "-expand-variadics-override=lowering"], bitcode.read_bytes()).decode()
    architectures = re.findall(r'"target-cpu"="([-\w]+)"', text) or ["any"]
    arch = Counter(architectures).most_common(1)[0][0]
    # Up to LLVM 17, AMD's runtime reads the register of the active lanes.
    for node in re.findall(r'^(!\d+) = !\{!"exec"\}', text, re.M):
        text = text.replace(f"@llvm.read_register.i64(metadata {node})", "@llvm.amdgcn.ballot.i64(i1 true)")
    text = text.replace("@llvm.read_register.i64(metadata)", "@llvm.amdgcn.ballot.i64(i1)")
    module = Module(text)
    label = f"@gpu.{'amd' if module.is_amd else 'nvidia'} = constant [{len(arch) + 1} x i8] c\"{arch}\\00\"\n"
    output = Path(f"{program}.{arch}.code")
    # In this model every address takes 64 bits, so the loader may put each section anywhere.
    output.write_bytes(run([tool("llc"), "-O0", "-filetype=obj", "-mcpu=x86-64-v2", "-code-model=large",
                            "-relocation-model=static", "-trap-unreachable"], (module.rewritten() + label).encode()))
    return output


def kept_bitcode(program: Path) -> list[Path]:
    saved = [path for triple in (NVIDIA, AMD) for path in program.parent.glob(f"{program.name}.{triple}.*.postopt.bc")]
    return saved or [bitcode_of(program)]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        for path in [*map(Path, sys.argv[2:])] or kept_bitcode(Path(sys.argv[1])):
            retarget(Path(sys.argv[1]), path)
    except (Missing, BuildError, OSError) as error:
        sys.exit(f"retarget.py: {str(error).rstrip()}")
