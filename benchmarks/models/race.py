"""Imports and compiles ONNX models, checks them against ONNX Runtime, and times them beside its C++ library.

tools/benchmark --models runs this, with the Python of the environment that has the library.
"""

import argparse
import contextlib
import hashlib
import io
import json
import os
import re
import shlex
import statistics
import sys
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
from networks import NETWORKS
from onnx import numpy_helper
from typeflow_onnx import command, cpp, files, harness, verify
from typeflow_onnx.errors import Refusal, require
from typeflow_onnx.loading import choose_outputs, load
from typeflow_onnx.model_struct import header
from typeflow_onnx.translation import translate

HERE = Path(__file__).resolve().parent
MODULE = ["-shared", "-fPIC", "-fvisibility=hidden", f"-I{HERE.parent}"]


@dataclass
class Timing:
    ours: float  # Microseconds, as is `theirs`.
    theirs: float
    compile_seconds: float

    @property
    def speed(self) -> float:
        return self.theirs / self.ours


def build(source: Path, target: Path, flags: Sequence[str]) -> float:
    """Compiles `source`, unless it, its headers and the flags are as last time. Gives the processor seconds taken."""
    arguments = [*harness.compiler(str(source), *flags), "-MMD", "-MF", f"{target}.d", "-o", str(target)]
    record = Path(f"{target}.json")

    def sources() -> list[Path]:
        return [target.parent / each for each in shlex.split(Path(f"{target}.d").read_text().replace("\\\n", ""))[1:]]

    def digest() -> str:
        return hashlib.sha256(b"".join([repr(arguments).encode(), *map(Path.read_bytes, sources())])).hexdigest()

    with contextlib.suppress(FileNotFoundError):
        if (last := json.loads(record.read_text()))["digest"] == digest() and target.exists():
            return float(last["seconds"])
    record.unlink(missing_ok=True)
    started, start = time.time(), os.times()
    harness.run(arguments, target.parent, f"compiling {source.name}")
    seconds = os.times().children_user + os.times().children_system - start.children_user - start.children_system
    if all(each.stat().st_mtime < started for each in sources()):  # Or one was edited after the compiler had read it.
        record.write_text(json.dumps({"digest": digest(), "seconds": seconds}))
    return seconds


def contender(caller: harness.Caller) -> str:
    """The source of a module for compare.cpp. It also leaves its outputs in files."""
    return "\n".join(['#include "Model.hpp"', '#include "bench.hpp"', harness.PRELUDE,
                      "static void run(bench::Bench& bench) {", caller.setup(), caller.call(),
                      f"bench.measure([&] {{ call({cpp.listed(caller.arrays)}); }}, {{}});", "}",
                      'static const bool added = bench::add({{"model", run}});\n'])


def with_constant_weights(model: onnx.ModelProto, fed: Container[str]) -> onnx.ModelProto:
    """Some files list their weights as inputs too. ONNX Runtime then folds nothing, and takes twice as long."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    if model.ir_version >= 4:  # Earlier files must list them, and there they are constants anyway.
        del copy.graph.input[:]
        copy.graph.input.extend(each for each in model.graph.input if each.name in fed)
    return copy


def measure(path: Path, import_options: Sequence[str], folder: Path, flags: Sequence[str]) -> Timing:
    options = command.argument_parser().parse_args([str(path), *import_options])
    model, _ = load(path)
    if options.output:
        choose_outputs(model, options.output)
    translation = translate(model, "Model", dict(options.shape), dict(options.value))
    check = verify.Verification(model, translation, folder, "", verify.feeds_for(translation, dict(options.input)))

    contents = {"Model.hpp": header(translation.struct, path.name, "").encode(),
                "Model.safetensors": files.safetensors(translation.struct.weights),
                "contender.cpp": contender(harness.Caller(translation)).encode(), "feeds.txt": b"",
                "model.onnx": with_constant_weights(model, check.their_feeds).SerializeToString()}
    for index, (name, data) in enumerate(check.their_feeds.items()):
        contents[f"feed{index}"] = data.tobytes()
        line = [f"feed{index}", numpy_helper.from_array(data).data_type, data.ndim, *data.shape, name]
        contents["feeds.txt"] += " ".join(map(str, line)).encode() + b"\n"
    files.write_together(folder, contents)
    harness.write_inputs(translation, check.their_feeds, folder)

    seconds = build(folder / "contender.cpp", folder / "typeflow.so", [*MODULE, "-DNDEBUG", *flags])
    table = harness.run(["../compare", "model", "./typeflow.so", "../onnxruntime.so"], folder, "running it")
    with contextlib.redirect_stdout(io.StringIO()) as report:
        agrees = check.agrees(folder)
    require(agrees, report.getvalue().rstrip())
    ours, theirs = next(line for line in table.splitlines() if line.startswith("| model ")).split("|")[2:4]
    return Timing(float(ours), float(theirs), seconds)


def build_peer(folder: Path) -> None:
    """The library needs its environment's C++ runtime, which is newer than the system's, so the judge loads that."""
    runtime = f"-Wl,-rpath,{sys.prefix}/lib"
    build(HERE.parent / "compare.cpp", folder / "compare", ["-O1", "-ldl", runtime])
    build(HERE / "onnx_runtime.cpp", folder / "onnxruntime.so",
          [*MODULE, "-O1", "-isystem", f"{sys.prefix}/include/onnxruntime/core/session",
           f"{sys.prefix}/lib/libonnxruntime.so", runtime])


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("build", "models", "options", "flags", "pattern"):
        parser.add_argument(f"--{name}", required=True)
    given = parser.parse_args()
    folder = Path(given.build).resolve()
    if not given.models:
        made = {f"{make.__name__}.onnx": make().SerializeToString() for make in NETWORKS}
        files.write_together(folder / "made", made)
    source = Path(given.models or folder / "made")
    paths = [path for path in sorted(source.glob("*.onnx")) if re.fullmatch(given.pattern, path.stem)]
    require(paths, f"no .onnx file in {source} has a name that matches {given.pattern}")
    lines = (shlex.split(line, comments=True) for line in Path(given.options).read_text().splitlines())
    options = {words[0]: words[1:] for words in lines if words}
    folder.mkdir(parents=True, exist_ok=True)
    build_peer(folder)

    print("| Model | Ours, µs | ONNX Runtime, µs | Speed | Compiling, s |\n|---|--:|--:|--:|--:|", flush=True)
    speeds, failures = [], []
    for path in paths:
        try:
            timing = measure(path, options.get(path.stem, []), folder / f"{path.stem}.model", shlex.split(given.flags))
        except Refusal as refusal:
            failures.append("\n  ".join([f"{path.name} is left out:", *refusal.reasons]))
            continue
        speeds.append(timing.speed)
        print(f"| {path.stem} | {timing.ours:,.1f} | {timing.theirs:,.1f} | {timing.speed:.2f} | "
              f"{timing.compile_seconds:.0f} |", flush=True)
    if speeds:
        print(f"| Geometric mean of {len(speeds)} | | | {statistics.geometric_mean(speeds):.2f} | |", flush=True)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    try:
        main()
    except (Refusal, OSError, re.error) as error:
        sys.exit(f"tools/benchmark: {error}")
