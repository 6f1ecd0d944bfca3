"""Functions, branches, loops, lists and recurrent cells."""

from typing import Any

import tensorflow as tf
from calls import Call, Calls, Draw, i64

op, v1 = tf.raw_ops, tf.compat.v1


def scaled(x: tf.Tensor, factor: float, is_stateful: bool) -> tf.Tensor:
    """An assertion makes TensorFlow choose the stateful form of the op that holds it."""
    with tf.control_dependencies([op.Assert(condition=tf.size(x) > 0, data=[x])] if is_stateful else []):
        return x * factor


def branches_and_loop(x: tf.Tensor, is_stateful: bool = False) -> Any:
    return (
        tf.cond(x[0] > 0, lambda: scaled(x, 2, is_stateful), lambda: -x),
        tf.while_loop(lambda y: tf.norm(y) < 50, lambda y: [scaled(y, 3, is_stateful)], [x])[0],
    )


def case_and_call(x: tf.Tensor, index: tf.Tensor, is_stateful: bool) -> Any:
    cases = [lambda: scaled(x, 2, is_stateful), lambda: -x]
    return tf.switch_case(index, cases), tf.function(lambda y: scaled(y, 4, is_stateful), autograph=False)(x)


def in_old_style(build: Any) -> Any:
    def old(*inputs: tf.Tensor) -> Any:
        v1.disable_control_flow_v2()
        results = build(*inputs)
        v1.enable_control_flow_v2()
        return results

    return old


def flow(d: Draw) -> Calls:
    for is_stateful in (False, True):
        yield Call(branches_and_loop, d.f(2), is_stateful=is_stateful)
        yield Call(case_and_call, d.f(2), int(is_stateful), is_stateful=is_stateful)
    yield Call(in_old_style(branches_and_loop), d.f(2))
    # These only differ in passing variables by reference.
    by_reference = {name: f"Ref{name}" for name in ("Switch", "Merge", "Enter", "Exit", "NextIteration")}
    yield Call(in_old_style(branches_and_loop), d.f(2)).renamed(by_reference)


def list_steps(x: tf.Tensor) -> Any:
    typed = {"element_shape": [2], "element_dtype": tf.float32}
    listed = op.TensorListFromTensor(tensor=x, element_shape=[2])
    shorter, last = op.TensorListPopBack(input_handle=listed, **typed)
    pushed = op.TensorListPushBack(input_handle=op.EmptyTensorList(max_num_elements=-1, **typed), tensor=last)
    one_set = op.TensorListSetItem(input_handle=op.TensorListReserve(num_elements=2, **typed), index=1, item=x[0])
    lists = (
        pushed,
        op.TensorListResize(input_handle=one_set, size=3),
        op.TensorListScatter(tensor=x, indices=[2, 0, 1], element_shape=[2]),
        op.TensorListScatterV2(tensor=x, indices=[1, 2, 0], element_shape=[2], num_elements=3),
        op.TensorListScatterIntoExistingList(input_handle=listed, tensor=x[:1], indices=[2]),
    )
    parts = op.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=i64([1, 2]))
    return (
        *(op.TensorListStack(input_handle=each, **typed) for each in lists),
        op.TensorListLength(input_handle=shorter),
        op.TensorListGetItem(input_handle=listed, index=1, **typed),
        op.TensorListGather(input_handle=listed, indices=[2, 0], **typed),
        *op.TensorListConcat(input_handle=parts, element_dtype=tf.float32),
        *op.TensorListConcatV2(
            input_handle=parts, element_shape=[-1, 2], leading_dims=i64([]), element_dtype=tf.float32
        ),
    )


def array_steps(x: tf.Tensor) -> Any:
    array = tf.TensorArray(tf.float32, 4, clear_after_read=False).scatter([2, 0, 1], x).write(3, -x[0])
    parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    joined = parts.concat()
    with tf.control_dependencies([joined]), tf.control_dependencies([parts.close()]):
        size = op.TensorArraySizeV3(handle=array.handle, flow_in=array.flow)
    return array.read(3), array.gather([1, 2]), joined, size


def lists(d: Draw) -> Calls:
    yield Call(list_steps, d.f(3, 2))
    yield Call(in_old_style(array_steps), d.f(3, 2))


def whole_sequence(x: tf.Tensor, *others: tf.Tensor, block: Any) -> Any:
    return block.__wrapped__(i64(x.shape[0]), x, *others, use_peephole=True)


def cells(d: Draw) -> Calls:
    state, weights = (d.f(1, 2), d.f(1, 2)), (d.f(3, 8), d.f(2), d.f(2), d.f(2), d.f(8))
    for block in (op.BlockLSTM, op.BlockLSTMV2):
        yield Call(whole_sequence, d.f(2, 1, 1), *state, *weights, block=block)
    yield Call("LSTMBlockCell", d.f(1, 1), *state, *weights)
    yield Call("GRUBlockCell", d.f(1, 1), state[0], d.f(3, 4), d.f(3, 2), d.f(4), d.f(2))


TABLES = (flow, lists, cells)
