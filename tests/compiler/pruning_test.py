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

# nm cannot demangle clang's constrained templates, so these match mangled names too.
UNFETCHED = re.compile(r"(Erf|Atan)(::|5)apply|(::|\d)(erf|atan)[<I]|Printer[<I]")
# tf::erf and tf::atan themselves, which only build nodes, are called.
BUILDER = re.compile(r"(auto typeflow::|_ZN8typeflow\d)(erf|atan)[<I]")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        symbols = toolchain.symbols(toolchain.build(CODE, Path(folder) / "pruned.o", "-O0", "-c"))
    kernels = [name for name in symbols if re.match(r"typeflow::(\w+::)?detail::ElementwiseKernel<", name)]
    if len(kernels) != 1 or not all(op in kernels[0] for op in ("Where", "Greater", "Sqrt", "Negative")):
        sys.exit("The fetched chain is not one kernel:\n" + "\n".join(kernels))
    if kept := [name for name in symbols if UNFETCHED.search(name) and not BUILDER.match(name)]:
        sys.exit("Unfetched nodes left code:\n" + "\n".join(kept))


if __name__ == "__main__":
    main()
