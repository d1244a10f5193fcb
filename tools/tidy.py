#!/usr/bin/env python3
"""Runs clang-tidy on C++ files, many to a translation unit. tools/lint calls it.

Most of clang-tidy's time goes into the headers that every file includes. So a batch of files becomes one unit:
all their includes first, then each source in a namespace of its own, where those includes do nothing.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES_PER_BATCH = 20
# One is Arm code, and the other includes headers that are generated.
LEFT_OUT = ("examples/firmware/mps2.cpp", "examples/firmware/main.cpp")
INCLUDE = re.compile(r'^#include ([<"])(.+?)[>"]', re.MULTILINE)
# What changes its meaning when it is moved into a namespace, or below the includes.
NEEDS_OWN_UNIT = re.compile(
    r"^namespace [\w:]+ \{|^template <>|^extern \"C\"|operator new|^#define.*^#include|<windows\.h>",
    re.MULTILINE | re.DOTALL,
)


def includes_of(source: Path) -> list[str]:
    lines = []
    for bracket, name in INCLUDE.findall(source.read_text(encoding="utf-8")):
        neighbour = source.parent / name
        lines.append(f'#include "{neighbour}"' if bracket == '"' and neighbour.exists() else f"#include <{name}>")
    return lines


def unit_of(batch: list[Path]) -> str:
    if len(batch) == 1:
        return f'#include "{batch[0]}"\n'
    sources = [file for file in batch if file.suffix == ".cpp"]
    lines = [f'#include "{file}"' for file in batch if file not in sources]
    lines += dict.fromkeys(line for source in sources for line in includes_of(source))
    lines += [f'namespace file_{index} {{\n#include "{source}"\n}}' for index, source in enumerate(sources)]
    return "\n".join(lines) + "\n"


def batches_of(files: list[Path]) -> list[list[Path]]:
    # These stand in for headers of tests/support, and so cannot be in a unit with them.
    bare = [file for file in files if "bare" in file.parts[-3:]]
    files = [file for file in files if not file.as_posix().endswith(LEFT_OUT)]
    headers = [file for file in files if file.suffix != ".cpp" and file not in bare]
    sources = [file for file in files if file.suffix == ".cpp" and file not in bare]
    alone = [source for source in sources if NEEDS_OWN_UNIT.search(source.read_text(encoding="utf-8"))]
    shared = [source for source in sources if source not in alone]
    count = math.ceil(len(shared) / SOURCES_PER_BATCH)
    batches = [shared[start::count] for start in range(count)] + [headers] + [[file] for file in alone + bare]
    return [batch for batch in batches if batch]


def compile_flags() -> list[str]:
    eigen = subprocess.check_output(["pkg-config", "--cflags-only-I", "eigen3"], text=True).split()
    flags = ["-std=c++20", "-march=native", f"-I{ROOT}/include", f"-I{ROOT}/tests", '-DTYPEFLOW_TESTS_DIR="tests"']
    return flags + [flag.replace("-I", "-isystem", 1) for flag in eigen]


def tidy(batch: list[Path], reported: list[Path]) -> bool:
    """Checks one batch. Findings in any `reported` file count, since a template shows its faults where it is used."""
    header_filter = "|".join(re.escape(str(file)) for file in reported)
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", encoding="utf-8") as unit:
        unit.write(unit_of(batch))
        unit.flush()
        command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", f"--header-filter={header_filter}"]
        result = subprocess.run([*command, unit.name, "--", *compile_flags()], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    # Debian has no ONNX Runtime, whose header one benchmark needs.
    files = [file.resolve() for file in arguments.files if "<onnxruntime_cxx_api.h>" not in file.read_text("utf-8")]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(lambda batch: tidy(batch, files), batches_of(files)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
