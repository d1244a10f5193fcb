"""Checks that each mistake in a source draws one short diagnostic, on its own line, in the right words.

    #if MISTAKE == 1
      auto sum = ints + floats;  // error: REGEX
    #else
      auto sum = ints + ints;
    #endif

`// warning: REGEX` asks for one warning, under the compiler's default flags, and no error.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import toolchain

MAX_LINES = 25
OPENING = 120
WORDS = re.compile(r"[\w ]*")
CASE_START = re.compile(r"#\s*(?:el)?if MISTAKE == ([1-9]\d*)")
EXPECTATION = re.compile(r"// (error|warning): (.+)")
DIAGNOSTIC = re.compile(r"^(?P<place>\S.*?): (?:fatal )?(?P<severity>error|warning): (?P<message>.*)", re.MULTILINE)


@dataclass(frozen=True)
class Mistake:
    source: Path
    number: int
    line: int
    severity: str
    pattern: str


def mistakes_in(source: Path) -> list[Mistake]:
    numbers: list[int] = []
    mistakes = []
    for line, text in enumerate(source.read_text(encoding="utf-8").splitlines(), start=1):
        if start := CASE_START.match(text):
            numbers.append(int(start[1]))
        elif numbers and (expectation := EXPECTATION.search(text)):
            mistakes.append(Mistake(source, numbers[-1], line, expectation[1], expectation[2]))
    if not numbers or len(set(numbers)) != len(numbers) or numbers != [mistake.number for mistake in mistakes]:
        sys.exit(f"{source}: each `#if MISTAKE == n` needs its own n, and one `// error:` or `// warning:` comment.")
    return mistakes


def fault_in(output: str, mistake: Mistake) -> str | None:
    """Says what is wrong with the compiler's answer to a mistake."""
    found = [match for match in DIAGNOSTIC.finditer(output) if match["severity"] in ("error", mistake.severity)]
    if [match["severity"] for match in found] != [mistake.severity]:
        return f"expected exactly one {mistake.severity}"
    if not found[0]["place"].startswith(f"{mistake.source}:{mistake.line}:"):
        return f"the {mistake.severity} is on another line"
    message = found[0]["message"]
    if not (match := re.search(mistake.pattern, message)):
        return f"the {mistake.severity} does not match `{mistake.pattern}`"
    if mistake.severity == "error" and match.start() + len(WORDS.findall(match[0])[0]) > OPENING:
        return f"the message does not lie within the error's first {OPENING} characters"
    if (length := len(output.splitlines())) > MAX_LINES:
        return f"the output has {length} lines, more than {MAX_LINES}"
    return None


def precompile(compiler: str, header: Path) -> None:
    """Both g++ and clang pick up HEADER.gch in place of an `-include HEADER`."""
    header.parent.mkdir(parents=True, exist_ok=True)
    header.write_text("#include <typeflow/layers.hpp>\n")
    toolchain.run(compiler, *toolchain.FLAGS, "-x", "c++-header", header, "-o", f"{header}.gch")


def check(mistake: Mistake, command: list[str]) -> bool:
    output = toolchain.attempt(*command, f"-DMISTAKE={mistake.number}", mistake.source).stdout
    if fault := fault_in(output, mistake):
        print(f"{mistake.source}:{mistake.line}: mistake {mistake.number}: {fault}. The compiler said:\n{output}")
    return fault is None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--compiler", default=toolchain.COMPILER)
    parser.add_argument("--header", type=Path, help="where the precompiled library is kept")
    parser.add_argument("--precompile", action="store_true", help="build --header first")
    parser.add_argument("sources", type=Path, nargs="*")
    arguments = parser.parse_args()

    command = [arguments.compiler, *toolchain.FLAGS, "-fsyntax-only"]
    if arguments.header:
        command += ["-Winvalid-pch", "-include", str(arguments.header)]
        if arguments.precompile:
            precompile(arguments.compiler, arguments.header)
    passed = [check(mistake, command) for source in arguments.sources for mistake in mistakes_in(source)]
    print(f"{sum(passed)} of {len(passed)} mistakes are reported as they should be.")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
