"""The compiler that ctest hands to a test script. Outside ctest, it is `c++` with this checkout's headers."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILER = os.environ.get("TYPEFLOW_CXX", "c++")
INCLUDE_PATH = os.environ.get("TYPEFLOW_INCLUDE_PATH", str(ROOT / "include")).split(":")
FLAGS = ["-std=c++20", *(f"-I{folder}" for folder in INCLUDE_PATH if folder)]


def attempt(*command: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs a command in the C locale, with both of its streams merged into `stdout`."""
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", env={**os.environ, "LC_ALL": "C"}
    )


def run(*command: str | Path) -> str:
    """Returns a command's output, or fails the test with it."""
    result = attempt(*command)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} exited with {result.returncode}:\n{result.stdout}")
    return result.stdout


def build(code: str, output: Path, *flags: str) -> Path:
    """Compiles C++ text to `output`: a program, or an object if `flags` has -c."""
    source = output.with_suffix(".cpp")
    source.write_text(code, encoding="utf-8")
    run(COMPILER, *FLAGS, *flags, source, "-o", output)
    return output


def symbols(binary: Path) -> list[str]:
    """Returns the demangled names that a program or an object defines."""
    return [line.split(maxsplit=2)[2] for line in run("nm", "--demangle", "--defined-only", binary).splitlines()]
