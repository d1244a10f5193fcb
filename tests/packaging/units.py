"""Joins units/ into one program in every way: two instruction sets in both orders, and shared libraries."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from toolchain import attempt, run

SOURCES = Path(__file__).with_name("units")
FUNCTION = re.compile(r"[0-9a-f]+ <(.+)>:")
# Compilers refer to a local copy of a function, and to data, by its section's name.
REFERENCE = re.compile(r"R_X86_64_\w+\s+(?:\.[a-z.]+)?([^-+\s]+)")
KERNEL_OR_TABLE = re.compile(r"6detail(4simd|7recipes|\d+\w+_kernelI)")


def weak_symbols(unit: Path) -> set[str]:
    fields = [line.split() for line in run("nm", "--defined-only", unit).splitlines()]
    return {name for _, kind, name in fields if kind in "WVu"}


def leading_to_kernels(unit: Path) -> set[str]:
    """The mangled names of the kernels, of their tables, and of each function from which one can be reached."""
    users: dict[str, set[str]] = defaultdict(set)
    function = ""
    for line in run("objdump", "--disassemble", "--reloc", "--no-show-raw-insn", unit).splitlines():
        if start := FUNCTION.match(line):
            function = start[1]
        elif reference := REFERENCE.search(line):
            users[reference[1]].add(function)
    pending = [name for name in {*users, *weak_symbols(unit)} if KERNEL_OR_TABLE.search(name)]
    found = set(pending)
    while pending:
        pending += (new := users[pending.pop()] - found)
        found |= new
    return found


def check(compiler: Sequence[str], folder: Path, old_processor: Sequence[str] = ()) -> None:
    """`old_processor` is the command of an emulator that lacks AVX."""
    def build(name: str, source: str, march: str) -> Path:
        flags = ["-c", "-fPIC", "-fvisibility=hidden", f"-march={march}", f"-DUNIT={name}"]
        run(*compiler, *flags, SOURCES / source, "-o", folder / f"{name}.o")
        return folder / f"{name}.o"

    def link(name: str, *inputs: str | Path) -> Path:
        run(*compiler, *inputs, "-o", folder / name)
        return folder / name

    main = build("main", "main.cpp", "x86-64")
    narrow = build("narrow", "unit.cpp", "x86-64")
    wide = build("wide", "unit.cpp", "x86-64-v3")

    leading = leading_to_kernels(wide)
    if not leading:
        sys.exit(f"{wide} seems to hold no kernel.")
    if shared := leading & (weak_symbols(narrow) | weak_symbols(main)):
        sys.exit("Two instruction sets share the way to a kernel:\n" + run("c++filt", *shared))

    if any("clang" in word for word in compiler):  # Only its symbols can lack the instruction set.
        composites = build("composites", "composites.cpp", "x86-64-v3")
        if untagged := [name for name in leading_to_kernels(composites) & weak_symbols(composites)
                        if "on_avx2" not in name]:
            sys.exit("These lead to a kernel, and need TYPEFLOW_PER_TARGET:\n" + run("c++filt", *untagged))

    libraries = [link(f"lib{unit.stem}.so", "-shared", unit) for unit in (wide, narrow)]
    narrow_first = link("narrow_first", main, narrow, wide)
    dynamic = link("dynamic", main, *libraries)
    for program in (narrow_first, link("wide_first", wide, narrow, main), dynamic):
        run(program)
    if old_processor:
        run(*old_processor, narrow_first)
        run(*old_processor, dynamic)

    (folder / "exports").write_text("{ global: _Z6narrowv; local: *; };", encoding="utf-8")
    sealed = link("libsealed.so", "-shared", narrow, f"-Wl,--version-script={folder}/exports")
    if "its own copy of typeflow's globals" not in (output := attempt(link("sealed", main, sealed, wide)).stdout):
        sys.exit(f"A library that hides typeflow's globals was not refused:\n{output}")
