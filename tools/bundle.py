"""Puts the text of Hana's and xsimd's headers in place of their includes, for tools/amalgamate.py.

Their conditions stay as they are, so the result serves every instruction set.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

LICENSES = Path(__file__).with_name("licenses")
INCLUDE = re.compile(r'\s*#\s*include\s*(?:<(?P<library>(?:boost/hana|xsimd)/.+?)>|"(?P<neighbour>.+?)")')
CONDITION = re.compile(r"\s*#\s*(if|el|endif)")
GUARD = re.compile(r"\s*#\s*ifndef\s+\w+_HPP\b")


def preamble() -> Iterator[str]:
    yield "#pragma GCC system_header  // As the bundled libraries would be if they were installed.\n"
    yield "// This file holds parts of Boost.Hana (BSL-1.0) and of xsimd (BSD-3-Clause, and in places BSL-1.0)."
    yield "// Each part keeps its own copyright notice. These are the licences that the notices name."
    for path in sorted(LICENSES.iterdir()):
        yield f"//\n// ---- {path.stem}"
        yield from (f"// {line}".rstrip() for line in path.read_text(encoding="utf-8").splitlines())


class Bundler:
    def __init__(self, include_dirs: Sequence[Path]) -> None:
        self.include_dirs = include_dirs
        # The files inlined so far, for each open condition. One that was inlined under a condition that has since
        # closed is inlined again, and its include guard decides which copy counts.
        self.inlined: list[set[Path]] = [set()]

    def expand(self, lines: Iterable[str], source: Path | None = None) -> Iterator[str]:
        is_guard: list[bool] = []
        for line in lines:
            if condition := CONDITION.match(line):
                if condition[1] != "if" and not is_guard.pop():
                    self.inlined.pop()
                if condition[1] != "endif":
                    is_guard.append(not is_guard and bool(GUARD.match(line)))
                    if not is_guard[-1]:
                        self.inlined.append(set())
            include = INCLUDE.match(line)
            if include and (path := self.find(include, source)):
                yield from self.inline(path)
            else:
                yield line

    def inline(self, path: Path) -> Iterator[str]:
        if not any(path in files for files in self.inlined):
            self.inlined[-1].add(path)
            yield from self.expand(path.read_text(encoding="utf-8").splitlines(), path)

    def find(self, include: re.Match[str], source: Path | None) -> Path | None:
        """None for a name in quotes that is not a part of the library, such as "xtl/xcomplex.hpp"."""
        name = include["library"] or include["neighbour"]
        folders = [source.parent] if source and include["neighbour"] else []
        if name.startswith(("boost/hana/", "xsimd/")):
            folders += self.include_dirs
        found = next((path.resolve() for folder in folders if (path := folder / name).is_file()), None)
        if found is None and include["library"]:
            sys.exit(f"{name} is in none of these folders: {', '.join(map(str, self.include_dirs))}")
        return found
