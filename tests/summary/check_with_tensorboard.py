"""Reads the log of write_log.cpp with TensorBoard's own reader, while the program runs and after it is killed.

Each histogram, image and clip must be what TensorFlow's operation makes of the same array.

    check_with_tensorboard.py WRITE_LOG
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from tensorboard.backend.event_processing.event_accumulator import STORE_EVERYTHING_SIZE_GUIDANCE, EventAccumulator


def make_arrays():
    random = np.random.default_rng(1)
    floats = random.normal(size=(4, 150, 160, 3)).astype(np.float32)
    floats[1], floats[2] = np.abs(floats[1]), 0
    holes = random.uniform(size=(1, 5, 7, 4)).astype(np.float32)
    holes[0, 1, 2, 3], holes[0, 4, 0, 0] = np.nan, np.inf
    return {"floats": floats, "holes": holes, "grey": random.integers(256, size=(2, 5, 7, 1), dtype=np.uint8),
            "sound": random.uniform(-1.2, 1.2, size=(2, 8000, 2)).astype(np.float32)}


def values_of(summary):
    return tf.Summary.FromString(summary.eval()).value


def check_histogram(log, array):
    ours, (theirs,) = log.Histograms("floats")[0].histogram_value, values_of(
        tf.raw_ops.HistogramSummary(tag="floats", values=array))
    for field in ("min", "max", "num", "sum", "sum_squares", "bucket_limit", "bucket"):
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs.histo, field), rtol=1e-12, err_msg=field)


def check_images(log, tag, array, most):
    for theirs in values_of(tf.raw_ops.ImageSummary(tag=tag, tensor=array, max_images=most)):
        pixels = [tf.image.decode_png(image.encoded_image_string).eval().astype(int)
                  for image in (log.Images(theirs.tag)[0], theirs.image)]
        # TensorFlow scales in floats, so a few shades round the other way.
        np.testing.assert_allclose(*pixels, atol=1, err_msg=theirs.tag)
        assert np.mean(pixels[0] != pixels[1]) < 0.01, theirs.tag


def check_audio(log, array):
    for theirs in values_of(tf.raw_ops.AudioSummaryV2(tag="sound", tensor=array, sample_rate=16000.)):
        ours = log.Audio(theirs.tag)[0]
        for field in ("encoded_audio_string", "content_type", "sample_rate", "length_frames"):
            assert getattr(ours, field) == getattr(theirs.audio, field), (theirs.tag, field)


def check_graph(log):
    nodes = {node.name: node for node in log.Graph().node}
    assert all(name.lstrip("^") in nodes for node in nodes.values() for name in node.input)
    assert [dim.size for dim in nodes["dense/matmul"].attr["_output_shapes"].list.shape[0].dim] == [5, 2]
    assert b"write_log.cpp:" in nodes["dense/matmul"].attr["source"].s
    (device,) = log.RunMetadata("first").step_stats.dev_stats
    times = {each.node_name: each.all_end_rel_micros for each in device.node_stats}
    assert times.keys() <= nodes.keys() and times["dense/matmul"] > 0


def wait_for_more_than(count, log):
    for _ in range(600):
        if "half" in log.Reload().Tags()["scalars"] and len(log.Scalars("half")) > count:
            return len(log.Scalars("half"))
        time.sleep(0.1)
    sys.exit("The log does not grow while the program runs.")


def main(write_log):
    arrays = make_arrays()
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.save(Path(folder, name), array)
        Path(folder, "log").mkdir()
        log = EventAccumulator(f"{folder}/log", STORE_EVERYTHING_SIZE_GUIDANCE)
        with subprocess.Popen([write_log, folder]) as program:
            try:
                seen = wait_for_more_than(wait_for_more_than(0, log), log)
            finally:
                program.kill()
        log = EventAccumulator(f"{folder}/log", STORE_EVERYTHING_SIZE_GUIDANCE).Reload()

    halves = [(event.step, event.value) for event in log.Scalars("half")]
    assert len(halves) >= seen and halves == [(step, step / 2) for step in range(len(halves))]
    check_histogram(log, arrays["floats"])
    for tag, most in (("floats", 4), ("grey", 3), ("holes", 1)):
        check_images(log, tag, arrays[tag], most)
    check_audio(log, arrays["sound"])
    check_graph(log)
    print(f"TensorBoard reads {len(halves)} scalars, the histogram, the images, the audio and the graph.")


if __name__ == "__main__":
    with tf.Graph().as_default(), tf.Session():  # ImageSummary cannot run eagerly.
        main(*sys.argv[1:])
