"""A shape whose size overflows does not compile, whether it is written out or inferred."""

import sys
import tempfile
from pathlib import Path

import toolchain

CASES = [
    'tf::placeholder<"written", float, big, big>()',
    'tf::placeholder<"column", float, big, 1>() + tf::placeholder<"row", float, 2 * big>()',
    'tf::tile<4 * big>(tf::placeholder<"wraps_to_zero", float, big>())',
]

if __name__ == "__main__":
    lines = ["#include <typeflow/typeflow.hpp>", "namespace tf = typeflow;", "constexpr std::size_t big = 1ULL << 32;"]
    lines += [f"auto case_{index}() {{ return {case}; }}" for index, case in enumerate(CASES)]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "overflow.cpp")
        source.write_text("\n".join(lines), encoding="utf-8")
        output = toolchain.attempt(toolchain.COMPILER, *toolchain.FLAGS, "-fsyntax-only", source).stdout
    refusals = [line for line in output.splitlines() if "error:" in line and "size of this shape overflows" in line]
    if len(refusals) != len(CASES):
        sys.exit(f"Expected {len(CASES)} shapes to overflow. The compiler said:\n{output}")
