import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import tract_cpp
from numpy.testing import assert_allclose, assert_array_equal

DTYPES = {
    **{f"DT_{name.upper()}": name for name in ("bool", "complex64", "complex128")},
    **{f"DT_{kind.upper()}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{"DT_HALF": "float16", "DT_FLOAT": "float32", "DT_DOUBLE": "float64", "DT_QUINT8": "uint8"},
}


def test_a_run_gives_tensorflows_answer(digits, recorded):
    for inputs in ({"image": recorded["image"]}, {"image:0": recorded["image"]}, recorded["image"]):
        outputs = digits.run(inputs)
        assert list(outputs) == ["probabilities"]
        assert_allclose(outputs["probabilities"], recorded["probabilities"], atol=1e-6)


def test_inputs_and_outputs_are_described(digits, examples, graph):
    assert digits.inputs == [tract_cpp.TensorInfo("image", "f32", np.dtype("float32"), ("image_0", 28, 28, 1))]
    assert "(image: f32[image_0,28,28,1]) -> (probabilities: f32[image_0,10])" in repr(digits)
    path = examples / "digits.pb"
    assert tract_cpp.load(path, shapes={"image": ["N", 28, 28, None]}, sizes={"N": 3}).outputs[0].shape == (3, 10)
    cut = tract_cpp.load(path, inputs="pool1", outputs=["pool2"], shapes={"pool1": "2,14,14,8,f32"})
    assert [str(tensor) for tensor in cut.inputs + cut.outputs] == ["pool1: f32[2,14,14,8]", "pool2: f32[2,7,7,16]"]
    assert graph().inputs[0].shape is None
    assert graph(shapes={"x": []}).outputs[0].shape == ()


def test_an_input_can_be_fixed(graph):
    assert_array_equal(graph("Neg", fix={"x": [1.5, 2]}).run({})["y"], [-1.5, -2])


@pytest.mark.parametrize("name", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_every_type_and_shape_comes_back(graph, name, shape):
    value = np.random.default_rng(0).integers(0, 100, shape).astype(DTYPES[name])
    assert_array_equal(graph(dtype=name).run(value)["y"], value, strict=True)


def test_bfloat16_comes_back_as_float32(graph):
    model = graph(dtype="DT_BFLOAT16")
    for value in (np.array([1.5, 3], ml_dtypes.bfloat16), [1.5, 3.001]):
        assert_array_equal(model.run(value)["y"], np.float32([1.5, 3]), strict=True)


def test_strings_keep_every_byte(graph):
    model = graph(dtype="DT_STRING")
    assert model.run([["é", b"\xff\0"], ["", "a"]])["y"].tolist() == [["é".encode(), b"\xff\0"], [b"", b"a"]]
    assert model.run(np.array(["ab", "c"]))["y"].tolist() == [b"ab", b"c"]
    assert model.run("word")["y"].item() == b"word"
    assert model.run([])["y"].shape == (0,)


def test_arrays_of_any_layout_give_the_same(graph):
    model, plain = graph("Neg"), np.arange(12, dtype="float32").reshape(3, 4)
    unaligned = np.frombuffer(b"\0" + plain.tobytes(), "float32", offset=1).reshape(3, 4)
    others = (np.asfortranarray(plain), plain.astype(">f4"), plain.astype("int64"), plain.tolist(), unaligned)
    for value in (*others, plain[::-1, ::2], np.broadcast_to(plain[0], (3, 4))):
        assert_array_equal(model.run(value)["y"], -np.float32(value), strict=True)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([0.5], "cannot represent its value 0.5"),
        ([2**40], "cannot represent"),
        (["one"], "cannot be converted"),
        ([[1], [2, 3]], "'x'"),
        (None, "holds a NoneType"),
        (np.zeros(2, "datetime64[s]"), "which tract does not have"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(graph, value, message):
    with pytest.raises(tract_cpp.Error, match=message):
        graph(dtype="DT_INT32").run({"x": value})


def test_an_input_is_not_copied(graph):
    value = np.zeros(1 << 20, "float32")
    model = graph("Rank")
    tracemalloc.start()
    model.run(value)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < value.nbytes / 10


def test_outputs_belong_to_the_caller(graph):
    model, value = graph(), np.ones(100_000, "float32")
    first = model.run(value)["y"]
    model.run(2 * value)["y"][:] = 7
    del model
    assert first.flags.owndata and (first == 1).all() and (value == 1).all()


def test_an_error_has_its_node_and_hint(graph, examples):
    with pytest.raises(tract_cpp.Error) as caught:
        graph("MatMul", operands="x x").run(np.ones((2, 3)))
    assert (caught.value.node, caught.value.op) == ("y", "MatMul")
    with pytest.raises(tract_cpp.UsageError, match="hint: did you mean 'image_0'") as caught:
        tract_cpp.load(examples / "digits.pb", sizes={"image_1": 2})
    assert "image_0" in caught.value.hint


@pytest.mark.parametrize(
    ("inputs", "message"),
    [({"imag": 1}, "did you mean 'image'"), ({}, "has no value"), ({3: 1}, "must be a str"), ([1.0], "wrong shape")],
)
def test_wrong_inputs_are_named(digits, inputs, message):
    with pytest.raises(tract_cpp.Error, match=message):
        digits.run(inputs)


@pytest.mark.parametrize(
    "option",
    [{"threads": 0}, {"threads": "2"}, {"isa": "mmx"}, {"stage": "late"}, {"max_memory": -1}, {"precision": "int4"}],
)
def test_a_wrong_option_is_refused(examples, option):
    with pytest.raises(tract_cpp.UsageError):
        tract_cpp.load(examples / "digits.pb", **option)


def test_the_memory_limit_holds(examples):
    with pytest.raises(tract_cpp.Error, match="limit"):
        tract_cpp.load(examples / "digits.pb", max_memory=1 << 20).run(np.zeros((1000, 28, 28, 1), "float32"))


def test_threads_get_their_own_answers(digits):
    images = np.random.default_rng(0).random((64, 2, 28, 28, 1), "float32")
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(digits.run, images))
    for image, outputs in zip(images, together, strict=True):
        assert_array_equal(outputs["probabilities"], digits.run(image)["probabilities"])


def test_a_run_releases_the_gil(digits):
    """Python is told never to take the GIL from this thread, so the other gets it only if a run lets go."""
    images, may_go, went = np.zeros((8, 28, 28, 1), "float32"), threading.Event(), []
    other = threading.Thread(target=lambda: went.append(may_go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        may_go.set()
        assert any(digits.run(images) and went for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_daemon_thread_may_be_running_at_exit(examples):
    script = f"""if True:
        import threading, numpy, tract_cpp
        model, has_run = tract_cpp.load({str(examples / "digits.pb")!r}), threading.Event()
        def serve():
            while model.run(numpy.zeros((1, 28, 28, 1), "f")): has_run.set()
        threading.Thread(target=serve, daemon=True).start()
        has_run.wait()
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_state_is_kept_frozen_and_reset(data, digits):
    model = tract_cpp.load(data / "tally")
    assert model.has_state and not digits.has_state
    first = model.run([1, 1])["total"]
    state = model.freeze()
    assert_array_equal(next(iter(state.arrays().values())), first)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.run, [[1, 1]] * 99))
    assert_array_equal(model.run([0, 0])["total"], [210, 210])
    other = model.start()
    assert_array_equal(other.run([1, 1])["total"], first)
    model.thaw(state)
    assert_array_equal(model.run([1, 1])["total"], [14, 14])
    model.reset()
    assert_array_equal(model.run([1, 1])["total"], first)
    with pytest.raises(tract_cpp.UsageError, match="another model"):
        digits.thaw(state)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_of_fork_goes_on(examples):
    model, images = tract_cpp.load(examples / "digits.pb", threads=2), np.ones((256, 28, 28, 1), "float32")
    for _ in range(5):  # long enough for the workers to start
        expected = model.run(images)["probabilities"]
    child = os.fork()
    if child == 0:
        try:
            os._exit(0 if all((model.run(images)["probabilities"] == expected).all() for _ in range(5)) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
