"""No public header leaves a macro of ours defined."""

import re
import sys

from toolchain import COMPILER, FLAGS, ROOT, run

LIBRARY = ROOT / "include" / "typeflow"
DEFINITION = re.compile(r"^\s*#\s*define (\w+)", re.MULTILINE)

if __name__ == "__main__":
    ours = {name for path in LIBRARY.rglob("*.hpp") for name in DEFINITION.findall(path.read_text(encoding="utf-8"))}
    for header in sorted(LIBRARY.glob("*.hpp")):
        defined = run(COMPILER, *FLAGS, "-E", "-dM", "-include", header, "-x", "c++", "/dev/null")
        if leaked := ours.intersection(DEFINITION.findall(defined)):
            sys.exit(f"{header} leaves {', '.join(sorted(leaked))} defined.")
