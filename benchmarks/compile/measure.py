"""measure.py EIGEN_INCLUDE_FOLDER prints what programs cost g++, each beside a baseline compiled alternately."""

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
TRANSFORMER = str(HERE / "transformer.cpp")
FIRST_RELEASE = "96e904f"
RELEASED = tempfile.TemporaryDirectory()

# A row's name, its flags, our arguments, the baseline's name and its arguments.
ROWS = [
    ("The Print example", "-O2", [f"{ROOT}/examples/print_in_function.cpp"], "only xsimd", XSIMD),
    ("200 residual steps", "-O0 -g", ["-DSTEPS=200", STEPS], "one step", [STEPS]),
    ("Training a two-block transformer", "-O1", [TRANSFORMER], "the first release",
     [f"-I{RELEASED.name}/include", TRANSFORMER]),
    ("The same with 12 blocks, through `sequential`", "-O1", ["-DDEPTH=12", "-DSEQUENTIAL", TRANSFORMER], "two blocks",
     [TRANSFORMER]),
    ("The amplifier example", "-O2", [f"{ROOT}/examples/amplifier.cpp"], "only xsimd", XSIMD),
    ("A six-block encoder", "-O2 -g", [f"{HERE}/encoder.cpp"], "only xsimd", XSIMD),
    ("W6.b1", "-O2", ["-DBATCH=1", OURS], "Eigen", ["-DBATCH=1", EIGEN]),
    ("W6.b64", "-O2", [OURS], "Eigen", [EIGEN]),
    ("W7.mlp", "-O2", ["-DTRAINING", OURS], "Eigen", ["-DTRAINING", EIGEN]),
]


def cost(arguments: list[str]) -> tuple[float, int]:
    """Processor seconds, and peak MiB."""
    command = ["g++", "-std=c++20", "-march=native", "-DNDEBUG", *arguments, f"-I{ROOT}/include",
               "-isystem", sys.argv[1], "-c", "-o", os.devnull]
    _, status, usage = os.wait4(os.posix_spawnp("g++", command, os.environ), 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", FIRST_RELEASE, "include"])
    subprocess.run(["tar", "-x", "-C", RELEASED.name], input=archive, check=True)
    print("| Program | Flags | Seconds | MiB | Baseline | Seconds | MiB | Ratio |")
    print("|---|---|--:|--:|---|--:|--:|--:|")
    for name, flags, ours, baseline_name, baseline in ROWS:
        best = best_baseline = (math.inf, 0)
        rounds, deadline = 0, time.monotonic() + LEAST_SECONDS
        while rounds < LEAST_ROUNDS or time.monotonic() < deadline:
            rounds += 1
            best = min(best, cost([*flags.split(), *ours]))
            best_baseline = min(best_baseline, cost([*flags.split(), *baseline]))
        print(f"| {name} | `{flags}` | {best[0]:.2f} | {best[1]} | {baseline_name} | {best_baseline[0]:.2f} "
              f"| {best_baseline[1]} | {best[0] / best_baseline[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
