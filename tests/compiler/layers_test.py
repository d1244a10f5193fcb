"""The folders of include/typeflow depend one way: a header includes only its own folder and those before it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from toolchain import ROOT

# Any other folder comes after these. List it here once a second unlisted folder needs it.
LAYERS = ["system", "core", "simd", "text", "kernels", "graph", "plan", "lowering", "building", "ops", "autodiff",
          "session", "layers", "train", "io", "debug"]

LIBRARY = ROOT / "include" / "typeflow"
INCLUDE = re.compile(r'#\s*include (?:<typeflow/(?P<target>[^/>]+).*>|(?P<quoted>".*"))')


def may_include(folder: str, target: str) -> bool:
    """`target` is a folder, or a top-level header such as typeflow.hpp."""
    if folder in LAYERS:
        return target in LAYERS[:LAYERS.index(folder) + 1]
    return target in (*LAYERS, folder, "typeflow.hpp")


def violations(header: Path) -> Iterator[str]:
    folder = header.relative_to(LIBRARY).parts[0]
    for number, line in enumerate(header.read_text(encoding="utf-8").splitlines(), start=1):
        if not (include := INCLUDE.match(line)):
            continue
        if include["quoted"]:
            yield f"{header}:{number}: write {include['quoted']} as <typeflow/...>"
        elif not may_include(folder, include["target"]):
            yield f"{header}:{number}: {folder} may not depend on {include['target']}"


if __name__ == "__main__":
    if found := [violation for header in sorted(LIBRARY.glob("*/**/*.hpp")) for violation in violations(header)]:
        sys.exit("\n".join(found))
