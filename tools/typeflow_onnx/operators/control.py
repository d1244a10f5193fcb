"""If, Loop and Scan."""

from functools import partial

import numpy as np
import onnx

from ..dtypes import BOOL, INT64
from ..errors import Refusal, require
from ..node import Node, advice_to_pin, inputs_behind
from ..program import Block, program
from ..tensors.control import Values, cond, scan, while_loop
from ..tensors.elementwise import compare
from ..tensors.layout import move_axis, reshape
from ..tensors.pieces import reverse, row, stack
from ..tensors.value import Value, check_size, constant, filled, parameter, view_of
from .registry import operator

MOST_UNROLLED_ITERATIONS = 1000
TRUE = constant(True, BOOL)


@operator("If")
def if_(node: Node) -> Values:
    if_true, if_false, predicate = node.required("then_branch"), node.required("else_branch"), node[0]
    if predicate.is_constant:
        return node.run_graph(if_true if predicate.array.item() else if_false, [])
    try:
        return cond(predicate, lambda: node.run_graph(if_true, []), lambda: node.run_graph(if_false, []))
    except Refusal as refusal:
        names = inputs_behind(predicate)
        advice = [f"only a run can tell which branch it takes{advice_to_pin(names)}"] if names else []
        raise Refusal(*advice, *refusal.reasons, inputs_to_pin=names) from refusal


def _trial(node: Node, body: onnx.GraphProto, arguments: Values, known: int = -1) -> Values:
    """What `body` gives for any arguments like these, of which only one is `known`. It adds nothing to the program."""
    with program().inside(Block()):
        return node.run_graph(body, [x if index == known else view_of(parameter(x.dtype, x.shape, "trial"))
                                     for index, x in enumerate(arguments)])


def _blank(values: Values) -> Values:
    """tf::scan stacks only its state, so what a body gives beside that joins the state, and starts as zeros."""
    return [filled(x.shape, 0, x.dtype) for x in values]


@operator("Scan")
def scan_(node: Node) -> Values:
    require(node.opset >= 9, "the Scan of opset 8, with its batch axis, is not supported")
    body, count = node.required("body"), node.required("num_scan_inputs")
    state, sequences = node.inputs()[:-count], node.inputs()[-count:]
    elements = [reverse(move_axis(x, axis, 0), *[0] * backwards) for x, axis, backwards in
                zip(sequences, node.get("scan_input_axes", [0] * count),
                    node.get("scan_input_directions", [0] * count), strict=True)]
    kept = len(state)
    extra = _blank(_trial(node, body, state + [filled(x.shape[1:], 0, x.dtype) for x in elements])[kept:])
    stacked = scan(lambda old, rows: node.run_graph(body, old[:kept] + rows), elements, state + extra)
    outputs = [move_axis(reverse(x, *[0] * backwards), 0, axis) for x, axis, backwards in
               zip(stacked[kept:], node.get("scan_output_axes", [0] * len(extra)),
                   node.get("scan_output_directions", [0] * len(extra)), strict=True)]
    return [row(x, -1) for x in stacked[:kept]] + outputs


def _unrolled(node: Node, body: onnx.GraphProto, trips: int | None, goes_on: Value | None, state: Values) -> Values:
    """Each iteration is translated apart, so it knows its number, and shapes may change."""
    rows: list[Values] = []
    while len(rows) != trips:
        require(goes_on is None or goes_on.is_constant, "only a run can tell how often it repeats")
        if goes_on and not goes_on.array.item():
            break
        require(len(rows) < MOST_UNROLLED_ITERATIONS, f"it would be unrolled over {MOST_UNROLLED_ITERATIONS} times")
        again, *results = node.run_graph(body, [constant(len(rows), INT64), TRUE, *state])
        goes_on, state = goes_on and again, results[:len(state)]
        rows.append(results[len(state):])
    require(rows or len(node.output_names) == len(state), "it never runs, so what it would collect has no shape")
    return state + [stack(column, 0) for column in zip(*rows)]


def _rolled(node: Node, body: onnx.GraphProto, trips: Value | None, goes_on: Value | None, state: Values) -> Values:
    first, kept = constant(0, INT64), len(state)
    again, *results = _trial(node, body, [first, TRUE, *state], known=1)
    never_stops = goes_on is None or all(x.is_constant and x.array.item() for x in (goes_on, again))
    if never_stops and trips and trips.is_constant and len(results) > kept:
        (count,) = check_size((trips.array.item(),))
        stacked = scan(lambda old, rows: node.run_graph(body, [rows[0], TRUE, *old[:kept]])[1:],
                       [constant(np.arange(count), INT64)], state + _blank(results[kept:]))
        return [row(x, -1) for x in stacked[:kept]] + stacked[kept:]

    if any(node.wants(index) for index in range(kept, len(results))):
        names = inputs_behind(trips or TRUE) + inputs_behind(goes_on or TRUE)
        raise Refusal("the length of what it collects depends on how often it repeats, which only a run can tell"
                      + (advice_to_pin(names) if names else ""), inputs_to_pin=names)
    require(trips or not never_stops, "it never ends")

    def step(old: Values) -> Values:
        wants_more, *new = node.run_graph(body, [old[0], TRUE, *old[2:]])
        return [old[0] + 1, TRUE if never_stops else reshape(wants_more, ()), *new[:kept]]

    return while_loop(lambda old: compare(old[1], "&&", compare(old[0], "<", trips)) if trips else old[1], step,
                      [first, reshape(goes_on or TRUE, ()), *state])[2:]


@operator("Loop")
def loop(node: Node) -> Values:
    body, trips, goes_on, state = node.required("body"), node.optional(0), node.optional(1), node.inputs(2)
    if trips and not trips.is_constant:
        return _rolled(node, body, trips, goes_on, state)
    count = max(trips.array.item(), 0) if trips else None
    attempts = [partial(_rolled, node, body, trips, goes_on, state),
                partial(_unrolled, node, body, count, goes_on, state)]
    # A loop over constants, such as one that works out a shape, may fold away.
    if all(x.is_constant for x in state) and not inputs_behind(goes_on or TRUE) and _folds(node, body, state):
        attempts.reverse()
    try:
        return attempts[0]()
    except Refusal as refusal:
        try:
            return attempts[1]()
        except Refusal:
            names = inputs_behind(goes_on or TRUE)
            advice = [f"it cannot be unrolled without knowing its condition{advice_to_pin(names)}"] if names else []
            raise Refusal(*refusal.reasons, *advice, inputs_to_pin=refusal.inputs_to_pin + names) from None


def _folds(node: Node, body: onnx.GraphProto, state: Values) -> bool:
    with program().inside(Block()):
        return all(x.is_constant for x in node.run_graph(body, [constant(0, INT64), TRUE, *state]))
