"""Gives each of a model's inputs a shape, from the file and the user's options, and finds the batch axis."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx

from .dtypes import Array, Dtype, Shape, dtype_of, is_float
from .errors import Refusal, quoted, require

Declared = list[int | str]  # An extent that the file leaves open is its name, which may be empty.


@dataclass(frozen=True)
class Input:
    name: str
    dtype: Dtype
    shape: Shape
    batch_axis: int | None = None
    pinned: Array | None = None

    def with_batch(self, batch: int) -> "Input":
        return replace(self, shape=tuple(batch if axis == self.batch_axis else n for axis, n in enumerate(self.shape)))


def _declared(info: onnx.ValueInfoProto) -> Declared | None:
    if not info.type.tensor_type.HasField("shape"):
        return None
    return [dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else str(dim.dim_param).strip("?")
            for dim in info.type.tensor_type.shape.dim]


def _text(declared: Sequence[int | str]) -> str:
    return ",".join(quoted(n or "?")[1:-1] if isinstance(n, str) else str(n) for n in declared)


def _batch_axis(declared: Declared, batch_names: set[str]) -> int | None:
    named = [axis for axis, n in enumerate(declared)
             if isinstance(n, str) and (n in batch_names or re.search(r"batch|^(n|b|bs)$", n, re.IGNORECASE))]
    return named[0] if named else 0 if declared and isinstance(declared[0], str) else None


def converted(data: Array, dtype: Dtype, subject: str) -> Array:
    """Floats may be rounded, but an integer must keep its value."""
    require(data.dtype.kind in "biuf", f"{subject} should be numbers")
    with np.errstate(all="ignore"):
        result = data.astype(dtype)
    require(is_float(dtype) or (result == data).all(), f"{subject} does not fit the input's dtype, {dtype}")
    return result


def _pinned(name: str, dtype: Dtype, declared: Declared | None, data: Array) -> Input:
    data = converted(data, dtype, "its --value")
    if declared is not None and data.ndim != len(declared):
        known = math.prod(n for n in declared if isinstance(n, int))
        if data.size == 1 and all(isinstance(n, int) for n in declared):
            data = np.full(declared, data.item(), dtype)
        elif data.ndim <= 1 and sum(isinstance(n, str) for n in declared) <= 1 and known and data.size % known == 0:
            data = data.reshape([data.size // known if isinstance(n, str) else n for n in declared[:-1]] + [-1]
                                if declared else [-1])
    _check_fit("its --value has the shape", data.shape, declared)
    return Input(name, dtype, data.shape, pinned=data)


def _check_fit(subject: str, shape: Shape, declared: Declared | None) -> None:
    fits = declared is None or (len(shape) == len(declared)
                                and all(isinstance(n, str) or n == given for n, given in zip(declared, shape)))
    require(fits, f"{subject} [{_text(shape)}], but the model declares [{_text(declared or [])}]")


def resolve(graph: onnx.GraphProto, shapes: Mapping[str, Shape], values: Mapping[str, Array]) -> list[Input]:
    """In the model's order. An input that has an initializer is a weight, unless it is given a value."""
    weights = {tensor.name for tensor in graph.initializer} - set(values)
    infos = {info.name: info for info in graph.input if info.name not in weights}
    declarations = {name: _declared(info) for name, info in infos.items()}
    reasons = [f"the model has no input {quoted(name)}; it has {', '.join(map(quoted, infos)) or 'none'}"
               for name in dict.fromkeys([*shapes, *values]) if name not in infos]

    # An extent that is set for one input is set for every input that has one of the same name.
    extents: dict[int | str, int] = {
        n: given for name, shape in shapes.items() for n, given in zip(declarations.get(name) or [], shape)
        if isinstance(n, str) and n}
    batch_names = {str(each[axis]) for each in declarations.values()
                   if each and (axis := _batch_axis(each, set())) is not None} - {""}
    axes = {name: _batch_axis(each or [], batch_names) for name, each in declarations.items()}
    batch = next((shapes[name][axis] for name, axis in axes.items()
                  if axis is not None and axis < len(shapes.get(name, ()))), 1)

    def one(name: str, declared: Declared | None) -> Input:
        require(infos[name].type.HasField("tensor_type"), "it is not a tensor, but a sequence, a map or an optional")
        dtype, axis = dtype_of(infos[name].type.tensor_type.elem_type), axes[name]
        if name in values:
            return _pinned(name, dtype, list(shapes[name]) if name in shapes else declared, values[name])
        option = f"--shape {quoted(name)[1:-1]}="
        if name in shapes:
            _check_fit("its --shape is", shapes[name], declared)
            open_axes = [each for each, n in enumerate(declared or []) if isinstance(n, str)]
            if axis is None and len(open_axes) == 1 and (declared or [])[open_axes[0]] == "":
                axis = open_axes[0] if any(each is not None for each in axes.values()) else None
            return Input(name, dtype, shapes[name], axis if axis is not None and shapes[name][axis] == batch else None)
        if declared is None:
            raise Refusal(f"it has no shape; pass {option}... with its extents")
        shape: Declared = [extents[n] if n in extents else batch if each == axis else n
                           for each, n in enumerate(declared)]
        require(all(isinstance(n, int) for n in shape), f"its shape is [{_text(declared)}]; pass "
                f"{option}{_text(shape)} with a number for each extent that is not one")
        return Input(name, dtype, tuple(map(int, shape)), axis if axis is not None and shape[axis] == batch else None)

    inputs = []
    for name, declared in declarations.items():
        try:
            inputs.append(one(name, declared))
        except Refusal as refusal:
            reasons.append(f"the input {quoted(name)}: {refusal}")
    if reasons:
        raise Refusal(*reasons)
    return inputs
