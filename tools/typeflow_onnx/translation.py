"""From a model and its inputs' shapes to a program, which takes any batch size if the graph allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import onnx

from .dtypes import FLOAT16, Array, Shape
from .errors import Refusal, quoted
from .inputs import Input, resolve
from .model_struct import ModelStruct
from .program import Program, Result, Step, needed_by
from .tensors.steps import as_result
from .tensors.value import Value, constant, filled, parameter, view_of
from .tracer import Seen, Tracer

# Two batch sizes that no other extent is likely to be a multiple of.
TRIAL_BATCHES = (211, 223)


@dataclass(frozen=True)
class Translation:
    inputs: list[Input]
    struct: ModelStruct
    program: Program  # Its shapes are for the batch `program.batch`, if that is set, and else those of `inputs`.
    notes: list[str]

    def shape_of(self, result: Result) -> Shape:
        """For the batch size that `inputs` have."""
        batch = next((each.shape[each.batch_axis] for each in self.inputs if each.batch_axis is not None), 1)
        return _with_batch(result.shape, self.program, batch)


def _with_batch(shape: Shape, program: Program, batch: int) -> Shape:
    return tuple(n // program.batch * batch if program.batch and program.follows_batch(n) else n for n in shape)


def _output(x: Value, name: str, program: Program) -> Result:
    result = as_result(x)
    if x.result and x.result is not result and x.result.name == name:
        x.result.name = ""  # The name goes to the one that has ONNX's layout.
    if result.step is None or result.name not in ("", name):
        step = Step("$0", [result])
        step.results = [Result(result.dtype, result.shape, step)]
        program.body.steps.append(step)
        (result,) = step.results
    result.name, result.order = name, tuple(range(x.rank))
    return result


def _trace(model: onnx.ModelProto, inputs: Sequence[Input], batch: int | None = None) -> tuple[Program, list[Seen]]:
    program, tracer, values = Program(batch), Tracer(model), {}
    with program.building():
        for each in inputs:
            if each.pinned is not None:
                values[each.name] = constant(each.pinned)
                continue
            argument = parameter(each.dtype, each.shape, "input")
            argument.name = each.name
            program.body.parameters.append([argument])
            values[each.name] = filled(each.shape, 0, each.dtype) if 0 in each.shape else view_of(argument)
        program.body.results = [_output(x, info.name, program)
                                for x, info in zip(tracer.run(values), model.graph.output)]
    return program, tracer.seen


def _for_any_batch(model: onnx.ModelProto, inputs: Sequence[Input], name: str,
                   seen: dict[int, list[Seen]]) -> tuple[Program, ModelStruct] | None:
    """Translates for two large batches, writing `batch` for their multiples. If the code is the same, it is general.

    The graph may treat a batch of 1 apart, so that, and those that `seen` has, must also go the same way through it.
    """
    try:
        (program, first), (other_program, second) = (
            _trace(model, [each.with_batch(batch) for each in inputs], batch) for batch in TRIAL_BATCHES)
        if 1 not in seen:
            seen = {**seen, 1: _trace(model, [each.with_batch(1) for each in inputs])[1]}
        struct = ModelStruct(program, name)
        if program.assumes_batch or not struct.is_same_as(ModelStruct(other_program, name)):
            return None
    except Refusal:
        return None
    for batch, small in seen.items():
        if not len(small) == len(first) == len(second) or not all(
                (a.name, a.shape) == (b.name, _with_batch(b.shape, program, batch))
                and (a.numbers == b.numbers or b.numbers != c.numbers or not b.numbers)
                for a, b, c in zip(small, first, second)):
            return None
    return program, struct


def _moves_batch(program: Program, struct: ModelStruct) -> bool:
    return "<batch * " in struct.code or any(
        program.follows_batch(extent) for each in needed_by(program.body.results) if isinstance(each, Result)
        for extent in each.shape[1:])


def translate(model: onnx.ModelProto, name: str, shapes: Mapping[str, Shape],
              values: Mapping[str, Array]) -> Translation:
    try:
        inputs = resolve(model.graph, shapes, values)
    except Refusal as refusal:
        raise Refusal(*refusal.reasons, *Tracer(model).unsupported_operators()) from refusal
    batches = {each.name: each.shape[each.batch_axis] for each in inputs if each.batch_axis is not None}
    assumed = [f"--shape {quoted(each)[1:-1]}=..." for each in batches if each not in shapes]
    batch = next(iter(batches.values()), 1)
    try:
        program, seen = _trace(model, inputs)
    except Refusal as refusal:
        if assumed and not all("not supported" in reason for reason in refusal.reasons):
            refusal.reasons.append(f"the batch size was taken to be {batch}; {' '.join(assumed)} sets another")
        raise

    notes = []
    if any(info.type.tensor_type.elem_type == FLOAT16 for info in (*model.graph.input, *model.graph.output)):
        notes.append("Its float16 inputs and outputs are floats here.")
    if batches and (general := _for_any_batch(model, inputs, name, {batch: seen})):
        if _moves_batch(*general):
            notes.append("It takes any batch size but no tf::upto, which needs the batch to stay the first axis.")
        return Translation(inputs, general[1], general[0], notes)
    if assumed:
        notes.append(f"Its graph depends on the batch size, which is {batch}; {' '.join(assumed)} sets another.")
    return Translation(inputs, ModelStruct(program, name), program, notes)
