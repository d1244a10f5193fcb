"""Makes Python functions contenders in `compare`, through the module of bridge.cpp.

They get the same inputs, their results are checked, and they take their turns in the same process. Their times include
the Python call.
"""

import ctypes
import math
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Uniform = Callable[..., Any]
# Takes its inputs from `uniform(limit, *shape)`, and gives the call to be timed.
Prepare = Callable[[Uniform], Callable[[], Any]]

Run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
Repeat = ctypes.CFUNCTYPE(None, ctypes.c_size_t)
CHECKED_CALLS = 5  # As in compare.cpp.


def _run(module: ctypes.CDLL, prepare: Prepare, bench: int) -> None:
    def uniform(limit: float, *shape: int) -> Any:
        return np.ctypeslib.as_array(module.uniform(bench, math.prod(shape), limit), shape)

    try:
        call = prepare(uniform)
        # Each call gives a new array, so the one to be checked is taken before the turns begin.
        result = np.array([call() for _ in range(CHECKED_CALLS)][-1], np.float32)
    except Exception:  # ctypes would swallow it, and the row would go on without this contender.
        traceback.print_exc()
        os._exit(1)

    def repeat(calls: int) -> None:
        for _ in range(calls):
            call()

    module.measure(bench, Repeat(repeat), result.ctypes.data, result.size)


def compare(rows: dict[tuple[str, str], Prepare]) -> int:
    """Runs on the arguments FRAMEWORKS_MODULE PATTERN OURS PEER... Each key of `rows` is a row and its contender."""
    module = ctypes.CDLL(sys.argv[1])
    module.uniform.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_float]
    module.uniform.restype = ctypes.POINTER(ctypes.c_float)
    module.measure.argtypes = [ctypes.c_void_p, Repeat, ctypes.c_void_p, ctypes.c_size_t]

    callbacks = {key: Run(partial(_run, module, prepare)) for key, prepare in rows.items()}
    for (row, name), callback in callbacks.items():
        module.add_row(row.encode(), name.encode(), callback)
    arguments = [os.fsencode(argument) for argument in [*sys.argv[1:], sys.argv[1]]]
    return int(module.main(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments)))
