"""One ONNX node, as its operator's translation sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast

import onnx
from onnx import helper

from .dtypes import Array
from .errors import Refusal, quoted, require
from .program import Result, needed_by, program
from .tensors.value import Value

T = TypeVar("T")


class RunGraph(Protocol):
    """Translates a graph that a node has as an attribute, and gives its outputs, or those that are named."""

    def __call__(self, graph: onnx.GraphProto, arguments: Sequence[Value], outputs: Sequence[str] = ()) -> list[Value]:
        ...


def inputs_behind(x: Value) -> list[str]:
    """The names of the model's inputs that `x` is computed from."""
    needed = needed_by([x.result]) if x.result else {}
    parameters: list[Result] = [each for group in program().body.parameters for each in group]
    return [each.name for each in parameters if each in needed]


def advice_to_pin(names: Sequence[str]) -> str:
    options = " ".join(f"--value {quoted(name)[1:-1]}=..." for name in names)
    return f"; if {'those inputs never change' if len(names) > 1 else 'that input never changes'}, pass {options}"


class Node:
    """It notes what a translation reads, so that an attribute or an input that went unread can be refused."""

    def __init__(self, proto: onnx.NodeProto, opset: int, inputs: Sequence[Value | None], run_graph: RunGraph,
                 uses: Callable[[str], int], producer: str) -> None:
        self.operator: str = proto.op_type
        self.name: str = proto.name
        self.opset = opset
        self.producer = producer  # The program that wrote the model.
        self.run_graph = run_graph
        self.input_count = len(inputs)
        self.output_names: list[str] = list(proto.output)
        self._input_names: list[str] = list(proto.input)
        self._inputs = inputs
        self._uses = uses
        self._attributes = {attribute.name: attribute for attribute in proto.attribute}
        self._unread_attributes = set(self._attributes)
        self._unread_inputs = {index for index, x in enumerate(inputs) if x is not None}

    def _read(self, index: int) -> Value | None:
        self._unread_inputs.discard(index)
        return self._inputs[index] if index < len(self._inputs) else None

    def optional(self, index: int) -> Value | None:
        x = self._read(index)
        require(x is None or x.items is None, f"a sequence is not supported as its input {index}")
        return x

    def sequence(self, index: int) -> list[Value]:
        x = self._read(index)
        if x is None or x.items is None:
            raise Refusal(f"its input {index} should be a sequence")
        return list(x.items)

    def tensors_or_sequences(self, first: int = 0) -> list[Value]:
        return [self._read(index) or self[index] for index in range(first, len(self._inputs))]

    def __getitem__(self, index: int) -> Value:
        x = self.optional(index)
        if x is None:
            raise Refusal(f"it lacks its input {index}")
        return x

    def inputs(self, first: int = 0) -> list[Value]:
        return [self[index] for index in range(first, len(self._inputs))]

    def known(self, index: int) -> Array:
        """An input that decides a shape or the like, so that it must be known now."""
        x = self[index]
        if not x.is_constant:
            names = inputs_behind(x)
            raise Refusal(f"its input {quoted(self._input_names[index])} must be known when importing, but comes from "
                          f"{' and '.join(map(quoted, names)) + advice_to_pin(names) if names else 'a loop'}",
                          inputs_to_pin=names)
        return x.array

    def integers(self, index: int, attribute: str = "") -> list[int] | None:
        """A known input, which earlier opsets had as an attribute."""
        if self.has(attribute):
            return list(self.required(attribute))
        return None if self.optional(index) is None else [int(each) for each in self.known(index).ravel()]

    def has(self, attribute: str) -> bool:
        return attribute in self._attributes

    def required(self, attribute: str) -> Any:
        require(self.has(attribute), f"it lacks its attribute {attribute}")
        self._unread_attributes.discard(attribute)
        value = helper.get_attribute_value(self._attributes[attribute])
        if isinstance(value, list):
            return [each.decode() if isinstance(each, bytes) else each for each in value]
        return value.decode() if isinstance(value, bytes) else value

    def get(self, attribute: str, default: T) -> T:
        return cast(T, self.required(attribute)) if self.has(attribute) else default

    def flag(self, attribute: str, default: bool = False) -> bool:
        return bool(self.get(attribute, default))

    def choice(self, attribute: str, *choices: T) -> T:
        """The first of `choices` is the default, and any value that is not among them is refused."""
        value = self.get(attribute, choices[0])
        require(value in choices, f"its attribute {attribute} is {value!r}, which is not supported")
        return value

    def ignore(self, *attributes: str) -> None:
        """For attributes that cannot change the results."""
        self._unread_attributes -= set(attributes)

    def wants(self, output: int) -> bool:
        return output < len(self.output_names) and self._uses(self.output_names[output]) > 0

    def is_only_user(self, index: int) -> bool:
        return self._uses(self._input_names[index]) == 1

    def check_all_was_read(self) -> None:
        unread = [f"attribute {quoted(name)}" for name in sorted(self._unread_attributes)]
        unread += [f"input {index}" for index in sorted(self._unread_inputs)]
        require(not unread, f"its {' and its '.join(unread)} {'are' if len(unread) > 1 else 'is'} not supported")
