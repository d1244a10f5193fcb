"""Regenerates print_cases.json, tutorial_cases.json and op_cases.json next to this file.

Run it with TensorFlow 2.19 installed: `python record.py`. The tables below hold inputs
only; every expected value is whatever TensorFlow produces. README.md describes the formats.
"""

import collections
import contextlib
import json
import math
import os
import pathlib
import re
import sys
import tempfile
import zlib

os.environ["CUDA_VISIBLE_DEVICES"] = ""    # record the CPU kernels
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # and the portable ones among them
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"   # keep tf.print's log streams audible

import numpy as np  # noqa: E402
import tensorflow.compat.v1 as tf  # noqa: E402
import tensorflow.compat.v2 as tf2  # noqa: E402
from tensorflow.python.training import moving_averages  # noqa: E402

tf.disable_v2_behavior()
tf.logging.set_verbosity(tf.logging.ERROR)

HERE = pathlib.Path(__file__).resolve().parent
NAN, INF = math.nan, math.inf
INT_MIN, INT_MAX = -2**31, 2**31 - 1


# ---------------------------------------------------------------- values

def maker(dtype):
    return lambda values: np.array(values, dtype)


f32, f64, boolean, strings = map(maker, (np.float32, np.float64, bool, object))
i8, u8, i32, i64 = map(maker, (np.int8, np.uint8, np.int32, np.int64))


def count(*shape, start=1, dtype=np.int32):
    """Consecutive numbers in row-major order."""
    return np.arange(start, start + math.prod(shape)).astype(dtype).reshape(shape)


def noise(*shape, low=-2.0, high=2.0, dtype=np.float32):
    """Distinct non-zero numbers of two decimals, drawn when the case has an id."""
    grid = [k / 100 for k in range(round(low * 100), round(high * 100) + 1) if k]
    return lambda rng: rng.choice(grid, shape, replace=False).astype(dtype)


def encode_element(x):
    if isinstance(x, bytes):
        return x.decode()
    if isinstance(x, np.floating):
        if not np.isfinite(x):
            return str(float(x))
        short = float(str(x))  # the shortest decimal that identifies x in its own type
        return short if type(x)(short) == x else float(x)
    return x.item() if isinstance(x, np.generic) else x


def encode(value):
    array = np.asarray(value)
    dtype = "string" if array.dtype.kind in "OSU" else array.dtype.name
    return {"dtype": dtype, "shape": list(array.shape),
            "values": [encode_element(x) for x in array.flat]}


def encode_error(error):
    """The exception's class and the line that states the problem."""
    text = getattr(error, "message", str(error))
    lines = [line for line in text.splitlines()
             if line and not line.startswith((" ", "\t", "Graph execution", "Detected at", "Node:"))]
    return {"type": type(error).__name__, "message": lines[0].split(" for '{{node")[0]}


def write_cases(name, cases):
    lines = [json.dumps(case, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
             for case in cases]
    (HERE / name).write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
    print(f"{name}: {len(lines)} cases")


def numbered(cases):
    """Pairs each case with an id made of its op and its rank among that op's cases."""
    seen = collections.Counter()
    for case in cases:
        seen[case.op] += 1
        yield f"{ID_PREFIX}{case.op.replace('.', '_')}_{seen[case.op]}", case


# ---------------------------------------------------------------- running

@contextlib.contextmanager
def captured(fd):
    """Collects what is written to a file descriptor, which is where kernels print."""
    result = []
    sys.stdout.flush()
    sys.stderr.flush()
    with tempfile.TemporaryFile() as sink:
        saved = os.dup(fd)
        os.dup2(sink.fileno(), fd)
        try:
            yield result
        finally:
            os.dup2(saved, fd)
            os.close(saved)
            sink.seek(0)
            result.append(sink.read().decode())


def config(optimize):
    proto = tf.ConfigProto(inter_op_parallelism_threads=2, intra_op_parallelism_threads=1)
    if not optimize:
        proto.graph_options.rewrite_options.disable_meta_optimizer = True
        proto.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    return proto


@contextlib.contextmanager
def fresh_session(optimize=False):
    with tf.Graph().as_default(), tf.Session(config=config(optimize)) as session:
        yield session


def warm_up():
    """Gets the one-time start-up log lines out of the way of the captures."""
    with fresh_session(optimize=True) as session:
        session.run(tf.constant(1) + 1)


# ---------------------------------------------------------------- print cases

PrintCase = collections.namedtuple("PrintCase", "op inputs options runs")
LOG_PREFIX = re.compile(r"^\d{4}-\d\d-\d\d [\d:.]+: [IWE] \S+:\d+\] ")
STREAMS = {"stdout": sys.stdout, "stderr": sys.stderr, "log(info)": tf.logging.info,
           "log(warning)": tf.logging.warning, "log(error)": tf.logging.error}


def old_print(*inputs, runs=1, **options):
    return PrintCase("Print", inputs, options, runs)


def new_print(*inputs, runs=1, **options):
    return PrintCase("print", inputs, options, runs)


def build_item(item):
    if isinstance(item, (list, tuple)):
        return type(item)(map(build_item, item))
    return item if isinstance(item, str) else tf.constant(item)


def encode_item(item):
    if isinstance(item, (list, tuple)):
        return {type(item).__name__: [encode_item(x) for x in item]}
    return {"text": item} if isinstance(item, str) else encode(item)


def record_print(case_id, case):
    stream = case.options.get("output_stream", "stderr")
    with fresh_session() as session, tempfile.TemporaryDirectory() as folder:
        items = [build_item(item) for item in case.inputs]
        target = pathlib.Path(folder, "out.txt")
        if case.op == "Print":
            op = tf.Print(0, items, **case.options)
        else:
            destination = f"file://{target}" if stream == "file" else STREAMS[stream]
            op = tf.print(*items, **{**case.options, "output_stream": destination})
        with captured(1 if stream == "stdout" else 2) as output:
            for _ in range(case.runs):
                session.run(op)
        text = target.read_text(encoding="utf-8") if stream == "file" else output[0]
    return {"id": case_id, "op": case.op, "inputs": [encode_item(x) for x in case.inputs],
            "options": case.options, "runs": case.runs, "expected": LOG_PREFIX.sub("", text)}


# ---------------------------------------------------------------- op cases

OpCase = collections.namedtuple("OpCase", "op inputs attrs")
TAKES_A_LIST = {"add_n", "concat", "stack"}
TAKES_LABELS = {"nn.softmax_cross_entropy_with_logits_v2", "nn.sigmoid_cross_entropy_with_logits",
                "nn.sparse_softmax_cross_entropy_with_logits"}


def op(name, *inputs, **attrs):
    return OpCase(name, inputs, attrs)


def grouped_conv2d(x, w, **attrs):
    """TensorFlow has no gradients for groups on a CPU, so those come from one convolution for each group."""
    groups = x.shape[-1] // w.shape[2]
    parts = zip(tf.split(x, groups, -1), tf.split(w, groups, -1))
    one_by_one = tf.concat([tf.nn.conv2d(*part, **attrs) for part in parts], -1)
    return tf.stop_gradient(tf.nn.conv2d(x, w, **attrs)) + (one_by_one - tf.stop_gradient(one_by_one))


def cosine_decay_with_warmup(learning_rate, global_step, decay_steps, **attrs):
    return tf2.keras.optimizers.schedules.CosineDecay(learning_rate, decay_steps, **attrs)(global_step)


BEYOND_V1 = {
    "getitem": lambda x, i: x[i],
    "nn.gelu": tf2.nn.gelu,
    "nn.grouped_conv2d": grouped_conv2d,
    "nn.hard_sigmoid": lambda x: tf2.keras.ops.hard_sigmoid(x),
    "nn.hard_swish": lambda x: tf2.keras.ops.hard_swish(x),
    "train.cosine_decay_with_warmup": cosine_decay_with_warmup,
    "train.piecewise_constant": lambda global_step, **attrs: tf.train.piecewise_constant(global_step, **attrs),
}


def lookup(name):
    if name in BEYOND_V1:
        return BEYOND_V1[name]
    target = tf
    for part in name.split("."):
        target = getattr(target, part)
    return target


def apply_op(name, inputs, attrs):
    function = lookup(name)
    if name in TAKES_A_LIST:
        result = function(inputs, **attrs)
    elif name in TAKES_LABELS:
        result = function(labels=inputs[0], logits=inputs[1], **attrs)
    else:
        result = function(*inputs, **attrs)
    return list(result) if isinstance(result, (list, tuple)) else [result]


def run_op(session, case, arrays, rng):
    inputs = [tf.placeholder(array.dtype, array.shape) for array in arrays]
    feeds = dict(zip(inputs, arrays))
    outputs = apply_op(case.op, inputs, case.attrs)
    values = session.run(outputs, feeds)
    record = {"outputs": [encode(value) for value in values]}
    if all(y.dtype.is_floating for y in outputs) and any(x.dtype.is_floating for x in inputs):
        upstream = [noise(*value.shape, dtype=value.dtype)(rng) for value in values]
        gradients = tf.gradients(outputs, inputs, [tf.constant(u) for u in upstream])
        record["upstream"] = [encode(u) for u in upstream]
        record["gradients"] = [
            None if g is None else encode(session.run(tf.convert_to_tensor(g), feeds))
            for g in gradients]
    return record


def run_optimizer(session, case, arrays):
    start, target, scale = arrays
    w = tf.Variable(start)
    loss = tf.reduce_sum(scale * tf.square(w - target))
    step = lookup(case.op)(**case.attrs).minimize(loss)
    session.run(tf.global_variables_initializer())
    outputs = []
    for _ in range(3):
        session.run(step)
        outputs.append(encode(session.run(w)))
    return {"outputs": outputs}


def run_adamw(_, case, arrays):
    """Only Keras has it, and Keras's optimizers run eagerly."""
    start, target, scale = arrays
    outputs = []
    with eager():
        w = tf2.keras.Variable(start)
        optimizer = tf2.keras.optimizers.AdamW(**case.attrs)
        for _ in range(3):
            optimizer.apply([2 * scale * (w.numpy() - target)], [w])
            outputs.append(encode(w.numpy()))
    return {"outputs": outputs}


def run_moving_average(session, case, arrays):
    average = tf.Variable(arrays[0])
    step = moving_averages.assign_moving_average(average, arrays[1], zero_debias=False, **case.attrs)
    session.run(average.initializer)
    return {"outputs": [encode(session.run(step)) for _ in range(3)]}


def run_schedule(session, case, arrays):
    step = tf.placeholder(tf.int32, [])
    rate = lookup(case.op)(global_step=step, **case.attrs)
    return {"outputs": [encode([session.run(rate, {step: each}) for each in arrays[0]])]}


def runner_of(name):
    if name == "train.AdamW":
        return run_adamw
    if name == "train.assign_moving_average":
        return run_moving_average
    return run_optimizer if name.endswith("Optimizer") else run_schedule


def record_op(case_id, case):
    rng = np.random.RandomState(zlib.crc32(case_id.encode()))
    arrays = [np.asarray(x(rng) if callable(x) else x) for x in case.inputs]
    record = {"id": case_id, "op": case.op, "attrs": case.attrs,
              "inputs": [encode(array) for array in arrays]}
    with fresh_session() as session, captured(2):
        try:
            if case.op.startswith("train."):
                record.update(runner_of(case.op)(session, case, arrays))
            else:
                record.update(run_op(session, case, arrays, rng))
        except tf.errors.OpError as error:
            record["error"] = encode_error(error)
    return record


# ---------------------------------------------------------------- the print table

ID_PREFIX = ""


def print_cases():
    small = [1e-5, 1e-4, 0.1, 1 / 3, 2 / 3, 0.1 + 0.2, 3.1415927, -2.5]
    large = [1.0, 1e5, 100000.5, 999999.0, 1e6, 1234567.0, 123456789.0, 1e10, 1e15, 1e16]
    special = [0.0, -0.0, NAN, INF, -INF]
    for printer in (old_print, new_print):
        for make in (f32, f64):
            for values in (small, large, special):
                yield printer(make(values), summarize=-1)
        yield printer(f32([3.4028235e38, 1.17549435e-38]))
        yield printer(f64([1.7976931348623157e308, 2.2250738585072014e-308]))
        yield printer(boolean([True, False, True]), boolean(False))
        yield printer(i8([-128, 65, 127]), u8([0, 65, 255]))
        yield printer(i32([INT_MIN, INT_MAX]), i64([-2**63, 2**63 - 1]))
        yield printer(strings(["你好", "é", "a b", ""]), summarize=-1)
        yield printer(strings(['say "hi"', "it's", "a\\b"]))
        yield printer(strings(["a\nb", "\t\r", "\x01\x7f"]))
        yield printer(strings('line "1"\n二'))
        yield printer(strings([["a", "b"], ["c", "d"]]))
        yield printer(i32(7))
        yield printer(i32(7), summarize=0)
        for shape in ((0,), (2, 0), (0, 2)):
            yield printer(count(*shape))
        yield printer()
        yield printer(f32(0.1), f64(0.1), f32(-1e-7), f64(1e21))
        yield printer(f32([[0.5, -1.25, 100], [1e-3, 2e7, 0.7]]), summarize=4)
        yield printer(boolean([[True, False], [False, True]]), summarize=1)
        yield printer(strings(list("abcdefg")))
        yield printer(count(1), count(1, 1), count(1, 1, 1))
        yield printer(count(9), count(2), count(4, 2), summarize=2)

    yield old_print(count(3))
    yield old_print(count(5))
    yield from (old_print(count(5), summarize=n) for n in (0, 1, 5, 6, -1, -2))
    yield old_print(count(2, 3))
    yield from (old_print(count(2, 3), summarize=n) for n in (0, 1, 4, 6))
    yield old_print(count(3, 1), summarize=2)
    yield old_print(count(1, 3), summarize=2)
    yield from (old_print(count(2, 3, 2), summarize=n) for n in (1, 2, 5, 6, 7, 11, -1))
    yield from (old_print(count(2, 2, 2, 2), summarize=n) for n in (3, 8, 9, 16))
    yield old_print(message="only a message")
    yield old_print(i32(1), message='消息 "q"\n\\ ')
    yield old_print("x:", count(4), "y:", f32([[0.5, 1.5], [2.5, 3.5]]), message="both ")
    yield from (old_print(i32(1), message="n", first_n=n, runs=3) for n in (0, 1, 2, -1, -5))

    yield new_print(count(6))
    yield new_print(count(7))
    yield from (new_print(count(7), summarize=n) for n in (0, 1, 2, 4, -1))
    for shape in ((2, 3), (7, 7), (2, 2, 2), (2, 1, 2, 2)):
        yield new_print(count(*shape))
    for shape in ((3, 3), (3, 3, 3), (3, 1, 1, 3)):
        yield new_print(count(*shape), summarize=1)
    yield new_print(count(3, 3), summarize=0)
    yield new_print("plain text", "你好 \"q\"\n")
    yield new_print("name:", strings('a"b'))
    yield new_print("{}", i32(1), "{x}")
    yield new_print("m:", count(2, 2), "v:", count(2))
    yield new_print(i32(1), "a", count(2), sep=", ", end="!")
    yield new_print(i32(1), i32(2), sep="", end="", runs=2)
    yield new_print([i32(1), count(2), f32(2.5)])
    yield new_print((i32(1), strings("s")), (i32(2),), [], ())
    yield new_print(["label", count(8), (count(2, 2), boolean(True))])
    for stream in ("stdout", "stderr", "log(info)", "log(warning)", "log(error)"):
        yield new_print("x", count(2), output_stream=stream)
    yield new_print("x", count(2), output_stream="file", end=";", runs=2)


# ---------------------------------------------------------------- the op table

def elementwise_cases():
    for name in ("negative", "square", "exp", "expm1", "sin", "cos", "atan", "tanh", "erf",
                 "sigmoid", "reciprocal", "nn.softplus", "nn.softsign", "nn.selu", "identity",
                 "stop_gradient", "zeros_like", "ones_like"):
        yield op(name, noise(2, 3))
    for name in ("log", "log1p", "sqrt", "rsqrt"):
        yield op(name, noise(2, 3, low=0.1, high=4))
    yield op("tan", noise(5, low=-1.2, high=1.2))
    yield op("exp", noise(3, dtype=np.float64))
    for name in ("log", "sqrt"):
        yield op(name, f32([0, -1, INF]))
    for name in ("sigmoid", "tanh", "nn.softplus"):
        yield op(name, f32([-80, 0, 100]))
    for name in ("abs", "sign", "nn.relu", "nn.relu6", "nn.elu", "nn.leaky_relu"):
        yield op(name, f32([-1.5, 0, 0.25, 6, 7]))
    yield op("nn.leaky_relu", noise(2, 3), alpha=0.05)
    yield op("nn.relu", f32([NAN, -INF, INF]))
    for name in ("floor", "ceil", "round"):
        yield op(name, f32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.6]))
    for name in ("abs", "negative", "sign"):
        yield op(name, i32([INT_MIN, -3, 0, INT_MAX]))
    for name in ("is_nan", "is_inf", "is_finite"):
        yield op(name, f32([1, NAN, INF, -INF]))
    yield op("clip_by_value", f32([-1, 0, 0.5, 1, 2]), clip_value_min=0.0, clip_value_max=1.0)

    for name in ("add", "subtract", "multiply", "truediv", "maximum", "minimum",
                 "squared_difference"):
        yield op(name, noise(2, 1, 3), noise(4, 1))
    yield op("add", noise(), noise(2, 3))
    yield op("multiply", noise(3, 2, dtype=np.float64), noise(2, dtype=np.float64))
    yield op("add_n", noise(2, 3), noise(2, 3), noise(2, 3))
    for name in ("add", "subtract", "multiply"):
        yield op(name, i32([INT_MAX, INT_MIN, 5]), i32([[2], [-1]]))
    for name in ("maximum", "minimum"):
        yield op(name, f32([1, 2, NAN, 1]), f32([1, 3, 1, NAN]))
    for name in ("floordiv", "floormod", "truediv", "truncatediv", "truncatemod"):
        yield op(name, i32([7, -7, 7, -7, INT_MIN]), i32([2, 2, -2, -2, -1]))
    for name in ("floordiv", "floormod", "truediv"):
        yield op(name, i32([1, 0]), i32(0))
    for name in ("floordiv", "floormod"):
        yield op(name, f32([7.5, -7.5, 1, 5.25]), f32([-2, 2, 0.1, 1.5]))
    yield op("pow", noise(2, 3, low=0.2, high=3), noise(3))
    yield op("pow", f32([0, -8, -2, 0, 0]), f32([0, 0.5, 3, -1, 2]))
    yield op("pow", i32([2]), i32([-1]))

    for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
        yield op(name, f32([[1], [NAN], [-0.0]]), f32([0, 1, 2, NAN]))
    for name in ("logical_and", "logical_or", "logical_xor"):
        yield op(name, boolean([[True], [False]]), boolean([True, False, True]))
    yield op("logical_not", boolean([True, False]))
    yield op("where", boolean([[True, False, True], [False, False, True]]), noise(2, 3), noise(2, 3))
    yield op("where", boolean([True, False]), noise(2, 2), noise(2, 2))
    yield op("where_v2", boolean([True, False]), noise(2, 2), noise(2, 2))
    yield op("where_v2", boolean([[True], [False]]), noise(3), noise())
    yield op("cast", f32([1.9, -1.9, 0.5, -0.5]), dtype="int32")
    yield op("cast", f32([0, -0.0, 0.1, NAN]), dtype="bool")
    yield op("cast", i32([300, -1, 128]), dtype="uint8")


def reduction_cases():
    for name in ("reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min"):
        yield op(name, noise(2, 3, 4), axis=[0, -1], keepdims=True)
        yield op(name, f32([]))
    yield op("reduce_sum", noise(2, 3))
    yield op("reduce_min", noise(3, 2), axis=0)
    yield op("reduce_mean", i32([[1, 2], [-1, -2], [INT_MAX, INT_MAX]]), axis=1)
    yield op("reduce_prod", f32([[3, 0, 2], [0, 0, 5]]), axis=1)
    yield op("reduce_max", f32([[3, 1, 3], [2, 2, 2], [1, NAN, 2]]), axis=1)
    yield op("reduce_logsumexp", f32([[1000, 1001, 999], [-1, 0, 2]]), axis=1)
    for name in ("reduce_all", "reduce_any"):
        yield op(name, boolean([[True, False, False], [True, True, False]]), axis=0)
    for name in ("argmax", "argmin"):
        yield op(name, noise(2, 3, 4), axis=-2)
        yield op(name, i32([[1, 5], [3, 2], [3, 2], [1, 5]]))
        yield op(name, f32([[NAN, 1, 2], [1, NAN, 2], [NAN, NAN, NAN]]), axis=1)
    yield op("cumsum", noise(2, 3), axis=1)
    yield op("cumsum", noise(3, 2), axis=0, exclusive=True, reverse=True)
    yield op("cumsum", count(5), exclusive=True)


def array_cases():
    yield op("matmul", noise(2, 3), noise(3, 5))
    yield op("matmul", noise(3, 2), noise(5, 3), transpose_a=True, transpose_b=True)
    yield op("matmul", noise(2, 1, 2, 3), noise(3, 4, 3), transpose_b=True)
    yield op("reshape", noise(2, 3, 2), shape=[3, -1])
    yield op("reshape", noise(1, 1), shape=[])
    yield op("expand_dims", noise(2, 3), axis=-1)
    yield op("squeeze", noise(1, 3, 1, 2))
    yield op("squeeze", noise(1, 3, 1), axis=[2])
    yield op("broadcast_to", noise(3, 1), shape=[2, 3, 2])
    yield op("transpose", noise(2, 3, 4), perm=[1, 2, 0])
    yield op("transpose", noise(2, 1, 3))
    yield op("reverse", noise(2, 3, 2), axis=[0, 2])
    yield op("concat", noise(2, 1), noise(2, 3), noise(2, 2), axis=-1)
    yield op("concat", count(1, 3), count(2, 3), axis=0)
    yield op("split", noise(2, 6), num_or_size_splits=3, axis=1)
    yield op("split", noise(5, 2), num_or_size_splits=[1, -1, 2], axis=0)
    yield op("stack", noise(2, 3), noise(2, 3), axis=1)
    yield op("stack", noise(2), noise(2), noise(2), axis=-1)
    yield op("unstack", noise(2, 3), axis=1)
    yield op("slice", noise(3, 5), begin=[1, 2], size=[2, -1])
    yield op("slice", count(2, 3, 4), begin=[1, 0, 1], size=[1, 2, 2])
    yield op("strided_slice", noise(5, 4), begin=[0, -1], end=[99, 0], strides=[2, -2])
    yield op("strided_slice", noise(3, 4), begin=[1, 0], end=[2, 0], strides=[1, -1],
             begin_mask=2, end_mask=2, shrink_axis_mask=1)
    yield op("strided_slice", count(5), begin=[3], end=[1], strides=[1])
    yield op("tile", noise(2, 3), multiples=[2, 3])
    yield op("tile", count(2, 1, 2), multiples=[1, 3, 1])
    yield op("pad", noise(2, 3), paddings=[[1, 0], [2, 1]], constant_values=0.5)
    yield op("pad", noise(2, 3), paddings=[[1, 1], [2, 0]], mode="REFLECT")
    yield op("pad", noise(2, 3), paddings=[[0, 2], [1, 3]], mode="SYMMETRIC")
    yield op("gather", noise(4, 3), i32([2, 0, 2]))
    yield op("gather", noise(2, 3, 2), i32([[2, 0], [1, 2]]), axis=1)
    yield op("gather", count(3), i32([0, -1]))
    yield op("gather_nd", noise(3, 4), i32([[2, 1], [0, 3], [2, 1]]))
    yield op("gather_nd", noise(2, 3, 2), i32([[[1, 2]], [[0, 0]]]))
    yield op("gather_nd", count(2, 2), i32([[0, 2]]))
    yield op("scatter_nd", i32([[3], [1], [3]]), noise(3, 2), shape=[5, 2])
    yield op("scatter_nd", i32([[0, 2], [1, 0]]), i32([7, 9]), shape=[2, 3])
    yield op("scatter_nd", i32([[3]]), i32([1]), shape=[3])
    yield op("one_hot", i32([0, 2, -1, 3]), depth=3)
    yield op("one_hot", i32([[0, 2], [1, 1]]), depth=3, on_value=5, off_value=-1, axis=1)


def network_cases():
    for name in ("nn.softmax", "nn.log_softmax"):
        yield op(name, noise(2, 5))
        yield op(name, noise(2, 3, 2), axis=1)
        yield op(name, f32([1000, 999, -1000]))
    dense = "nn.softmax_cross_entropy_with_logits_v2"
    yield op(dense, f32([[0, 1, 0], [0.25, 0.25, 0.5]]), noise(2, 3))
    yield op(dense, f32([[1, 0]]), f32([[-500, 500]]))
    yield op("nn.sparse_softmax_cross_entropy_with_logits", i32([4, 0, 2]), noise(3, 5))
    yield op("nn.sparse_softmax_cross_entropy_with_logits", i32([3]), noise(1, 3))
    yield op("nn.sigmoid_cross_entropy_with_logits", noise(2, 3, low=0, high=1), noise(2, 3))
    yield op("nn.sigmoid_cross_entropy_with_logits", f32([1, 0, 1]), f32([-200, 200, 0]))
    yield op("losses.mean_squared_error", noise(2, 3), noise(2, 3))
    yield op("nn.l2_loss", noise(2, 3))
    yield op("nn.bias_add", noise(2, 1, 3), noise(3))
    yield op("nn.conv2d", noise(2, 4, 5, 2), noise(2, 3, 2, 3), strides=[1, 1, 1, 1], padding="VALID")
    yield op("nn.conv2d", noise(1, 5, 4, 2), noise(2, 3, 2, 3), strides=[1, 2, 2, 1], padding="SAME")
    yield op("nn.conv2d", noise(1, 3, 7, 1), noise(2, 2, 1, 2), strides=[1, 1, 3, 1], padding="SAME")
    yield op("nn.depthwise_conv2d", noise(1, 4, 3, 2), noise(2, 2, 2, 3),
             strides=[1, 1, 1, 1], padding="VALID")
    yield op("nn.depthwise_conv2d", noise(1, 5, 4, 3), noise(3, 3, 3, 1),
             strides=[1, 2, 2, 1], padding="SAME")
    for name in ("nn.max_pool", "nn.avg_pool"):
        yield op(name, noise(2, 4, 5, 2), ksize=[1, 2, 3, 1], strides=[1, 1, 2, 1], padding="VALID")
        yield op(name, noise(1, 5, 4, 2), ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="SAME")
    yield op("nn.max_pool", np.ones((1, 2, 3, 1), np.float32),
             ksize=[1, 2, 2, 1], strides=[1, 1, 1, 1], padding="VALID")

    problem = noise(2, 3), noise(2, 3), noise(2, 3, low=0.1, high=2)
    yield op("train.GradientDescentOptimizer", *problem, learning_rate=0.1)
    yield op("train.MomentumOptimizer", *problem, learning_rate=0.1, momentum=0.9)
    yield op("train.MomentumOptimizer", *problem, learning_rate=0.05, momentum=0.8, use_nesterov=True)
    yield op("train.RMSPropOptimizer", *problem, learning_rate=0.1)
    yield op("train.RMSPropOptimizer", *problem, learning_rate=0.1, decay=0.8, momentum=0.5, epsilon=0.1)
    yield op("train.AdamOptimizer", *problem, learning_rate=0.1)
    yield op("train.AdamOptimizer", *problem, learning_rate=0.1, beta1=0.7, beta2=0.9, epsilon=0.1)


def further_cases():
    """What models from other frameworks need."""
    for name in ("asin", "acos", "atanh"):
        yield op(name, noise(2, 3, low=-0.95, high=0.95))
    for name in ("sinh", "cosh", "asinh", "nn.silu", "nn.gelu"):
        yield op(name, noise(2, 3, low=-4, high=4))
    yield op("nn.gelu", noise(2, 3, low=-4, high=4), approximate=True)
    yield op("acosh", noise(2, 3, low=1.05, high=4))
    yield op("atan2", f32([[1, -1, 0], [2, -0.5, 3]]), f32([[1, -2, -1], [-3, 0.5, 0]]))
    for name in ("nn.hard_sigmoid", "nn.hard_swish"):
        yield op(name, f32([[-4, -2.5, 0], [1, 2.5, 4]]))
    yield op("cumprod", noise(2, 3), axis=1)
    yield op("cumprod", noise(2, 3), axis=1, exclusive=True, reverse=True)
    yield op("gather", noise(2, 2, 3), i32([[2, 2], [1, 0]]), axis=2, batch_dims=1)
    yield op("nn.top_k", f32([[1, 3, 2, 3, 0, 2], [-1, -4, -2, -3, 5, -1]]), k=4)
    yield op("nn.batch_normalization", noise(2, 3), noise(3), noise(3, low=0.1), noise(3), noise(3),
             variance_epsilon=0.01)
    yield op("nn.conv2d", noise(1, 4, 4, 2), noise(3, 3, 2, 3), strides=[1, 2, 2, 1],
             padding=[[0, 0], [1, 1], [2, 0], [0, 0]])
    yield op("nn.max_pool2d", noise(1, 4, 4, 2), ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1],
             padding=[[0, 0], [1, 1], [2, 0], [0, 0]])
    yield op("nn.grouped_conv2d", noise(2, 3, 4, 4), noise(2, 3, 2, 6), strides=[1, 1, 2, 1], padding="SAME")
    yield op("nn.conv2d_transpose", noise(1, 2, 3, 2), noise(3, 2, 3, 2), output_shape=[1, 4, 5, 3],
             strides=[1, 2, 2, 1], padding="SAME")
    yield op("losses.huber_loss", noise(2, 3), noise(2, 3), delta=1.5)
    yield op("sequence_mask", i32([[2, 0], [5, -1]]), maxlen=3)
    yield op("unsorted_segment_sum", noise(4, 3), i32([2, -1, 0, 2]), num_segments=4)
    for name in ("image.resize_bilinear", "image.resize_nearest_neighbor"):
        for corners, centers in ((False, False), (True, False), (False, True)):
            yield op(name, noise(2, 3, 5, 1), size=[5, 3], align_corners=corners, half_pixel_centers=centers)


def training_cases():
    steps = i32([0, 1, 9, 10, 11, 19, 20, 21, 29, 31, 45, 69, 71, 100])
    decay = {"learning_rate": 0.5, "decay_steps": 20}
    for name in ("train.exponential_decay", "train.natural_exp_decay", "train.inverse_time_decay"):
        yield op(name, steps, **decay, decay_rate=0.7)
        yield op(name, steps, **decay, decay_rate=0.7, staircase=True)
    yield op("train.polynomial_decay", steps, **decay)
    yield op("train.polynomial_decay", steps, **decay, end_learning_rate=0.1, power=0.5, cycle=True)
    yield op("train.cosine_decay", steps, **decay)
    yield op("train.cosine_decay", steps, **decay, alpha=0.2)
    yield op("train.cosine_decay_with_warmup", steps, **decay, alpha=0.2, warmup_target=2.0, warmup_steps=10)
    yield op("train.cosine_decay_restarts", steps, learning_rate=0.5, first_decay_steps=10)
    yield op("train.cosine_decay_restarts", steps, learning_rate=0.5, first_decay_steps=10, t_mul=1.0, m_mul=0.8,
             alpha=0.1)
    yield op("train.piecewise_constant", steps, boundaries=[10, 20], values=[1.0, 0.5, 0.1])

    problem = noise(2, 3), noise(2, 3), noise(2, 3, low=0.1, high=2)
    yield op("train.AdamW", *problem, learning_rate=0.1)
    yield op("train.AdamW", *problem, learning_rate=0.1, weight_decay=0.5, beta_1=0.7, beta_2=0.9, epsilon=0.1)
    yield op("train.assign_moving_average", noise(2, 3), noise(2, 3), decay=0.9)

    yield op("losses.huber_loss", noise(2, 3), noise(2, 3), f32([[0.5], [0]]))
    yield op("losses.mean_squared_error", noise(2, 3), noise(2, 3), f32([[2, 0, 0.5]]))
    yield op("segment_sum", noise(4, 3), i32([0, 0, 2, 3]))
    yield op("segment_mean", noise(4, 3), i32([0, 0, 2, 3]))
    yield op("unsorted_segment_mean", noise(4, 3), i32([2, -1, 0, 2]), num_segments=4)
    yield op("getitem", noise(4, 3), i32(1))
    yield op("getitem", noise(4, 3), i32(-1))
    # No seed draws TensorFlow's numbers, so these rows leave no choice.
    yield op("random.categorical", f32([[-INF, 2, -INF], [NAN, -INF, 0], [0, INF, NAN], [NAN, -INF, INF]]),
             num_samples=2)


def op_cases():
    return [*elementwise_cases(), *reduction_cases(), *array_cases(), *network_cases(), *further_cases(),
            *training_cases()]


# ---------------------------------------------------------------- the tutorial examples

EXAMPLES = []


def example(function):
    """Registers an example: its name is the id and its docstring the description."""
    EXAMPLES.append(function)
    return function


def eager():
    from tensorflow.python.eager import context
    return context.eager_mode()


def xyz():
    x, y = tf.constant([2, 3, 4, 5]), tf.constant([20, 30, 40, 50])
    return x, y, tf.add(x, y)


def print_xyz(x, y, z):
    return tf.print("x:", x, "y:", y, "z:", z, output_stream=sys.stderr)


@example
def print_built_in_loop(session):
    """a = 0; ten times a = Print(a, ['a_value: ', a]) + 1; fetch a."""
    a = tf.constant(0)
    for _ in range(10):
        a = tf.Print(a, ["a_value: ", a]) + 1
    return session.run(a)


@example
def print_used_ten_times(session):
    """a = 0; p = Print(a, ['a_value: ', a]); ten times a = p + 1; fetch a."""
    a = tf.constant(0)
    p = tf.Print(a, ["a_value: ", a])
    for _ in range(10):
        a = p + 1
    return session.run(a)


def counted_from_print():
    a = tf.constant(0)
    p = tf.Print(a, ["a_value: ", a])
    for _ in range(10):
        p = p + 1
    return a, p


@example
def print_pruned(session):
    """a = 0; p = Print(a, ['a_value: ', a]); ten times p = p + 1; fetch a."""
    return session.run(counted_from_print()[0])


@example
def print_heads_chain(session):
    """a = 0; p = Print(a, ['a_value: ', a]); ten times p = p + 1; fetch p."""
    return session.run(counted_from_print()[1])


@example
def split_in_two(session):
    """Fetch split([[[1,2,3,4],[4,5,6,7],[7,8,9,10]],[[11,12,13,14],[20,21,22,23],[15,16,17,18]]], 2, axis 0)."""
    a = tf.constant([[[1, 2, 3, 4], [4, 5, 6, 7], [7, 8, 9, 10]],
                     [[11, 12, 13, 14], [20, 21, 22, 23], [15, 16, 17, 18]]])
    return session.run(tf.split(a, 2, 0))


@example
def tile_twice(session):
    """Fetch tile(float32 [[1,2],[3,4],[5,6]], [2,2])."""
    return session.run(tf.tile(tf.constant([[1, 2], [3, 4], [5, 6]], tf.float32), [2, 2]))


@example
def straight_through_round(session):
    """x = float32 [0.25,1.5,2.75]; y = x + stop_gradient(round(x) - x); fetch y and dy/dx."""
    x = tf.constant([0.25, 1.5, 2.75])
    y = x + tf.stop_gradient(tf.round(x) - x)
    return session.run([y, tf.gradients(y, x)[0]])


def debug_message(summarize):
    x = tf.constant([2, 3, 4, 5])
    return tf.Print(x, [x, x.shape, "test", x], message="Debug message:", summarize=summarize)


@example
def debug_message_whole(session):
    """x = [2,3,4,5]; fetch Print(x, [x, x.shape, 'test', x], 'Debug message:', summarize=100)."""
    return session.run(debug_message(100))


@example
def debug_message_cut(session):
    """x = [2,3,4,5]; fetch Print(x, [x, x.shape, 'test', x], 'Debug message:', summarize=2)."""
    return session.run(debug_message(2))


@example
def fetch_constant(session):
    """Fetch the constant [2,3,4,5]."""
    return session.run(tf.constant([2, 3, 4, 5]))


@example
def fetch_three(session):
    """x = [2,3,4,5]; y = [20,30,40,50]; z = x + y; fetch x, y and z."""
    return session.run(list(xyz()))


@example
def print_three(session):
    """x, y, z of fetch_three; fetch Print(x, ['x:',x,'y:',y,'z:',z], 'x+y=z:  ', summarize=100)."""
    x, y, z = xyz()
    return session.run(tf.Print(x, ["x:", x, "y:", y, "z:", z], message="x+y=z:  ", summarize=100))


@example
def print_returns_input(session):
    """As print_three, but the tensor passed through is x + 100."""
    x, y, z = xyz()
    data = ["x:", x, "y:", y, "z:", z]
    return session.run(tf.Print(x + 100, data, message="x+y=z:  ", summarize=100))


@example
def eager_print_one(_):
    """Eager mode, no Session: print([2,3,4,5]) to stderr."""
    with eager():
        tf.print(tf.constant([2, 3, 4, 5]), output_stream=sys.stderr)


@example
def eager_print_three(_):
    """Eager mode, no Session: x, y, z of fetch_three; print('x:',x,'y:',y,'z:',z) to stderr."""
    with eager():
        print_xyz(*xyz())


@example
def print_in_function(_):
    """Call a traced function of x and y that builds z = x + y and print('x:',x,'y:',y,'z:',z)."""
    @tf.function(autograph=False)
    def add_xy(x, y):
        print_xyz(x, y, tf.add(x, y))

    with eager():
        add_xy(*xyz()[:2])


@example
def run_print_op(session):
    """x, y, z of fetch_three; run the op print('x:',x,'y:',y,'z:',z)."""
    return session.run(print_xyz(*xyz()))


@example
def print_as_control_dependency(session):
    """Build z * 3 under control_dependencies on the op of run_print_op; fetch it."""
    x, y, z = xyz()
    with tf.control_dependencies([print_xyz(x, y, z)]):
        tripled = z * 3
    return session.run(tripled)


@example
def print_without_control_dependency(session):
    """Variation: build the op of run_print_op, then z * 3 with no control dependency; fetch that."""
    x, y, z = xyz()
    print_xyz(x, y, z)
    return session.run(z * 3)


@example
def assign_to_print(_):
    """v = Variable(float32 [0]); build assign(Print(v, [v, 'printing']), [-1])."""
    v = tf.Variable([0], dtype=tf.float32, trainable=False)
    tf.assign(tf.Print(v, [v, "printing"]), [-1.0])


@example
def assign_to_variable(session):
    """v = Variable(float32 [0]); fetch assign(v, [-1]) without running any initializer."""
    return session.run(tf.assign(tf.Variable([0], dtype=tf.float32, trainable=False), [-1.0]))


@example
def variable_from_print(session):
    r"""v = Variable(float32 [0]); w = Variable(Print(v, [v], '\n\nprinting')); initialize; fetch assign(w, [-1])."""
    v = tf.Variable([0], dtype=tf.float32, trainable=False)
    assign = tf.assign(tf.Variable(tf.Print(v, [v], message="\n\nprinting")), [-1.0])
    session.run(tf.global_variables_initializer())
    return session.run(assign)


@example
def host_equality(_):
    """a and b are two constants [1,2]; the value is the host-language result of a == b."""
    return tf.constant([1, 2]) == tf.constant([1, 2])


def add_or_square(x, y):
    x, y, z = tf.constant(x), tf.constant(y), tf.multiply(3, 4)
    return tf.cond(x < y, lambda: tf.add(x, z), lambda: tf.square(y))


@example
def cond_add(session):
    """x = 2; y = 5; z = 3 * 4; fetch cond(x < y, x + z, square(y))."""
    return session.run(add_or_square(2, 5))


@example
def cond_square(session):
    """x = 7; y = 5; z = 3 * 4; fetch cond(x < y, x + z, square(y))."""
    return session.run(add_or_square(7, 5))


def scaled_image(session, flag_value):
    image = tf.placeholder(tf.float32, [1, 256, 256, 3], name="image")
    flag = tf.placeholder(tf.int32, (), name="switch")
    result = tf.cond(tf.equal(flag, tf.constant(1)), lambda: image / 2.0, lambda: image / 3.0)
    pixels = count(1, 256, 256, 3, start=0, dtype=np.float32) % 256
    return session.run(result, {image: pixels, flag: flag_value})[0, -1, -2:]


@example
def cond_image_halved(session):
    """cond(flag == 1, image / 2, image / 3); feed flag 1 and a float32 [1,256,256,3] image whose element i is i % 256; the value is the last two pixels."""  # noqa: E501
    return scaled_image(session, 1)


@example
def cond_image_thirded(session):
    """As cond_image_halved, with flag 0."""
    return scaled_image(session, 0)


@example
def cond_dtype_mismatch(_):
    """Build a cond whose branches return int32 1 and float32 1."""
    tf.cond(tf.constant(True), lambda: tf.constant(1), lambda: tf.constant(1.0))


@example
def cond_count_mismatch(_):
    """Build a cond whose branches return two tensors and one tensor."""
    tf.cond(tf.constant(True), lambda: (tf.constant(1), tf.constant(2)), lambda: tf.constant(1))


@example
def cond_shape_mismatch(session):
    """Variation: fetch a cond on false whose branches return [1,2] and [1,2,3]."""
    return session.run(
        tf.cond(tf.constant(False), lambda: tf.constant([1, 2]), lambda: tf.constant([1, 2, 3])))


def record_example(function):
    with fresh_session(optimize=True) as session, captured(2) as output:
        try:
            value = function(session)
            values = [] if value is None else value if isinstance(value, list) else [value]
            result = {"fetched": [encode(v) for v in values]}
        except (AttributeError, ValueError) as error:
            result = {"error": encode_error(error)}
    return {"id": function.__name__, "description": function.__doc__, "printed": output[0], **result}


def main():
    warm_up()
    write_cases("print_cases.json", [record_print(*case) for case in numbered(print_cases())])
    write_cases("tutorial_cases.json", [record_example(function) for function in EXAMPLES])
    write_cases("op_cases.json", [record_op(*case) for case in numbered(op_cases())])


if __name__ == "__main__":
    main()
