"""Runs many imported structs in one program, since a small one's compile time goes mostly on what they all share."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
from typeflow_onnx import files, harness
from typeflow_onnx.dtypes import Array
from typeflow_onnx.errors import Refusal
from typeflow_onnx.program import Program
from typeflow_onnx.tensors.value import constant
from typeflow_onnx.tracer import Tracer
from typeflow_onnx.translation import Translation

FLAGS = ["-O0", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


@dataclass(frozen=True)
class Call:
    translation: Translation
    feeds: Mapping[str, Array]
    bound: int = 0  # If set, the placeholders' first extent is `tf::upto<bound>`.

    def function(self) -> str:
        caller = harness.Caller(self.translation)
        setup = caller.setup()
        if self.bound:
            setup = re.sub(r"(placeholder<\S+ \S+ )\d+", rf"\1tf::upto<{self.bound}>", setup)
        return f"{self.translation.struct.code}\nvoid run() {{\n{setup}\n{caller.call()}\n}}"


def folded(model: onnx.ModelProto, feeds: Mapping[str, Array]) -> list[Array]:
    """The outputs, by constant folding."""
    with Program().building():
        return [x.array for x in Tracer(model).run({name: constant(data) for name, data in feeds.items()})]


def without_names(function: str) -> str:
    """What is left is equal for two structs that do the same, such as an operator and its expansion."""
    code = re.sub(r"\s+", " ", re.sub(r'//.*|"(?!typeflow:|input\d|output\d)(\\.|[^"\\])*"', "", function))
    numbers = {name: f"v{index}" for index, name in enumerate(re.findall(r"auto&? (\w+)", code))}
    return re.sub(r"(?<![:\w])\w+", lambda word: numbers.get(word[0], word[0]), code)


def run_together(calls: Sequence[Call], folder: Path) -> list[list[Array] | str]:
    """For each call, its outputs or what went wrong."""
    functions = {without_names(call.function()): call.function() for call in calls}
    errors: dict[str, str] = {}
    while functions and (log := _build(list(functions.values()), folder)):
        # Those that the compiler blames are left out of the next try.
        parts = re.split(r"^(?=\S+: In (?:instantiation|function|member))", log, flags=re.MULTILINE)
        keys = list(functions)
        blamed = {keys[int(index)]: part for part in reversed(parts) for index in re.findall(r"case(\d+):\d", part)}
        for key, part in (blamed or dict.fromkeys(keys, log)).items():
            errors[key] = next((line[:600] for line in part.splitlines() if "error" in line), "it does not compile")
            del functions[key]

    def outputs(call: Call) -> list[Array] | str:
        struct, key = call.translation.struct, without_names(call.function())
        harness.write_inputs(call.translation, call.feeds, folder)
        (folder / f"{struct.name}.safetensors").write_bytes(files.safetensors(struct.weights))
        try:
            harness.run([folder / "program", str(list(functions).index(key))], folder, "running it")
        except Refusal as refusal:
            return " ".join(refusal.reasons)
        return harness.read_outputs(call.translation, folder)

    return [errors.get(without_names(call.function())) or outputs(call) for call in calls]


def _build(functions: Sequence[str], folder: Path) -> str:
    """Gives the compiler's complaints."""
    lines = ["#include <typeflow/onnx.hpp>", "#include <typeflow/io.hpp>" * any("Saver" in each for each in functions),
             harness.PRELUDE, "namespace tf = typeflow;", "namespace nn = tf::nn;"]
    for index, function in enumerate(functions):
        lines += [f'#line 1 "case{index}"', f"namespace case{index} {{", function, "}"]
    runs = ", ".join(f"case{index}::run" for index in range(len(functions)))
    lines += ['#line 1 "main"',
              f"int main(int, char** words) {{ std::array{{{runs}}}[std::strtoul(words[1], nullptr, 10)](); }}\n"]
    (folder / "program.cpp").write_text("\n".join(lines))
    done = subprocess.run([*harness.compiler(*FLAGS), "program.cpp", "-o", "program"], cwd=folder, text=True,
                          stderr=subprocess.PIPE, env={**os.environ, "LC_ALL": "C"})
    return "" if done.returncode == 0 else done.stderr or "error: the compiler died"
