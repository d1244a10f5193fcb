"""A node that no fetch reaches leaves no kernel in the object, even at -O0. A fetched chain is one kernel."""

import re
import sys
import tempfile
from pathlib import Path

import toolchain

CODE = """
#include <typeflow/typeflow.hpp>
namespace tf = typeflow;

auto run(const tf::Array<float, 64>& values) {
  const auto x = tf::placeholder<"x", float, 64>();
  const auto unfetched = tf::Print(tf::erf(x), std::tuple{x});
  const auto [fetched, unfetched_result] = tf::cond(
      tf::constant(true), [&] { return std::tuple{tf::where(x > 0, tf::sqrt(x), -x), tf::atan(x)}; },
      [&] { return std::tuple{x, unfetched}; });
  return tf::Session().run(fetched, tf::feed(x, values));
}
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        symbols = toolchain.symbols(toolchain.build(CODE, Path(folder) / "pruned.o", "-O0", "-c"))
    kernels = [name for name in symbols if re.match(r"typeflow::\w+::detail::ElementwiseKernel<", name)]
    if len(kernels) != 1 or not all(op in kernels[0] for op in ("Where", "Greater", "Sqrt", "Negative")):
        sys.exit("The fetched chain is not one kernel:\n" + "\n".join(kernels))
    signs = ("Erf::apply", "Atan::apply", "::erf<", "::atan<", "Printer<")
    kept = [name for name in symbols if any(sign in name for sign in signs)]
    # tf::erf and tf::atan themselves, which only build nodes, are called.
    if kept := [name for name in kept if not name.startswith(("auto typeflow::erf<", "auto typeflow::atan<"))]:
        sys.exit("Unfetched nodes left code:\n" + "\n".join(kept))


if __name__ == "__main__":
    main()
