"""A graph as plain data, which the generator makes and each backend reads."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

Shape = tuple[int, ...]

FLOATS = ("float32", "float64")
INTEGERS = ("int32", "int64", "int8", "uint8")
NUMBERS = FLOATS + INTEGERS
DTYPES = NUMBERS + ("bool",)
BYTES = {"float32": 4, "float64": 8, "int32": 4, "int64": 8, "int8": 1, "uint8": 1, "bool": 1}

ASSIGNMENTS = ("assign", "assign_add", "assign_sub")
INTEGER_DIVISIONS = ("floordiv", "floormod", "truncatediv", "truncatemod")


@dataclass(eq=False)
class Node:
    """`cond`, `while_loop`, `scan` and `gradients` have no value. Each of their results is a `result` node."""

    op: str
    dtype: str = ""  # Empty if it has no value.
    shape: Shape = ()
    inputs: list["Node"] = field(default_factory=list)
    detail: Any = None  # Axes, elements, an index: whatever else the operation takes.
    blocks: list["Block"] = field(default_factory=list)
    parameters: list["Node"] = field(default_factory=list)  # Of a loop: its variables, and then a scan's row.
    name: str = ""
    is_fed: bool = False  # Its value is given, so what it is computed from need not run.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_effect(self) -> bool:
        """Whether running it can be observed."""
        can_fail = self.op in INTEGER_DIVISIONS and self.dtype in INTEGERS
        return can_fail or self.op in ("Print", "print", "function", "minimize", *ASSIGNMENTS)


@dataclass(eq=False)
class Block:
    """The nodes of one scope, in the order they are built."""

    nodes: list[Node] = field(default_factory=list)
    results: list[Node] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield from node.parameters
            for block in node.blocks:
                yield from block.walk()
            yield node


@dataclass(eq=False)
class Graph:
    """The results of `main` are fetched once for each entry of `feeds`, in one session."""

    seed: int
    placeholders: list[Node] = field(default_factory=list)
    variables: list[Node] = field(default_factory=list)
    main: Block = field(default_factory=Block)
    feeds: list[dict[Node, list[Any]]] = field(default_factory=list)
    is_prepared: bool = False  # Run through make_callable.


def _needs(node: Node) -> list[Node]:
    """What must run for `node` to. Results and loop variables are pruned one by one."""
    if node.is_fed:
        return []
    match node.op:
        case "result":
            owner, index = node.inputs[0], node.detail
            if owner.op == "while_loop":
                return [owner, owner.parameters[index]]
            return [owner, *(block.results[index] for block in owner.blocks)]
        case "parameter":
            owner, index = node.detail
            return [owner.inputs[index], *owner.blocks[-1].results[index:index + 1]]
        case "while_loop":
            return node.blocks[0].results
        case "scan":
            return []
        case "gradients":
            return node.inputs[:1]
    return node.inputs


def needed_by(roots: Iterable[Node]) -> set[Node]:
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += _needs(node)
    return found


def broadcast(*shapes: Shape) -> Shape | None:
    rank = max(map(len, shapes))
    axes = [set(extents) - {1} for extents in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes))]
    return None if any(len(axis) > 1 for axis in axes) else tuple(max(axis, default=1) for axis in axes)


def random_elements(rng: random.Random, dtype: str, count: int, is_finite: bool = True) -> list[Any]:
    """Floats are few and dyadic, so that ties and zeros are common and exact."""
    if dtype in FLOATS and not is_finite:
        elements = random_elements(rng, dtype, count)
        elements[rng.randrange(count)] = rng.choice([math.nan, math.inf, -math.inf])
        return elements
    if dtype == "bool":
        return [rng.random() < 0.5 for _ in range(count)]
    if dtype in FLOATS:
        return [rng.randint(-24, 24) / 16 for _ in range(count)]
    low, high = {"int8": (-128, 127), "uint8": (0, 255)}.get(dtype, (-40, 40))
    return [rng.randint(low, high) for _ in range(count)]
