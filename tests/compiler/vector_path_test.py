"""A fused chain compiles to packed instructions of the full width, with the compiler's own vectorizer turned off."""

import platform
import re
import sys
import tempfile
from pathlib import Path

import toolchain

CODE = """
#include <typeflow/typeflow.hpp>
namespace tf = typeflow;

auto run(const tf::Array<float, 1024>& values) {
  const auto x = tf::placeholder<"x", float, 1024>();
  return tf::Session().run(tf::where(x > 0, x / 3, x * x), tf::feed(x, values));
}

// At -O2, g++ 12 has crashed on taking a part of a broadcast, as this does.
auto scale(const tf::Array<std::uint8_t, 64, 784>& values) {
  const auto pixels = tf::placeholder<"pixels", std::uint8_t, 64, 784>();
  return tf::Session().run(tf::cast<float>(pixels) * 0.5f, tf::feed(pixels, values));
}
"""
REGISTERS = {"x86-64": "xmm", "x86-64-v3": "ymm", "x86-64-v4": "zmm"}


def main() -> None:
    if platform.machine().lower() not in ("x86_64", "amd64"):
        print("The instructions are known only for x86-64.")
        return
    for march, register in REGISTERS.items():
        with tempfile.TemporaryDirectory() as folder:
            flags = ["-O2", "-fno-tree-vectorize", f"-march={march}", "-S"]
            assembly = toolchain.build(CODE, Path(folder) / "chain.s", *flags).read_text(encoding="utf-8")
        if not re.search(rf"divps\s.*%{register}", assembly) or "divss" in assembly:
            sys.exit(f"With -march={march}, the division is not packed in {register} registers.")


if __name__ == "__main__":
    main()
