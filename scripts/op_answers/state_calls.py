"""Updates of parts of tensors and variables."""

from typing import Any

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, i64

op = tf.raw_ops


def blocks(d: Draw) -> Calls:
    for starts in ([1, 0, 2], [-4, 9, 1]):
        yield Call("XlaDynamicSlice", d.f(3, 4, 5), starts, [2, 1, 3])
        yield Call("XlaDynamicUpdateSlice", d.f(3, 4, 5), d.f(2, 1, 3), starts)
    yield Call("XlaDynamicSlice", d.b(4), i64([2**40]), i64([3]))
    yield Call("XlaDynamicSlice", d.i(2, 3), [1, 1], [0, 2])
    yield Call("XlaDynamicSlice", d.f(2), [0], [3]).refused("does not fit")
    yield Call("XlaDynamicUpdateSlice", d.i(4, dtype="int64"), d.i(4, dtype="int64"), i64([1]))
    yield Call("XlaDynamicUpdateSlice", d.f(2, 2), d.f(0, 2), [1, 1])
    yield Call("XlaDynamicUpdateSlice", d.f(2), d.f(3), [0]).refused("does not fit")


def on_reference(x: tf.Tensor, *operands: tf.Tensor, name: str, **attrs: Any) -> Any:
    variable = op.Assign(ref=op.VariableV2(shape=x.shape, dtype=x.dtype), value=x)
    return getattr(op, name).__wrapped__(op.RefIdentity(input=variable), *operands, **attrs)


def new_resource(x: tf.Tensor) -> tf.Tensor:
    return op.VarHandleOp(dtype=x.dtype, shape=x.shape, shared_name=x.op.name)


def on_resource(x: tf.Tensor, *operands: tf.Tensor, name: str, **attrs: Any) -> Any:
    handle = new_resource(x)
    with tf.control_dependencies([op.AssignVariableOp(resource=handle, value=x)]):
        result = getattr(op, name).__wrapped__(handle, *operands, **attrs)
    if isinstance(result, tf.Tensor):
        return result
    with tf.control_dependencies([result]):
        return op.ReadVariableOp(resource=handle, dtype=x.dtype)


def never_set(x: tf.Tensor) -> Any:
    reference = op.VariableV2(shape=x.shape, dtype=x.dtype)
    return x, op.IsVariableInitialized(ref=reference), op.VarIsInitializedOp(resource=new_resource(x))


def variables(d: Draw) -> Calls:
    for build, prefix in ((on_reference, ""), (on_resource, "Resource")):
        for kind in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max"):
            name = f"{prefix}Scatter{kind}"
            yield Call(build, d.f(4, 2), [[3, 0], [1, 3]], d.f(2, 2, 2), name=name)
            yield Call(build, d.i(3, 2, low=-50, high=50), i64([2, 2]), -3, name=name)
        yield Call(build, d.f(3, 2), 1, d.f(2), name=f"{prefix}ScatterUpdate")
        yield Call(build, d.f(3, 2), i64([]), d.f(0, 2), name=f"{prefix}ScatterAdd")
        for kind in ("Add", "Mul"):
            yield Call(build, d.f(3), [-1], d.f(1), name=f"{prefix}Scatter{kind}").refused("index -1 is out of range")
        for kind in ("Update", "Add", "Sub", "Min", "Max"):
            yield Call(build, d.f(2, 3, 2), [[1, 2], [0, 0]], d.f(2, 2), name=f"{prefix}ScatterNd{kind}")
        name = f"{prefix}StridedSliceAssign"
        yield Call(build, d.f(3, 4), [1, 3], [2, 0], [1, -2], d.f(2), name=name, shrink_axis_mask=1)
    yield Call(on_resource, d.words(3), [2], [b"new"], name="ResourceScatterUpdate")
    yield Call(on_resource, d.f(2, 3), [[1, 2], [0, 0]], name="ResourceGatherNd", dtype=tf.float32)
    yield Call(on_resource, d.f(2, 3), name="VariableShape", out_type=tf.int64)
    yield Call(never_set, d.f(1))


def incremented(x: tf.Tensor) -> Any:
    return op.InplaceAdd(x=x, i=[0], v=[1.0])


def read_before(x: tf.Tensor) -> Any:
    own = -x
    total = tf.reduce_sum(own)
    with tf.control_dependencies([total]):
        return incremented(incremented(own)), total, tf.shape(own)


def updated_in_loop(x: tf.Tensor, is_shared: bool) -> Any:
    own = -x
    last = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, incremented(y)), (0, own))[1]
    return last + own if is_shared else last


def rows(d: Draw) -> Calls:
    for kind in ("Update", "Add", "Sub"):
        yield Call(f"Inplace{kind}", d.f(3, 2), [2, -3, 5], d.f(3, 2))
    yield Call("InplaceUpdate", d.b(3), [1], d.b(1))
    yield Call(read_before, d.f(2))
    yield Call(updated_in_loop, d.f(2), is_shared=False)
    yield Call(updated_in_loop, d.f(2), is_shared=True).undefined("may read afterwards")
    yield Call("ScatterNdNonAliasingAdd", d.f(3, 2), [[1], [1]], d.f(2, 2))
    yield from (Call("Empty", [2, 1], dtype=dtype, init=True) for dtype in (tf.int64, tf.string))


def list_arithmetic(x: tf.Tensor) -> Any:
    typed = {"element_shape": [2], "element_dtype": tf.float32}
    full = op.TensorListFromTensor(tensor=x, element_shape=[2])
    blank = op.TensorListReserve(num_elements=3, **typed)
    partial = op.TensorListSetItem(input_handle=blank, index=1, item=x[0])
    lists = (
        op.ZerosLike(x=full),
        op.AddN(inputs=[full, partial, full]),
        op.AddN(inputs=[op.ZerosLike(x=blank), partial]),
    )
    shape = op.TensorListElementShape(input_handle=blank, shape_type=tf.int32)
    return *(op.TensorListStack(input_handle=each, **typed) for each in lists), tf.reshape(shape, [1])


def batched(x: tf.Tensor, factor: tf.Tensor) -> Any:
    queue = {"num_batch_threads": 1, "max_batch_size": 8, "batch_timeout_micros": 1, "shared_name": x.op.name}
    scale = tf.function(lambda a, b: a * b, autograph=False).get_concrete_function(tf.TensorSpec(None), factor)
    called = op.BatchFunction(in_tensors=[x], captured_tensors=[factor], f=scale, Tout=[x.dtype], **queue)
    queue["shared_name"] += "_apart"
    (joined,), index, request = op.Batch(in_tensors=[x], grad_timeout_micros=1, **queue)
    return called, op.Unbatch(batched_tensor=-joined, batch_index=index, id=request, timeout_micros=10**7)


def others(d: Draw) -> Calls:
    yield Call(list_arithmetic, d.f(3, 2))
    yield Call(batched, d.f(3, 2), np.float32(2))


TABLES = (blocks, variables, rows, others)
