"""The C++ program that a translation builds: steps that compute results, and the members that hold weights."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Union

from .dtypes import Array, Dtype, Shape
from .errors import require

if TYPE_CHECKING:
    from .tensors.value import Value

MOST_STEPS = 50_000


@dataclass(eq=False)
class Result:
    """A tensor in the C++ program. With no step, it is a parameter of the model or of a lambda."""

    dtype: Dtype
    shape: Shape
    step: Step | None = None
    name: str = ""  # ONNX's, if it has one.
    order: Shape = ()  # Our axis i is the axis order[i] of the ONNX value of that name.
    kind: str = ""  # What to call its variable, if the name will not do.


@dataclass(eq=False)
class Member:
    """A layer or a variable of the model struct."""

    type: str
    source: str  # What the file calls its weights: one name on each line.
    tensors: dict[str, Array]  # By the path inside the member, which is empty for a variable.
    settings: dict[str, str] = field(default_factory=dict)
    node: str = ""  # The name of the first node that uses it.


@dataclass(eq=False)
class Block:
    """The body of the model or of a lambda. A group of several parameters is passed as one tuple."""

    parameters: list[list[Result]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    kind: str = "body"


Operand = Union[Result, Member, Block, str]


@dataclass(eq=False)
class Step:
    """One C++ expression. Its form has $0, $1 and so on where the operands go."""

    form: str
    operands: Sequence[Operand]
    results: list[Result] = field(default_factory=list)
    is_infix: bool = False
    cut: Sequence[range] = ()  # For a slice: the positions that it takes along each axis.
    joined_axis: int | None = None  # For a concatenation.
    # For a reshape that had to move the batch from the first place: the value that was reshaped, before that move.
    unmerged: Value | None = None
    # For a layer: calls it again, with weights that also scale and shift each channel of the result, and whose
    # further name is the third argument.
    absorb: Callable[[Array | None, Array, str], Result] | None = None
    meaning: object = None  # What tensors/quantized.py has noted of it.


class Program:
    """Collects steps and members. Asking twice for the same one gives the first again."""

    current: ContextVar[Program] = ContextVar("program")

    def __init__(self, batch: int | None = None) -> None:
        self.batch = batch  # If set, the multiples of this number stand for multiples of the batch size.
        self.body = Block()
        self.assumes_batch = False  # Whether a step is right only for batches near that size.
        self._open: list[tuple[Block, dict[tuple[object, ...], Step]]] = [(self.body, {})]
        self._members: dict[tuple[str, ...], Member] = {}
        self._steps = 0

    @contextmanager
    def building(self) -> Iterator[None]:
        token = Program.current.set(self)
        try:
            yield
        finally:
            Program.current.reset(token)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        self._open.append((block, {}))
        try:
            yield
        finally:
            self._open.pop()

    def step(self, form: str, operands: Sequence[Operand], results: Sequence[tuple[Dtype, Shape]]) -> Step:
        key = (form, *operands)
        for _, known in self._open:
            if key in known:
                return known[key]
        self._steps += 1
        require(self._steps <= MOST_STEPS, f"the model takes more than {MOST_STEPS:,} steps, which is the limit")
        block, known = self._open[-1]
        step = known[key] = Step(form, operands)
        step.results = [Result(dtype, shape, step) for dtype, shape in results]
        block.steps.append(step)
        return step

    def member(self, member: Member) -> Member:
        digests = (hashlib.sha256(data.tobytes()).hexdigest() for data in member.tensors.values())
        return self._members.setdefault((member.type, member.source, *member.settings.values(), *digests), member)

    def follows_batch(self, extent: int) -> bool:
        return self.batch is not None and extent > 0 and extent % self.batch == 0

    def reads(self, extent: int, last: int) -> None:
        """Notes that a step reads position `last` of an axis. If a batch of 1 lacks it, the code is not general."""
        if self.batch and self.follows_batch(extent) and last >= extent // self.batch:
            self.assumes_batch = True

    def spell(self, extent: int, batch: str = "batch", times: str = " * ") -> str:
        if not self.batch or not self.follows_batch(extent):
            return str(extent)
        return batch if extent == self.batch else f"{batch}{times}{extent // self.batch}"


def program() -> Program:
    return Program.current.get()


def needed_by(roots: Sequence[Operand]) -> dict[Operand, int]:
    """Everything that `roots` are computed from, with how many times each is used."""
    uses: dict[Operand, int] = {}
    visited: set[Step] = set()
    pending = list(roots)
    while pending:
        operand = pending.pop()
        uses[operand] = uses.get(operand, 0) + 1
        if isinstance(operand, Result) and operand.step and operand.step not in visited:
            visited.add(operand.step)
            pending += operand.step.operands
        elif isinstance(operand, Block):
            pending += operand.results
    return uses
