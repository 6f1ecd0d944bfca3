"""Operators with state or subgraphs."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flat_models import (
    Graph,
    Operator,
    Tensor,
    const,
    fed,
    given,
    levels,
    options,
    resource,
    result,
    single,
    variable,
    weights,
)
from plain_cases import RELU, TANH, Cases

BATCH, FEATURES, CELLS, STEPS = 2, 3, 4, 5


def lstm_weights(outputs: int = CELLS, coupled: bool = False, peepholes: bool = False) -> list[Tensor | None]:
    def gates(count: int, *shape: int) -> list[Tensor | None]:
        return [None if coupled and gate == 0 else weights(*shape) for gate in range(count)]

    projection = [weights(outputs, CELLS), weights(outputs)] if outputs != CELLS else [None, None]
    peeping = gates(3, CELLS) if peepholes else [None] * 3
    return [*gates(4, CELLS, FEATURES), *gates(4, CELLS, outputs), *peeping, *gates(4, CELLS), *projection]


def lstm_states(outputs: int = CELLS) -> list[Tensor]:
    return [variable(BATCH, outputs), variable(BATCH, CELLS)]


def lstms() -> Cases:
    name, plain = "UNIDIRECTIONAL_SEQUENCE_LSTM", {"fusedActivationFunction": TANH}
    for form in ({}, {"cellClip": 0.3}, {"fusedActivationFunction": RELU}):
        inputs = [fed(BATCH, STEPS, FEATURES), *lstm_weights(), *lstm_states()]
        yield single(name, inputs, options("UnidirectionalSequenceLSTM", **(plain | form)))
    inputs = [fed(STEPS, BATCH, FEATURES), *lstm_weights(2, coupled=True, peepholes=True), *lstm_states(2)]
    yield single(name, inputs, options("UnidirectionalSequenceLSTM", **plain, timeMajor=True, projClip=0.5))
    inputs = [
        fed(BATCH, FEATURES),
        *lstm_weights(2, peepholes=True),
        *lstm_states(2),
        *(weights(CELLS) for _ in range(4)),
    ]
    yield single("LSTM", inputs, options("LSTM", **plain))
    inputs = [
        fed(STEPS, BATCH, FEATURES),
        *lstm_weights(),
        *lstm_weights(),
        *lstm_states(),
        *lstm_states(),
        *[None] * 9,
    ]
    yield single(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        # With the batch first and merged outputs, LiteRT reads past the end of its state.
        options("BidirectionalSequenceLSTM", **plain, timeMajor=True, mergeOutputs=True),
    )


def integer_lstms() -> Cases:
    cells = 24
    for coupled, cell_scale, clip in ((False, 2**-11, 10), (True, 2**-14, 0), (False, 2**-9, 1)):

        def gates(shape: tuple[int, ...], dtype: type = np.int8, first: int = coupled) -> list[Tensor | None]:
            return [
                None if gate < first else levels("constant", shape, 0.003 * (gate + 1), 0, dtype) for gate in range(4)
            ]

        states = [
            variable(BATCH, cells, dtype=np.int8, scale=0.007, zero_point=-9),
            variable(BATCH, cells, dtype=np.int16, scale=cell_scale),
        ]
        inputs = [
            levels("input", (BATCH, 20, FEATURES), 0.04, 5),
            *gates((cells, FEATURES)),
            *gates((cells, cells)),
            *[None] * 3,
        ]
        inputs += [*gates((cells,), np.int32), None, None, *states, *[None] * 4]
        settings = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH, cellClip=clip)
        intermediates = [*(result(shape=[0]) for _ in range(4)), result(np.int8, 0.007, -9, [0])]
        yield [
            Graph(
                [
                    Operator(
                        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [result(np.int8, 0.007, -9)], settings, intermediates
                    )
                ]
            )
        ]


def rnn_inputs() -> list[Tensor]:
    return [weights(CELLS, FEATURES), weights(CELLS, CELLS), weights(CELLS), variable(BATCH, CELLS)]


def rnns() -> Cases:
    tanh = {"fusedActivationFunction": TANH}
    yield single("RNN", [fed(BATCH, FEATURES), *rnn_inputs()], options("RNN", **tanh))
    yield single(
        "UNIDIRECTIONAL_SEQUENCE_RNN", [fed(BATCH, STEPS, FEATURES), *rnn_inputs()], options("SequenceRNN", **tanh)
    )
    inputs = [fed(STEPS, BATCH, FEATURES), *rnn_inputs(), *rnn_inputs(), None, None, None]
    yield single(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        inputs,
        options("BidirectionalSequenceRNN", **tanh, timeMajor=True),
        result(),
        result(),
    )
    svdf = options("SVDF", rank=2, fusedActivationFunction=RELU)
    yield single(
        "SVDF", [fed(BATCH, FEATURES), weights(8, FEATURES), weights(8, 3), weights(4), variable(BATCH, 24)], svdf
    )
    inputs = [levels("input", (BATCH, FEATURES), 0.02, 3), levels("constant", (8, FEATURES), 0.01)]
    inputs += [levels("constant", (8, 3), 1e-4, 0, np.int16), levels("constant", (4,), 1e-7, 0, np.int32)]
    yield single("SVDF", [*inputs, variable(BATCH, 24, dtype=np.int16, scale=1e-3)], svdf, result(np.int8, 0.03, -20))


def binary(name: str, x: Tensor, y: Tensor, z: Tensor) -> Operator:
    return Operator(name, [x, y], [z], options(name.capitalize()))


def control() -> Cases:
    bodies = [Graph([binary(name, fed(3), weights(3), result(shape=[3]))]) for name in ("ADD", "MUL")]
    for flag in (False, True):
        branch = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
        yield single("IF", [given([flag], np.bool_), fed(3)], branch, result(shape=[3])) + bodies
    condition = [
        binary("LESS", given([0]), const([4]), result(np.bool_, shape=[1])),
        Operator("NEG", [fed(3)], [result()]),
    ]
    step = [
        binary("ADD", given([0]), const([1]), result(np.int32, shape=[1])),
        binary("MUL", fed(3), weights(3), result(shape=[3])),
    ]
    loop = single(
        "WHILE",
        [given([1]), fed(3)],
        options("While", condSubgraphIndex=1, bodySubgraphIndex=2),
        result(np.int32, shape=[1]),
        result(shape=[3]),
    )
    yield [*loop, Graph(condition, condition[0].outputs), Graph(step, [op.outputs[0] for op in step])]
    composite = schema.StableHLOCompositeOptionsT(name="shift", decompositionSubgraphIndex=1, compositeAttributes=[0])
    yield single("STABLEHLO_COMPOSITE", [fed(3)], composite, result(shape=[3])) + bodies[:1]


def resources() -> Cases:
    def handle_of(name: str, settings: object) -> tuple[Operator, Tensor]:
        handle = resource()
        return Operator(name, [], [handle], settings), handle

    once = Operator("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    naming, handle = handle_of("VAR_HANDLE", options("VarHandle", container="", sharedName="total"))
    old, new = result(shape=[3]), result(shape=[3])
    update = [
        Operator("READ_VARIABLE", [handle], [old]),
        binary("ADD", old, fed(3), new),
        Operator("ASSIGN_VARIABLE", [handle, new], []),
    ]
    yield [
        Graph([once, naming, *update], [old]),
        Graph([naming, Operator("ASSIGN_VARIABLE", [handle, weights(3)], [])]),
    ]

    types = {"keyDtype": schema.TensorType.STRING, "valueDtype": schema.TensorType.INT64}
    naming, handle = handle_of("HASHTABLE", options("Hashtable", tableId=7, **types))
    found, size = result(np.int64), result(np.int64)
    reads = [
        Operator("HASHTABLE_FIND", [handle, given([b"b", b"z"], "S"), const([-1], np.int64)], [found]),
        Operator("HASHTABLE_SIZE", [handle], [size]),
    ]
    filling = Operator("HASHTABLE_IMPORT", [handle, const([b"a", b"b"], "S"), const([5, 6], np.int64)], [])
    yield [Graph([once, naming, *reads], [found, size]), Graph([naming, filling])]


FAMILIES = (lstms, integer_lstms, rnns, control, resources)
