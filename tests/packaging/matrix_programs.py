"""What a cell of the matrix can build and run. Each function fails by raising SystemExit."""

import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolchain import ROOT, attempt, run

HERE = Path(__file__).resolve().parent
EXAMPLES = ROOT / "examples"

# What a strict user might ask for. typeflow's headers are included as the user's own, so none of these may fire.
WARNINGS = """-Werror -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast -Wcast-align
    -Wdouble-promotion -Wnon-virtual-dtor -Woverloaded-virtual -Wundef -Wformat=2 -Wimplicit-fallthrough
    -Wzero-as-null-pointer-constant -Wextra-semi -Wsuggest-override""".split()

# Each loads weights, and gives the numbers that the framework which trained them gave.
MODELS = ["cnn", "streaming_lstm", "kalman_filter", "amplifier", "run_onnx"]


@dataclass(frozen=True)
class Bench:
    """A compiler with its flags, the emulator of what it builds, and an empty folder."""

    compiler: Sequence[str]
    runner: Sequence[str | Path]
    folder: Path

    def build(self, *arguments: str | Path, name: str = "program.exe") -> Path:
        run(*self.compiler, *arguments, "-o", self.folder / name)
        return self.folder / name

    def command(self, program: Path, *arguments: str) -> list[str | Path]:
        return ["env", f"--chdir={self.folder}", *self.runner, program, *arguments]

    def run(self, program: Path) -> str:
        return run(*self.command(program))


def tour(bench: Bench) -> None:
    bench.run(bench.build(*WARNINGS, HERE / "tour.cpp"))


def serving(bench: Bench) -> None:
    bench.run(bench.build(*WARNINGS, HERE / "serving.cpp"))


def files(bench: Bench) -> None:
    headers = [f"-includetypeflow/{header.name}" for header in sorted(ROOT.glob("include/typeflow/*.hpp"))]
    bench.run(bench.build(*WARNINGS, *headers, HERE / "files.cpp"))
    wanted = {"program.exe", "größe 重み 🙂.safetensors", "données.npy", "журнал.txt", "logs"}
    if (found := {path.name for path in bench.folder.iterdir()}) != wanted:
        sys.exit(f"The program left {found}, and not {wanted}.")
    if (printed := (bench.folder / "журнал.txt").read_bytes()) != b"[9.5 nan]\n":
        sys.exit(f"The program printed {printed!r} to its file.")


def dll(bench: Bench) -> None:
    bench.build(*WARNINGS, "-shared", HERE / "dll/plugin.cpp", name="plugin.dll")
    bench.run(bench.build(*WARNINGS, HERE / "dll/host.cpp"))


def recorded(bench: Bench, units: int = 10, every: int = 1) -> None:
    """In fewer units, the names of unoptimized functions pass the 10 MB that MinGW's assembler has room for."""
    sources = [bench.folder / f"recorded_{index}.cpp" for index in range(units)]
    run(sys.executable, "-B", ROOT / "tests/recorded/generate.py", f"--every={every}", *sources)
    program = bench.build(f"-I{HERE}/bare", f"-I{ROOT}/tests", HERE / "bare/main.cpp", *sources)

    def errors_left(*arguments: str) -> int:
        result = attempt(*bench.command(program, *arguments))
        report = (bench.folder / "report").read_text(encoding="utf-8")
        if result.returncode != 0:
            sys.exit(f"The recorded cases exited with {result.returncode}:\n{result.stdout}{report}")
        return int(report.split()[-1])

    for error in range(errors_left()):
        errors_left(str(error))


def recorded_sample(bench: Bench) -> None:
    recorded(bench, units=1, every=16)


def models(bench: Bench) -> None:
    shutil.copytree(EXAMPLES / "data", bench.folder / "data")
    for name in MODELS:
        printed = bench.run(bench.build(EXAMPLES / f"{name}.cpp")).replace(f"{EXAMPLES}/", "")
        if printed != (EXAMPLES / f"{name}.expected").read_text(encoding="utf-8"):
            sys.exit(f"examples/{name}.cpp printed:\n{printed}")


PROGRAMS: dict[str, Callable[[Bench], None]] = {
    "tour": tour, "serving": serving, "files": files, "dll": dll, "recorded": recorded,
    "recorded-sample": recorded_sample, "models": models,
}
