"""Networks with random weights, of the kinds that people deploy, for when there is no folder of real ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from building import Graph, tensor


class Network(Graph):
    def weights(self, *shape: int, fan_in: int) -> str:
        """They keep the activations at about one size from layer to layer."""
        limit = (6 / fan_in) ** 0.5
        return self.weight(f"weight{len(self.proto.initializer)}", *shape, low=-limit, high=limit)

    def bias(self, units: int) -> str:
        return self.weights(units, fan_in=600)

    def dense(self, x: str, features: int, units: int) -> Any:
        return self.Gemm(x, self.weights(features, units, fan_in=features), self.bias(units))

    def conv(self, x: str, channels: int, filters: int, size: int, stride: int = 1, group: int = 1) -> Any:
        kernel = self.weights(filters, channels // group, size, size, fan_in=size * size * channels // group)
        return self.Conv(x, kernel, self.bias(filters), strides=[stride] * 2, pads=[size // 2] * 4, group=group)

    def classifier(self, x: str, channels: int, classes: int) -> onnx.ModelProto:
        return self.model(self.Softmax(self.dense(self.Flatten(self.GlobalAveragePool(x)), channels, classes)))


class QuantizedNetwork(Network):
    """Weights and activations are int8, as pairs of QuantizeLinear and DequantizeLinear."""

    STEP = np.float32(1 / 32)

    def weights(self, *shape: int, fan_in: int) -> Any:
        name = self.weight(f"weight{len(self.proto.initializer)}", *shape, dtype=np.int8, low=-127, high=127)
        self._weight_step = np.float32((6 / fan_in) ** 0.5 / 127)
        return self.DequantizeLinear(name, self._weight_step, np.int8(0))

    def bias(self, units: int) -> Any:
        name = self.weight(f"bias{len(self.proto.initializer)}", units, dtype=np.int32, low=-500, high=500)
        return self.DequantizeLinear(name, self._weight_step * self.STEP, np.int32(0))

    def rounded(self, x: str, zero: int = -128) -> Any:
        """With the least zero point, this is also a relu."""
        return self.DequantizeLinear(self.QuantizeLinear(x, self.STEP, np.int8(zero)), self.STEP, np.int8(zero))


def policy() -> onnx.ModelProto:
    net, x = Network(tensor("x", [1, 48])), "x"
    for features, units in ((48, 512), (512, 256), (256, 128)):
        x = net.Elu(net.dense(x, features, units))
    return net.model(net.Tanh(net.dense(x, 128, 12)))


def residual() -> onnx.ModelProto:
    net = Network(tensor("x", [1, 3, 32, 32]))
    x = net.Relu(net.conv("x", 3, 16, 3))
    for channels, filters, stride in ((16, 16, 1), (16, 32, 2), (32, 64, 2)):
        y = net.conv(net.Relu(net.conv(x, channels, filters, 3, stride)), filters, filters, 3)
        x = net.Relu(net.Add(y, net.conv(x, channels, filters, 1, stride) if stride > 1 else x))
    return net.classifier(x, 64, 10)


def separable() -> onnx.ModelProto:
    net = Network(tensor("x", [1, 3, 128, 128]))
    x = net.Relu(net.conv("x", 3, 16, 3, 2))
    for channels, filters, stride in ((16, 32, 1), (32, 64, 2), (64, 64, 1), (64, 128, 2), (128, 128, 1)):
        x = net.Relu(net.conv(net.Relu(net.conv(x, channels, channels, 3, stride, channels)), channels, filters, 1))
    return net.classifier(x, 128, 10)


def separable_int8() -> onnx.ModelProto:
    net = QuantizedNetwork(tensor("x", [1, 3, 96, 96]))
    x = net.rounded(net.conv(net.rounded("x", 0), 3, 8, 3, 2))
    for channels, filters, stride in ((8, 16, 1), (16, 32, 2), (32, 32, 1), (32, 64, 2), (64, 128, 2)):
        x = net.rounded(net.conv(x, channels, channels, 3, stride, channels))
        x = net.rounded(net.conv(x, channels, filters, 1))
    x = net.rounded(net.Flatten(net.rounded(net.GlobalAveragePool(x))))
    return net.model(net.rounded(net.dense(x, 128, 10), 0))


def denoiser() -> onnx.ModelProto:
    """One frame of a spectrum through an LSTM and a GRU, whose states go in and out."""
    net = Network(tensor("x", [1, 1, 257]), *(tensor(name, [1, 1, 128]) for name in ("h", "c", "g")))

    def cell(gates: int, features: int) -> list[str]:
        return [net.weights(1, gates * 128, features, fan_in=features), net.weights(1, gates * 128, 128, fan_in=128),
                net.weights(1, gates * 256, fan_in=600), ""]

    _, h, c = net.LSTM("x", *cell(4, 257), "h", "c", hidden_size=128, out=["", "new_h", "new_c"])
    _, g = net.GRU(h, *cell(3, 128), "g", hidden_size=128, linear_before_reset=1, out=["", "new_g"])
    return net.model(net.Sigmoid(net.dense(net.Flatten(g), 128, 257)), h, c, g)


NETWORKS: list[Callable[[], onnx.ModelProto]] = [denoiser, policy, residual, separable, separable_int8]
