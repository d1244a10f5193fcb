"""Builds a program for a Cortex-M4 and runs it under QEMU. It fails unless the program links no heap, prints what it
prints on this machine, runs in exactly the buffer that it asks for, and is refused one byte fewer.

The program is a .cpp file written as examples/firmware/main.cpp is, which is the default. For an .onnx file it is one
that runs the model on pseudorandom inputs, and further options go to the importer.
"""

import argparse
import math
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples/firmware"

COMPILE = ("-std=c++20 -Os -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -fno-exceptions -fno-rtti "
           "-ffunction-sections -fdata-sections -Wno-psabi").split()
LINK = "--specs=nano.specs --specs=nosys.specs -nostartfiles -Wl,--gc-sections".split()
QEMU = "qemu-system-arm -M mps2-an386 -display none -monitor none -serial stdio -semihosting -kernel".split()

FORBIDDEN = re.compile(r"\w*(malloc|sbrk)\w*|_fopen_r|__cxa_throw|operator new.*|std::ios_base.*")
MEASURE = re.compile(r"^(Buffer|Stack): (\d+) bytes\n", re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def run(*command: str | Path, may_fail: bool = False) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            encoding="utf-8", errors="replace", timeout=1800)
    if "fatal: Lockup" in result.stdout:  # The fault handler had no stack either.
        sys.exit("The program has overflowed its stack. Give it more with --stack.")
    if result.returncode != 0 and not may_fail:
        sys.exit(f"{shlex.join(map(str, command))} exited with {result.returncode}:\n{result.stdout}")
    return result.stdout


def write_example_headers(out: Path) -> None:
    data = ROOT / "examples/data"
    run(ROOT / "tools/import-onnx", data / "waves.onnx", "--weights-header", "--out", out)
    run(ROOT / "tools/embed-weights", data / "lstm.safetensors", "--name", "DenoiserWeights", "--out", out)


def write_model_program(model: Path, import_options: list[str], out: Path) -> Path:
    signature = run(ROOT / "tools/import-onnx", model, *import_options, "--weights-header", "--name", "Model",
                    "--out", out)
    inputs = re.findall(r'^  Takes ".*": (\S+) \((.*)\)$', signature, re.MULTILINE)
    arrays = [", ".join([dtype, *re.findall(r"\d+", shape.replace("N", "1"))]) for dtype, shape in inputs]
    nodes = [f'tf::placeholder<"input_{index}", {array}>()' for index, array in enumerate(arrays)]
    (out / "model.cpp").write_text(
        f'#include "Model.hpp"\n#include "ModelWeights.hpp"\n#include "run_model.hpp"\n\n'
        f"int main() {{ run_model<Model>(ModelWeights::all, [] {{ return std::tuple{{{', '.join(nodes)}}}; }}); }}\n")
    return out / "model.cpp"


def differences(ours: str, wanted: str) -> list[str]:
    """Whole numbers must be equal. Sums of floats are taken in another order where there are vectors."""
    def agree(a: str, b: str) -> bool:
        are_floats = NUMBER.fullmatch(a) and NUMBER.fullmatch(b) and not (a + b).replace("-", "").isdecimal()
        return a == b or bool(are_floats and math.isclose(float(a), float(b), rel_tol=1e-4, abs_tol=1e-4))

    first, second = NUMBER.split(ours), NUMBER.split(wanted)
    if len(first) != len(second):
        return [f"it should have been:\n{wanted}"]
    return [f"{a!r} should have been {b!r}" for a, b in zip(first, second) if not agree(a, b)]


class Firmware:
    def __init__(self, source: Path, includes: list[str], options: argparse.Namespace) -> None:
        self._objects = [options.out / "program.o", options.out / "board.o"]
        self._flags = [*COMPILE, *options.flags]
        self._sizes = {"flash_bytes": options.flash * 1024, "ram_bytes": options.ram * 1024,
                       "stack_bytes": options.stack * 1024}
        self.image = options.out / "firmware.elf"
        # After the toolchain's own headers, so that only Hana and xsimd are taken from this machine's.
        libraries = [f"-idirafter{folder}" for folder in [*options.libraries, "/usr/include"]]
        for each, made in zip([source, EXAMPLE / "mps2.cpp"], self._objects):
            print(run("arm-none-eabi-g++", *self._flags, "-Wall", "-Wextra", *includes, *libraries, "-c", each,
                      "-o", made), end="")

    def link(self, **more_sizes: int) -> None:
        sizes = [f"-Wl,--defsym={name}={size}" for name, size in {**self._sizes, **more_sizes}.items()]
        run("arm-none-eabi-g++", *self._flags, *LINK, *sizes, "-T", EXAMPLE / "mps2.ld", *self._objects,
            "-o", self.image)

    def forbidden_symbols(self) -> list[str]:
        names = run("arm-none-eabi-nm", "--demangle", "--just-symbols", self.image).splitlines()
        return [name for name in names if FORBIDDEN.fullmatch(name)]

    def flash_and_static_bytes(self) -> tuple[int, int]:
        text, data, bss = map(int, run("arm-none-eabi-size", self.image).splitlines()[1].split()[:3])
        return text + data, data + bss


def output_on_this_machine(source: Path, includes: list[str], options: argparse.Namespace) -> str:
    program = options.out / "desktop"
    run(os.environ.get("CXX", "c++"), "-std=c++20", "-O1", *includes, *(f"-I{each}" for each in options.libraries),
        source, EXAMPLE / "desktop.cpp", "-o", program)
    return run(program)


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog="tools/firmware", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("program", type=Path, nargs="?", default=EXAMPLE / "main.cpp", help="a .cpp or an .onnx file")
    add("--flash", type=int, default=160, metavar="KIB", help="the board's flash, up to 4096 (default: 160)")
    add("--ram", type=int, default=64, metavar="KIB", help="its RAM, up to 4096 (default: 64)")
    add("--stack", type=int, default=6, metavar="KIB", help="the part of that which is stack (default: 6)")
    add("--flags", type=shlex.split, default=[], help="more flags for the cross compiler, as in --flags=-O2")
    add("--libraries", type=lambda text: list(filter(None, text.split(":"))), default=[], metavar="DIR:DIR",
        help="where Hana and xsimd are, if not in /usr/include")
    add("--expect", type=Path, metavar="FILE", help="what it must print, which saves building it for this machine")
    add("--out", type=Path, required=True, metavar="DIR", help="where to build (default: build/firmware)")
    options, others = parser.parse_known_args()
    if others and options.program.suffix != ".onnx":
        parser.error(f"unknown arguments: {shlex.join(others)}")
    return options, others


def main() -> None:
    options, import_options = parse_options()
    source, out = options.program, options.out
    out.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".onnx":
        source = write_model_program(source, import_options, out)
    elif source.resolve() == EXAMPLE / "main.cpp":
        write_example_headers(out)
    includes = [f"-I{folder}" for folder in (ROOT / "include", EXAMPLE, out)]

    firmware = Firmware(source, includes, options)
    firmware.link()
    if found := firmware.forbidden_symbols():
        sys.exit(f"{firmware.image} links {', '.join(found)}.")
    output = run(*QEMU, firmware.image)
    printed, measures = MEASURE.sub("", output), {name: int(size) for name, size in MEASURE.findall(output)}
    print(printed, flush=True)
    if "Buffer" not in measures:
        sys.exit('The program must end with board::report("Buffer", memory.needed_bytes()).')
    buffer, stack = measures["Buffer"], measures["Stack"]
    flash, static = firmware.flash_and_static_bytes()
    print(f"Flash: {flash:,} bytes.\nRAM: {buffer + stack + static:,} bytes: {buffer:,} of buffer, {stack:,} of stack "
          f"and {static:,} of static data.\nIt links no malloc, _sbrk or operator new.", flush=True)

    firmware.link(buffer_bytes=buffer - 1)
    if "FixedMemory is too small" not in run(*QEMU, firmware.image, may_fail=True):
        sys.exit(f"A buffer of {buffer - 1:,} bytes was not refused.")
    firmware.link(buffer_bytes=buffer)
    if run(*QEMU, firmware.image) != output:
        sys.exit(f"It prints something else with a buffer of {buffer:,} bytes.")
    print("It runs in a buffer of that size, and one byte fewer is an error.", flush=True)

    wanted = options.expect.read_text() if options.expect else output_on_this_machine(source, includes, options)
    if problems := differences(printed, MEASURE.sub("", wanted)):
        sys.exit("\n  ".join(["Its output is wrong:", *problems[:10]]))
    print(f"Its output agrees with {options.expect or 'that of the same program on this machine'}.")


if __name__ == "__main__":
    main()
