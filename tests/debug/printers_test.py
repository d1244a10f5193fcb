"""Stops a program in gdb, and in lldb if that is installed, and checks what tools/typeflow_printers.py shows."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import toolchain

PRINTERS = toolchain.ROOT / "tools" / "typeflow_printers.py"

PROGRAM = """#include <cstdio>
#include <limits>
#include <typeflow/debug/block_names.hpp>
#include "debug/small_model.hpp"
void stop() {}
int main() {
  const tf::Array<float, 2, 2> small{0.1f, -2, 1e20f, std::numeric_limits<float>::infinity()};
  const auto& reference = small;
  const tf::Array<bool, 2> flags{true, false};
  const tf::Array<std::int64_t> count{-7};
  const tf::Array<std::uint8_t, 0> none;
  tf::Array<double, 300> large, moved;
  large[299] = 0.25;
  const auto taker = std::move(moved);
  const tf::Array<int, tf::upto<8>, 2> rows(std::vector{1, 2, 3, 4});
  const auto x = tf::placeholder<"x", float, tf::upto<8>, 4>();
  const tf::Tensor<float, 2> empty;
  const tf::layers::Dense<4, 4> lone;
  const auto unnamed = lone(x);
  const auto model = tf::name_scope("net", [] { return tf::named(Network(), "target"); });
  const auto& kernel = model.head.kernel;
  auto inside = tf::name_scope("outer", [&] { return model.blocks[1].up(ones()); });
  tf::detail::NodePtr last;
  const auto block = [&](const auto& h) { const auto y = tf::abs(model.blocks[2](h)); last = y.node_; return y; };
  const auto y = tf::sequential(std::tuple{block}, ones());
  auto in_block = inside;
  in_block.node_ = last;
  const auto slope = tf::gradients(tf::reduce_sum(tf::square(kernel)), kernel);
  Network tied;
  tied.blocks[1].up = tied.blocks[0].up;
  const auto sharing = tf::sequential(std::tuple{block, tf::named(tied, "tied").blocks[1]}, ones());
  for (const tf::detail::Handle& node : {tf::detail::Handle(inside), {in_block.node_}, {slope.node_}, {sharing.node_}})
    std::printf("library: %s\\n", describe(node.node_->origin).c_str());
  std::fflush(stdout);
  stop();
}
"""

EXPECTED = {
    "small": "float32 [2,2] [[0.1 -2] [1e+20 inf]]",
    "reference": "float32 [2,2] [[0.1 -2] [1e+20 inf]]",
    "flags": "bool [2] [true false]",
    "count": "int64 [] -7",
    "none": "uint8 [0] []",
    "large": "float64 [300] [0 0 0 ... 0 0 0.25]",
    "moved": "float64 [300], moved from",
    "rows": "int32 [2,2] [[1 2] [3 4]]",
    "x": 'placeholder "x" float32 [upto 8,4] (program.cpp:16)',
    "empty": "empty",
    "unnamed": 'add in "dense" float32 [upto 8,4] (program.cpp:19)',
    "kernel": 'Variable "net/target.head.kernel" float32 [4,1] (small_model.hpp:',
    "inside": 'add in "outer/net/target.blocks.1.up" float32 [2,4] (program.cpp:22)',
    "in_block": 'abs in "net/target.blocks.2" float32 [2,4] (program.cpp:24)',
    "slope": 'gradient "gradients/net/target.head.kernel" float32 [4,1]',
    "sharing": 'add in "tied.blocks.1" float32 [2,4]',
}


def check(debugger: str, output: str) -> None:
    output = re.sub(r"\([^\s()]*/", "(", output)
    for name, text in EXPECTED.items():
        line = re.search(rf"^(\(.*\) )?{name} = (.*)", output, re.MULTILINE)
        if line is None or text not in line[2]:
            sys.exit(f"{debugger} does not show {name} as {text}:\n{output}")
    # The printers work names out as the library does, and the two must not drift apart.
    titles = re.findall(r"^library: (.*) \(", output, re.MULTILINE)
    if len(titles) != 4 or not all(EXPECTED[name].startswith(title + " float32")
                                   for name, title in zip(["inside", "in_block", "slope", "sharing"], titles)):
        sys.exit(f"the library has other names: {titles}")
    print(f"{debugger} shows all {len(EXPECTED)} values")


def main() -> None:
    if shutil.which("gdb") is None:
        sys.exit("gdb is not installed")
    with tempfile.TemporaryDirectory() as folder:
        program = toolchain.build(PROGRAM, Path(folder) / "program", "-g", f"-I{toolchain.ROOT / 'tests'}")
        commands = [f"source {PRINTERS}", "break stop", "run", "up", "info locals"]
        check("gdb", toolchain.run("gdb", "-nx", "-batch", *(f"--eval-command={each}" for each in commands), program))
        if lldb := shutil.which("lldb") or shutil.which("lldb-19"):
            commands = [f"command script import {PRINTERS}", "settings set target.disable-aslr false", "b stop", "run",
                        "up", "frame variable"]
            arguments = [word for each in commands for word in ("-o", each)]
            check("lldb", toolchain.run(lldb, "--no-lldbinit", "--batch", *arguments, program))


if __name__ == "__main__":
    main()
