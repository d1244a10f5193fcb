"""Operators that work along axes."""

from ..dtypes import DOUBLE, INT64, is_float
from ..errors import require
from ..node import Node
from ..tensors.elementwise import cast
from ..tensors.functions import function
from ..tensors.layout import move_axis, squeeze
from ..tensors.pieces import reverse
from ..tensors.reductions import cumulative, in_opposite_order, position_of, reduce, top_k
from ..tensors.value import Value
from .registry import operator

# A function for each element, the reduction, and a function for its result.
REDUCTIONS = {
    "ReduceSum": ("", "sum", ""), "ReduceMean": ("", "mean", ""), "ReduceProd": ("", "prod", ""),
    "ReduceMax": ("", "max", ""), "ReduceMin": ("", "min", ""), "ReduceLogSumExp": ("", "logsumexp", ""),
    "ReduceL1": ("tf::abs", "sum", ""), "ReduceL2": ("tf::square", "sum", "tf::sqrt"),
    "ReduceLogSum": ("", "sum", "tf::log"), "ReduceSumSquare": ("tf::square", "sum", ""),
}


@operator(*REDUCTIONS)
def reduction(node: Node) -> Value:
    before, kind, after = REDUCTIONS[node.operator]
    x, none_means_none = node[0], node.flag("noop_with_empty_axes")
    axes = node.integers(1, "axes") or ([] if none_means_none else list(range(x.rank)))
    y = cast(x, DOUBLE) if (after or kind == "logsumexp") and not is_float(x.dtype) else x
    y = reduce(kind, function(before, y) if before else y, axes, node.flag("keepdims", True))
    return cast(function(after, y) if after else y, x.dtype)


@operator("ArgMax", "ArgMin")
def position(node: Node) -> Value:
    x, kind = node[0], node.operator[3:].lower()
    axis = x.axis(node.get("axis", 0))
    if node.flag("select_last_index"):
        found = x.shape[axis] - 1 - position_of(kind, reverse(x, axis), axis)
    else:
        found = position_of(kind, x, axis)
    return found if node.flag("keepdims", True) else squeeze(found, axis)


@operator("CumSum", "CumProd")
def running(node: Node) -> Value:
    return cumulative(node.operator[3:].lower(), node[0], node[0].axis(node.known(1).item()), node.flag("exclusive"),
                      node.flag("reverse"))


@operator("TopK")
def top(node: Node) -> list[Value]:
    node.ignore("sorted")  # Unsorted results may come in any order.
    axis, count = node.get("axis", -1), node.required("k") if node.has("k") else node.known(1).item()
    x = move_axis(node[0], axis, -1)
    require(0 <= count <= x.shape[-1], f"it cannot take {count} of {x.shape[-1]} elements")
    is_largest = node.flag("largest", True)
    values, places = top_k(x if is_largest else in_opposite_order(x), count)
    return [move_axis(each, -1, axis)
            for each in (values if is_largest else in_opposite_order(values), cast(places, INT64))]
