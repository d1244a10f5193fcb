"""Trains the network that run_onnx.cpp and fine_tune_onnx.cpp use, and writes waves.onnx. Run it under PyTorch 2.

`tools/import-onnx examples/data/waves.onnx --out examples/data` then writes Waves.hpp and Waves.safetensors.
"""

import math
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn


def waves(kinds: torch.Tensor) -> torch.Tensor:
    """(N) -> (N,1,32): a sine for 0, a rising sawtooth for 1 and a falling one for 2, of any phase and with noise."""
    phases = (torch.rand(len(kinds), 1) + torch.arange(32) / (8 + 8 * torch.rand(len(kinds), 1))) % 1
    shapes = torch.stack([torch.sin(2 * math.pi * phases), 2 * phases - 1, 1 - 2 * phases], 1)
    return shapes[torch.arange(len(kinds)), kinds][:, None] + 0.05 * torch.randn(len(kinds), 1, 32)


def main() -> None:
    torch.manual_seed(0)
    model = nn.Sequential(OrderedDict(conv=nn.Conv1d(1, 8, 5, padding=2), relu=nn.ReLU(), pool=nn.AdaptiveAvgPool1d(1),
                                      flatten=nn.Flatten(), head=nn.Linear(8, 3)))
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(400):
        kinds = torch.randint(3, (64,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(waves(kinds)), kinds).backward()
        optimizer.step()

    ramps = (torch.arange(32) % 8 / 4 - 1).reshape(1, 1, 32)
    print("The scores that run_onnx.cpp should print:", model(ramps).tolist())
    torch.onnx.export(model, (ramps,), Path(__file__).parent / "waves.onnx", input_names=["signal"],
                      output_names=["scores"], dynamic_axes={"signal": {0: "batch"}}, dynamo=False)


if __name__ == "__main__":
    main()
