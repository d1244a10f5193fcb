"""Writes a program's steps as C++ statements: one for each ONNX node, with the steps that lead up to it inside."""

import re
from collections.abc import Mapping, Sequence

from . import cpp
from .program import Block, Member, Operand, Program, Result, Step, needed_by

WIDTH = 116  # Inside a member function.
LONGEST_INLINE = 70
COMMENT_COLUMN = 96


def shape_text(program: Program, result: Result) -> str:
    return f"({','.join(program.spell(extent, 'N', '*') for extent in result.shape)})"


def _statement(start: str, call: str, names: Sequence[str], comment: str, width: int) -> list[str]:
    """`start = call;` on one line if it fits, or else with the comment after the `=`."""
    pieces, literals = [f"{call};"], cpp.listed(map(cpp.string, names))
    if any(names):
        pieces = [f"tf::onnx::named({call},", f"{{{literals}}});"] if len(names) > 1 else \
            [f"tf::named({call},", f"{literals});"]
    whole = " ".join(pieces)
    if len(line := f"{start} = {whole}") + len(comment) + 5 <= width:
        return [f"{line.ljust(min(COMMENT_COLUMN - WIDTH + width, width - len(comment) - 5))}  // {comment}"]
    lines = [f"{start} =  // {comment}"]
    if len(whole) + 4 <= width:
        return [*lines, f"    {whole}"]
    return [*lines, *cpp.wrapped(pieces[0], 4, 12, width), *(" " * 8 + each for each in pieces[1:])]


class Statements:
    def __init__(self, program: Program, members: Mapping[Member, str], identifiers: cpp.Identifiers) -> None:
        self._program = program
        self._identifiers = identifiers
        self._uses = needed_by(program.body.results)
        self._texts: dict[Operand, str] = {member: path for member, path in members.items()}
        self._infix: set[Operand] = set()
        self._width = WIDTH
        self.count = 0

    def declare(self, result: Result) -> str:
        """Inputs and outputs keep their names, as do short and plain ones. The rest are named by their operator."""
        is_outer = result.step is None or result in self._program.body.results
        if result.name and (is_outer or (cpp.is_identifier(result.name) and len(result.name) <= 16)):
            self._texts[result] = self._identifiers.new(result.name)
        else:
            function = re.match(r"[\w:]*?(\w*)[<(]", result.step.form if result.step else "")
            kind = result.kind or (function[1] if function else "value")
            self._texts[result] = self._identifiers.new(kind, numbered=result.step is not None)
        return self._texts[result]

    def is_used(self, result: Result) -> bool:
        return result in self._uses

    def body(self, block: Block) -> list[str]:
        steps = [step for step in block.steps if any(map(self.is_used, step.results))]
        # A value that only a lambda uses keeps a line of its own, or the lambda would compute it again and again.
        nearby = {*block.results, *(operand for step in steps for operand in step.operands)}
        lines = [line for step in steps for line in self._step(step, nearby)]
        results = [self._texts[result] for result in block.results]
        if len(results) == 1:
            return [*lines, f"return {results[0]};"]
        return lines + cpp.wrapped(f"return std::tuple{{{cpp.listed(results)}}};", 0, 18, self._width)

    def _lambda(self, block: Block) -> list[str]:
        parameters, unpacking = [], []
        for group in block.parameters:
            if not any(map(self.is_used, group)):
                parameters.append("const auto&")
            elif len(group) == 1:
                parameters.append(f"const auto& {self.declare(group[0])}")
            else:
                parameters.append(f"const auto& {(whole := self._identifiers.new(f'{group[0].kind}s'))}")
                unpacking.append(f"const auto& [{cpp.listed(map(self.declare, group))}] = {whole};")
        self._texts[block] = self._identifiers.new(block.kind)
        head = f"const auto {self._texts[block]} = [&]{f'({cpp.listed(parameters)})' if parameters else ''} {{"
        self._width -= 2
        body = unpacking + self.body(block)
        self._width += 2
        return [head, *(f"  {line}" for line in body), "};"]

    def _expression(self, step: Step) -> str:
        def operand_text(match: re.Match[str]) -> str:
            operand = step.operands[int(match[1])]
            text = operand if isinstance(operand, str) else self._texts[operand]
            return f"({text})" if step.is_infix and operand in self._infix else text

        return re.sub(r"\$(\d+)", operand_text, step.form)

    def _comment(self, results: Sequence[Result]) -> str:
        order = results[0].order
        axes = [axis for axis, extent in zip(order, results[0].shape) if extent != 1]
        layout = ""
        if len(results) == 1 and axes != sorted(axes):
            layout = " channels last" if order == (0, *range(2, len(order)), 1) else \
                f" ONNX's axes {','.join(map(str, order))}"
        return ", ".join(shape_text(self._program, result) for result in results) + layout

    def _step(self, step: Step, nearby: set[Operand]) -> list[str]:
        lambdas = [line for operand in step.operands if isinstance(operand, Block) for line in self._lambda(operand)]
        expression = self._expression(step)
        first, *others = step.results
        is_passing = not (others or lambdas or first.name) and self._uses[first] == 1 and first in nearby
        if is_passing and len(expression) <= LONGEST_INLINE:
            self._texts[first] = expression
            self._infix.update([first] * step.is_infix)
            return []
        self.count += 1
        declared = cpp.listed(map(self.declare, step.results))
        return lambdas + _statement(f"const auto {f'[{declared}]' if others else declared}", expression,
                                    [each.name for each in step.results], self._comment(step.results), self._width)
