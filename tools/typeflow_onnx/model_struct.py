"""The model struct that a program becomes: its C++, and the tensors of its checkpoint."""

import re
from collections.abc import Iterator

from . import cpp
from .dtypes import Array, cpp_name
from .errors import require
from .members import arrange
from .program import Block, Member, Program, Result, needed_by
from .statements import WIDTH, Statements, shape_text

MOST_STATEMENTS = 5000


def _members(block: Block, needed: set[object]) -> Iterator[Member]:
    for step in block.steps:
        for operand in step.operands if needed.intersection(step.results) else []:
            if isinstance(operand, Member):
                yield operand
            elif isinstance(operand, Block):
                yield from _members(operand, needed)


class ModelStruct:
    def __init__(self, program: Program, name: str) -> None:
        self.name = name
        self._program = program
        struct = arrange(name, list(dict.fromkeys(_members(program.body, set(needed_by(program.body.results))))))
        paths = {member: path for path, member in struct.members()}
        self.weights: dict[str, Array] = {f"{path}.{part}".rstrip("."): data
                                          for member, path in paths.items() for part, data in member.tensors.items()}
        self._statements = Statements(program, paths, cpp.Identifiers([name, *struct.fields]))
        settings = [f"  {path}.{key} = {value};" for member, path in paths.items()
                    for key, value in member.settings.items()]
        constructor = [f"{name}() {{", *settings, "}", ""] if settings else []
        lines = [*struct.declarations(), "", *constructor, *self._call_operator()]
        self.code = "\n".join([f"struct {name} {{", *(f"  {line}".rstrip() for line in lines), "};"])
        self.steps = self._statements.count
        require(self.steps <= MOST_STATEMENTS,
                f"it has {self.steps:,} steps after folding, and the limit is {MOST_STATEMENTS:,}")

    def is_same_as(self, other: "ModelStruct") -> bool:
        return self.code == other.code and all(data.tobytes() == other.weights[key].tobytes()
                                               for key, data in self.weights.items())

    def signature(self) -> list[str]:
        """A line for each input and output."""
        def line(result: Result) -> str:
            return f"{cpp.string(result.name)}: {cpp_name(result.dtype)} {shape_text(self._program, result)}"

        body = self._program.body
        return [*(f"Takes {line(each)}" for (each,) in body.parameters),
                *(f"Gives {line(each)}" for each in body.results)]

    def _call_operator(self) -> list[str]:
        program, statements = self._program, self._statements
        inputs = {statements.declare(each): each for (each,) in program.body.parameters}
        body = statements.body(program.body)
        batch_axes = [(name, each.shape.index(program.batch)) for name, each in inputs.items()
                      if program.batch and program.batch in each.shape]
        code = re.sub(r'"(\\.|[^"\\])*"', "", "\n".join(body))
        sizes = {name: f"tf::onnx::extent_of<decltype({name}), {axis}>" for name, axis in batch_axes}
        if len(sizes) == 1 and not re.search(r"\bbatch\b", code):
            sizes = {}
        body[:0] = [f'static_assert({size} == batch, "the batch sizes differ");' if index else
                    f"constexpr auto batch = {size};" for index, size in enumerate(sizes.values())]

        parameters = []
        for name, each in inputs.items():
            extents = ("tf::onnx::any" if extent == program.batch else extent for extent in each.shape)
            is_used = statements.is_used(each) or name in sizes
            parameters.append(f"const tf::onnx::tensor<{cpp.listed([cpp_name(each.dtype), *extents])}> auto& "
                              + (name if is_used else f"/*{name}*/"))
        head = f"auto operator()({cpp.listed(parameters)}) const {{"
        if len(head) > WIDTH:
            head = "auto operator()(" + f",\n{' ' * 16}".join(parameters) + ") const {"
        return [*(f"/// {line}" for line in self.signature()), *head.split("\n"), *(f"  {line}" for line in body), "}"]


def header(struct: ModelStruct, source: str, namespace: str, has_weights_header: bool = False) -> str:
    code = ("namespace tf = typeflow;\nnamespace nn = tf::nn;\n\n"
            f"// clang-format off\n{cpp.apart_from_macros(struct.code)}\n// clang-format on\n")
    weights, library = ("Weights.hpp", "firmware") if has_weights_header else (".safetensors", "io")
    return (f"// Imported from {cpp.string(source)} by typeflow-onnx. The weights are in {struct.name}{weights}.\n"
            f"#pragma once\n\n#include <typeflow/{library}.hpp>\n#include <typeflow/onnx.hpp>\n\n"
            + cpp.in_namespace(code, namespace))
