"""Opens one case in one peer, and times it on demand. Usage: peer.py PEER CASE CONVERTED_DIR THREADS

A case that is no frozen graph is opened as it is.

It prints a line of JSON after the first result, and one more for each number of seconds that it reads.
Only the inference call is timed, with the inputs already bound where the peer allows it. first_ms runs from opening
the model to the first result, and leaves out importing the peer. added_mib is the memory that the model then adds.
"""

import ctypes
import functools
import importlib
import importlib.metadata
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from case import Case, end_names

# If set, it names hide_avx512.cpp as a shared library.
HIDER_VARIABLE = "TRACT_BENCH_HIDE_AVX512"
# OpenVINO's telemetry is in its Python module, which is never imported.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]  # as expected, for their types
    threads: int
    precision: str
    signature: str | None = None


# The call to time, and one that gives the outputs.
Runner = tuple[Callable[[], object], Callable[[], list[np.ndarray]]]


def graph_function(graph: Any, inputs: list[str], outputs: list[str]) -> Any:
    import tensorflow as tf

    return tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), []).prune(inputs, outputs)


def tensorflow(job: Job) -> Runner:
    import tensorflow as tf

    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(v1.GraphDef.FromString(job.model.read_bytes()), name="")
    config = v1.ConfigProto(intra_op_parallelism_threads=job.threads, inter_op_parallelism_threads=-1)
    call = v1.Session(graph=graph, config=config).make_callable(list(job.outputs), list(job.inputs))
    infer = functools.partial(call, *job.inputs.values())
    return infer, infer


def xla(job: Job) -> Runner:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(job.threads)
    graph = tf.compat.v1.GraphDef.FromString(job.model.read_bytes())
    function = graph_function(graph, list(job.inputs), list(job.outputs))
    bound = [tf.constant(array) for array in job.inputs.values()]
    call = tf.function(lambda *values: function(*values), jit_compile=True).get_concrete_function(*bound)
    return (lambda: call(*bound)), (lambda: [output.numpy() for output in call(*bound)])


def flatbuffer_runner(interpreter_class: Any, job: Job) -> Runner:
    interpreter = interpreter_class(str(job.model), num_threads=job.threads)
    if job.signature:
        call = interpreter.get_signature_runner(job.signature)
        keys = {d["name"]: key for key, d in (call.get_input_details() | call.get_output_details()).items()}
        answers = call(**{keys[name]: array for name, array in job.inputs.items()})
        # A signature's own call copies its inputs and outputs each time.
        invoke = functools.partial(call._interpreter_wrapper.Invoke, call._subgraph_index)
        return invoke, (lambda: [answers[keys[name]] for name in job.outputs])

    def indices(details: list[dict[str, Any]], names: dict[str, np.ndarray]) -> list[int]:
        by_name = {d["name"]: d["index"] for d in details}
        return [by_name[name] for name in names] if set(names) <= set(by_name) else [d["index"] for d in details]

    inputs = dict(zip(indices(interpreter.get_input_details(), job.inputs), job.inputs.values(), strict=True))
    for details in interpreter.get_input_details():
        if tuple(details["shape"]) != inputs[details["index"]].shape:
            interpreter.resize_tensor_input(details["index"], inputs[details["index"]].shape)
    interpreter.allocate_tensors()
    for index, array in inputs.items():
        interpreter.set_tensor(index, array)
    outputs = indices(interpreter.get_output_details(), job.outputs)
    if len(outputs) < len(job.outputs):  # The case reads inner tensors too, which a delegate does not keep.
        return interpreter.invoke, (lambda: [np.full(like.shape, np.nan) for like in job.outputs.values()])
    return interpreter.invoke, (lambda: [interpreter.get_tensor(index) for index in outputs])


def tflite(job: Job) -> Runner:
    import tensorflow as tf

    return flatbuffer_runner(tf.lite.Interpreter, job)


def litert(job: Job) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    return flatbuffer_runner(Interpreter, job)


def onnxruntime(job: Job) -> Runner:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = ort.InferenceSession(str(job.model), options, ["CPUExecutionProvider"])
    if any(
        array.dtype.kind in "SU" for array in (*job.inputs.values(), *job.outputs.values())
    ):  # They cannot be bound.
        values = {name: array.astype(str) if array.dtype.kind == "S" else array for name, array in job.inputs.items()}
        infer = functools.partial(session.run, list(job.outputs), values)
        return infer, infer
    binding = session.io_binding()
    for needed in session.get_inputs():
        binding.bind_cpu_input(needed.name, job.inputs[needed.name])
    for name in job.outputs:
        binding.bind_output(name)
    return (lambda: session.run_with_iobinding(binding)), binding.copy_outputs_to_cpu


def rust_tract(job: Job) -> Runner:
    """Through ONNX, as it reads no loops from TensorFlow. Its Python package runs on one thread."""
    import tract

    model = tract.onnx().load(job.model).into_model()
    bound = [tract.Tensor.from_numpy(job.inputs[model.input_name(i)]) for i in range(model.input_count())]
    runnable = model.into_runnable()
    return (lambda: runnable.run(bound)), (lambda: [output.to_numpy() for output in runnable.run(bound)])


@functools.cache
def openvino_library() -> ctypes.CDLL:
    for library in importlib.metadata.files("openvino") or []:
        if library.name.startswith("libopenvino_c."):
            return ctypes.CDLL(str(library.locate()))
    raise ImportError("OpenVINO has no C library")


class PartialShape(ctypes.Structure):
    """OpenVINO's. The rank and each dim have a least and a greatest value."""

    _fields_ = (("least", ctypes.c_int64), ("greatest", ctypes.c_int64), ("dims", ctypes.POINTER(ctypes.c_int64)))


def openvino(job: Job) -> Runner:
    """Through its C library, since a call through its Python module takes longer than a small model."""
    lib = openvino_library()

    def made(function: Any, *before: object, after: tuple[bytes, ...] = ()) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        if function(*before, ctypes.byref(handle), *after):
            lib.ov_get_last_err_msg.restype = ctypes.c_char_p
            raise RuntimeError(" ".join(lib.ov_get_last_err_msg().decode().split()))
        return handle

    def elements(name: str, like: np.ndarray) -> np.ndarray:
        tensor, size = made(lib.ov_infer_request_get_tensor, request, name.encode()), ctypes.c_size_t()
        lib.ov_tensor_get_byte_size(tensor, ctypes.byref(size))
        data = ctypes.cast(made(lib.ov_tensor_data, tensor), ctypes.POINTER(ctypes.c_uint8))
        return np.ctypeslib.as_array(data, (size.value,)).view(like.dtype)

    if job.precision == "bf16" and not re.search(r"\b(avx512_|amx_)?bf16\b", Path("/proc/cpuinfo").read_text()):
        sys.exit("this CPU has no bf16")
    options = (b"INFERENCE_PRECISION_HINT", job.precision.encode(), b"PERFORMANCE_HINT", b"LATENCY")
    # One thread stays on the core to which the race moves it.
    pinning = (b"ENABLE_CPU_PINNING", b"NO") if job.threads == 1 else ()
    settings = (*options, *pinning, b"INFERENCE_NUM_THREADS", b"%d" % job.threads)
    core = made(lib.ov_core_create)
    model = made(lib.ov_core_read_model, core, bytes(job.model), None)
    for name, array in job.inputs.items():
        dims = (ctypes.c_int64 * (2 * array.ndim))(*(size for size in array.shape for _ in range(2)))
        lib.ov_model_reshape_input_by_name(model, name.encode(), PartialShape(array.ndim, array.ndim, dims))
    compiled = made(lib.ov_core_compile_model, core, model, b"CPU", ctypes.c_size_t(len(settings)), after=settings)
    request = made(lib.ov_compiled_model_create_infer_request, compiled)
    for name, array in job.inputs.items():
        elements(name, array)[:] = array.ravel()
    infer = lib.ov_infer_request_infer
    return (lambda: infer(request)), (lambda: [elements(name, like) for name, like in job.outputs.items()])


@dataclass(frozen=True)
class Peer:
    title: str
    open: Callable[[Job], Runner]
    module: str | None  # None for OpenVINO's C library
    file: str  # one that convert.py writes
    precision: str = "f32"


LITERT = "ai_edge_litert.interpreter"
PEERS = {
    "tensorflow": Peer("TensorFlow", tensorflow, "tensorflow", "model.pb"),
    "xla": Peer("XLA", xla, "tensorflow", "model.pb"),
    "tflite": Peer("TFLite", tflite, "tensorflow", "model.tflite"),
    "litert": Peer("LiteRT", litert, LITERT, "model.tflite"),
    "onnxruntime": Peer("ONNX Runtime", onnxruntime, "onnxruntime", "fused.onnx"),
    "openvino": Peer("OpenVINO", openvino, None, "model.pb"),
    "rust_tract": Peer("Rust tract", rust_tract, "tract", "model.onnx"),
    "openvino_bf16": Peer("OpenVINO bf16", openvino, None, "model.pb", "bf16"),
    "onnxruntime_int8": Peer("ONNX Runtime int8", onnxruntime, "onnxruntime", "int8.onnx", "int8"),
    "litert_int8": Peer("LiteRT int8", litert, LITERT, "int8.tflite", "int8"),
}


def load(peer: Peer) -> str:
    """Imports the peer, and gives its version."""
    if peer.module is None:
        openvino_library()
        return importlib.metadata.version("openvino")
    importlib.import_module(peer.module)
    package = peer.module.partition(".")[0]
    return getattr(sys.modules[package], "__version__", None) or importlib.metadata.version(package)


def median_ms(call: Callable[[], object], seconds: float) -> float:
    """Leaves out the first quarter of the calls, as a warm-up."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times) < 4:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 4 :]) * 1e3


def peak_mib() -> float:
    """Not getrusage, whose peak includes that of the program that started this one."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def renamed(kind: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return dict(zip(end_names(kind, len(arrays)), arrays.values(), strict=True))


def main() -> None:
    peer, case = PEERS[sys.argv[1]], Case(Path(sys.argv[2]))
    model, inputs, outputs = case.model, case.arrays("inputs"), case.arrays("expected")
    if case.is_frozen():
        model, inputs, outputs = Path(sys.argv[3]) / peer.file, renamed("input", inputs), renamed("output", outputs)
    if HIDER_VARIABLE in os.environ and not ctypes.CDLL(os.environ[HIDER_VARIABLE]).hide_avx512():
        sys.exit("AVX-512 cannot be hidden from it")
    # The peers print as they please, so the replies get the standard output to themselves.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    version = load(peer)
    idle, opened = peak_mib(), time.perf_counter()
    infer, results = peer.open(Job(model, inputs, outputs, int(sys.argv[4]), peer.precision, case.signature))
    infer()
    first_ms = (time.perf_counter() - opened) * 1e3
    added_mib = peak_mib() - idle
    if case.is_frozen() and peer.precision == "f32" and not case.admits(results()):
        sys.exit("its answer is wrong")
    opening = {"version": version, "first_ms": first_ms, "added_mib": added_mib, "error": case.error(results())}
    print(json.dumps(opening), file=replies)
    for seconds in sys.stdin:
        print(json.dumps({"median_ms": median_ms(infer, float(seconds))}), file=replies)


if __name__ == "__main__":
    main()
