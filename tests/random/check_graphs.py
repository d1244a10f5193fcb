"""Runs the random graphs of a range of seeds, and compares values, gradients and effects with the reference's."""

import argparse
import collections
import gc
import itertools
import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import toolchain
import typeflow_backend
from graph_generator import FAMILY, LARGE_BYTES, LOOPS, generate
from graph_model import BYTES, Graph, needed_by
from reals import Real
from reference import Trace


def difference(expected: Trace, output: str) -> str | None:
    """The first way in which the "@label numbers" of `output` are not the expected ones."""
    events = [(label, re.findall(r"-?(?:inf|nan|\d[\d.e+-]*)", rest))
              for label, rest in re.findall(r"@(\w+)([^@]*)", output)]
    labels = [[label for label, _ in trace] for trace in (expected, events)]
    if labels[0] != labels[1]:
        return f"expected the events {' '.join(labels[0])}, but got {' '.join(labels[1])}"
    for place, ((label, wanted), (_, numbers)) in enumerate(zip(expected, events)):
        if len(wanted) != len(numbers):
            return f"event {place} ({label}) has {len(numbers)} numbers, not {len(wanted)}"
        for index, (element, text) in enumerate(zip(wanted, numbers)):
            if not (element.admits(float(text)) if isinstance(element, Real) else str(+element) == text):
                return f"element {index} of event {place} ({label}) is {text}, not {element}"
    return None


def features(graph: Graph) -> set[str]:
    """What the nodes that run have among them."""
    needed = needed_by(graph.main.results)
    found = {node.op for node in needed} | {node.dtype for node in needed if node.dtype}
    if not all(math.isfinite(x) for node in needed for x in graph.feeds[-1].get(node, [])):
        found.add("infinity or NaN")
    for node in needed:
        if node.is_fed:
            found.add("fed intermediate")
        if node.size == 0:
            found.add("empty tensor")
        if node.op in ("reshape", "slice") and node.inputs[0].op == "read":
            found.add("view of a read")
        if node.op == "after" and node.inputs[0].op == "result" and len(node.inputs) == 3:
            found.add("assignment before a backward pass")
        if node.dtype and node.size * BYTES[node.dtype] > LARGE_BYTES:
            found.add("large tensor")
        if any(inner.blocks and inner in needed for block in node.blocks for inner in block.nodes):
            found.add("nested control flow")
        if node.op == "gradients":
            above = {source.op for source in needed_by(node.inputs[:1])}
            found |= {f"gradient after {op}" for op in above & {"cond", "gradients", *LOOPS}}
    return found


class Typeflow:
    def __init__(self, folder: Path, flags: list[str]) -> None:
        self.folder = folder
        self.header = folder / "precompiled.hpp"
        self.compiler = [toolchain.COMPILER, *toolchain.FLAGS, "-w", *flags]
        self.header.write_text(f'#include "{Path(__file__).resolve().with_name("harness.hpp")}"\n')
        if "clang" in toolchain.run(toolchain.COMPILER, "--version"):
            self.compiler.append("-fpch-instantiate-templates")
        toolchain.run(*self.compiler, "-x", "c++-header", self.header, "-o", f"{self.header}.gch")

    def outputs(self, graphs: Sequence[Graph]) -> Iterator[tuple[str, str]]:
        """Each graph's output, and its complaints. A process each keeps a crash to the graph that caused it."""
        program = self.folder / f"graphs_{graphs[0].seed}"
        source = program.with_suffix(".cpp")
        source.write_text(typeflow_backend.program(graphs))
        compiled = toolchain.attempt(*self.compiler, "-include", self.header, source, "-o", program)
        if compiled.returncode != 0:
            sys.exit(f"{source} does not compile:\n{compiled.stdout}")
        for graph in graphs:
            numbers = self.folder / f"{graph.seed}.txt"
            numbers.write_text(typeflow_backend.standard_input(graph))
            with numbers.open() as file:
                result = subprocess.run([program, str(graph.seed)], stdin=file, capture_output=True, text=True,
                                        timeout=600)
            yield result.stdout + "@crash" * (result.returncode != 0), result.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("--flags", default="-O0", help="for the compiler, as in --flags='-O2 -march=native'")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the sources, programs and inputs here")
    parser.add_argument("--tensorflow", action="store_true", help="run the graphs in TensorFlow instead of typeflow")
    parser.add_argument("--require", nargs="+", default=[], metavar="FEATURE", help="fail if no graph has one of these")
    options = parser.parse_args()

    gc.set_threshold(200_000)  # The reference makes millions of small objects.
    seen: collections.Counter[str] = collections.Counter()
    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        if options.tensorflow:
            os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"  # Its log would mix with the prints.
            from tensorflow_backend import outputs
        else:
            folder = (options.keep or Path(temporary)).resolve()
            folder.mkdir(parents=True, exist_ok=True)
            outputs = Typeflow(folder, shlex.split(options.flags)).outputs
        for _, seeds in itertools.groupby(range(options.first, options.first + options.count), lambda s: s // FAMILY):
            graphs, traces = zip(*(generate(seed, options.tensorflow) for seed in seeds))
            for graph, trace, (output, complaints) in zip(graphs, traces, outputs(graphs)):
                seen.update(features(graph))
                if fault := difference(trace, output):
                    failures += 1
                    print(f"Seed {graph.seed}: {fault}\n{complaints}".rstrip())
            print(f"Up to seed {graphs[-1].seed}: {failures} wrong", flush=True)

    print("Graphs with each feature:", ", ".join(f"{feature} {count}" for feature, count in sorted(seen.items())))
    if missing := [feature for feature in options.require if feature not in seen]:
        sys.exit(f"No graph has: {', '.join(missing)}")
    if failures:
        sys.exit(f"{failures} of {options.count} graphs differ from the reference")


if __name__ == "__main__":
    main()
