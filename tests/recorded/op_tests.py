"""Translates a case of op_cases.json into a call to support/op_case.hpp."""

import copy
import json
import string
from typing import Any

import cpp_text
from cpp_text import Json, Unmapped

SAME_NAME = """
    abs add atan ceil cos equal erf exp expm1 floor floordiv floormod greater greater_equal identity is_finite is_inf
    is_nan less less_equal log log1p logical_and logical_not logical_or logical_xor maximum minimum multiply negative
    not_equal ones_like pow reciprocal round rsqrt sigmoid sign sin sqrt square squared_difference stop_gradient
    subtract tan tanh truediv truncatediv truncatemod where zeros_like
    argmax argmin gather gather_nd squeeze transpose losses.mean_squared_error nn.bias_add nn.l2_loss nn.log_softmax
    nn.sigmoid_cross_entropy_with_logits nn.softmax nn.softmax_cross_entropy_with_logits_v2
    nn.sparse_softmax_cross_entropy_with_logits
    nn.elu nn.leaky_relu nn.relu nn.relu6 nn.selu nn.softplus nn.softsign
    acos acosh asin asinh atan2 atanh cosh sinh nn.gelu nn.hard_sigmoid nn.hard_swish nn.silu
""".split()
REDUCTIONS = [f"reduce_{kind}" for kind in "all any logsumexp max mean min prod sum".split()]
ALONG_AXIS = """
    argmax argmin concat cumprod cumsum expand_dims gather reverse squeeze stack unstack nn.log_softmax nn.softmax"""

# The call for an op followed by the names of its attrs, sorted. $inputs stands for all the inputs; singly they are
# a, b, c and so on.
CALLS = {op: f"tf::{op.replace('.', '::')}($inputs)" for op in SAME_NAME} | {
    "add_n": "tf::add_n(std::tuple{$inputs})",
    "cast dtype": "tf::cast<$dtype>(a)",
    "clip_by_value clip_value_max clip_value_min": "tf::clip_by_value(a, $clip_value_min, $clip_value_max)",
    "nn.leaky_relu alpha": "tf::nn::leaky_relu(a, {.alpha = $alpha})",
    "where_v2": "tf::where($inputs)",
    **{op: f"tf::{op}(a)" for op in REDUCTIONS},
    **{f"{op} axis": f"tf::{op.replace('.', '::')}<$axis>($inputs)" for op in REDUCTIONS + ALONG_AXIS.split()},
    **{f"{op} axis keepdims": f"tf::{op}<$axis>(a, tf::keepdims)" for op in REDUCTIONS},
    "broadcast_to shape": "tf::broadcast_to<$shape>(a)",
    **{f"{op} axis exclusive reverse": f"tf::{op}<$axis>(a, {{.exclusive = $exclusive, .reverse = $reverse}})"
       for op in ("cumprod", "cumsum")},
    "cumsum exclusive": "tf::cumsum(a, {.exclusive = $exclusive})",
    "gather axis batch_dims": "tf::gather<$axis, $batch_dims>(a, b)",
    "getitem": "a[b]",
    **{f"image.{op} align_corners half_pixel_centers size":
       f"tf::image::{op}<$size>(a, {{.align_corners = $align_corners, .half_pixel_centers = $half_pixel_centers}})"
       for op in ("resize_bilinear", "resize_nearest_neighbor")},
    "losses.huber_loss delta": "tf::losses::huber_loss(a, b, {.delta = $delta})",
    "losses.huber_loss": "tf::losses::huber_loss($inputs)",
    "matmul": "tf::matmul(a, b)",
    "matmul transpose_a transpose_b": "tf::matmul<tf::transpose_a, tf::transpose_b>(a, b)",
    "matmul transpose_b": "tf::matmul<tf::transpose_b>(a, b)",
    **{f"nn.{op} padding strides": f"tf::nn::{op}<tf::nn::strides{{$strides}}, tf::nn::$padding>(a, b)"
       for op in ("conv2d", "depthwise_conv2d")},
    **{f"nn.{op} ksize padding strides":
       f"tf::nn::{op}<tf::nn::window{{$ksize}}, tf::nn::strides{{$strides}}, tf::nn::$padding>(a)"
       for op in ("avg_pool", "max_pool")},
    "nn.batch_normalization variance_epsilon": "tf::nn::batch_normalization($inputs, $variance_epsilon)",
    "nn.conv2d_transpose output_shape padding strides":
        "tf::nn::conv2d_transpose<std::array{$output_shape}, tf::nn::strides{$strides}, tf::nn::$padding>(a, b)",
    "nn.gelu approximate": "tf::nn::gelu<$approximate>(a)",
    "nn.grouped_conv2d padding strides": "tf::nn::conv2d<tf::nn::strides{$strides}, tf::nn::$padding>(a, b)",
    "nn.max_pool2d ksize padding strides":
        "tf::nn::max_pool<tf::nn::window{$ksize}, tf::nn::strides{$strides}, tf::nn::$padding>(a)",
    "nn.top_k k": "tf::nn::top_k<$k>(a)",
    "one_hot axis depth off_value on_value":
        "tf::one_hot<$depth, $axis, int>(a, {.on_value = $on_value, .off_value = $off_value})",
    "one_hot depth": "tf::one_hot<$depth>(a)",
    "pad constant_values paddings": "tf::pad<tf::paddings{$paddings}>(a, {.constant_values = $constant_values})",
    "pad mode paddings": "tf::pad<tf::paddings{$paddings}, tf::$mode>(a)",
    "random.categorical num_samples": "tf::categorical<$num_samples>(a)",
    "reshape shape": "tf::reshape<$shape>(a)",
    "scatter_nd shape": "tf::scatter_nd<$shape>(a, b)",
    **{op: f"tf::{op}<4>(a, b)" for op in ("segment_mean", "segment_sum")},  # The cases' last id is 3.
    "sequence_mask maxlen": "tf::sequence_mask<$maxlen>(a)",
    "slice begin size": "tf::slice<std::array{$begin}, std::array{$size}>(a)",
    "split axis num_or_size_splits": "tf::split<$num_or_size_splits, $axis>(a)",
    "strided_slice begin end strides":
        "tf::strided_slice<std::array{$begin}, std::array{$end}, std::array{$strides}>(a)",
    "strided_slice begin begin_mask end end_mask shrink_axis_mask strides":
        "tf::strided_slice<std::array{$begin}, std::array{$end}, std::array{$strides}, tf::slice_masks{"
        ".begin_mask = $begin_mask, .end_mask = $end_mask, .shrink_axis_mask = $shrink_axis_mask}>(a)",
    "tile multiples": "tf::tile<$multiples>(a)",
    "transpose perm": "tf::transpose<$perm>(a)",
    **{f"{op} num_segments": f"tf::{op}<$num_segments>(a, b)"
       for op in ("unsorted_segment_mean", "unsorted_segment_sum")},
}

# These give no Array for Arrays.
ONLY_IN_GRAPHS = {"getitem", "random.categorical"}

# TensorFlow 1's `where` picks rows with a vector. Ours broadcasts, so a column does the same.
FIRST_INPUT_SHAPE = {"where_2": [2, 1]}

# Where TensorFlow gives NaN though the derivative exists: the input, the element of its gradient, and the right value.
RIGHT_GRADIENT = {"pow_2": (0, 0, 0.0)}

# The ops whose cases are not run, by reason.
LEFT_OUT = {
    "train/optimizer_test.cpp reads these itself": """
        train.AdamOptimizer train.AdamW train.GradientDescentOptimizer train.MomentumOptimizer
        train.RMSPropOptimizer""",
    "train/schedules_test.cpp reads these itself": """
        train.cosine_decay train.cosine_decay_restarts train.cosine_decay_with_warmup train.exponential_decay
        train.inverse_time_decay train.natural_exp_decay train.piecewise_constant train.polynomial_decay""",
    "train/assign_model_test.cpp reads this itself": "train.assign_moving_average",
}


def is_left_out(case: Json) -> bool:
    return any(case["op"] in ops.split() for ops in LEFT_OUT.values())


def attribute(name: str, value: Any) -> str:
    """A list loses its outer brackets, so that it can be spread over template arguments."""
    if name == "dtype":
        return cpp_text.DTYPES[value]
    if name in ("mode", "padding") and isinstance(value, str):
        return str(value).lower()
    if not isinstance(value, list):
        return cpp_text.literal(value)
    items = json.dumps(value)[1:-1].replace("[", "{").replace("]", "}")
    if name == "padding":
        return f"padding{{{items}}}"
    return f"std::array{{{items}}}" if name == "num_or_size_splits" else items


def operation(case: Json) -> str:
    """Returns a generic lambda, which serves for both nodes and Arrays."""
    key = " ".join([case["op"], *sorted(case["attrs"])])
    if key not in CALLS:
        raise Unmapped(f"CALLS has no `{key}`")
    names = string.ascii_lowercase[:len(case["inputs"])]
    attrs = {name: attribute(name, value) for name, value in case["attrs"].items()}
    if "padding" in attrs:  # Of the four NHWC axes, a window slides along the middle two.
        attrs |= {name: attribute(name, value[1:3]) for name, value in case["attrs"].items()
                  if isinstance(value, list) and name != "output_shape"}
    call = string.Template(CALLS[key]).substitute(attrs, inputs=", ".join(names))
    return f"[]({', '.join(f'const auto& {name}' for name in names)}) {{ return {call}; }}"


def arrays(tensors: list[Json | None]) -> str:
    return "std::make_tuple(" + ", ".join(cpp_text.array(tensor) if tensor else "none" for tensor in tensors) + ")"


def results(tensors: list[Json | None]) -> str:
    """An operation with one result gives no tuple."""
    return cpp_text.array(tensors[0]) if len(tensors) == 1 and tensors[0] else arrays(tensors)


def right_gradients(case: Json) -> list[Json | None]:
    gradients: list[Json | None] = copy.deepcopy(case["gradients"])
    if case["id"] in RIGHT_GRADIENT:
        which, element, value = RIGHT_GRADIENT[case["id"]]
        gradient = gradients[which]
        assert gradient and gradient["values"][element] == "nan"
        gradient["values"][element] = value
    return gradients


def statements(case: Json) -> list[str]:
    first, *rest = case["inputs"]
    inputs = [first | {"shape": FIRST_INPUT_SHAPE.get(case["id"], first["shape"])}, *rest]
    if "error" in case:
        # Our messages name the node at their start.
        check, expected = "check_op_fails", cpp_text.literal(case["error"]["message"].split(", node name:")[0])
    elif "gradients" in case:
        check = "check_op_and_gradients"
        expected = ",\n      ".join([results(case["outputs"]), results(case["upstream"]),
                                     arrays(right_gradients(case))])
    else:
        check, expected = "check_op", results(case["outputs"])
    if case["op"] in ONLY_IN_GRAPHS:
        check += "<Mode::graph>"
    arguments = [operation(case), expected, *map(cpp_text.array, inputs)]
    return [f"{check}(" + ",\n      ".join(arguments) + ");"]
