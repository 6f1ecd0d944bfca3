import pickle

import numpy as np
import pytest
import tract_cpp
from numpy.testing import assert_allclose

SIGNAL = np.random.default_rng(0).uniform(-1, 1, 4000).astype("float32")


@pytest.fixture(scope="module")
def listener(examples):
    path = examples / "listener.pb"
    return tract_cpp.load(path, shapes={tract_cpp.load(path).inputs[0].name: ["S"]})


def assert_whole(listener, parts):
    for name, whole in listener.run(SIGNAL).items():
        assert whole.size > 0
        assert_allclose(np.concatenate([part[name].ravel() for part in parts]), whole.ravel(), atol=1e-4)


def test_a_stream_gives_the_whole_runs_frames(listener):
    stream = listener.stream(160)
    assert stream.latency > 0
    assert_whole(listener, [*map(stream.push, np.split(SIGNAL, [0, 1, 700, 2500])), stream.flush()])


@pytest.mark.parametrize("through_file", [False, True])
def test_a_stream_goes_on_in_a_copy_of_the_model(listener, through_file, tmp_path):
    first, second = listener.stream(160), pickle.loads(pickle.dumps(listener)).stream(160)
    start = first.push(SIGNAL[:1500])
    if through_file:
        first.save_state(tmp_path / "state.npz")
        second.load_state(tmp_path / "state.npz")
    else:
        second.thaw(pickle.loads(pickle.dumps(first.freeze())))
    assert_whole(listener, [start, second.push(SIGNAL[1500:]), second.flush()])


def test_a_stream_needs_its_axis(digits):
    with pytest.raises(tract_cpp.UsageError, match="no input has the symbol 'S'"):
        digits.stream(8)


def test_a_stream_is_checked_and_timed(listener):
    assert tract_cpp.assert_agree(listener, inputs=SIGNAL, pulse=160).reference == "the whole run"
    assert listener.bench(pulse=160, seconds=0.01).inputs[0].shape == (160,)
