"""Translates a case of op_cases.json into a call to support/op_case.hpp."""

import string

import cpp_text
from cpp_text import Json, Unmapped

SAME_NAME = """
    abs add atan ceil cos equal erf exp expm1 floor floordiv floormod greater greater_equal identity is_finite is_inf
    is_nan less less_equal log log1p logical_and logical_not logical_or logical_xor maximum minimum multiply negative
    not_equal ones_like pow reciprocal round rsqrt sigmoid sign sin sqrt square squared_difference stop_gradient
    subtract tan tanh truediv truncatediv truncatemod where zeros_like
    nn.elu nn.leaky_relu nn.relu nn.relu6 nn.selu nn.softplus nn.softsign
""".split()

# The call for an op followed by the names of its attrs, sorted. $inputs stands for all the inputs; singly they are
# a, b, c and so on.
CALLS = {op: f"tf::{op.replace('.', '::')}($inputs)" for op in SAME_NAME} | {
    "add_n": "tf::add_n(std::tuple{$inputs})",
    "cast dtype": "tf::cast<$dtype>(a)",
    "clip_by_value clip_value_max clip_value_min": "tf::clip_by_value(a, $clip_value_min, $clip_value_max)",
    "nn.leaky_relu alpha": "tf::nn::leaky_relu(a, {.alpha = $alpha})",
    "where_v2": "tf::where($inputs)",
}

# TensorFlow 1's `where` picks rows with a vector. Ours broadcasts, so a column does the same.
FIRST_INPUT_SHAPE = {"where_2": [2, 1]}

# The ops whose cases are not run, by reason.
LEFT_OUT = {
    "reductions are not implemented": """
        argmax argmin cumsum reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod
        reduce_sum""",
    "operations that move elements are not implemented": """
        broadcast_to concat expand_dims gather gather_nd one_hot pad reshape reverse scatter_nd slice split squeeze
        stack strided_slice tile transpose unstack""",
    "network layers and losses are not implemented": """
        losses.mean_squared_error matmul nn.avg_pool nn.bias_add nn.conv2d nn.depthwise_conv2d nn.l2_loss
        nn.log_softmax nn.max_pool nn.sigmoid_cross_entropy_with_logits nn.softmax
        nn.softmax_cross_entropy_with_logits_v2 nn.sparse_softmax_cross_entropy_with_logits""",
    "optimizers are not implemented": """
        train.AdamOptimizer train.GradientDescentOptimizer train.MomentumOptimizer train.RMSPropOptimizer""",
}


def is_left_out(case: Json) -> bool:
    return any(case["op"] in ops.split() for ops in LEFT_OUT.values())


def operation(case: Json) -> str:
    """Returns a generic lambda, which serves for both nodes and Arrays."""
    key = " ".join([case["op"], *sorted(case["attrs"])])
    if key not in CALLS:
        raise Unmapped(f"CALLS has no `{key}`")
    names = string.ascii_lowercase[:len(case["inputs"])]
    attrs = {
        name: cpp_text.DTYPES[value] if name == "dtype" else cpp_text.literal(value)
        for name, value in case["attrs"].items()
    }
    call = string.Template(CALLS[key]).substitute(attrs, inputs=", ".join(names))
    return f"[]({', '.join(f'const auto& {name}' for name in names)}) {{ return {call}; }}"


def statements(case: Json) -> list[str]:
    first, *rest = case["inputs"]
    inputs = [first | {"shape": FIRST_INPUT_SHAPE.get(case["id"], first["shape"])}, *rest]
    if "error" in case:
        check, expected = "check_op_fails", cpp_text.literal(case["error"]["message"])
    elif len(case["outputs"]) == 1:
        check, expected = "check_op", cpp_text.array(case["outputs"][0])
    else:
        raise Unmapped("check_op takes one output")
    arguments = [operation(case), expected, *map(cpp_text.array, inputs)]
    return [f"{check}(" + ",\n      ".join(arguments) + ");"]
