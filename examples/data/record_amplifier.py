"""Writes the random weights, the input and PyTorch's output that amplifier.cpp reads."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

HERE = Path(__file__).parent


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(channels, channels, 3, dilation=dilation)
        self.mix = nn.Linear(1, channels, bias=False)
        self.out = nn.Linear(channels, channels)

    def forward(self, x: Tensor, head: Tensor, signal: Tensor) -> tuple[Tensor, Tensor]:
        z = torch.tanh(self.conv(nn.functional.pad(x.T, (2 * self.conv.dilation[0], 0))).T + self.mix(signal))
        return x + self.out(z), head + z


class Stack(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, channels: int, outputs: int, bias: bool) -> None:
        super().__init__()
        self.entry = nn.Linear(inputs, channels, bias=False)
        self.body = nn.ModuleList(Layer(channels, 2**depth) for depth in range(10))
        self.exit = nn.Linear(channels, outputs, bias=bias)

    def forward(self, x: Tensor, head: Tensor, signal: Tensor) -> tuple[Tensor, Tensor]:
        x = self.entry(x)
        for layer in self.body:
            x, head = layer(x, head, signal)
        return x, self.exit(head)


def main() -> None:
    torch.manual_seed(1)
    model = nn.ModuleDict({"first": Stack(1, 16, 8, bias=False), "second": Stack(16, 8, 1, bias=True)})
    signal = torch.sin(torch.arange(2500.0)[:, None] ** 1.5 / 200)
    with torch.no_grad():
        _, output = model["second"](*model["first"](signal, torch.zeros(1), signal), signal)

    # Keras's layouts are PyTorch's with the axes reversed.
    weights = {key.replace("weight", "kernel"): value.permute(*reversed(range(value.ndim))).contiguous()
               for key, value in model.state_dict().items()}
    save_file(weights, HERE / "amplifier.safetensors")
    np.save(HERE / "amplifier_input.npy", signal[:, 0].numpy())
    np.save(HERE / "amplifier_output.npy", output[:, 0].numpy())


if __name__ == "__main__":
    main()
