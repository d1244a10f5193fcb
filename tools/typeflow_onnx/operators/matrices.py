"""Matrix products, and determinants."""

from ..errors import require
from ..node import Node
from ..tensors.layout import transpose
from ..tensors.pieces import row
from ..tensors.products import dense
from ..tensors.value import Value
from .convolution import as_weight
from .registry import operator

LARGEST_DETERMINANT = 4


@operator("MatMul")
def mat_mul(node: Node) -> Value:
    return dense(node[0], as_weight(node[1]))


def transposed_if(node: Node, flag: str, x: Value) -> Value:
    require(x.rank == 2, f"it takes matrices, not {list(x.shape)}")
    return transpose(x, [1, 0]) if node.flag(flag) else x


@operator("Gemm")
def gemm(node: Node) -> Value:
    a, b, c = transposed_if(node, "transA", node[0]), transposed_if(node, "transB", node[1]), node.optional(2)
    alpha, beta = node.get("alpha", 1.0), node.get("beta", 1.0)
    bias = c * beta if c and beta else None
    if alpha == 1:
        return dense(a, as_weight(b), bias)
    product = dense(a, as_weight(b)) * alpha
    return product + bias if bias else product


@operator("Det")
def determinant(node: Node) -> Value:
    x = node[0]
    size = x.shape[-1]
    require(x.shape[-2] == size <= LARGEST_DETERMINANT, f"only square matrices of up to {LARGEST_DETERMINANT} rows "
            "are supported")

    def minor(columns: list[int]) -> Value:
        """Of the last rows and these columns, expanded along its first row."""
        first = [row(row(x, column, x.rank - 1), size - len(columns), x.rank - 2) for column in columns]
        if len(columns) == 1:
            return first[0]
        total = first[0] * minor(columns[1:])
        for index in range(1, len(columns)):
            term = first[index] * minor(columns[:index] + columns[index + 1:])
            total = total - term if index % 2 else total + term
        return total

    return minor(list(range(size)))
