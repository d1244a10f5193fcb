"""Runs a program in the folder of an .expected file, and compares its merged stdout and stderr with that file."""

import argparse
import difflib
import os
import sys
from pathlib import Path

import toolchain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("expected", type=lambda path: Path(path).absolute())
    arguments = parser.parse_args()

    os.chdir(arguments.expected.parent)
    # Messages name source files as the compiler was given them, which depends on where the repository is.
    printed = toolchain.run(arguments.program).replace(f"{arguments.expected.parent}/", "")
    if not arguments.expected.exists():
        sys.exit(f"{arguments.expected} is missing. The program printed:\n{printed}")
    expected = arguments.expected.read_text(encoding="utf-8")
    if printed != expected:
        lines = difflib.unified_diff(expected.split("\n"), printed.split("\n"), "expected", "printed", lineterm="")
        sys.exit("\n".join(lines))


if __name__ == "__main__":
    main()
