"""The workloads, written once for every framework. `ops` supplies whatever has no operator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bridge import Uniform


@dataclass
class Workload:
    """`graph(ops, *inputs, *state)` gives the result, and with a `state`, a tuple of it and the next state."""

    graph: Callable[..., Any]
    inputs: list[Any]
    state: list[Any] = field(default_factory=list)


def cond_on_image(uniform: Uniform, branch: int) -> Workload:
    return Workload(lambda ops, image, flag: ops.cond(flag, lambda: image / 2.0, lambda: image / 3.0),
                    [uniform(1, 1, 256, 256, 3), np.array(branch == 1)])


def weighted_sum(uniform: Uniform, size: int) -> Workload:
    return Workload(lambda ops, x, y, z: x * 1.5 + y * -0.75 - z, [uniform(1, size) for _ in range(3)])


def gelu(uniform: Uniform) -> Workload:
    return Workload(lambda ops, x: x * 0.5 * (ops.tanh((x + x * 0.044715 * x * x) * 0.79788456) + 1.0),
                    [uniform(4, 65536)])


def layer_norm(uniform: Uniform) -> Workload:
    gain, bias = uniform(0.5, 768), uniform(0.5, 768)
    return Workload(lambda ops, x: ops.layer_norm(x, gain, bias), [uniform(4, 128, 768)])


def product(uniform: Uniform, rows: int, depth: int, columns: int) -> Workload:
    return Workload(lambda ops, a, b: a @ b, [uniform(1, rows, depth), uniform(0.5, depth, columns)])


def layer(uniform: Uniform, limit: float, *shape: int) -> list[Any]:
    return [uniform(limit, *shape), uniform(limit, shape[-1])]


def dense(x: Any, kernel: Any, bias: Any) -> Any:
    return x @ kernel + bias


def classifier(uniform: Uniform, batch: int) -> Workload:
    pixels, first, second = uniform(1, batch, 784), layer(uniform, 0.05, 784, 128), layer(uniform, 0.2, 128, 10)
    return Workload(lambda ops, x: ops.softmax(dense(ops.relu(dense(x, *first)), *second)), [pixels])


def tiny(uniform: Uniform) -> Workload:
    inputs = [uniform(1, 1, 16)]
    first, second, third = layer(uniform, 0.5, 16, 32), layer(uniform, 0.3, 32, 32), layer(uniform, 0.3, 32, 4)
    return Workload(lambda ops, x: dense(ops.tanh(dense(ops.tanh(dense(x, *first)), *second)), *third), inputs)


def descent(loss: Callable[..., Any], inputs: list[Any], weights: list[Any]) -> Workload:
    def step(ops: Any, x: Any, y: Any, *current: Any) -> Any:
        value, gradients = ops.value_and_gradients(lambda *tried: loss(ops, x, y, *tried), current)
        return value, *(weight - gradient * 0.01 for weight, gradient in zip(current, gradients))

    return Workload(step, inputs, weights)


def train_classifier(uniform: Uniform) -> Workload:
    inputs = [uniform(1, 64, 784), np.eye(10, dtype=np.float32)[np.arange(64) % 10]]
    return descent(lambda ops, x, y, *w: ops.mean(ops.cross_entropy(y, dense(ops.relu(dense(x, *w[:2])), *w[2:]))),
                   inputs, layer(uniform, 0.05, 784, 128) + layer(uniform, 0.2, 128, 10))


def train_regressor(uniform: Uniform) -> Workload:
    inputs = [uniform(1, 32, 2), uniform(1, 32, 1)]
    return descent(lambda ops, x, y, *w: ops.mean(ops.square(dense(ops.tanh(dense(x, *w[:2])), *w[2:]) - y)),
                   inputs, layer(uniform, 0.5, 2, 16) + layer(uniform, 0.5, 16, 1))


def lstm_step(uniform: Uniform) -> Workload:
    kernel, recurrent, head = uniform(0.3, 1, 128), layer(uniform, 0.3, 32, 128), layer(uniform, 0.3, 32, 1)

    def step(ops: Any, x: Any, h: Any, c: Any) -> Any:
        remember, forget, candidate, show = ops.split(x @ kernel + dense(h, *recurrent), 4)
        c = ops.sigmoid(forget) * c + ops.sigmoid(remember) * ops.tanh(candidate)
        h = ops.sigmoid(show) * ops.tanh(c)
        return dense(h, *head), h, c

    return Workload(step, [uniform(1, 1, 1)], [np.zeros((1, 32), np.float32) for _ in range(2)])


def convolutional(uniform: Uniform) -> Workload:
    pixels = uniform(1, 1, 28, 28, 1)
    blocks = [layer(uniform, 0.5, 3, 3, 1, 16), layer(uniform, 0.1, 3, 3, 16, 32)]
    last = layer(uniform, 0.05, 1568, 10)

    def network(ops: Any, x: Any) -> Any:
        for block in blocks:
            x = ops.convolve_and_pool(x, *block)
        return dense(ops.flatten(x), *last)

    return Workload(network, [pixels])


WORKLOADS: dict[str, Callable[[Uniform], Workload]] = {
    "W1.half": lambda uniform: cond_on_image(uniform, 1),
    "W1.third": lambda uniform: cond_on_image(uniform, 0),
    "W2.1k": lambda uniform: weighted_sum(uniform, 1024),
    "W2.64k": lambda uniform: weighted_sum(uniform, 65536),
    "W2.16M": lambda uniform: weighted_sum(uniform, 1 << 24),
    "W3": gelu,
    "W4.softmax": lambda uniform: Workload(lambda ops, x: ops.softmax(x), [uniform(4, 128, 1000)]),
    "W4.layernorm": layer_norm,
    "W4.sqdist": lambda uniform: Workload(lambda ops, x, y: ops.sum(ops.square(x - y)),
                                          [uniform(1, 65536), uniform(1, 65536)]),
    "W5.16": lambda uniform: product(uniform, 16, 16, 16),
    "W5.64": lambda uniform: product(uniform, 64, 64, 64),
    "W5.256": lambda uniform: product(uniform, 256, 256, 256),
    "W5.1024": lambda uniform: product(uniform, 1024, 1024, 1024),
    "W5.gemv": lambda uniform: product(uniform, 1, 784, 128),
    "W6.b1": lambda uniform: classifier(uniform, 1),
    "W6.b64": lambda uniform: classifier(uniform, 64),
    "W6.tiny": tiny,
    "W7.mlp": train_classifier,
    "W7.tiny": train_regressor,
    "W8": lstm_step,
    "W9": convolutional,
}
