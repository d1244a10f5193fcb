"""Writes the files in data/ with NumPy and Python's safetensors, which needs ml_dtypes for bfloat16 and float8.

data/format_1.safetensors is not one of them. typeflow 0.1 wrote it, and it must never change.
"""

import pickle
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

DATA = Path(__file__).parent / "data"
MATRIX = np.array([[1, -2, 0.5], [4, 0.25, -6]], np.float32)
INTEGERS = np.array([0, 1, 127])
CUBE = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
FLAGS = np.array([True, False, True])
HALVES = np.array([2**-24, 2**-14, 65504, -0.0, -np.inf, np.nan], np.float16)


def npy(name: str, array: Any, version: tuple[int, int] | None = None) -> None:
    with open(DATA / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


def arrays() -> None:
    npy("matrix", MATRIX)
    npy("matrix_version_2", MATRIX, (2, 0))
    npy("matrix_version_3", MATRIX, (3, 0))
    npy("matrix_float64", MATRIX.astype("<f8"))
    npy("matrix_float16", MATRIX.astype("<f2"))
    npy("matrix_big_endian", MATRIX.astype(">f4"))
    npy("matrix_fortran_big_endian", np.asfortranarray(MATRIX.astype(">f8")))
    npy("cube", CUBE)
    npy("cube_fortran", np.asfortranarray(CUBE))
    npy("scalar", np.array(-2**40))
    npy("empty", np.zeros((0, 3), np.uint8))
    npy("flags", FLAGS)
    npy("halves", HALVES)
    npy("complex", MATRIX.astype(np.complex64))
    npy("structured", np.zeros(2, [("x", "f4"), ("y", "i4")]))
    np.savez(DATA / "archive.npz", matrix=MATRIX)
    (DATA / "matrix.pickle").write_bytes(pickle.dumps(MATRIX.tolist()))


def checkpoints() -> None:
    ours = {"b": MATRIX, "a": MATRIX.astype(np.float64), "scalar": np.array(-2**40), "cube": CUBE, "flags": FLAGS,
            "empty": np.zeros((0, 3), np.uint8), "int8": INTEGERS.astype(np.int8), 'é/層.0 "\\\n': MATRIX}
    save_file(ours, DATA / "as_typeflow_writes.safetensors", {"typeflow_format": "1"})

    floats = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, ml_dtypes.float8_e4m3fn]
    integers = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
    typed = {np.dtype(kind).name: MATRIX.astype(kind) for kind in floats}
    typed |= {np.dtype(kind).name: INTEGERS.astype(kind) for kind in integers}
    save_file(typed, DATA / "dtypes.safetensors", {"shape": "a key that tensors have too"})

    # The layouts of PyTorch's Conv2d(2, 3, (1, 4)) and Linear(3, 2).
    state = {"conv.weight": np.arange(24).reshape(3, 2, 1, 4), "conv.bias": np.arange(3),
             "fc.weight": MATRIX, "fc.bias": np.array([7, 8])}
    save_file({name: value.astype(np.float32) for name, value in state.items()}, DATA / "torch_layout.safetensors",
              {"format": "pt"})


if __name__ == "__main__":
    arrays()
    checkpoints()
