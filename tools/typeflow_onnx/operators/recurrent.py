"""RNN, GRU and LSTM: a cell inside a scan, for each direction."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..dtypes import FLOAT, Array
from ..errors import Refusal, require
from ..node import Node
from ..program import Member, program
from ..tensors.control import Values, scan
from ..tensors.elementwise import clip, compare, where
from ..tensors.functions import function
from ..tensors.layers import fit_a_layer
from ..tensors.layout import along, expand_dims, move_axis, transpose
from ..tensors.pieces import row, split, stack
from ..tensors.products import matmul
from ..tensors.steps import apply_for_several
from ..tensors.value import Value, constant, filled
from .activations import elu, hard_sigmoid, leaky_relu
from .registry import operator

Activation = Callable[[Value], Value]
Cell = Callable[[Value, Values], Values]

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL_ACTIVATIONS = {"RNN": ["tanh"], "GRU": ["sigmoid", "tanh"], "LSTM": ["sigmoid", "tanh", "tanh"]}
FUNCTIONS = {"tanh": "tf::tanh", "sigmoid": "tf::sigmoid", "relu": "nn::relu", "softsign": "nn::softsign",
             "softplus": "nn::softplus"}


@dataclass(frozen=True)
class Weights:
    """Those of one direction, with the gates side by side in the last axis, in ONNX's order."""

    kernel: Value
    recurrent_kernel: Value
    bias: Value
    recurrent_bias: Value
    peepholes: Value | None


def _activations(node: Node, names: list[str]) -> list[Activation]:
    """Each that has parameters takes the next of the lists'."""
    alphas, betas = (iter(node.get(name, list[float]())) for name in ("activation_alpha", "activation_beta"))

    def one(name: str) -> Activation:
        if name in FUNCTIONS:
            return lambda x: function(FUNCTIONS[name], x)
        if name == "hardsigmoid":
            slope, offset = next(alphas, 0.2), next(betas, 0.5)
            return lambda x: hard_sigmoid(x, slope, offset)
        if name in ("leakyrelu", "elu"):
            alpha = next(alphas, 0.01 if name == "leakyrelu" else 1.0)
            return lambda x: (elu if name == "elu" else leaky_relu)(x, alpha)
        raise Refusal(f"the activation {name!r} is not supported")

    return [one(name) for name in names]


def _layer(node: Node, weights: Weights, label: str) -> Cell:
    """typeflow's own cell, which has Keras's gate order."""
    inputs, units = weights.kernel.shape[0], weights.recurrent_kernel.shape[0]

    def reordered(data: Array) -> Array:
        gates = np.split(data, 4, -1)
        return np.concatenate([gates[index] for index in (0, 2, 3, 1)], -1)

    tensors = {"kernel": weights.kernel.array, "recurrent_kernel": weights.recurrent_kernel.array}
    if node.operator == "LSTM":
        tensors["bias"] = weights.bias.array + weights.recurrent_bias.array
        tensors = {name: reordered(data) for name, data in tensors.items()}
    else:
        tensors["bias"] = np.stack([weights.bias.array, weights.recurrent_bias.array])
    member = program().member(Member(f"tf::layers::{node.operator}Cell<{inputs}, {units}>", "", tensors,
                                     node=f"{node.name or node.operator}{label}"))
    form = "$0($1, std::tuple{$2, $3})" if node.operator == "LSTM" else "$0($1, $2)"
    return lambda x, state: apply_for_several(form, [member, x, *state], [(FLOAT, each.shape) for each in state])


def _composed(node: Node, weights: Weights, activations: list[Activation]) -> Cell:
    limit = node.get("clip", 0.0)

    def f(x: Value, which: int = 0) -> Value:
        return activations[which](clip(x, -limit, limit) if limit else x)

    def sums(x: Value, h: Value) -> Value:
        return matmul(x, weights.kernel) + matmul(h, weights.recurrent_kernel) + bias

    def peeping(gate: Value, which: int, c: Value) -> Value:
        return gate + split(weights.peepholes, 3, 0)[which] * c if weights.peepholes else gate

    def lstm(x: Value, state: Values) -> Values:
        h, c = state
        i, o, forget, candidate = split(sums(x, h), 4, 1)
        i = f(peeping(i, 0, c))
        forget = 1 - i if couples_gates else f(peeping(forget, 2, c))
        c = forget * c + i * f(candidate, 1)
        return [f(peeping(o, 1, c)) * activations[2](c), c]

    def gru(x: Value, state: Values) -> Values:
        (h,) = state
        x_z, x_r, x_h = split(matmul(x, weights.kernel) + weights.bias, 3, 1)
        (w_z, w_r, w_h), (b_z, b_r, b_h) = split(weights.recurrent_kernel, 3, 1), split(weights.recurrent_bias, 3, 0)
        z, r = f(x_z + matmul(h, w_z) + b_z), f(x_r + matmul(h, w_r) + b_r)
        candidate = f(x_h + (r * (matmul(h, w_h) + b_h) if resets_after else matmul(r * h, w_h) + b_h), 1)
        return [(1 - z) * candidate + z * h]

    couples_gates = node.operator == "LSTM" and node.flag("input_forget")
    resets_after = node.operator == "GRU" and node.flag("linear_before_reset")
    bias = weights.bias + weights.recurrent_bias
    return {"LSTM": lstm, "GRU": gru, "RNN": lambda x, state: [f(sums(x, state[0]))]}[node.operator]


def _cell(node: Node, x: Value, direction: int, directions: int) -> Cell:
    usual = USUAL_ACTIVATIONS[node.operator]
    names = [name.lower() for name in node.get("activations", usual * directions)]
    own = slice(direction * len(usual), (direction + 1) * len(usual))
    kernel, recurrent_kernel = (transpose(row(node[index], direction), [1, 0]) for index in (1, 2))
    units, width = recurrent_kernel.shape
    require(kernel.shape == (x.shape[2], width) and width == GATES[node.operator] * node.get("hidden_size", units),
            "its weights do not fit its input and its hidden_size")
    biases = row(node.optional(3) or filled((directions, 2 * width), 0, x.dtype), direction)
    bias, recurrent_bias = split(biases, 2, 0)
    peepholes = node.optional(7) if node.operator == "LSTM" else None
    weights = Weights(kernel, recurrent_kernel, bias, recurrent_bias, row(peepholes, direction) if peepholes else None)
    if weights.peepholes and weights.peepholes.is_constant and not weights.peepholes.array.any():
        weights = replace(weights, peepholes=None)

    activations = _activations(node, names)[own]
    has_layer = (node.operator == "LSTM" and not node.flag("input_forget")
                 or node.operator == "GRU" and node.flag("linear_before_reset"))
    if (has_layer and names[own] == usual and not weights.peepholes and not node.has("clip")
            and fit_a_layer(x, kernel, recurrent_kernel, biases)):
        return _layer(node, weights, ["_forward", "_backward"][direction] if directions == 2 else "")
    return _composed(node, weights, activations)


def _run(cell: Cell, x: Value, state: Values, lengths: Value | None, reverse: bool) -> tuple[Value, Values]:
    """Every output, and the last state. Past its length a sequence gives zeros, and an empty one ends in zeros."""
    steps, last = x.shape[0], 0 if reverse else -1
    if lengths is None or (lengths.is_constant and (lengths.array == steps).all()):
        states = scan(lambda old, rows: cell(rows[0], old), [x], state, reverse, is_batch=True)
        return states[0], [row(each, last) for each in states]
    is_live = compare(along(constant(np.arange(steps), lengths.dtype), 0, 3), "<", expand_dims(lengths, 1))
    states = scan(lambda old, rows: [where(rows[1], new, kept) for new, kept in zip(cell(rows[0], old), old)],
                  [x, is_live], state, reverse)
    return where(is_live, states[0], 0), [where(row(is_live, 0), row(each, last), 0) for each in states]


@operator(*GATES)
def recurrent(node: Node) -> list[Value]:
    batch_axis = 1 - node.choice("layout", 0, 1)
    x = move_axis(node[0], batch_axis, 1)
    reverses = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[
        node.choice("direction", "forward", "reverse", "bidirectional")]
    shape = (len(reverses), x.shape[1], node[2].shape[2])
    given = [node.optional(index) for index in ((5, 6) if node.operator == "LSTM" else (5,))]
    initial = [move_axis(each, batch_axis, 1) if each else filled(shape, 0, x.dtype) for each in given]
    require(all(each.shape == shape for each in initial), f"its initial state should have the shape {list(shape)}")

    runs = [_run(_cell(node, x, direction, len(reverses)), x, [row(each, direction) for each in initial],
                 node.optional(4), reverse) for direction, reverse in enumerate(reverses)]
    # Stacked as (T,N,directions,U), which is how exporters rearrange it next.
    outputs = stack([each for each, _ in runs], 2)
    last = [move_axis(stack(parts, 0), 1, batch_axis) for parts in zip(*(state for _, state in runs))]
    return [transpose(outputs, [0, 2, 1, 3] if batch_axis else [1, 0, 2, 3]), *last]
