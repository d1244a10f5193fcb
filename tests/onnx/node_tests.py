"""Imports ONNX's node tests, and checks the outputs. It fails if one is wrong, rather than refused."""

import argparse
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import onnx
from programs import Call, folded, run_together, without_names
from typeflow_onnx import harness
from typeflow_onnx.dtypes import FLOAT16, Array, array_of
from typeflow_onnx.errors import Refusal
from typeflow_onnx.loading import load
from typeflow_onnx.translation import translate

FOLDERS = [Path(onnx.__file__).parent / "backend/test/data/node", Path("/usr/share/libonnx-testdata/data/node")]
STEPS_TO_A_PROGRAM = 400

PASSED, PINNED, WRONG = "Pass", "Pass, with the inputs that decide shapes pinned by `--value`", "**Wrong**"
CAUSES = {"no dtype|fewer than 8 bits|strings": "a dtype that typeflow lacks", "not a tensor|Sequence|Optional":
          "sequences, maps or optionals", "Random|at random": "random numbers", "operator is not supported":
          "an operator that is not supported", "": "an attribute, an opset or a shape that is not supported"}


@dataclass
class Test:
    folder: Path
    verdict: str = ""
    detail: str = ""
    call: Call | None = None
    pinned: dict[str, Array] = field(default_factory=dict)

    def tensors(self, kind: str, infos: Sequence[onnx.ValueInfoProto]) -> dict[str, Array]:
        found = {}
        for index, info in enumerate(infos):
            if not info.type.HasField("tensor_type"):
                raise Refusal(f"its {kind} {info.name} is not a tensor")
            found[info.name] = array_of(onnx.load_tensor(str(self.folder / f"test_data_set_0/{kind}_{index}.pb")))
        return found

    def prepare(self, folds: bool) -> None:
        """Translates it, and pins the inputs that a refusal asks for. With `folds`, it then runs it as constants."""
        try:
            model, _ = load(self.folder / "model.onnx")
            feeds = self.tensors("input", model.graph.input)
            while self.call is None:
                try:
                    shapes = {name: data.shape for name, data in feeds.items()}
                    self.call = Call(translate(model, "Model", shapes, self.pinned), feeds)
                except Refusal as refusal:
                    if set(refusal.inputs_to_pin) <= set(self.pinned):
                        raise
                    self.pinned.update((name, feeds[name]) for name in refusal.inputs_to_pin)
            if folds:
                self.judge(folded(model, feeds))
        except Refusal as refusal:
            cause = next(cause for pattern, cause in CAUSES.items() if re.search(pattern, str(refusal)))
            self.verdict, self.detail = f"Refused: {cause}", refusal.reasons[0]

    def judge(self, outputs: list[Array] | str) -> None:
        """By the tolerances of ONNX's own runner, but for a floor that suits sums of floats."""
        model, _ = load(self.folder / "model.onnx")
        self.verdict = PINNED if self.pinned else PASSED
        if isinstance(outputs, str):
            self.verdict, self.detail = WRONG, outputs
            return
        is_half = any(info.type.tensor_type.elem_type == FLOAT16 for info in model.graph.output)
        for (name, theirs), ours in zip(self.tensors("output", model.graph.output).items(), outputs):
            error, agrees = harness.difference(ours, theirs, 1e-6, 2e-3 if is_half else 1e-3)
            if not agrees or ours.dtype != theirs.dtype:
                self.verdict, self.detail = WRONG, f"{name} is {ours.dtype} {list(ours.shape)}, and off by {error:.3g}"


def in_programs(tests: Sequence[Test]) -> list[list[Test]]:
    """Neighbours by name share kernels, and equal structs are compiled once."""
    programs: list[list[Test]] = [[]]
    homes: dict[str, list[Test]] = {}
    steps = 0
    for test in tests:
        assert test.call
        if (key := without_names(test.call.function())) not in homes:
            if steps > STEPS_TO_A_PROGRAM:
                programs.append([])
                steps = 0
            homes[key] = programs[-1]
            steps += 2 + len(re.findall(r"(tf|nn)::\w+[<(]", key))
        homes[key].append(test)
    return [program for program in programs if program]


def run(program: list[Test]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for test, outputs in zip(program, run_together([test.call for test in program if test.call], Path(folder))):
            test.judge(outputs)
    print(f"{program[0].folder.name} and {len(program) - 1} more:",
          *[f"\n  {test.folder.name}: {test.detail}" for test in program if test.verdict == WRONG] or ["pass"],
          file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="REGEX", help="only the tests whose names match one")
    parser.add_argument("--data", type=Path, default=next(filter(Path.is_dir, FOLDERS), FOLDERS[0]))
    parser.add_argument("--fold", action="store_true", help="compile nothing, and check what constant folding gives")
    parser.add_argument("--list", action="store_true", help="also print the verdict on each test")
    parser.add_argument("--at-least", type=int, default=1, metavar="N", help="fail if fewer than N pass")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    tests = [Test(folder) for folder in sorted(options.data.glob("test_*"))
             if any(re.search(pattern, folder.name) for pattern in options.patterns or [""])]
    for test in tests:
        test.prepare(options.fold)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(run, in_programs([test for test in tests if not test.verdict])))

    for test in tests:
        if options.list or test.verdict == WRONG:
            print(test.folder.name, test.verdict, test.detail, sep="\t")
    counts = Counter({WRONG: 0, **Counter(test.verdict for test in tests)})
    print(f"| Of {len(tests):,} node tests | Count |\n|---|--:|")
    for verdict in sorted(counts, key=lambda each: (each == WRONG, each.startswith("Refused"), -counts[each])):
        print(f"| {verdict} | {counts[verdict]:,} |")
    sys.exit(counts[WRONG] > 0 or counts[PASSED] + counts[PINNED] < options.at_least)


if __name__ == "__main__":
    main()
