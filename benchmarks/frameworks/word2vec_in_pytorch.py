"""Prints what the row stream.word2vec takes in PyTorch, with sparse gradients, on one thread."""

import time

import torch

WORDS, SIZE, BATCH, SAMPLES = 50_000, 200, 128, 6  # As in streams.hpp.


def main() -> None:
    torch.set_num_threads(1)
    inner, outer = (torch.nn.Embedding(WORDS, SIZE, sparse=True) for _ in range(2))
    for table in (inner, outer):
        torch.nn.init.uniform_(table.weight, -0.1, 0.1)
    optimizer = torch.optim.SGD([inner.weight, outer.weight], lr=0.025)
    signs = torch.tensor([-1.0] + [1.0] * (SAMPLES - 1))

    least = float("inf")
    for _ in range(500):
        centres, others = torch.randint(WORDS, (BATCH, 1)), torch.randint(WORDS, (BATCH, SAMPLES))
        start = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.softplus((inner(centres) * outer(others)).sum(2) * signs).sum().backward()
        optimizer.step()
        least = min(least, time.perf_counter() - start)
    print(f"{least * 1e6:.0f} us")


if __name__ == "__main__":
    main()
