"""No public header leaves a macro of ours defined, and other libraries' macros neither harm them nor get lost."""

import re
import sys
from pathlib import Path

from toolchain import COMPILER, FLAGS, ROOT, run

LIBRARY = ROOT / "include" / "typeflow"
DEFINITION = re.compile(r"^\s*#\s*define (\w+)", re.MULTILINE)
# Those of Windows, Xlib, Qt, C's complex numbers, Arduino, Apple and Unreal Engine that look like ordinary names.
FOREIGN = """min max near far small interface ERROR IN OUT Bool None NoValue TileShape Status Success True False Always
    emit signals slots foreach forever I abs round sq bit word F PI B0 B1 check require verify nil""".split()


def with_foreign_macros(*arguments: str | Path) -> str:
    """Each stands for a token that is an error wherever it turns up."""
    return run(COMPILER, *FLAGS, *(f"-D{name}=@" for name in FOREIGN), *arguments, "-x", "c++", "/dev/null")


if __name__ == "__main__":
    ours = {name for path in LIBRARY.rglob("*.hpp") for name in DEFINITION.findall(path.read_text(encoding="utf-8"))}
    ours.remove("BOOST_HANA_DEFINE_STRUCT_IMPL_")  # See core/member_limit.hpp.
    ours.remove("TYPEFLOW_BARE_METAL")  # Users may test it, and set it.
    headers = sorted(LIBRARY.glob("*.hpp"))
    for header in headers:
        defined = with_foreign_macros("-E", "-dM", "-include", header)
        if leaked := ours.intersection(DEFINITION.findall(defined)):
            sys.exit(f"{header} leaves {', '.join(sorted(leaked))} defined.")
        if lost := [name for name in FOREIGN if f"#define {name} @\n" not in defined]:
            sys.exit(f"{header} does not give back {', '.join(lost)}.")
    with_foreign_macros("-fsyntax-only", *(f"-include{header}" for header in headers))
