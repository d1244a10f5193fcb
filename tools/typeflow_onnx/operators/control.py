"""If, Loop and Scan."""

from collections.abc import Sequence
from functools import partial

import numpy as np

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
MOST_COUNTED_ITERATIONS = 20_000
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


def _unknown(x: Value) -> Value:
    """Any value like `x`, for trying a body inside a block that joins no program."""
    require(x.items is None, "a sequence is supported as a state only where the loop can be unrolled")
    return view_of(parameter(x.dtype, x.shape, "trial"))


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
    with program().inside(Block()):
        arguments = state + [filled(x.shape[1:], 0, x.dtype) for x in elements]
        extra = _blank(node.run_graph(body, list(map(_unknown, arguments)))[kept:])
    stacked = scan(lambda old, rows: node.run_graph(body, old[:kept] + rows), elements, state + extra)
    outputs = [move_axis(reverse(x, *[0] * backwards), 0, axis) for x, axis, backwards in
               zip(stacked[kept:], node.get("scan_output_axes", [0] * len(extra)),
                   node.get("scan_output_directions", [0] * len(extra)), strict=True)]
    return [row(x, -1) for x in stacked[:kept]] + outputs


class Body:
    """A Loop's graph, less the states that it passes on unchanged. tf2onnx hands a loop its weights in that way."""

    def __init__(self, node: Node) -> None:
        self._node, self._graph, states = node, node.required("body"), node.tensors_or_sequences(2)
        copies = {each.output[0]: each.input[0] for each in self._graph.node if each.op_type == "Identity"}
        self._unchanged: dict[int, Value] = {}
        for index, (x, old, new) in enumerate(zip(states, self._graph.input[2:], self._graph.output[1:])):
            name, left = new.name, dict(copies)
            while name in left:
                name = left.pop(name)
            if name == old.name:
                self._unchanged[index] = x
        self.initial = [x for index, x in enumerate(states) if index not in self._unchanged]
        self.collected = range(len(states), len(self._graph.output) - 1)  # Among the node's outputs.

    def restored(self, values: Values) -> Values:
        """With the unchanged states back in their places."""
        values = list(values)
        for index, x in self._unchanged.items():
            values.insert(index, x)
        return values

    def __call__(self, counter: Value, state: Values, only: Sequence[int] | None = None) -> Values:
        """Whether to go on, and then the next state and the rows to collect, or `only` those of them."""
        again, *outputs = self._graph.output
        outputs = [each for index, each in enumerate(outputs) if index not in self._unchanged]
        wanted = [again, *(outputs if only is None else (outputs[index] for index in only))]
        return self._node.run_graph(self._graph, [counter, TRUE, *self.restored(state)], [x.name for x in wanted])


def _unrolled(body: Body, trips: int | None, goes_on: Value | None) -> Values:
    """Each iteration is translated apart, so it knows its number, and shapes may change."""
    state, rows = body.initial, list[Values]()
    while len(rows) != trips:
        require(goes_on is None or goes_on.is_constant, "only a run can tell how often it repeats")
        if goes_on and not goes_on.array.item():
            break
        require(len(rows) < MOST_UNROLLED_ITERATIONS, f"it would be unrolled over {MOST_UNROLLED_ITERATIONS} times")
        again, *results = body(constant(len(rows), INT64), state)
        goes_on, state = goes_on and again, results[:len(state)]
        rows.append(results[len(state):])
    require(rows or not body.collected, "it never runs, so what it would collect has no shape")
    require(all(x.items is None for each in rows for x in each), "what it collects is not a tensor")
    return state + [stack(column, 0) for column in zip(*rows)]


def _counted(body: Body, trips: Value | None, goes_on: Value) -> int | None:
    """How often a loop repeats, if only its counters decide that, as in TensorFlow's `while time < steps`."""
    if trips and not trips.is_constant:
        return None
    counters, blanks = dict(enumerate(body.initial)), list(map(_unknown, body.initial))
    with program().inside(Block()):
        for done in range(MOST_COUNTED_ITERATIONS):
            if not goes_on.is_constant:
                break
            if not goes_on.array.item() or (trips and done >= trips.array.item()):
                return done
            counters = {index: x for index, x in counters.items() if x.is_constant and x.size == 1}
            state = [counters.get(index, blank) for index, blank in enumerate(blanks)]
            goes_on, *following = body(constant(done, INT64), state, only=list(counters))
            counters = dict(zip(counters, following))
    return None


def _rolled(node: Node, body: Body, trips: Value | None, goes_on: Value | None) -> Values:
    first, state, kept = constant(0, INT64), body.initial, len(body.initial)
    with program().inside(Block()):
        again, *results = body(_unknown(first), list(map(_unknown, state)))
    never_stops = goes_on is None or all(x.is_constant and x.array.item() for x in (goes_on, again))
    if body.collected and goes_on and not never_stops and (count := _counted(body, trips, goes_on)) is not None:
        never_stops, trips = True, constant(count, INT64)
    if never_stops and trips and trips.is_constant and body.collected:
        (count,) = check_size((trips.array.item(),))
        stacked = scan(lambda old, rows: body(rows[0], old[:kept])[1:], [constant(np.arange(count), INT64)],
                       state + _blank(results[kept:]))
        return [row(x, -1) for x in stacked[:kept]] + stacked[kept:]

    if any(map(node.wants, body.collected)):
        names = inputs_behind(trips or TRUE) + inputs_behind(goes_on or TRUE)
        raise Refusal("the length of what it collects depends on how often it repeats, which only a run can tell"
                      + (advice_to_pin(names) if names else ""), inputs_to_pin=names)
    require(trips or not never_stops, "it never ends")

    def step(old: Values) -> Values:
        wants_more, *new = body(old[0], old[2:], only=range(kept))
        return [old[0] + 1, TRUE if never_stops else reshape(wants_more, ()), *new]

    def is_unfinished(old: Values) -> Value:
        return compare(old[1], "&&", compare(old[0], "<", trips)) if trips else old[1]

    return while_loop(is_unfinished, step, [first, reshape(goes_on or TRUE, ()), *state])[2:]


@operator("Loop")
def loop(node: Node) -> Values:
    body, trips, goes_on = Body(node), node.optional(0), node.optional(1)
    if trips and not trips.is_constant:
        return body.restored(_rolled(node, body, trips, goes_on))
    count = max(trips.array.item(), 0) if trips else None
    attempts = [partial(_rolled, node, body, trips, goes_on), partial(_unrolled, body, count, goes_on)]
    # A loop over constants, such as one that works out a shape, may fold away.
    if all(x.is_constant for x in body.initial) and not inputs_behind(goes_on or TRUE) and _folds(body):
        attempts.reverse()
    try:
        return body.restored(attempts[0]())
    except Refusal as refusal:
        try:
            return body.restored(attempts[1]())
        except Refusal:
            names = inputs_behind(goes_on or TRUE)
            advice = [f"it cannot be unrolled without knowing its condition{advice_to_pin(names)}"] if names else []
            raise Refusal(*refusal.reasons, *advice, inputs_to_pin=refusal.inputs_to_pin + names) from None


def _folds(body: Body) -> bool:
    with program().inside(Block()):
        return all(x.is_constant for x in body(constant(0, INT64), body.initial))
