"""A struct may list 39 members, and one with more than any Hana takes is told what to do."""

import sys
import tempfile
from pathlib import Path

from toolchain import COMPILER, FLAGS, attempt


def errors_for(count: int) -> str:
    members = ", ".join(f"(int, member_{index})" for index in range(count))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model.cpp")
        source.write_text(f"struct Model {{ BOOST_HANA_DEFINE_STRUCT(Model, {members}); }};\n", encoding="utf-8")
        headers = ["-includeboost/hana/define_struct.hpp", "-includetypeflow/core/member_limit.hpp"]
        return attempt(COMPILER, *FLAGS, *headers, "-fsyntax-only", source).stdout


if __name__ == "__main__":
    if errors := errors_for(39):
        sys.exit(errors)
    if "gather some in a struct of their own" not in (errors := errors_for(300)):
        sys.exit(f"The error does not say what to do:\n{errors}")
