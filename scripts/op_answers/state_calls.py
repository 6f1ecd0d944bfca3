"""Updates of parts of tensors and variables."""

from calls import Call, Calls, Draw, i64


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


TABLES = (blocks,)
