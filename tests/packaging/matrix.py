"""Builds and runs a program in each cell of the compiler matrix. tools/matrix installs what the cells need.

A cell is words joined by commas, such as clang,c++23,avx2,fast-math. With no cell given, all of FULL run.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import units
from platforms import PLATFORMS, Platform
from matrix_programs import PROGRAMS, WARNINGS, Bench
from toolchain import COMPILER, INCLUDE_PATH, ROOT, run

HERE = Path(__file__).parent
# Where tools/matrix puts the newest compiler and libraries.
NEWEST_GCC = Path(os.environ.get("TYPEFLOW_NEWEST_GCC", "."))
NEWEST_LIBRARIES = Path(os.environ.get("TYPEFLOW_NEWEST_LIBRARIES", "."))

COMPILERS = {"gcc": "g++", "clang": "clang++-19", "newest-gcc": f"{NEWEST_GCC}/bin/x86_64-conda-linux-gnu-g++"}
FLAGS = {
    "c++23": ["-std=c++23"],
    "O0": ["-O0"], "O1": ["-O1"], "O3": ["-O3"],
    "sse2": ["-march=x86-64"], "sse4": ["-march=x86-64-v2"], "avx2": ["-march=x86-64-v3"],
    "avx512": ["-march=x86-64-v4"], "native": ["-march=native"], "no-simd": ["-DTYPEFLOW_NO_SIMD"],
    "no-rtti": ["-fno-rtti"], "no-exceptions": ["-fno-exceptions"], "fast-math": ["-ffast-math"],
    "asan": ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"], "tsan": ["-fsanitize=thread"],
    "libc++": ["-stdlib=libc++"],
    "newest-gcc": [f"-Wl,-rpath,{NEWEST_GCC}/lib"],
}
# A cell runs the PROGRAMS that it names, or `units`, or else the tour. `old-cpu` runs the units on an emulated one too.
WORDS = {*COMPILERS, *FLAGS, *PLATFORMS, *PROGRAMS, "newest-libraries", "standalone", "units", "old-cpu"}
CPU_FEATURES = {"sse2": "sse2", "sse4": "sse4_2", "avx2": "avx2", "avx512": "avx512bw", "units": "sse2"}

# xsimd takes its WebAssembly code only under Emscripten, so it alone is told that this is.
XSIMD_AS_IN_EMSCRIPTEN = "#define __EMSCRIPTEN__\n#include <xsimd/config/xsimd_config.hpp>\n#undef __EMSCRIPTEN__\n"

FULL = [
    *(f"{compiler},{cell}" for compiler in COMPILERS for cell in (
        "sse2", "avx2,c++23,newest-libraries", "avx512,O3,no-rtti,no-exceptions",
        "sse2,fast-math,newest-libraries,standalone", "avx2,fast-math,c++23,standalone",
        "avx512,fast-math,newest-libraries",
    )),
    *(f"{compiler},{cell}" for compiler in ("gcc", "clang") for cell in (
        "sse4,O0,newest-libraries", "neon,standalone", "neon,c++23,fast-math,newest-libraries", "native,O1,asan",
        "serving,O1,tsan", "serving,O0,no-exceptions,newest-libraries", "units,O0,old-cpu", "units,old-cpu",
    )),
    "clang,libc++", "clang,libc++,serving,O1", "clang,libc++,c++23,fast-math,newest-libraries,standalone",
    "newest-gcc,units",  # Its runtime library needs a newer processor than the emulated one.
    *(f"{target},O0,files,recorded,models" for target in (*PLATFORMS, "clang,libc++", "no-simd")),
    *(f"{target},{libraries}" for target in ("armv7", "riscv", "windows", "wasm", "wasm-simd", "no-simd")
      for libraries in ("standalone", "fast-math,newest-libraries")),
    "windows,dll", "windows,avx2", "wasm-simd,recorded", "clang,armv7", "clang,no-simd",
]


@dataclass(frozen=True)
class Cell:
    words: list[str]

    def platform(self) -> Platform | None:
        return next((PLATFORMS[word] for word in self.words if word in PLATFORMS), None)

    def compiler(self) -> list[str]:
        if other := self.platform():
            return other.compiler("clang" in self.words)
        return [next((COMPILERS[word] for word in self.words if word in COMPILERS), COMPILER)]

    def flags(self) -> list[str]:
        return [flag for word in self.words for flag in FLAGS.get(word, [])]

    def lacking_feature(self) -> str | None:
        cpu = Path("/proc/cpuinfo").read_text(encoding="utf-8").split() if platform.system() == "Linux" else []
        return next((word for word in self.words if word in CPU_FEATURES and CPU_FEATURES[word] not in cpu), None)

    def include_flags(self, folder: Path) -> list[str]:
        """Only the libraries are linked into `folder`, as a cross compiler must not see the rest of /usr/include."""
        newest = [f"{NEWEST_LIBRARIES}/include"] if "newest-libraries" in self.words else []
        roots = [*newest, *INCLUDE_PATH, "/usr/include"]
        if "standalone" in self.words:
            run(sys.executable, "-B", ROOT / "tools/amalgamate.py", "--output", folder, "--bundle", *roots)
            return [f"-I{folder}"]
        for library in ("boost", "xsimd", "nlohmann", "protozero"):
            if found := [path for root in roots if (path := Path(root, library)).is_dir()]:
                (folder / library).symlink_to(found[0])
        return [f"-I{ROOT}/include", f"-isystem{folder}"]

    def run_programs(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            command = [*self.compiler(), "-std=c++20", "-O2", *self.flags(), *self.include_flags(folder)]
            if {"wasm-simd", "newest-libraries"} <= {*self.words}:
                (folder / "emscripten.h").write_text(XSIMD_AS_IN_EMSCRIPTEN, encoding="utf-8")
                command.append(f"-include{folder}/emscripten.h")
            if "units" in self.words:
                old_cpu = ["qemu-x86_64", "-cpu", "qemu64"] if "old-cpu" in self.words else []
                units.check([*command, *WARNINGS], folder, old_cpu)
                return
            runner = other.runner if (other := self.platform()) else []
            for name in [word for word in self.words if word in PROGRAMS] or ["tour"]:
                (folder / name).mkdir()
                PROGRAMS[name](Bench(command, runner, folder / name))

    def run_suite(self) -> None:
        """The suite chooses its own standard, optimization and instruction sets."""
        options = [f"-DCMAKE_CXX_COMPILER={self.compiler()[0]}", f"-DCMAKE_CXX_FLAGS={' '.join(self.flags())}"]
        if "newest-libraries" in self.words:
            # conda-forge's Catch2 is a shared library, built for the libstdc++ beside it.
            options += [f"-DCMAKE_PREFIX_PATH={NEWEST_LIBRARIES}", "-DBoost_NO_BOOST_CMAKE=ON",
                        f"-DCMAKE_EXE_LINKER_FLAGS={NEWEST_LIBRARIES}/lib/libstdc++.so.6"]
        build = Path(os.environ.get("TYPEFLOW_BUILD_DIR", ROOT / "build"), "matrix", "_".join(self.words))
        # One test asks for more memory than there is.
        sanitizers = [f"{name}_OPTIONS=allocator_may_return_null=1" for name in ("ASAN", "TSAN")]
        sanitizers.append(f"LSAN_OPTIONS=suppressions={HERE / 'foreign_leaks.txt'}")
        run("env", f"TYPEFLOW_BUILD_DIR={build}", *sanitizers, ROOT / "tools/test", *options)


def passes(cell: Cell, suite: bool) -> bool:
    name, start = ",".join(cell.words), time.monotonic()
    if lacking := cell.lacking_feature():
        print(f"skipped {name}: this processor cannot run {lacking}", flush=True)
        return True
    try:
        cell.run_suite() if suite else cell.run_programs()
    except (SystemExit, FileNotFoundError) as failure:
        print(f"FAILED  {name}\n{failure}", flush=True)
        return False
    print(f"passed  {name} in {time.monotonic() - start:.0f} s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/matrix", description=__doc__,
                                     epilog=f"The words: {' '.join(sorted(WORDS))}")
    parser.add_argument("--suite", action="store_true", help="run the whole test suite in each given cell")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("cells", nargs="*")
    arguments = parser.parse_args()
    cells = [Cell(name.split(",")) for name in arguments.cells or FULL]
    given = {word for cell in cells for word in cell.words}
    if unknown := given - WORDS:
        parser.error(f"unknown words: {' '.join(sorted(unknown))}")
    if arguments.suite and (unfit := given - {*COMPILERS, "newest-libraries", "asan", "tsan"}):
        parser.error(f"--suite takes cells of a compiler, newest-libraries and a sanitizer, not {min(unfit)}")
    if arguments.suite and any("newest-gcc" in cell.words and "newest-libraries" not in cell.words for cell in cells):
        parser.error("--suite needs newest-libraries with newest-gcc, which does not look in /usr")
    with ThreadPoolExecutor(1 if arguments.suite else arguments.jobs) as pool:
        results = list(pool.map(lambda cell: passes(cell, arguments.suite), cells))
    print(f"{results.count(False)} of {len(results)} cells failed.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
