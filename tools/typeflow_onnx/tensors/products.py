"""Matrix products."""

import numpy as np

from .. import cpp
from ..errors import require
from .elementwise import alike, broadcast_shape
from .layers import Affine, fit_a_layer, source_of
from .layout import expand_dims, move_axis, reshape, squeeze, transpose, unmerged
from .quantized import byte_product
from .steps import apply, inverse, is_in_order
from .value import Value, filled


def matmul(a: Value, b: Value) -> Value:
    """As in NumPy."""
    a, b = alike(a, b)
    require(a.rank and b.rank and a.shape[-1] == b.shape[max(b.rank - 2, 0)],
            f"the shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    if a.rank == 1:
        return squeeze(matmul(expand_dims(a, 0), b), -1 if b.rank == 1 else -2)
    if b.rank == 1:
        return squeeze(matmul(a, expand_dims(b, 1)), -1)
    shape = broadcast_shape(a.shape[:-2], b.shape[:-2]) + (a.shape[-2], b.shape[-1])
    if a.shape[-1] == 0:
        return filled(shape, 0, a.dtype)
    if b.rank == 2 and a.order[-1] == a.rank - 1 and a.order != tuple(range(a.rank)):
        return transpose(matmul(transpose(a, a.order), b), inverse(a.order))

    operands, flags = [], []
    for x, flag in [(a, "tf::transpose_a"), (b, "tf::transpose_b")]:
        turned = move_axis(x, -1, -2)
        lies_turned = not is_in_order(x) and x.order[-1] == x.rank - 2
        operands.append(turned if lies_turned else x)
        flags += [flag] * lies_turned
    return apply(f"tf::matmul{f'<{cpp.listed(flags)}>' if flags else ''}($0, $1)", np.matmul, operands, a.dtype, shape)


def _on_bytes(x: Value, kernel: Value, bias: Value | None) -> Value | None:
    if kernel.rank != 2 or x.shape[-1:] != kernel.shape[:1]:
        return None
    units, order = kernel.shape[1], [axis for axis in x.order if axis != x.rank - 1] + [x.rank - 1]
    if bias and not (bias.is_constant and bias.dtype == x.dtype and bias.shape in [(units,), (1, units)]):
        return y + bias if (y := _on_bytes(x, kernel, None)) else None
    stored = transpose(x, order)
    y = byte_product("tf::onnx::quantized_matmul<{}>($0, $1)", stored, kernel, bias, (*stored.shape[:-1], units))
    return transpose(y, inverse(order)) if y else None


def _rows_apart(x: Value) -> Value | None:
    """(T*N,C) -> (T,N,C), if merging those axes for a Gemm is all that moved the batch from the first place."""
    if x.rank != 2 or (source := unmerged(x)) is None or x.shape[0] % source.shape[0]:
        return None
    return reshape(source, (source.shape[0], -1, x.shape[1]))


def dense(x: Value, kernel: Value, bias: Value | None = None) -> Value:
    """`matmul(x, kernel) + bias`, as a layer if it can be one."""
    if kernel.quantized and (y := _on_bytes(x, kernel, bias)):
        return y
    is_layer = fit_a_layer(x, kernel) and kernel.is_weight and kernel.rank == 2 and x.shape[-1:] == kernel.shape[:1]
    if not is_layer:
        return matmul(x, kernel) if bias is None else matmul(x, kernel) + bias
    inputs, units = kernel.shape
    if bias is not None and not (fit_a_layer(x, bias) and bias.shape in [(units,), (1, units)]):
        return dense(x, kernel) + bias
    if rows := _rows_apart(x):
        return reshape(dense(rows, kernel, bias), (-1, units))
    layer = Affine(f"tf::layers::Dense<{inputs}, {units}>", source_of(kernel, bias), kernel.array,
                   None if bias is None else bias.array.ravel())
    order = [axis for axis in x.order if axis != x.rank - 1] + [x.rank - 1]
    stored = transpose(x, order)
    return transpose(layer(stored, stored.shape[:-1] + (units,)), inverse(order))
