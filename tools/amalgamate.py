#!/usr/bin/env python3
"""Writes single_include/typeflow/NAME.hpp for each include/typeflow/NAME.hpp.

typeflow.hpp holds the core library. Each of the others includes it, and any other that it is built on, and holds only
what those lack.
With --bundle they also hold what they need of Hana and xsimd. Those are for the build tree, and are never committed.
"""

import argparse
import copy
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import bundle

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_DIR = ROOT / "include"
CORE = "typeflow/typeflow.hpp"
LIBRARY_INCLUDE = re.compile(r"#\s*include <(typeflow/.+?)>")
BANNER = "// Generated from include/ by tools/amalgamate.py. Do not edit.\n#pragma once\n"


def inline(header: str, seen: set[str]) -> Iterator[str]:
    """Yields the lines of `header`, with each library header in place of the includes that take effect."""
    if header in seen:
        return
    lines = (INCLUDE_DIR / header).read_text(encoding="utf-8").splitlines()
    if "#pragma once" in lines:
        seen.add(header)
    yield f"// ---- {header}"
    open_conditions = 0
    for line in lines:
        open_conditions += line.startswith("#if") - line.startswith("#endif")
        if included := LIBRARY_INCLUDE.match(line):
            if open_conditions:
                sys.exit(f"{header} includes {included[1]} under an #if, which would hide it from later includes.")
            yield from inline(included[1], seen)
        elif line != "#pragma once":
            yield line


def amalgamate(bundled_from: Sequence[Path]) -> dict[str, str]:
    """Returns the text of each single header, by its include path."""
    in_core: set[str] = set()
    lines = {CORE: list(inline(CORE, in_core))}
    for path in sorted(INCLUDE_DIR.glob("typeflow/*.hpp")):
        header = f"typeflow/{path.name}"
        if header != CORE:
            text = path.read_text(encoding="utf-8")
            others = [each for each in LIBRARY_INCLUDE.findall(text) if each.count("/") == 1 and each != CORE]
            seen = set(in_core)
            for other in others:
                list(inline(other, seen))
            lines[header] = [*(f"#include <{each}>" for each in [CORE, *others]), *inline(header, seen)]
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
