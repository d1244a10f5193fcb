"""Trains on Fashion-MNIST, and checks that the checkpoint gives a second program the same accuracy.

    check_fashion_mnist.py TRAIN CLASSIFY
"""

import os
import re
import subprocess
import sys
import tempfile

# The last epoch's accuracy moves by about half a point with the CPU's rounding, as it does with the seed.
LEAST_CORRECT = 8700


def correct_in(command: list[str]) -> int:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output)
    return int(re.findall(r"test accuracy: (\d+) of 10000", output)[0])


def main(train: str, classify: str) -> None:
    data = [os.environ["FASHION_MNIST_DIR"]] if "FASHION_MNIST_DIR" in os.environ else []
    with tempfile.TemporaryDirectory() as folder:
        arguments = [f"{folder}/model.safetensors", *data]
        trained, restored = correct_in([train, *arguments]), correct_in([classify, *arguments])
    if trained < LEAST_CORRECT or restored != trained:
        sys.exit(f"expected the same accuracy twice, and at least {LEAST_CORRECT}")


if __name__ == "__main__":
    main(*sys.argv[1:])
