"""Resize. Along each axis, every output is a weighted sum of a few inputs, and both tables are known when importing."""

import math
from dataclasses import dataclass

import numpy as np

from ..dtypes import BOOL, FLOAT, Array, is_float
from ..errors import require
from ..node import Node
from ..tensors.elementwise import where
from ..tensors.indexing import take
from ..tensors.layout import along, channels_first, channels_last, reshape
from ..tensors.reductions import reduce
from ..tensors.steps import apply
from ..tensors.value import Value, check_size, constant
from .registry import operator

TRANSFORMATIONS = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"]
ROUNDINGS = {"round_prefer_floor": lambda x: np.ceil(x - 0.5), "round_prefer_ceil": lambda x: np.floor(x + 0.5),
             "floor": np.floor, "ceil": np.ceil}
BILINEAR_OPTIONS = {"asymmetric": "", "half_pixel": ", {.half_pixel_centers = true}",
                    "align_corners": ", {.align_corners = true}"}


@dataclass(frozen=True)
class Stretch:
    """What happens to one axis."""

    input: int
    output: int
    scale: float
    start: float = 0
    end: float = 1

    def sources(self, transformation: str) -> Array:
        """Where each output lies in the input. It is worked out in floats, as ONNX Runtime does, so ties fall alike."""
        places, scale, last = np.arange(self.output, dtype=FLOAT), np.float32(self.scale), self.input - 1
        half_pixel = (places + np.float32(0.5)) / scale - np.float32(0.5)
        if transformation == "asymmetric":
            return places / scale
        if transformation == "tf_half_pixel_for_nn":
            return (places + np.float32(0.5)) / scale
        if transformation == "half_pixel_symmetric":
            return half_pixel + self.input / 2 * (1 - self.output / (self.scale * self.input))
        if transformation == "half_pixel" or (transformation == "pytorch_half_pixel" and self.output > 1):
            return half_pixel
        if self.output == 1:
            return places + (self.start + self.end) / 2 * last * (transformation == "tf_crop_and_resize")
        if transformation == "align_corners":
            return places * last / (self.output - 1)
        return self.start * last + places * (self.end - self.start) * last / (self.output - 1)


def _stretches(node: Node, x: Value, transformation: str) -> dict[int, Stretch]:
    axes = [x.axis(axis) for axis in node.get("axes", list(range(x.rank)))]
    extents = [x.shape[axis] for axis in axes]
    policy = node.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    is_old = node.opset < 11
    region = [0.0] * len(axes) + [1.0] * len(axes)
    if not is_old and node.optional(1) and transformation == "tf_crop_and_resize":
        region = node.known(1).tolist()
    given_scales = node.optional(1 if is_old else 2)
    if sizes := node.integers(3):
        scales = [size / extent for size, extent in zip(sizes, extents, strict=True)]
        if policy != "stretch":
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(axes)
            sizes = [int(scale * extent + 0.5) for scale, extent in zip(scales, extents)]
    else:
        require(given_scales or node.has("scales"), "it has neither scales nor sizes")
        scales = node.known(1 if is_old else 2).tolist() if given_scales else node.required("scales")
        sizes = [int(np.float32(scale) * np.float32(extent)) for scale, extent in zip(scales, extents, strict=True)]
        is_whole = np.allclose(np.multiply(scales, extents), sizes, rtol=1e-6)
        # PyTorch means what ONNX Runtime computes.
        require(is_whole or transformation != "align_corners" or node.producer == "pytorch",
                "align_corners is not supported with scales that give fractional sizes, where ONNX Runtime and the "
                "standard disagree; export it with sizes")
    check_size(tuple(sizes))
    return {axis: Stretch(*numbers) for axis, *numbers in zip(axes, extents, sizes, scales, region, region[len(axes):])}


def cubic(distance: Array, a: float) -> Array:
    d = np.abs(distance)
    return np.where(d <= 1, ((a + 2) * d - a - 3) * d * d + 1, np.where(d < 2, a * (((d - 5) * d + 8) * d - 4), 0))


def _interpolated(node: Node, x: Value, axis: int, sources: Array, scale: float) -> Value:
    is_cubic = node.get("mode", "") == "cubic"
    narrowing = min(scale, 1) if node.flag("antialias") else 1
    reach = math.ceil((2 if is_cubic else 1) / narrowing)
    taps = np.floor(sources).astype(int)[:, None] + np.arange(1 - reach, 1 + reach)
    distances = (taps - sources[:, None]) * narrowing
    weights = cubic(distances, node.get("cubic_coeff_a", -0.75)) if is_cubic else np.maximum(1 - np.abs(distances), 0)
    if node.flag("exclude_outside"):
        weights = weights * ((taps >= 0) & (taps < x.shape[axis]))
    weights = weights / np.maximum(weights.sum(1, keepdims=True), 1e-30)
    factors = reshape(constant(weights, x.dtype, "interpolation"), weights.shape + (1,) * (x.rank - 1 - axis))
    return reduce("sum", take(x, taps.clip(0, x.shape[axis] - 1), axis) * factors, [axis + 1], keep=False)


def _by_kernel(x: Value, mode: str, sources: dict[int, Array]) -> Value | None:
    """If one of typeflow's resizings reads at exactly these places."""
    if x.is_constant or x.rank != 4 or set(sources) not in ({1, 2}, {2, 3}) or mode == "cubic":
        return None
    image = channels_last(x) if 3 in sources else x
    plain = {axis: Stretch(x.shape[axis], len(places), len(places) / x.shape[axis]) for axis, places in sources.items()}
    if mode == "nearest":
        fits = all((sources[axis] == np.arange(each.output) * each.input // each.output).all()
                   and each.output % each.input == 0 for axis, each in plain.items())
        name, options = "resize_nearest_neighbor", "" if fits else None
    else:
        name = "resize_bilinear"
        options = next((text for transformation, text in BILINEAR_OPTIONS.items()
                        if all(np.allclose(sources[axis], each.sources(transformation), 0, 1e-6)
                               for axis, each in plain.items())), None)
    if options is None:
        return None
    height, width = (plain[axis].output for axis in sorted(plain))
    y = apply(f"tf::image::{name}<{height}, {width}>($0{options})", None, [image], x.dtype,
              (image.shape[0], height, width, image.shape[3]))
    return channels_first(y) if 3 in sources else y


@operator("Resize", "Upsample")
def resize(node: Node) -> Value:
    x, mode = node[0], node.choice("mode", "nearest", "linear", "cubic")
    require(mode == "nearest" or is_float(x.dtype), f"interpolating {x.dtype} is not supported")
    is_old = node.opset < 11
    transformation = "asymmetric" if is_old else node.choice("coordinate_transformation_mode", *TRANSFORMATIONS)
    rounding, outside = node.choice("nearest_mode", *ROUNDINGS), node.get("extrapolation_value", 0.0)
    is_filtered = node.flag("antialias") | node.flag("exclude_outside")
    node.ignore("cubic_coeff_a")  # It is read where it counts.
    crops = transformation == "tf_crop_and_resize"
    stretches = {axis: each for axis, each in _stretches(node, x, transformation).items()
                 if (each.output, each.scale, each.start, each.end) != (each.input, 1, 0, 1)}
    if not crops and all(each.output == each.input for each in stretches.values()):
        return x  # As in ONNX Runtime, even if a scale is a little above 1.

    exact = {axis: each.sources(transformation) for axis, each in stretches.items()}
    sources = dict(exact)
    for axis, each in stretches.items() if mode == "nearest" else []:
        rounded = ROUNDINGS[("ceil" if each.scale < 1 else "floor") if is_old else rounding](exact[axis])
        sources[axis] = rounded.astype(int).clip(0, each.input - 1)
    if not crops and not is_filtered and (resized := _by_kernel(x, mode, sources)):
        return resized
    for axis, each in stretches.items():
        x = take(x, sources[axis], axis) if mode == "nearest" else _interpolated(node, x, axis, exact[axis], each.scale)
    for axis, each in stretches.items() if crops else []:
        is_inside = (exact[axis] >= 0) & (exact[axis] <= each.input - 1)
        x = where(along(constant(is_inside, BOOL), axis, x.rank), x, outside)
    return x
