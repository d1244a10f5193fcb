#!/usr/bin/env python3
"""Writes single_include/typeflow/NAME.hpp for each include/typeflow/NAME.hpp.

typeflow.hpp holds the core library. Each of the others includes it, and any other that it is built on, and holds only
what those lack. A part that two of them hold has an include guard.
With --bundle they also hold what they need of Hana and xsimd. Those are for the build tree, and are never committed.
"""

import argparse
import copy
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import bundle

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_DIR = ROOT / "include"
CORE = "typeflow/typeflow.hpp"
LIBRARY_INCLUDE = re.compile(r"#\s*include <(typeflow/.+?)>")
BANNER = "// Generated from include/ by tools/amalgamate.py. Do not edit.\n#pragma once\n"


def inline(header: str, seen: set[str], guarded: Collection[str] = ()) -> Iterator[str]:
    """Yields the lines of `header`, with each library header in place of the includes that take effect."""
    if header in seen:
        return
    lines = (INCLUDE_DIR / header).read_text(encoding="utf-8").splitlines()
    if "#pragma once" in lines:
        seen.add(header)
    yield f"// ---- {header}"
    if header in guarded:
        guard = re.sub(r"\W", "_", header).upper()
        yield from (f"#ifndef {guard}", f"#define {guard}")
    open_conditions = 0
    for line in lines:
        open_conditions += line.startswith("#if") - line.startswith("#endif")
        if included := LIBRARY_INCLUDE.match(line):
            if open_conditions:
                sys.exit(f"{header} includes {included[1]} under an #if, which would hide it from later includes.")
            yield from inline(included[1], seen, guarded)
        elif line != "#pragma once":
            yield line
    if header in guarded:
        yield "#endif"


def parts_of(*headers: str) -> set[str]:
    seen: set[str] = set()
    for header in headers:
        list(inline(header, seen))
    return seen


def bases_of(header: str) -> list[str]:
    """The other single headers that `header` is built on."""
    included = LIBRARY_INCLUDE.findall((INCLUDE_DIR / header).read_text(encoding="utf-8"))
    return [] if header == CORE else [CORE, *(each for each in included if each.count("/") == 1 and each != CORE)]


def amalgamate(bundled_from: Sequence[Path]) -> dict[str, str]:
    """Returns the text of each single header, by its include path."""
    headers = [CORE, *sorted({f"typeflow/{path.name}" for path in INCLUDE_DIR.glob("typeflow/*.hpp")} - {CORE})]
    holders = Counter(part for header in headers for part in parts_of(header) - parts_of(*bases_of(header)))
    shared = {part for part, count in holders.items() if count > 1}
    lines = {header: [*(f"#include <{base}>" for base in bases_of(header)),
                      *inline(header, parts_of(*bases_of(header)), shared)] for header in headers}
    if bundled_from:
        core = bundle.Bundler(bundled_from)
        for header, body in lines.items():
            bundler = core if header == CORE else copy.deepcopy(core)
            if (expanded := list(bundler.expand(body))) != body:
                lines[header] = [*bundle.preamble(), *expanded]
    return {header: "\n".join([BANNER, *body, ""]) for header, body in lines.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "single_include", help="the folder to write into")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the output is out of date")
    parser.add_argument("--bundle", type=Path, nargs="+", default=[], metavar="FOLDER", help="where Hana and xsimd are")
    arguments = parser.parse_args()
    if arguments.bundle and arguments.output == parser.get_default("output"):
        parser.error("--bundle needs an --output of its own")

    wanted = {arguments.output / header: text.encode() for header, text in amalgamate(arguments.bundle).items()}
    present = {path: path.read_bytes() for path in arguments.output.glob("typeflow/*.hpp")}
    if not arguments.check:
        for path, content in wanted.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    elif orphans := present.keys() - wanted.keys():
        sys.exit(f"{min(orphans)} has no source in include/. Delete it.")
    elif present != wanted:
        sys.exit("The single headers are out of date. Run tools/amalgamate.py.")


if __name__ == "__main__":
    main()
