#!/usr/bin/env python3
"""Checks tract's integer operators against LiteRT's reference kernels, bit for bit.

Each trial is a .tflite file of one operator with random scales, run plainly and optimised. Needs ai-edge-litert.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

IMAGE = (1, 24, 24, 16)
RELU6 = schema.ActivationFunctionType.RELU6


@dataclass
class Tensor:
    type: str
    shape: Sequence[int]
    scales: Sequence[float] = ()
    zero_point: int = 0
    axis: int = 0
    values: Any = None
    is_fed: bool = False


@dataclass
class Operator:
    name: str
    inputs: list[Tensor]
    output: Tensor
    options_name: str = ""
    options: dict[str, Any] = field(default_factory=dict)


class Maker:
    """Operators on tensors of one type."""

    def __init__(self, dtype: str, seed: int) -> None:
        self.type = dtype
        self.random = np.random.default_rng(seed)

    def tensor(self, shape: Sequence[int], span: float, dtype: str = "") -> Tensor:
        """Its values cover about `span`."""
        limits = np.iinfo(dtype or self.type)
        zero_point = 0 if limits.bits > 8 else int(self.random.integers(limits.min + 20, limits.max - 20))
        scale = span * self.random.uniform(0.5, 2) / 2**limits.bits
        return Tensor(limits.dtype.name, shape, [float(np.float32(scale))], zero_point)

    def filled(self, shape: Sequence[int] = IMAGE, span: float = 12, dtype: str = "", is_fed: bool = True) -> Tensor:
        tensor = self.tensor(shape, span, dtype)
        limits = np.iinfo(tensor.type)
        tensor.values = self.random.integers(limits.min, limits.max, shape, tensor.type, endpoint=True)
        tensor.is_fed = is_fed
        return tensor

    def unit_interval(self, low: int) -> Tensor:
        """The fixed scale of results from `low`, which is 0 or -1, to 1."""
        if self.type == "int16":
            return Tensor(self.type, (), [2**-15])
        return Tensor(self.type, (), [(1 - low) / 256], np.iinfo(self.type).min - 128 * low)

    def layer(self, name: str, x_shape: Sequence[int], shape: Sequence[int], axis: int, bias_type: str) -> Operator:
        x = self.filled(x_shape)
        weights = self.filled(shape, 1, "uint8" if self.type == "uint8" else "int8", is_fed=False)
        if self.type != "uint8":
            weights.zero_point, weights.values = 0, np.maximum(weights.values, -127)
            if self.random.integers(2):
                weights.scales, weights.axis = list(self.random.uniform(0.002, 0.008, shape[axis])), axis
        values = self.random.integers(-5000, 5000, shape[axis], bias_type or "int32")
        bias = Tensor(values.dtype.name, values.shape, [x.scales[0] * s for s in weights.scales], values=values)
        inputs = [x, weights, bias] if bias_type else [x, weights]
        result = self.tensor((), 6 * (weights.values.size / shape[axis]) ** 0.5)
        if name == "FULLY_CONNECTED":
            return Operator(name, inputs, result, "FullyConnected")
        if name == "TRANSPOSE_CONV":
            size = integers([1, 2 * x_shape[1], 2 * x_shape[2], shape[0]])
            return Operator(
                name, [size, weights, x, *inputs[2:]], result, "TransposeConv", {"strideW": 2, "strideH": 2}
            )
        options = {"strideW": 1, "strideH": 2, "fusedActivationFunction": int(self.random.choice([0, 1, RELU6]))}
        if name == "CONV_2D":
            return Operator(name, inputs, result, "Conv2D", options)
        return Operator(name, inputs, result, "DepthwiseConv2D", {**options, "depthMultiplier": 1})

    def unary(self, name: str) -> Operator:
        x = self.filled()
        if name in ("RSQRT", "LOG", "SQRT"):
            x.values = np.maximum(x.values, x.zero_point)
        result = self.tensor((), 12)
        if name in ("LOGISTIC", "SOFTMAX", "TANH", "L2_NORMALIZATION"):
            result = self.unit_interval(0 if name in ("LOGISTIC", "SOFTMAX") else -1)
        options = {"SOFTMAX": ("Softmax", {"beta": 0.8}), "LEAKY_RELU": ("LeakyRelu", {"alpha": 0.3})}
        return Operator(name, [x], result, *options.get(name, ("", {})))

    def binary(self, name: str, options_name: str) -> Operator:
        has_byte_slopes = name == "PRELU" and self.type == "int16"
        x, y = self.filled(), self.filled(span=2, dtype="int8") if has_byte_slopes else self.filled()
        if name == "DIV":
            y.values[(y.values == y.zero_point) | (y.values == 0)] = np.iinfo(y.type).max
        return Operator(name, [x, y], Tensor("bool", ()) if name == "LESS" else self.tensor((), 30), options_name)

    def pool(self, name: str) -> Operator:
        x = self.filled()
        options = {"strideW": 1, "strideH": 2, "filterWidth": 3, "filterHeight": 2, "fusedActivationFunction": RELU6}
        return Operator(name, [x], like(x), "Pool2D", options)

    def reduction(self, name: str) -> Operator:
        x, axes = self.filled(), integers([[1, 2], [3]][self.random.integers(2)])
        result = like(x) if self.random.integers(3) == 0 else self.tensor((), 6 if name == "MEAN" else 200)
        return Operator(name, [x, axes], result, "Reducer", {"keepDims": bool(self.random.integers(2))})

    def resize(self) -> Operator:
        x, grid = self.filled(), self.random.integers(3)
        options = {"alignCorners": grid == 1, "halfPixelCenters": grid == 2}
        size = integers(self.random.integers(5, 60, 2))
        return Operator("RESIZE_BILINEAR", [x, size], like(x), "ResizeBilinear", options)

    def concatenation(self) -> Operator:
        x, y = self.filled(), self.filled()
        if self.type != "uint8":  # the only type whose parts may differ in scale
            y.scales, y.zero_point = x.scales, x.zero_point
        return Operator("CONCATENATION", [x, y], like(x), "Concatenation")

    def matmul(self) -> Operator:
        inputs = [self.filled((2, 90, 20)), self.filled((2, 20, 90))]
        return Operator("BATCH_MATMUL", inputs, self.tensor((), 300), "BatchMatMul")

    def requantise(self, dtype: str) -> Operator:
        return Operator("QUANTIZE", [self.filled()], self.tensor((), 12, dtype))


def integers(values: Any) -> Tensor:
    return Tensor("int32", [len(values)], values=np.array(values, "int32"))


def like(x: Tensor) -> Tensor:
    return Tensor(x.type, (), x.scales, x.zero_point)


def forms(maker: Maker) -> Iterator[tuple[str, Callable[[], Operator]]]:
    for bias in ("int32", "int64", "") if maker.type == "int16" else ("int32",):
        for name, x_shape, shape, axis in (
            ("CONV_2D", IMAGE, (40, 3, 3, 16), 0),
            ("DEPTHWISE_CONV_2D", IMAGE, (1, 3, 3, 16), 3),
            ("TRANSPOSE_CONV", IMAGE, (8, 3, 3, 16), 0),
            ("FULLY_CONNECTED", (200, 30), (70, 30), 0),
        ):
            yield f"{name}, {bias or 'no'} bias", partial(maker.layer, name, x_shape, shape, axis, bias)
    functions = (
        "ABS ELU EXP GELU HARD_SWISH L2_NORMALIZATION LEAKY_RELU LOG LOGISTIC RELU RELU6 RSQRT SOFTMAX SQRT TANH"
    )
    for name in functions.split():
        yield name, partial(maker.unary, name)
    for options_name in ("Add", "Sub", "Mul", "Div"):
        yield options_name.upper(), partial(maker.binary, options_name.upper(), options_name)
    for name in ("SQUARED_DIFFERENCE", "PRELU", "LESS"):
        yield name, partial(maker.binary, name, "")
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield name, partial(maker.pool, name)
    for name in ("MEAN", "SUM"):
        yield name, partial(maker.reduction, name)
    for dtype in ("int8", "uint8", "int16"):
        yield f"QUANTIZE to {dtype}", partial(maker.requantise, dtype)
    yield from (
        ("RESIZE_BILINEAR", maker.resize),
        ("CONCATENATION", maker.concatenation),
        ("BATCH_MATMUL", maker.matmul),
    )


def filled_in(record: Any, **fields: Any) -> Any:
    for name, value in fields.items():
        setattr(record, name, value)
    return record


def model_bytes(operator: Operator) -> bytes:
    buffers, tensors = [schema.BufferT()], []
    for index, tensor in enumerate([*operator.inputs, operator.output]):
        record = filled_in(schema.TensorT(), name=f"t{index}", shape=list(tensor.shape))
        record.type = getattr(schema.TensorType, tensor.type.upper())
        if tensor.scales:
            record.quantization = filled_in(schema.QuantizationParametersT(), scale=list(tensor.scales))
            filled_in(record.quantization, zeroPoint=[tensor.zero_point] * len(tensor.scales))
            record.quantization.quantizedDimension = tensor.axis
        if tensor.values is not None and not tensor.is_fed:
            record.buffer = len(buffers)
            buffers.append(filled_in(schema.BufferT(), data=tensor.values.reshape(-1).view("uint8")))
        tensors.append(record)
    last = len(operator.inputs)
    node = filled_in(schema.OperatorT(), inputs=list(range(last)), outputs=[last])
    if operator.options_name:
        node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{operator.options_name}Options")
        node.builtinOptions = filled_in(getattr(schema, f"{operator.options_name}OptionsT")(), **operator.options)
    number = getattr(schema.BuiltinOperator, operator.name)
    code = filled_in(schema.OperatorCodeT(), builtinCode=number, deprecatedBuiltinCode=min(number, 127))
    fed = [index for index, tensor in enumerate(operator.inputs) if tensor.is_fed]
    graph = filled_in(schema.SubGraphT(), tensors=tensors, inputs=fed, outputs=[last], operators=[node])
    builder = flatbuffers.Builder()
    model = filled_in(schema.ModelT(), version=3, operatorCodes=[code], subgraphs=[graph], buffers=buffers)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def reference(model: bytes, operator: Operator) -> Any:
    """None if LiteRT has no such form."""
    try:
        runtime = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        runtime.allocate_tensors()
        for details in runtime.get_input_details():
            runtime.set_tensor(details["index"], operator.inputs[details["index"]].values)
        runtime.invoke()
    except (RuntimeError, ValueError):
        return None
    return runtime.get_tensor(len(operator.inputs))


def fault(tract: str, operator: Operator, folder: Path) -> str | None:
    """Empty if tract agrees, and None if there is nothing to compare with."""
    model = model_bytes(operator)
    want = reference(model, operator)
    if want is None:
        return None
    (folder / "model.tflite").write_bytes(model)
    fed = {f"t{index}": tensor.values for index, tensor in enumerate(operator.inputs) if tensor.is_fed}
    np.savez(folder / "in.npz", **fed)
    for stage in ("type", "optimize"):
        command = [
            tract,
            "model.tflite",
            "run",
            "--pass",
            stage,
            "--input-from-npz",
            "in.npz",
            "--save-outputs",
            "out.npz",
        ]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            return run.stderr.strip()
        (got,) = np.load(folder / "out.npz").values()
        steps = np.abs(got.astype(int) - want.astype(int))
        if steps.any():
            return f"at stage {stage}, {np.count_nonzero(steps)} of {steps.size} differ, by up to {steps.max()}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tract", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=4, help="of each operator and type")
    parser.add_argument("--only", default="", help="the operators whose names hold this")
    args = parser.parse_args()
    compared = failed = 0
    with tempfile.TemporaryDirectory() as folder:
        for dtype in ("int8", "uint8", "int16"):
            for name, make in forms(Maker(dtype, args.seed)):
                trials = args.trials if args.only in name else 0
                faults = [fault(str(args.tract.resolve()), make(), Path(folder)) for _ in range(trials)]
                compared += any(found is not None for found in faults)
                if any(faults):
                    failed += 1
                    print(f"{dtype} {name}: {[found for found in faults if found]}", flush=True)
    print(f"{compared - failed} of {compared} forms give LiteRT's bits")
    return 1 if failed or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
