"""compare.py FRAMEWORKS_MODULE PATTERN OURS PEER... is `compare`, with three frameworks as further contenders.

`tools/benchmark --frameworks` installs them and runs this.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import bridge
import on_jax
import on_onnx_runtime
import on_tensorflow
from workloads import WORKLOADS, Workload


def contender(row: str, prepare: Callable[[Workload], Callable[[], Any]]) -> bridge.Prepare:
    return lambda uniform: prepare(WORKLOADS[row](uniform))


def main() -> int:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # JAX starts a thread for each core that it may use.
    frameworks = {"jax": on_jax.prepare, "tensorflow": on_tensorflow.prepare, "onnxruntime": on_onnx_runtime.prepare}
    return bridge.compare({(row, name): contender(row, prepare) for row in WORKLOADS
                           for name, prepare in frameworks.items()
                           if name != "onnxruntime" or on_onnx_runtime.can_run(row)})


if __name__ == "__main__":
    sys.exit(main())
