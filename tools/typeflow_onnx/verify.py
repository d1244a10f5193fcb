"""`--verify`: runs the imported struct beside ONNX Runtime."""

import contextlib
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper

from . import cpp, harness
from .dtypes import FLOAT16, INT8, UINT8, Array, array_of, is_float
from .errors import Refusal, quoted, require
from .files import safetensors
from .inputs import Input, converted
from .program import Result, needed_by
from .translation import Translation

TOLERANCE = 1e-4
FLOAT16_TOLERANCE = 1e-2
SECONDS_TIMED = 0.3
INTEGER_PRODUCTS = ("QLinearConv", "QLinearMatMul", "QGemm", "MatMulInteger", "ConvInteger")

TIMING = """\
double best = 1e9;
using Clock = std::chrono::steady_clock;
const auto now = [] {{ return std::chrono::duration<double>(Clock::now().time_since_epoch()).count(); }};
for (const double end = now() + {seconds}; now() < end;) {{
  const double start = now();
  call({arguments});
  best = std::min(best, now() - start);
}}
std::printf("%g\\n", best);"""


def check_tools() -> None:
    """Before any work is done."""
    harness.compiler()
    try:
        import onnxruntime  # noqa: F401
    except ImportError as error:
        raise Refusal("--verify needs the Python package onnxruntime; install it, or name a Python that has it in "
                      "PYTHON") from error


def _session(model: onnx.ModelProto, is_timed: bool = False, fuses_qdq: bool = False) -> Any:
    import onnxruntime
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Its fastest int8 products saturate on processors without VNNI. They are fair to time, but not to compare with.
    if not is_timed:
        options.add_session_config_entry("session.disable_quant_qdq", "0" if fuses_qdq else "1")
        if fuses_qdq or any(node.op_type in INTEGER_PRODUCTS for node in model.graph.node):
            options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def _random(each: Input, generator: Any) -> Array:
    """Wider integers are mostly indices or masks, for which 0 and 1 are safe."""
    if is_float(each.dtype):
        return generator.uniform(-1, 1, each.shape).astype(each.dtype)
    return generator.integers(0, 256 if each.dtype in (INT8, UINT8) else 2, each.shape).astype(each.dtype)


def feeds_for(translation: Translation, given: Mapping[str, Array]) -> dict[str, Array]:
    generator, inputs = np.random.default_rng(0), {each.name: each for each in translation.inputs}
    feeds = {name: _random(each, generator) if each.pinned is None else each.pinned for name, each in inputs.items()}
    for name, data in given.items():
        require(name in inputs and inputs[name].pinned is None, f"the struct has no input {quoted(name)} for --input")
        shape = inputs[name].shape
        require(data.shape == shape or (data.ndim <= 1 and data.size == feeds[name].size),
                f"--input {quoted(name)} has the shape {list(data.shape)}, and should have {list(shape)}")
        feeds[name] = converted(data, inputs[name].dtype, f"--input {quoted(name)}").reshape(shape)
    return feeds


def _allowance(model: onnx.ModelProto, name: str, ours: Array) -> tuple[float, float]:
    """Absolute and relative. A quantized output may be one step off, since a sum on the edge rounds either way."""
    graph = model.graph
    makers = {output: node for node in graph.node for output in node.output}
    is_quantized = any("Quantize" in node.op_type or "QLinear" in node.op_type for node in graph.node)
    if is_quantized and ours.dtype in (INT8, UINT8):
        return 1, 0
    if not is_float(ours.dtype):
        return 0, 0
    while name in makers and makers[name].op_type in ("Identity", "Reshape", "Transpose", "Flatten", "Squeeze"):
        name = makers[name].input[0]
    for scale in graph.initializer:
        if name in makers and makers[name].op_type == "DequantizeLinear" and scale.name == makers[name].input[1]:
            return float(array_of(scale).max()) + TOLERANCE, TOLERANCE
    is_half = any(tensor.data_type == FLOAT16 for tensor in graph.initializer)
    return (FLOAT16_TOLERANCE, FLOAT16_TOLERANCE) if is_half else (TOLERANCE, TOLERANCE)


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


class Verification:
    def __init__(self, model: onnx.ModelProto, translation: Translation, folder: Path, namespace: str,
                 feeds: Mapping[str, Array]) -> None:
        self._model, self._translation, self._folder, self._feeds = model, translation, folder.resolve(), feeds
        self._caller = harness.Caller(translation, namespace)
        halves = {info.name for info in model.graph.input if info.type.tensor_type.elem_type == FLOAT16}
        self.their_feeds = {name: np.array(data, np.float16 if name in halves else data.dtype)
                            for name, data in feeds.items()}

    def run(self) -> bool:
        """Prints a report, and says whether every output agrees."""
        theirs = self._run_theirs(self._model)
        with tempfile.TemporaryDirectory() as name:
            scratch, weights = Path(name), f"{self._translation.struct.name}.safetensors"
            (scratch / weights).symlink_to(self._folder / weights)
            harness.write_inputs(self._translation, self.their_feeds, scratch)
            timing = TIMING.format(seconds=SECONDS_TIMED, arguments=cpp.listed(self._caller.arrays))
            our_time = self._run_ours(scratch, [self._caller.setup(), self._caller.call(), timing], "-O2")
            agrees = self._report(harness.read_outputs(self._translation, scratch), theirs)
            print(f"A call takes {_duration(float(our_time.split()[-1]))}, and {_duration(self._time_theirs())} in "
                  "ONNX Runtime through Python, both on one thread.", flush=True)
            if not agrees:
                print(self._first_divergence(scratch), end="")
        return agrees

    def agrees(self, scratch: Path) -> bool:
        """Reports on the outputs that some other program has left in `scratch`."""
        return self._report(harness.read_outputs(self._translation, scratch), self._run_theirs(self._model))

    def _report(self, ours: list[Array], theirs: list[Array]) -> bool:
        verdicts = []
        for info, mine, other, fused in zip(self._model.graph.output, ours, theirs, self._run_fused() or theirs):
            absolute, relative = _allowance(self._model, info.name, mine)
            # One sum that rounds the other way changes the next layers' too, so a deep network has no one answer.
            spread = harness.difference(fused, other, 0, 0)[0]
            is_spread = absolute < 2 * spread < np.inf
            verdict = (harness.difference(mine, each, 2 * spread if is_spread else absolute, relative)
                       for each in (other, fused))
            error, agrees = min(verdict, key=lambda each: (not each[1], each[0]))
            how = f"the greatest error is {error:.2g}" if mine.shape == other.shape else \
                f"its shape is {list(mine.shape)}, and not {list(other.shape)}"
            print(f"{quoted(info.name)} {'agrees with' if agrees else 'DIFFERS from'} ONNX Runtime: {how}.")
            if is_spread and error > absolute:
                print(f"  Its own results on floats and on integers differ by {spread:.2g}, and twice that is allowed.")
            if is_float(other.dtype) and np.isnan(other).any():
                print("  It has NaNs there, which prove little. Pass real data with --input.")
            verdicts.append(agrees)
        return all(verdicts)

    def _run_fused(self) -> list[Array]:
        """With the operators between DequantizeLinear and QuantizeLinear on integers, if there are any and it can."""
        if any(node.op_type == "QuantizeLinear" for node in self._model.graph.node):
            with contextlib.suppress(Refusal):
                return self._run_theirs(self._model, fuses_qdq=True)
        return []

    def _run_theirs(self, model: onnx.ModelProto, fuses_qdq: bool = False) -> list[Array]:
        try:
            return list(_session(model, fuses_qdq=fuses_qdq).run(None, self.their_feeds))
        except Exception as error:  # Its errors have no base class of their own.
            raise Refusal(f"ONNX Runtime cannot run it: {error}") from error

    def _time_theirs(self) -> float:
        session = _session(self._model, is_timed=True)
        best, end = float("inf"), time.perf_counter() + SECONDS_TIMED
        while (start := time.perf_counter()) < end:
            session.run(None, self.their_feeds)
            best = min(best, time.perf_counter() - start)
        return best

    def _run_ours(self, scratch: Path, statements: list[str], level: str, *includes: str) -> str:
        lines = [f'#include "{self._translation.struct.name}.hpp"', "#include <algorithm>", "#include <chrono>",
                 *(f"#include <{each}>" for each in ("typeflow/io.hpp", *includes)), harness.PRELUDE,
                 "int main() {", *statements, "}\n"]
        (scratch / "verify.cpp").write_text("\n".join(lines))
        flags = [level, "-march=native", "-iquote", str(self._folder)]
        harness.run([*harness.compiler(*flags), "verify.cpp", "-o", "verify"], scratch, "compiling it")
        return harness.run([scratch / "verify"], scratch, "running it")

    def _first_divergence(self, scratch: Path) -> str:
        """Has ONNX Runtime give every value that the struct names, and hands them to debug::compare."""
        print("Looking for the first node that differs...", flush=True)
        made = {name for node in self._model.graph.node for name in node.output}
        named = {each.name: each for each in needed_by(self._translation.program.body.results)
                 if isinstance(each, Result) and each.name in made}
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        del model.graph.output[:]
        model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in named)
        values = {name: np.asarray(data).transpose(result.order) if data.ndim == len(result.order) else data
                  for (name, result), data in zip(named.items(), self._run_theirs(model))}
        (scratch / "theirs.safetensors").write_bytes(safetensors(values))
        feeds = [f"typeflow::feed({x}, {array})" for x, array in zip(self._caller.placeholders, self._caller.arrays)]
        arguments = ["sess", '"theirs.safetensors"', f"{{.rtol = {TOLERANCE}, .atol = {TOLERANCE}}}", "fetches", *feeds]
        compare = f"std::cout << typeflow::debug::compare({cpp.listed(arguments)});"
        return self._run_ours(scratch, [self._caller.setup("typeflow::debug::Session"), compare], "-O0", "iostream",
                              "typeflow/debug.hpp")
