"""Compiles and runs imported structs, for `--verify` and for the tests. Tensors travel as files of raw bytes."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from . import cpp
from .dtypes import Array, cpp_name, is_float
from .errors import Refusal, require
from .translation import Translation

PACKAGE = Path(__file__).resolve().parent

PRELUDE = """\
#include <cstdio>
#include <cstdlib>
#include <tuple>

static void transfer(const char* path, const char* mode, const void* data, std::size_t bytes) {
  std::FILE* const file = std::fopen(path, mode);
  if (file == nullptr) std::abort();
  if ((*mode == 'r' ? std::fread(const_cast<void*>(data), 1, bytes, file) : std::fwrite(data, 1, bytes, file)) != bytes)
    std::abort();
  std::fclose(file);
}

template <class Array>
Array read_array(const char* path) {
  Array array;
  transfer(path, "rb", array.data(), array.size() * sizeof(*array.data()));
  return array;
}
"""


def compiler(*flags: str) -> list[str]:
    """$CXX, with $CXXFLAGS and typeflow's headers: those of this checkout, or the copy that pip installs."""
    command = shlex.split(os.environ.get("CXX") or "c++")
    require(shutil.which(command[0]), f"there is no compiler {command[0]}; install one, or name it in CXX")
    folders = [each for each in (PACKAGE / "include", PACKAGE.parents[1] / "include") if (each / "typeflow").is_dir()]
    return [*command, "-std=c++20", *(f"-I{each}" for each in folders[:1]), *flags,
            *shlex.split(os.environ.get("CXXFLAGS", ""))]


def run(command: Sequence[str | Path], folder: Path, what: str) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace")
    if done.returncode != 0:
        lines = done.stdout.splitlines()
        errors = [line for line in lines if "error" in line] or lines
        raise Refusal(f"{what} failed, with the status {done.returncode}:", *(line[:400] for line in errors[:8]))
    return done.stdout


def write_inputs(translation: Translation, feeds: Mapping[str, Array], folder: Path) -> None:
    for index, each in enumerate(each for each in translation.inputs if each.pinned is None):
        (folder / f"input{index}").write_bytes(feeds[each.name].astype(each.dtype).tobytes())


def read_outputs(translation: Translation, folder: Path) -> list[Array]:
    return [np.fromfile(folder / f"output{index}", result.dtype).reshape(translation.shape_of(result))
            for index, result in enumerate(translation.program.body.results)]


class Caller:
    """Pieces of a C++ function that calls a struct, in the folder of its inputs and weights."""

    def __init__(self, translation: Translation, namespace: str = "") -> None:
        self._translation = translation
        self._struct = "::".join(filter(None, [namespace, translation.struct.name]))
        self._types = [cpp.listed([cpp_name(each.dtype), *each.shape])
                       for each in translation.inputs if each.pinned is None]
        self.placeholders = [f"x{index}" for index in range(len(self._types))]
        self.arrays = [f"input{index}" for index in range(len(self._types))]

    def setup(self, session: str = "typeflow::Session") -> str:
        """Defines `sess`, `fetches`, and the placeholders and arrays."""
        struct = self._translation.struct
        lines = [f"const struct {self._struct} model{{}};", f"{session} sess;"]
        if struct.weights:
            lines.append(f'typeflow::train::Saver(model).restore(sess, "{struct.name}.safetensors");')
        for x, array, spec in zip(self.placeholders, self.arrays, self._types):
            lines += [f'const auto {x} = typeflow::placeholder<"typeflow:{x}", {spec}>();',
                      f'const auto {array} = read_array<typeflow::Array<{spec}>>("{array}");']
        return "\n".join([*lines, f"const auto fetches = model({cpp.listed(self.placeholders)});"])

    def call(self) -> str:
        """Defines `call`, calls it, and writes the outputs."""
        count = len(self._translation.program.body.results)
        lines = [f"const auto call = sess.make_callable({cpp.listed(['fetches', *self.placeholders])});",
                 f"const auto& outputs = call({cpp.listed(self.arrays)});"]
        for index in range(count):
            y = f"std::get<{index}>(outputs)" if count > 1 else "outputs"
            lines.append(f'transfer("output{index}", "wb", {y}.data(), {y}.size() * sizeof(*{y}.data()));')
        return "\n".join(lines)


def difference(ours: Array, theirs: Array, absolute: float, relative: float) -> tuple[float, bool]:
    """The greatest error, and whether each is within `absolute + relative * |theirs|`. A NaN agrees with a NaN."""
    if ours.shape != theirs.shape or is_float(ours.dtype) == (theirs.dtype.kind in "biu"):
        return float("inf"), False
    if not is_float(ours.dtype):
        greatest = max((abs(int(a) - int(b)) for a, b in zip(ours[ours != theirs], theirs[ours != theirs])), default=0)
        return greatest, greatest <= absolute
    a, b = ours.astype(float), theirs.astype(float)
    with np.errstate(invalid="ignore"):
        errors = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    errors = np.where(np.isnan(errors), np.inf, errors)
    allowed = absolute + relative * np.abs(np.where(np.isfinite(b), b, 0))
    return float(errors.max(initial=0)), bool((errors <= allowed).all())
