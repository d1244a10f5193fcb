"""How to build for each system or processor that is not this one, and how to run what was built."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Platform:
    triple: str
    flags: Sequence[str]
    runner: Sequence[str | Path]
    gcc_name: str | None = "g++"

    def compiler(self, wants_clang: bool) -> list[str]:
        if wants_clang or not self.gcc_name:
            return ["clang++-19", f"--target={self.triple}", *self.flags]
        return [f"{self.triple}-{self.gcc_name}", *self.flags]


WASM = ["-fno-exceptions", "-Wl,--stack-first,-z,stack-size=1048576"]
NODE: list[str | Path] = [
    "node", "--no-warnings", "--experimental-wasi-unstable-preview1", Path(__file__).with_name("wasi.mjs").resolve()
]
# Wine takes the encoding of file names from the locale.
WINE = ["env", "LC_ALL=C.UTF-8", "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "/usr/lib/wine/wine64"]

PLATFORMS = {
    "neon": Platform("aarch64-linux-gnu", ["-static"], ["qemu-aarch64"]),
    "armv7": Platform("arm-linux-gnueabihf", ["-static", "-mfpu=neon-vfpv4", "-Wno-psabi"], ["qemu-arm"]),
    "riscv": Platform("riscv64-linux-gnu", ["-static"], ["qemu-riscv64"]),
    "windows": Platform("x86_64-w64-mingw32", ["-static", "-Wa,-mbig-obj"], WINE, "g++-posix"),
    "wasm": Platform("wasm32-wasi", WASM, NODE, None),
    "wasm-simd": Platform("wasm32-wasi", [*WASM, "-msimd128"], NODE, None),
}
