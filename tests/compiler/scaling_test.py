"""What a graph costs the compiler is linear in its depth, though each layer uses the one before it twice."""

import sys
import tempfile
from pathlib import Path

import toolchain

# Three node types a step.
CODE = """
#include <typeflow/typeflow.hpp>
namespace tf = typeflow;

auto run(const tf::Array<float, 16>& values) {
  const auto x = tf::placeholder<"x", float, 16>();
  const auto deep = tf::repeat<STEPS>(x, [](const auto& h) { return h + tf::tanh(h * 0.5f); });
  return tf::Session().run(deep, tf::feed(x, values));
}
"""


def object_size(folder: Path, steps: int) -> int:
    return toolchain.build(CODE, folder / "deep.o", f"-DSTEPS={steps}", "-O0", "-g", "-c").stat().st_size


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small, medium, large = (object_size(folder, steps) for steps in (10, 50, 130))
        early, late = (medium - small) // 40, (large - medium) // 80
        if late > 1.25 * early:
            sys.exit(f"With -g a step adds {early} bytes early in the graph, but {late} later.")
        # 5,000 node types stay within the default limits on instantiation depth and constant evaluation.
        toolchain.build(CODE, folder / "deepest.o", "-DSTEPS=1667", "-fsyntax-only")


if __name__ == "__main__":
    main()
