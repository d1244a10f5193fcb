"""measure.py EIGEN_INCLUDE_FOLDER prints what programs cost to compile, each alternately with a baseline."""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LEAST_ROUNDS, LEAST_SECONDS = 3, 40  # A short compilation needs more rounds to meet a quiet moment.
XSIMD = ["-include", "xsimd/xsimd.hpp", "-x", "c++", os.devnull]
OURS, EIGEN, STEPS = (str(HERE / name) for name in ("mlp.cpp", "mlp_in_eigen.cpp", "steps.cpp"))
TRANSFORMER, VARIABLES = (str(HERE / name) for name in ("transformer.cpp", "variables.cpp"))
FIRST_RELEASE = "96e904f"
RELEASED = tempfile.TemporaryDirectory()

# A row's name, its compiler and flags, our arguments, the baseline's name and its arguments.
ROWS = [
    ("The Print example", "g++ -O2", [f"{ROOT}/examples/print_in_function.cpp"], "only xsimd", XSIMD),
    ("200 residual steps", "g++ -O0 -g", ["-DSTEPS=200", STEPS], "one step", [STEPS]),
    ("Training a two-block transformer", "g++ -O1", [TRANSFORMER], "the first release",
     [f"-I{RELEASED.name}/include", TRANSFORMER]),
    ("The same with 12 blocks, through `sequential`", "g++ -O1", ["-DDEPTH=12", "-DSEQUENTIAL", TRANSFORMER],
     "two blocks", [TRANSFORMER]),
    ("Training and saving 300 variables, written out", "clang++-19", ["-DLAYERS=150", VARIABLES], "two variables",
     [VARIABLES]),
    ("The amplifier example", "g++ -O2", [f"{ROOT}/examples/amplifier.cpp"], "only xsimd", XSIMD),
    ("A six-block encoder", "g++ -O2 -g", [f"{HERE}/encoder.cpp"], "only xsimd", XSIMD),
    ("W6.b1", "g++ -O2", ["-DBATCH=1", OURS], "Eigen", ["-DBATCH=1", EIGEN]),
    ("W6.b64", "g++ -O2", [OURS], "Eigen", [EIGEN]),
    ("W7.mlp", "g++ -O2", ["-DTRAINING", OURS], "Eigen", ["-DTRAINING", EIGEN]),
]


def cost(arguments: list[str]) -> tuple[float, int]:
    """Processor seconds, and peak MiB."""
    command = [*arguments, "-std=c++20", "-march=native", "-DNDEBUG", f"-I{ROOT}/include",
               "-isystem", sys.argv[1], "-c", "-o", os.devnull]
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE, "include"])
    subprocess.run(["tar", "-x", "-C", RELEASED.name], input=archive, check=True)
    print("| Program | Built with | Seconds | MiB | Baseline | Seconds | MiB | Ratio |")
    print("|---|---|--:|--:|---|--:|--:|--:|")
    for name, compiler, ours, baseline_name, baseline in ROWS:
        best = best_baseline = (math.inf, 0)
        rounds, deadline = 0, time.monotonic() + LEAST_SECONDS
        while rounds < LEAST_ROUNDS or time.monotonic() < deadline:
            rounds += 1
            best = min(best, cost([*compiler.split(), *ours]))
            best_baseline = min(best_baseline, cost([*compiler.split(), *baseline]))
        print(f"| {name} | `{compiler}` | {best[0]:.2f} | {best[1]} | {baseline_name} | {best_baseline[0]:.2f} "
              f"| {best_baseline[1]} | {best[0] / best_baseline[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
