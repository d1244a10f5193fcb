"""A user's pullback that returns the wrong thing draws one error, which names the operation and the fault."""

import re
import sys
import tempfile
from pathlib import Path

import toolchain

PREAMBLE = """
#include <typeflow/typeflow.hpp>
namespace tf = typeflow;
const auto x = tf::placeholder<"x", float, 3>();
"""

OPERATION = """
struct {name} : tf::CustomOp {{
  static constexpr std::string_view name = "user";
  static tf::Shape<2, 3> shape(tf::Shape<3>);
  static void compute(auto, auto) {{}}
  static auto pullback({parameters}) {{ return {result}; }}
}};
const auto gradient_of_{name} = tf::gradients(tf::apply<{name}>(x), x);
"""

# The operation, what its pullback returns, and the error.
MISTAKES = [
    ("Unsummed", "grad", r"gradient_must_have_its_operands_shape<.*Unsummed.*Shape<3>, .*Shape<2, 3>"),
    ("Widened", "tf::cast<double>(x)", r"gradient_must_have_its_operands_dtype<.*Widened.*float, double>"),
    ("Twice", "std::tuple{x, x}", r"pullback_must_return_one_gradient_for_each_operand<.*Twice.*1, 2>"),
    ("Plain", "0", r"pullback_must_return_tensors_not<.*Plain.*int>"),
    ("NoOut", "x", r"pullback_must_be_a_static_function_of_grad_out_and_each_operand<.*NoOut"),
]
USUAL = "auto grad, auto, auto x"
PARAMETERS = {"NoOut": "auto grad, auto x"}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "pullbacks.cpp"
        operations = (OPERATION.format(name=name, result=result, parameters=PARAMETERS.get(name, USUAL))
                      for name, result, _ in MISTAKES)
        source.write_text(PREAMBLE + "".join(operations))
        output = toolchain.attempt(toolchain.COMPILER, *toolchain.FLAGS, "-fsyntax-only", source).stdout
    errors = re.findall(r"error: (.*)", output)
    if len(errors) != len(MISTAKES) or not all(re.search(case[2], error) for case, error in zip(MISTAKES, errors)):
        sys.exit(f"Expected one error for each of {[name for name, _, _ in MISTAKES]}. The compiler said:\n{output}")


if __name__ == "__main__":
    main()
