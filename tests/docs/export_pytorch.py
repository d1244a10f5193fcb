"""Follows the recipes of docs/weights.md for PyTorch, and writes data/."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

DATA = Path(__file__).parent / "data"


# [pytorch]
def converted(module: Any) -> dict[str, Any]:
    """The weights of `module`, with typeflow's names and layouts."""
    w: dict[str, Any] = module.state_dict()
    if isinstance(module, (nn.Linear, nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d)):
        weight = w.pop("weight")
        ours = {"kernel": weight.permute(*range(2, weight.dim()), 1, 0)}
    elif isinstance(module, nn.Embedding):
        ours = {"embeddings": w.pop("weight")}
    elif isinstance(module, (nn.LayerNorm, nn.BatchNorm1d, nn.BatchNorm2d)):
        names = {"weight": "gamma", "bias": "beta", "running_mean": "moving_mean", "running_var": "moving_variance"}
        ours = {names[name]: w.pop(name) for name in names if name in w}
        w.pop("num_batches_tracked", None)
    elif isinstance(module, (nn.LSTM, nn.LSTMCell, nn.GRU, nn.GRUCell)):
        layer = "_l0" if isinstance(module, nn.RNNBase) else ""
        parts = [w.pop(name + layer) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
        is_gru = isinstance(module, (nn.GRU, nn.GRUCell))
        if is_gru:  # PyTorch's gates are reset, update, candidate.
            parts = [torch.cat([part.chunk(3)[gate] for gate in (1, 0, 2)]) for part in parts]
        bias = torch.stack(parts[2:]) if is_gru else parts[2] + parts[3]
        ours = {"kernel": parts[0].T, "recurrent_kernel": parts[1].T, "bias": bias}
    elif isinstance(module, nn.MultiheadAttention):
        heads = (module.num_heads, module.head_dim)
        ours = {"attention_output.kernel": w.pop("out_proj.weight").T.reshape(*heads, -1),
                "attention_output.bias": w.pop("out_proj.bias")}
        kernels, biases = w.pop("in_proj_weight").chunk(3), w.pop("in_proj_bias").chunk(3)
        for name, kernel, bias in zip(("query", "key", "value"), kernels, biases):
            ours |= {f"{name}.kernel": kernel.T.reshape(-1, *heads), f"{name}.bias": bias.reshape(heads)}
    else:
        ours, w = {}, {name: value for name, value in w.items() if "." not in name}
        for name, child in module._modules.items():
            ours |= {f"{name}.{path}": value for path, value in converted(child).items()}
    return ours | w  # What is left keeps its name, so that `restore` reports it.


def export(model: Any, file: Path) -> None:
    # A file holds each tensor's memory as it lies, so views must be copied.
    safetensors.torch.save_file({path: value.contiguous().clone() for path, value in converted(model).items()}, file)
# [/pytorch]


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 4, 3, stride=2, padding=1)
        self.norm = nn.BatchNorm2d(4)
        self.attention = nn.MultiheadAttention(4, 2)
        self.gru = nn.GRU(4, 2)
        self.lstm = nn.LSTMCell(4, 2)
        self.head = nn.Linear(16, 2)

    def forward(self, image: Any, hidden: Any) -> dict[str, Any]:
        features = self.norm(self.conv(image))
        rows = features[0].flatten(1).T
        attended = self.attention(rows, rows, rows, attn_mask=hidden)[0]
        state = rows[:1, :2].contiguous()
        return {"head": self.head(features.flatten(1)), "attended": attended, "gru": self.gru(rows[:1], state)[0],
                "lstm": self.lstm(rows[:1], (state, state))[0]}


def main() -> None:
    torch.manual_seed(1)
    model = Model().eval()
    for name, value in model.state_dict().items():
        if value.is_floating_point():
            value.uniform_(0.01 if name.endswith("running_var") else -0.7, 0.7)
    export(model, DATA / "pytorch.safetensors")
    image, hidden = torch.rand(1, 2, 4, 4), torch.ones(4, 4, dtype=torch.bool).triu(1)
    run = model(image, hidden) | {"image": image, "hidden": hidden}
    safetensors.torch.save_file({name: value.contiguous() for name, value in run.items()},
                                DATA / "pytorch_run.safetensors")

    tied = nn.ModuleDict({"embed": nn.Embedding(3, 2), "head": nn.Linear(2, 3, bias=False)})
    tied["head"].weight = tied["embed"].weight = nn.Parameter(torch.arange(6.0).reshape(3, 2))
    safetensors.torch.save_model(tied, str(DATA / "pytorch_tied.safetensors"))


if __name__ == "__main__":
    main()
