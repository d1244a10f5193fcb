"""Branches and loops. Their bodies are Python functions, which are called once to build a C++ lambda."""

from collections.abc import Callable, Sequence

from ..dtypes import Dtype, Shape
from ..errors import require
from ..program import Block, program
from .layout import move_axis, reshape
from .pieces import row, stack
from .steps import apply_for_several, as_result, placeholders
from .value import Value, parameter, view_of

MOST_UNROLLED_ROWS = 64

Values = list[Value]
Types = list[tuple[Dtype, Shape]]


def _types(values: Sequence[Value]) -> Types:
    require(all(x.items is None for x in values), "what its graph gives is not a tensor")
    return [(x.dtype, x.shape) for x in values]


def _described(types: Types) -> str:
    return ", ".join(f"{dtype} {list(shape)}" for dtype, shape in types)


def _lambda(kind: str, groups: Sequence[tuple[str, Types]], body: Callable[..., Values]) -> tuple[Block, Types]:
    block = Block([[parameter(*each, name) for each in types] for name, types in groups], kind=kind)
    with program().inside(block):
        results = body(*([view_of(each) for each in group] for group in block.parameters))
        types = _types(results)
        block.results = [as_result(x) for x in results]
    return block, types


def _tuple(count: int, first: int) -> str:
    return placeholders(1, first) if count == 1 else f"std::tuple{{{placeholders(count, first)}}}"


def _check_state(before: Types, after: Types) -> None:
    require(before == after, f"its state changes from {_described(before)} to {_described(after)}")


def cond(predicate: Value, if_true: Callable[[], Values], if_false: Callable[[], Values]) -> Values:
    first, types = _lambda("if_true", [], if_true)
    second, other_types = _lambda("if_false", [], if_false)
    require(types == other_types, f"one branch gives {_described(types)}, and the other {_described(other_types)}")
    return apply_for_several("tf::cond($0, $1, $2)", [reshape(predicate, ()), first, second], types)


def while_loop(goes_on: Callable[[Values], Value], body: Callable[[Values], Values], state: Values) -> Values:
    groups = [("state", [each]) for each in _types(state)]
    test, _ = _lambda("goes_on", groups, lambda *parts: [reshape(goes_on([x for (x,) in parts]), ())])
    step, types = _lambda("body", groups, lambda *parts: body([x for (x,) in parts]))
    _check_state(_types(state), types)
    return apply_for_several(f"tf::while_loop($0, $1, {_tuple(len(state), 2)})", [test, step, *state], types)


def _folds(body: Callable[[Values, Values], Values], elements: Values, state: Values) -> bool:
    """Its arguments may be constants while `body` reads other values."""
    with program().inside(Block()):
        return (all(x.is_constant for x in elements + state)
                and all(x.is_constant for x in body(state, [row(x, 0) for x in elements])))


def scan(body: Callable[[Values, Values], Values], elements: Values, state: Values, reverse: bool = False,
         is_batch: bool = False) -> Values:
    """Every state that `body(state, rows)` gives, stacked in the order of the rows.

    With `is_batch`, states and rows are matrices with one row for each sequence, and `body` keeps the sequences apart.
    """
    lengths = {x.shape[0] for x in elements}
    require(len(lengths) == 1 and 0 not in lengths, f"it needs sequences of one length above 0, not {sorted(lengths)}")
    length = lengths.pop()
    if length == 1 or (length <= MOST_UNROLLED_ROWS and _folds(body, elements, state)):
        states = [state] * length
        for index in reversed(range(length)) if reverse else range(length):
            state = states[index] = body(state, [row(x, index) for x in elements])
        return [stack(part, 0) for part in zip(*states)]

    rows = [(x.dtype, x.shape[1:]) for x in elements]
    step, types = _lambda("step", [("state", _types(state)), ("row", rows)], body)
    _check_state(_types(state), types)
    # Where the batch lies first, it stays there, as tf::upto needs.
    time_axis = int(is_batch and all(x.order[0] == 1 and program().follows_batch(x.shape[1]) for x in elements))
    function, options = ["tf::scan", "tf::onnx::scan_batch"][time_axis], ", {.reverse = true}" * reverse
    form = f"{function}($0, {_tuple(len(elements), 1)}, {_tuple(len(state), 1 + len(elements))}{options})"
    stacked = apply_for_several(form, [step, *(move_axis(x, 0, time_axis) for x in elements), *state],
                                [(dtype, (*shape[:time_axis], length, *shape[time_axis:])) for dtype, shape in types])
    return [move_axis(x, time_axis, 0) for x in stacked]
