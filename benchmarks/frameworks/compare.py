"""compare.py FRAMEWORKS_MODULE PATTERN OURS PEER... is `compare`, with three frameworks as further contenders.

They get the same inputs, their results are checked, and they take their turns in the same process. Their times include
the Python call. `tools/benchmark --frameworks` installs them and runs this.
"""

import ctypes
import math
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import on_jax
import on_onnx_runtime
import on_tensorflow
import numpy as np
from workloads import WORKLOADS, Workload

Run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
Repeat = ctypes.CFUNCTYPE(None, ctypes.c_size_t)
CHECKED_CALLS = 5  # As in compare.cpp.

module = ctypes.CDLL(sys.argv[1])
module.uniform.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_float]
module.uniform.restype = ctypes.POINTER(ctypes.c_float)
module.measure.argtypes = [ctypes.c_void_p, Repeat, ctypes.c_void_p, ctypes.c_size_t]


def run(row: str, prepare: Callable[[Workload], Callable[[], Any]], bench: int) -> None:
    def uniform(limit: float, *shape: int) -> Any:
        return np.ctypeslib.as_array(module.uniform(bench, math.prod(shape), limit), shape)

    try:
        call = prepare(WORKLOADS[row](uniform))
        # Each call gives a new array, so the one to be checked is taken before the turns begin.
        result = np.array([call() for _ in range(CHECKED_CALLS)][-1], np.float32)
    except Exception:  # ctypes would swallow it, and the row would go on without this contender.
        traceback.print_exc()
        os._exit(1)

    def repeat(calls: int) -> None:
        for _ in range(calls):
            call()

    module.measure(bench, Repeat(repeat), result.ctypes.data, result.size)


def main() -> int:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # JAX starts a thread for each core that it may use.
    frameworks = {"jax": on_jax.prepare, "tensorflow": on_tensorflow.prepare, "onnxruntime": on_onnx_runtime.prepare}
    rows = {(row, name): Run(partial(run, row, prepare)) for row in WORKLOADS for name, prepare in frameworks.items()
            if name != "onnxruntime" or on_onnx_runtime.can_run(row)}
    for (row, name), callback in rows.items():
        module.add_row(row.encode(), name.encode(), callback)
    arguments = [os.fsencode(argument) for argument in [*sys.argv[1:], sys.argv[1]]]
    return int(module.main(len(arguments), (ctypes.c_char_p * len(arguments))(*arguments)))


if __name__ == "__main__":
    sys.exit(main())
