#!/usr/bin/env python3
"""Checks that the code in README.md and docs/ is code that the tests run.

A comment before a fenced block names its source: `<!-- examples/x.cpp#marker -->` for the lines between
`// [marker]` and `// [/marker]`, or `<!-- examples/x.cpp -->` for a whole file. Every cpp block needs one.
A Python block may name a script whose recordings the tests read, and a block of output
may name an `.expected` file in the same way.
"""

import argparse
import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TESTED_SOURCES = ("examples/*.?pp", "examples/*/*.?pp", "examples/*.expected", "tests/*/*_test.cpp",
                  "tests/debug/*.hpp", "tests/docs/*.py")
MARKER = re.compile(r"\s*(?://|#) \[/?[\w-]+\]")
BLOCK = re.compile(
    r"(?:^ *<!-- (?P<path>[\w./-]+\.\w+)(?:#(?P<marker>[\w-]+))? -->\n+)?"
    r"^(?P<indent> *)```(?P<language>[^\n]*)\n(?P<body>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


class SnippetError(Exception):
    """A block has no usable source, which --fix cannot mend."""


def snippet(path: str, marker: str | None) -> str:
    if not any(ROOT / path in ROOT.glob(pattern) for pattern in TESTED_SOURCES):
        raise SnippetError(f"{path} is not among the files that the tests run: {', '.join(TESTED_SOURCES)}")
    lines = (ROOT / path).read_text(encoding="utf-8").splitlines()
    if marker:
        stripped = [line.strip() for line in lines]
        comment = "#" if path.endswith(".py") else "//"
        opening, closing = f"{comment} [{marker}]", f"{comment} [/{marker}]"
        if stripped.count(opening) != 1 or closing not in stripped[stripped.index(opening):]:
            raise SnippetError(f"{path} needs one `{opening}` line, and `{closing}` after it")
        lines = lines[stripped.index(opening):stripped.index(closing)]
    text = "".join(f"{line}\n" for line in lines if not MARKER.fullmatch(line))
    return textwrap.dedent(text) if marker else text


def wanted_body(block: re.Match[str]) -> str:
    if block["path"]:
        return textwrap.indent(snippet(block["path"], block["marker"]), block["indent"])
    if block["language"].strip().lower() in ("cpp", "c++"):
        raise SnippetError("name this block's source before it, as in <!-- examples/x.cpp#marker -->")
    return block["body"]


def check(page: Path, fix: bool) -> list[str]:
    """Returns the problems that remain in `page`."""
    text = page.read_text(encoding="utf-8")
    problems = []
    # From the bottom up, so that a rewrite does not move the blocks still to come.
    for block in reversed(list(BLOCK.finditer(text))):
        line = text.count("\n", 0, block.start("body"))
        place = f"{page.relative_to(ROOT)}:{line}"
        try:
            body = wanted_body(block)
        except SnippetError as error:
            problems.append(f"{place}: {error}")
            continue
        if body == block["body"]:
            continue
        if fix:
            text = text[:block.start("body")] + body + text[block.end("body"):]
            page.write_text(text, encoding="utf-8")
        else:
            problems.append(f"{place}: differs from {block['path']}. Run tools/snippets.py --fix.")
    return problems[::-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="rewrite each block from its source")
    fix = parser.parse_args().fix
    pages = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if problems := [problem for page in pages for problem in check(page, fix)]:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
