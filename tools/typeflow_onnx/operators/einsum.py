"""Einsum, as transpositions, sums and matrix products."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import require
from ..node import Node
from ..tensors.elementwise import broadcast_to
from ..tensors.indexing import take
from ..tensors.layout import reshape, transpose
from ..tensors.products import matmul
from ..tensors.reductions import reduce
from ..tensors.value import Value
from .registry import operator


@dataclass(frozen=True)
class Labelled:
    """A tensor with a label for each axis: a letter, or for the axes of an ellipsis their numbers from its end."""

    value: Value
    labels: list[str]

    def arranged(self, *groups: list[str]) -> Value:
        """With one axis for each group of labels."""
        extents = dict(zip(self.labels, self.value.shape))
        ordered = transpose(self.value, [self.labels.index(label) for group in groups for label in group])
        return reshape(ordered, [math.prod(extents[label] for label in group) for group in groups])

    def summed_but_for(self, kept: list[str]) -> "Labelled":
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        return Labelled(reduce("sum", self.value, axes, keep=False), [label for label in self.labels if label in kept])

    def diagonal(self) -> "Labelled":
        for label in self.labels:
            if self.labels.count(label) > 1:
                first = self.labels.index(label)
                second = self.labels.index(label, first + 1)
                others = [axis for axis in range(self.value.rank) if axis not in (first, second)]
                x, extent = transpose(self.value, [*others, first, second]), self.value.shape[first]
                x = take(reshape(x, (*x.shape[:-2], extent * extent)), np.arange(extent) * (extent + 1), -1)
                return Labelled(x, [self.labels[axis] for axis in others] + [label]).diagonal()
        return self


def _labels(term: str, rank: int) -> list[str]:
    before, ellipsis, after = term.partition("...")
    hidden = rank - len(before) - len(after)
    require(hidden == 0 or (ellipsis and hidden > 0), f"the term {term!r} does not fit a tensor of rank {rank}")
    return [*before, *map(str, reversed(range(hidden))), *after]


def _product(a: Labelled, b: Labelled, kept: list[str], extents: dict[str, int]) -> Labelled:
    a, b = a.summed_but_for(kept + b.labels), b.summed_but_for(kept + a.labels)
    shared = [label for label in a.labels if label in b.labels and label in kept]
    summed = [label for label in a.labels if label not in kept]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    batch = [[label] for label in shared]
    product = matmul(a.arranged(*batch, rows, summed), b.arranged(*batch, summed, columns))
    labels = shared + rows + columns
    return Labelled(reshape(product, [extents[label] for label in labels]), labels)


@operator("Einsum")
def einsum(node: Node) -> Value:
    terms, arrow, wanted = node.required("equation").replace(" ", "").partition("->")
    operands = [Labelled(x, _labels(term, x.rank)) for term, x in zip(terms.split(","), node.inputs(), strict=True)]
    extents: dict[str, int] = {}
    for each in operands:
        extents.update((label, max(n, extents.get(label, 0))) for label, n in zip(each.labels, each.value.shape))
    if not arrow:
        wanted = "..." + "".join(sorted(label for label in extents if label.isalpha() and terms.count(label) == 1))
    output = _labels(wanted, len(wanted.replace("...", "")) + ("..." in wanted) * sum(map(str.isdigit, extents)))

    result, *rest = [Labelled(broadcast_to(each.value, tuple(extents[label] for label in each.labels)), each.labels)
                     .diagonal() for each in operands]
    while rest:
        other = rest.pop(0)
        result = _product(result, other, output + [label for each in rest for label in each.labels], extents)
    return result.summed_but_for(output).arranged(*([label] for label in output))
