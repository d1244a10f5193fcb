"""A workload as an ONNX model with bound inputs and output. Workloads with a branch or a state are left out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from workloads import Workload


@dataclass
class Value:
    model: "Model"
    name: str

    def __add__(self, other: Any) -> "Value":
        return self.model.node("Add", self, other)

    def __sub__(self, other: Any) -> "Value":
        return self.model.node("Sub", self, other)

    def __mul__(self, other: Any) -> "Value":
        return self.model.node("Mul", self, other)

    def __matmul__(self, other: Any) -> "Value":
        return self.model.node("MatMul", self, other)


class Model:
    """The `ops` of a workload. It records the nodes."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name_of(self, operand: Any) -> str:
        if isinstance(operand, Value):
            return operand.name
        name = f"constant_{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.array(operand, np.float32), name))
        return name

    def node(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        name = f"node_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, [self.name_of(x) for x in operands], [name], **attributes))
        return Value(self, name)

    def __getattr__(self, name: str) -> Callable[..., Value]:
        kinds = {"sum": "ReduceSum", "layer_norm": "LayerNormalization"}
        return lambda *operands: self.node(kinds.get(name, name.capitalize()), *operands)

    def square(self, x: Value) -> Value:
        return x * x

    def convolve_and_pool(self, x: Value, kernel: Any, bias: Any) -> Value:
        """ONNX puts channels first. The optimizer cancels the transpositions between two layers."""
        x = self.node("Conv", self.node("Transpose", x, perm=[0, 3, 1, 2]), kernel.transpose(3, 2, 0, 1), bias,
                      pads=[1] * 4)
        x = self.node("MaxPool", self.relu(x), kernel_shape=[2, 2], strides=[2, 2])
        return self.node("Transpose", x, perm=[0, 2, 3, 1])


def can_run(row: str) -> bool:
    return not row.startswith(("W1", "W7", "W8"))


def prepare(workload: Workload) -> Callable[[], Any]:
    model, helper = Model(), onnx.helper
    feeds = {f"input_{index}": value for index, value in enumerate(workload.inputs)}
    output = workload.graph(model, *(Value(model, name) for name in feeds)).name
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, x.shape) for name, x in feeds.items()]
    outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
    graph = helper.make_graph(model.nodes, "workload", inputs, outputs, model.constants)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)

    result = session.run(None, feeds)[0]
    binding = session.io_binding()
    for name, value in feeds.items():
        binding.bind_cpu_input(name, value)
    binding.bind_output(output, "cpu", 0, np.float32, result.shape, result.ctypes.data)
    return lambda: session.run_with_iobinding(binding) or result
