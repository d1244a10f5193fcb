"""Builds small ONNX models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, INT64, BOOL = 1, 7, 9


def tensor(name: str, shape: Sequence[int | str] | None = None, dtype: int = FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, dtype, shape)


class Graph:
    """`graph.Relu(x)` adds a node, and gives the name of its output. An array among the inputs is an initializer."""

    def __init__(self, *inputs: onnx.ValueInfoProto, prefix: str = "v") -> None:
        self.proto = onnx.GraphProto(name=prefix, input=inputs)
        self._random = np.random.default_rng(0)

    def weight(self, name: str, *shape: int, dtype: Any = np.float32, low: float = -0.5, high: float = 0.5) -> str:
        data = self._random.uniform(low, high, shape).astype(dtype)
        self.proto.initializer.append(numpy_helper.from_array(data, name))
        return name

    def _input(self, x: Any) -> str:
        if isinstance(x, str):
            return x
        name = f"{self.proto.name}_constant{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(x), name))
        return name

    def __getattr__(self, operator: str) -> Any:
        def add(*inputs: Any, out: str | list[str] = "", **attributes: Any) -> str | list[str]:
            out = out or f"{self.proto.name}{len(self.proto.node)}"
            self.proto.node.append(helper.make_node(operator, list(map(self._input, inputs)),
                                                    [out] if isinstance(out, str) else out, **attributes))
            return out

        return add

    def giving(self, *outputs: str) -> onnx.GraphProto:
        self.proto.output.extend(map(tensor, outputs))
        return self.proto

    def model(self, *outputs: str, opset: int = 13) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ours", 1), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(self.giving(*outputs), opset_imports=opsets, ir_version=8)
