"""cnn_in_pytorch.py FRAMEWORKS_MODULE PATTERN OURS is `compare`, with PyTorch as the peer of the row train.cnn.

It has channels last, fused Adam and one thread. `tools/benchmark --pytorch` installs it and runs this.
"""

import sys
from collections.abc import Callable
from typing import Any

import bridge
import torch
from torch.nn import functional

BATCH = 64  # The network is that of typeflow/cnn_training.cpp.


def prepare(uniform: bridge.Uniform) -> Callable[[], Any]:
    def channels_last(limit: float, shape: tuple[int, ...], order: tuple[int, ...]) -> Any:
        return torch.tensor(uniform(limit, *shape)).permute(order).clone(memory_format=torch.channels_last)

    def convolution(limit: float, channels: int, filters: int) -> list[Any]:
        return [channels_last(limit, (3, 3, channels, filters), (3, 2, 0, 1)), torch.tensor(uniform(limit, filters))]

    images = channels_last(1, (BATCH, 28, 28, 1), (0, 3, 1, 2))
    classes = torch.arange(BATCH) % 10
    first, second = convolution(0.3, 1, 32), convolution(0.05, 32, 64)
    kernel, bias = torch.tensor(uniform(0.02, 7 * 7 * 64, 10)), torch.tensor(uniform(0.02, 10))
    adam = torch.optim.Adam([each.requires_grad_() for each in [*first, *second, kernel, bias]], 1e-5, fused=True)

    def step() -> Any:
        adam.zero_grad()
        x = images
        for weights, offsets in (first, second):
            x = functional.max_pool2d(functional.conv2d(x, weights, offsets, padding=1).relu_(), 2)
        loss = functional.cross_entropy(torch.addmm(bias, x.permute(0, 2, 3, 1).flatten(1), kernel), classes)
        loss.backward()
        adam.step()
        return loss.item()

    return step


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(bridge.compare({("train.cnn", "pytorch"): prepare}))
